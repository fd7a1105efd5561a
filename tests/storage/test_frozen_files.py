"""Files written by earlier releases. If one stops opening, add a migration; never write it again."""

import json
import runpy
import shutil
from collections import ChainMap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evokern
from evokern._storage.archive import VERSION
from evokern._storage.checkpoints import Checkpoint
from evokern.search._leaders import structure

FROZEN = Path(__file__).parents[1] / "frozen"
CASES = runpy.run_path(str(FROZEN / "cases.py"))
N_TRAINING = 24


def every(pattern):
    paths = sorted(FROZEN.glob(pattern))
    return pytest.mark.parametrize("path", paths, ids=[str(path.relative_to(FROZEN)) for path in paths])


def table_beside(path):
    return pd.read_csv(path.with_name("table.csv"))


def test_every_format_version_has_frozen_files():
    for version in range(1, VERSION + 1):
        assert {".evk", ".checkpoint"} <= {path.suffix for path in (FROZEN / f"version_{version}").rglob("*")}


@every("*/*.evk")
def test_a_model_predicts_as_it_did(path):
    model, X = evokern.load(path), table_beside(path).iloc[N_TRAINING:, :-2]
    recorded = ChainMap(*(json.loads(file.read_text()) for file in path.parent.glob("*.json")))
    for method, expected in recorded[path.stem].items():
        np.testing.assert_allclose(getattr(model, method)(X), expected, rtol=1e-6, atol=1e-9)


@every("*/evolved_*.evk")
def test_a_model_gives_its_networks_and_searches_on(path):
    model, training = evokern.load(path), table_beside(path)[:N_TRAINING]
    assert model.get_network(0).kernel_ == model.kernel_
    model.set_params(warm_start=True).fit(training.iloc[:, :-2], training["grade" if model.scoring else "amount"])
    assert model.history_["generation"].tolist() == [1, 2, 3, 4]


@every("*/*.checkpoint")
def test_a_checkpoint_carries_on(path, tmp_path):
    training, copy = table_beside(path)[:N_TRAINING], shutil.copy(path, tmp_path)
    before = Checkpoint(copy).read().run
    search = getattr(evokern.search, path.stem)(population_size=4, generations=2)
    model = evokern.EvolvedKernelRegressor(search=search, checkpoint=copy, random_state=0, n_jobs=1)
    history = model.fit(training[["dose", "age"]], training["amount"]).history_
    assert history["generation"].tolist() == [1, 2]
    assert history["seconds"].tolist()[: len(before.history)] == [row["seconds"] for row in before.history]


def test_leaders_with_scores_on_an_older_scale_are_scored_again(tmp_path):
    training, path = pd.read_csv(FROZEN / "version_1" / "table.csv")[:N_TRAINING], tmp_path / "search.evk"
    run = Checkpoint(shutil.copy(FROZEN / "version_1" / "AutoSearch.checkpoint", path)).read().run
    assert run.leaders == run.state["survivors"] == []
    search = evokern.search.AutoSearch(population_size=4, generations=1)
    model = evokern.EvolvedKernelRegressor(search=search, checkpoint=path, random_state=0, n_jobs=1)
    model.fit(training[["dose", "age"]], training["amount"])
    assert {structure(each) for each in run.pending} == {
        structure(each.candidate) for each in Checkpoint(path).read().run.leaders
    }
    assert model.history_["evaluations"].tolist() == [run.evaluations + len(run.pending)]


def test_a_classifiers_search_of_format_1_is_scored_again():
    _, X, y, _ = CASES["cases"]()["default_classifier"]
    model = evokern.load(FROZEN / "version_1" / "cases" / "default_classifier.evk")
    assert model.leaderboard_["score"].min() < 1
    model.set_params(warm_start=True, callback=lambda progress: True).fit(X[: -CASES["N_NEW"]], y[: -CASES["N_NEW"]])
    assert model.leaderboard_["score"].min() > 1


@every("*/cases/*.evk")
def test_each_kind_of_model_answers_as_it_did_also_when_saved_again(path, tmp_path):
    (_, X, y, _), new = CASES["cases"]()[path.stem], slice(-CASES["N_NEW"], None)
    evokern.save(opened := evokern.load(path), tmp_path / "again.evk")
    for model in (opened, evokern.load(tmp_path / "again.evk")):
        found = CASES["answers"](model, X[new], y[new])
        for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
            np.testing.assert_allclose(found[name], expected, rtol=1e-6, atol=1e-9, err_msg=name)


@every("*/cases/*.checkpoint")
def test_a_finished_checkpoint_gives_its_model_without_searching(path, tmp_path):
    (model, X, y, _), old = CASES["cases"]()[path.stem], slice(-CASES["N_NEW"])
    model.set_params(checkpoint=shutil.copy(path, tmp_path)).fit(X[old], y[old])
    pd.testing.assert_frame_equal(model.history_, evokern.load(path.with_suffix(".evk")).history_)
