import threading
from contextlib import closing
from dataclasses import dataclass
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from evokern import EvolvedKernelRegressor
from evokern.kernels import Gaussian, Radial
from evokern.search import AutoSearch, Candidate, _workers
from evokern.search._backends import start_workers, worker_count
from evokern.search._workers import ThreadWorkers, Workers


@pytest.mark.parametrize(
    ("config", "n_jobs", "expected"),
    [
        ({}, None, 8),
        ({}, -2, 7),
        ({}, 3, 3),
        ({"n_jobs": 5}, None, 5),
        ({"n_jobs": 5}, 2, 2),
        ({"backend": "threading"}, None, 8),
        ({"backend": "loky", "n_jobs": -3}, None, 6),
        ({"backend": "sequential"}, None, 1),
    ],
)
def test_the_count_follows_the_joblib_configuration(monkeypatch, config, n_jobs, expected):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    with joblib.parallel_config(**config):
        assert worker_count(n_jobs) == expected


def test_memory_caps_the_workers():
    with closing(start_workers(SimpleNamespace(), 64, most_local=3)) as workers:
        assert workers.count == 3


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_an_outer_parallel_loop_keeps_the_cores(backend):
    tasks = (joblib.delayed(worker_count)(n_jobs) for n_jobs in (None, -1, 2))
    assert joblib.Parallel(2, backend=backend)(tasks) == [1, 1, 2]


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_a_leaf_of_ones_own_gives_one_result_on_any_backend(backend):
    @dataclass(frozen=True, repr=False)
    class Cauchy(Radial):
        positive_semidefinite = True

        def profile(self, squared_distance):
            return 1 / (1 + squared_distance)

    X, y = make_friedman1(60, 5, random_state=0)
    search = AutoSearch(population_size=3, generations=2, tuning_steps=2, leaves=[Cauchy])
    serial = EvolvedKernelRegressor(search=search, random_state=0, n_jobs=1).fit(X, y)
    with joblib.parallel_config(backend=backend, n_jobs=2):
        parallel = EvolvedKernelRegressor(search=search, random_state=0).fit(X, y)
    np.testing.assert_array_equal(parallel.predict(X), serial.predict(X))


@pytest.mark.parametrize(("seconds", "stays"), [(1e-4, True), (0.1, False)])
def test_cheap_candidates_stay_on_the_calling_thread(monkeypatch, seconds, stays):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(_workers, "time", SimpleNamespace(thread_time=lambda: clock.now))

    def scorer(candidate):
        clock.now += seconds
        return threading.current_thread()

    with closing(ThreadWorkers(scorer, 2)) as workers:
        list(workers.map([None]))
        assert (list(workers.map([None])) == [threading.current_thread()]) == stays


@pytest.mark.parametrize(("steps", "population"), [(10, 64), (0, 64), (0, 1000)])
def test_a_large_population_gives_64_workers_a_task_each(steps, population):
    batch = [Candidate(Gaussian(width=1.0 + index), tuning_steps=steps) for index in range(population)]
    tasks = Workers(None, 64)._tasks(batch)
    assert len(tasks) >= 64
    assert [candidate for task in tasks for candidate in task] == batch
