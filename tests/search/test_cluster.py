"""Searches on a real scheduler with two worker processes, all on loopback."""

import os
import signal
import socket
import sys
import time
from contextlib import closing
from dataclasses import dataclass

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.model_selection import cross_val_score

from evokern import EvolvedKernelRegressor
from evokern._gp.scoring import Scorer
from evokern.kernels import Gaussian, Radial
from evokern.search import AutoSearch, Candidate, TreeSearch
from evokern.search._cluster import ClusterWorkers, connect

distributed = pytest.importorskip("distributed")

X, y = make_friedman1(80, 5, noise=0.5, random_state=0)
TINY = AutoSearch(population_size=4, generations=3, tuning_steps=2)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def fit(search=TINY, **options):
    return EvolvedKernelRegressor(search=search, random_state=0, **options).fit(X, y)


def assert_same(model, local):
    pd.testing.assert_frame_equal(model.leaderboard_, local.leaderboard_)
    np.testing.assert_array_equal(model.predict(X), local.predict(X))


def held_searches(client):
    def plugins(dask_worker):
        return [id(plugin.scorer) for name, plugin in dask_worker.plugins.items() if name.startswith("evokern")]

    return client.run(plugins)


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize("search", [TINY, TreeSearch(population_size=20, generations=2)], ids=["auto", "tree"])
def test_the_result_equals_the_local_one_and_each_worker_gets_the_data_once(client, search):
    held, before = [], tasks_done(client)
    with joblib.parallel_config(backend="dask"):
        model = fit(search, callback=lambda progress: held.append(held_searches(client)))
    assert_same(model, fit(search, n_jobs=1))
    assert tasks_done(client) >= before + 8
    assert [len(copies) for copies in held[0].values()] == [1, 1]
    assert all(later == held[0] for later in held)
    assert not any(held_searches(client).values())


def test_a_leaf_of_ones_own_travels_to_the_scheduler_at_an_address(client):
    @dataclass(frozen=True, repr=False)
    class Cauchy(Radial):
        positive_semidefinite = True

        def profile(self, squared_distance):
            return 1 / (1 + squared_distance)

    search, before = AutoSearch(population_size=3, generations=1, tuning_steps=2, leaves=[Cauchy]), tasks_done(client)
    with connect(client.scheduler.address):
        model = fit(search)
    assert tasks_done(client) > before
    assert type(model.kernel_.leaves()[0]) is Cauchy
    assert_same(model, fit(search, n_jobs=1))


def test_a_search_inside_a_task_stays_on_its_worker(client):
    model = EvolvedKernelRegressor(search=TINY, random_state=0)
    with joblib.parallel_config(backend="dask"):
        scores = cross_val_score(model, X, y, cv=2, n_jobs=-1)
    np.testing.assert_array_equal(scores, cross_val_score(model, X, y, cv=2))


def test_a_deadline_does_not_depend_on_the_workers_clocks(client, monkeypatch):
    problem, an_hour_ago = fit(n_jobs=1)._model.problem, time.time() - 3600
    for module in ("evokern.search._workers", "evokern._gp.scoring"):
        monkeypatch.setattr(f"{module}.time", type("SlowClock", (), {"time": staticmethod(lambda: an_hour_ago)}))
    for seconds, is_scored in ((600, True), (-1, False)):
        with closing(ClusterWorkers(Scorer(problem, deadline=an_hour_ago + seconds), client, 2)) as workers:
            (result,) = workers.map([Candidate(Gaussian(), 0.1)])
        assert (result is not None) == is_scored


def test_a_worker_that_is_killed_changes_nothing(client):
    victim = min(client.run(os.getpid).values())

    def kill(progress):
        if progress.generation == 1:
            os.kill(victim, signal.SIGKILL)

    with joblib.parallel_config(backend="dask"):
        model = fit(callback=kill)
    assert_same(model, fit(n_jobs=1))
    assert victim not in client.run(os.getpid, on_error="ignore").values()


def test_an_unreachable_scheduler_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # bound and not listening, so that nothing else can take the port
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(OSError, match=f"No Dask scheduler answered at {address}"), connect(address, timeout=0.3):
            pass


def test_a_malformed_address_is_named():
    with pytest.raises(ValueError, match="is not a scheduler's address"), connect("tcp://127.0.0.1:port"):
        pass


def test_without_dask_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r"dask\[distributed\]"), connect("tcp://127.0.0.1:0"):
        pass
