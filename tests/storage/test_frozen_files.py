"""Files written by earlier releases. If one stops opening, add a migration; never write it again."""

import json
import runpy
import shutil
from collections import ChainMap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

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


@pytest.fixture
def reread(tmp_path):
    def case(name):
        model, X, y = CASES["reread"]()[name]
        path = shutil.copy(FROZEN / "version_1" / "reread" / f"{name}.checkpoint", tmp_path)
        return model.set_params(checkpoint=path), X, y

    return case


@pytest.mark.parametrize("name", ["note", "peak"])
def test_a_checkpoint_whose_table_is_now_read_otherwise_keeps_its_formulas(name, reread):
    model, X, y = reread(name)
    before = Checkpoint(model.checkpoint).read().run
    with pytest.warns(UserWarning, match="formulas are scored again"):
        model.fit(X, y)
    assert model.history_["generation"].tolist() == [1, 2]
    assert model.history_["evaluations"].iloc[-1] > before.evaluations
    if name == "note":
        assert "note" in before.leaders[0].candidate.kernel.used_columns
        assert model.kinds_["note"] == "id"
        assert "time" in model.kernel_.used_columns
        assert "note" not in model.kernel_.used_columns
    else:
        assert model.predict(X)[y > 50].min() > 50
    history = model.history_
    pd.testing.assert_frame_equal(model.fit(X, y).history_, history)  # the file is now one of this reading
    with pytest.raises(ValueError, match="was made with"):
        model.fit(X[1:], y[1:])


def test_a_papers_search_of_a_table_that_is_now_read_otherwise_starts_again(reread):
    model, X, y = reread("tree")
    with pytest.warns(UserWarning, match="starts again"):
        model.fit(X, y)
    np.testing.assert_allclose(model.predict(X), clone(model).set_params(checkpoint=None).fit(X, y).predict(X))


def test_a_model_whose_rows_are_now_screened_otherwise_searches_on(tmp_path):
    _, X, y = CASES["reread"]()["peak"]
    evokern.save(evokern.load(FROZEN / "version_1" / "reread" / "peak.evk"), tmp_path / "again.evk")
    with pytest.warns(UserWarning, match="formulas are scored again"):
        model = evokern.load(tmp_path / "again.evk").set_params(warm_start=True).fit(X, y)
    assert model.history_["generation"].tolist() == [1, 2, 3, 4]
    assert model.predict(X)[y > 50].min() > 50


def test_a_checkpoint_of_format_1_still_refuses_other_columns_targets_and_settings(reread):
    model, X, y = reread("note")
    with pytest.raises(ValueError, match="other values or kinds of column"):
        model.fit(X.rename(columns={"time": "age"}), y)
    with pytest.raises(ValueError, match="another y"):
        clone(model).set_params(kinds={"note": "category"}).fit(X, y + 1)
    with pytest.raises(ValueError, match="max_leaves=6, not 2"):
        model.set_params(search__max_leaves=2).fit(X, y)
