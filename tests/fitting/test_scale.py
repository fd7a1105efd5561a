"""The estimators past the exact solver and past the search's rows, with both limits lowered to stay quick."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_friedman1

from evokern import (
    EvolvedKernelClassifier,
    EvolvedKernelRegressor,
    KernelNetworkClassifier,
    KernelNetworkRegressor,
    load,
    save,
)
from evokern._fitting import budget, building, preparation
from evokern._fitting.selection import promotion
from evokern._fitting.selection.sharp_effects import sharp_effects
from evokern._fitting.training import Data
from evokern._gp.sampling import subsample
from evokern._gp.solvers import approximate
from evokern._gp.work import candidate_bytes
from evokern._runtime.resources import Resources
from evokern.kernels import Gaussian
from evokern.search import AutoSearch, Candidate, TreeSearch
from evokern.search._base import Conventions

X, y = make_friedman1(2700, 5, noise=1.0, random_state=0)
(X, X_test), (y, y_test) = np.split(X, [700]), np.split(y, [700])
TINY = AutoSearch(population_size=3, generations=1, tuning_steps=3)


@pytest.fixture(autouse=True)
def _low_limits(monkeypatch):
    monkeypatch.setattr(budget, "TUNED_SEARCH_ROWS", 120)
    monkeypatch.setattr(budget, "PLAIN_SEARCH_ROWS", 150)
    monkeypatch.setattr(promotion, "RUNGS", ((200, 2, 0.5), (300, 1, 1.0)))
    monkeypatch.setattr(building, "Exact", SimpleNamespace(most_rows=250))
    monkeypatch.setattr(approximate, "OBSERVED_CENTRES", 100)


def regressor(**options):
    return EvolvedKernelRegressor(**{"search": TINY, "random_state": 0, "n_jobs": 1} | options)


def rmse(model):
    return np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2))


@pytest.mark.parametrize("solver", ["exact", "cg", "nystrom"])
def test_a_search_on_a_subsample_ends_in_a_fit_on_all_rows(solver, tmp_path):
    model = regressor(solver=solver, n_centers=150).fit(X, y)
    assert model.solver_ == solver
    assert model.leaderboard_["rows"][0] == len(X)
    assert rmse(model) < 1.2

    low, high = model.predict_interval(X_test).T
    assert 0.84 < np.mean((low < y_test) & (y_test < high)) < 0.96
    assert model.predict(X_test[:1] + 3, return_std=True)[1] > 2 * model.predict(X_test[:1], return_std=True)[1]

    best, new = model.best_estimator_, X_test[:50]
    np.testing.assert_allclose(clone(best).fit(X, y).predict(new), best.predict(new), rtol=1e-9)
    np.testing.assert_array_equal(clone(model).set_params(n_jobs=2).fit(X, y).predict(new), model.predict(new))

    save(model, tmp_path / "model.evk")
    loaded = load(tmp_path / "model.evk")
    assert (loaded.solver_, len(loaded._model.problem)) == (solver, 250)
    np.testing.assert_array_equal(loaded.predict_interval(new), model.predict_interval(new))
    np.testing.assert_array_equal(loaded.get_network(0).predict(new), best.predict(new))


def test_progress_names_each_stage_and_other_finalists_refit_on_the_rows_kept(capsys):
    model = regressor(ensemble_size=1, verbose=1).fit(X, y)
    shown = capsys.readouterr().err
    assert all(stage in shown for stage in ("on 200 rows", "on 300 rows", "on 700 rows with the exact solver"))
    assert model.leaderboard_["weight"].to_numpy().nonzero()[0].tolist() == [0]
    assert rmse(model.get_network(2)) < 1.6


def test_a_papers_search_keeps_its_winner_and_chooses_the_ridge_again():
    model = regressor(search=TreeSearch(population_size=12, generations=1)).fit(X, y)
    assert model.leaderboard_["rows"].tolist()[:2] == [700, 150]
    assert model.score(X_test, y_test) > 0.7


@pytest.mark.parametrize("solver", ["exact", "cg", "nystrom"])
def test_a_large_table_is_not_copied_and_may_still_be_changed_after_the_fit(solver, monkeypatch):
    monkeypatch.setattr(preparation, "Exact", SimpleNamespace(most_rows=250))
    model = KernelNetworkRegressor(solver=solver, n_centers=50)
    problem = preparation.prepare(Data(X, y), model._settings(), Conventions()).whole
    assert np.shares_memory(problem.inputs.table.values, X) == (solver != "exact")
    before = model.fit(own := X.copy(), y).predict_interval(X_test)
    own[:] = 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_interval(X_test), before)


def test_an_effect_of_each_value_is_kept_though_the_search_cannot_see_it():
    rng = np.random.default_rng(0)
    codes = rng.integers(70, size=2700)
    rows, effects = np.column_stack([np.vstack([X, X_test]), codes]), 4 * rng.normal(size=70)[codes]
    targets = np.append(y, y_test) + effects
    free, restricted = (
        regressor(search=clone(TINY).set_params(leaves=leaves)).fit(rows[:700], targets[:700])
        for leaves in (None, ["Gaussian"])
    )
    assert np.std(free.predict(rows[700:]) - targets[700:]) < 0.6 * effects.std()
    assert {type(leaf).__name__ for leaf in restricted.kernel_.leaves()} == {"Gaussian"}


def test_a_smooth_table_has_no_sharp_effects():
    problem = preparation.prepare(Data(X_test, y_test), regressor()._settings(), Conventions()).whole
    assert sharp_effects(Candidate(Gaussian(width=1.0), 0.01), subsample(problem, 120), problem) is None


def test_no_log_is_tried_if_a_row_outside_the_subsample_is_negative():
    targets = np.exp(y / 5)
    targets[np.random.default_rng(0).permutation(700)[-1]] = -0.1
    assert "log" not in set(regressor(noise="constant").fit(X, targets).leaderboard_["target_transform"])


def test_a_given_ridge_is_kept():
    assert regressor(alpha=0.0123, n_centers=50).fit(X, y).alpha_ == 0.0123


@pytest.mark.parametrize("solver", ["cg", "nystrom"])
def test_every_kind_of_column_with_weights_groups_and_a_transform(solver):
    rng = np.random.default_rng(0)
    colour, word = rng.choice(["red", "green", "blue"], 400), rng.choice(["good", "poor"], 400)
    frame = pd.DataFrame(
        {
            "size": np.where(rng.random(400) < 0.05, np.nan, X[:400, 0]),
            "colour": colour,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 300, 400), "D"),
            "note": [f"a {w} item in lot {rng.integers(9)}" for w in word],
        }
    )
    target = np.exp(X[:400, 0] + (colour == "red") + (word == "good"))
    model = KernelNetworkRegressor(solver=solver, n_centers=120, kinds={"note": "text"}, target_transform="log")
    model.fit(frame[:300], target[:300], rng.uniform(0.5, 2, 300), groups=np.arange(300) % 20)
    assert model.score(frame[300:], target[300:]) > 0.9


@pytest.mark.parametrize(("solver", "loss", "edges"), [("cg", "squared", [12, 17]), ("nystrom", "squared_hinge", [14])])
def test_probabilities_are_calibrated(solver, loss, edges):
    labels, test_labels = (np.digitize(values, edges) for values in (y, y_test))
    model = EvolvedKernelClassifier(
        search=TINY, solver=solver, n_centers=100, loss=loss, ensemble_size=1, random_state=0
    )
    probabilities = model.fit(X, labels).predict_proba(X_test)
    accuracy = np.mean(probabilities.argmax(axis=1) == test_labels)
    assert accuracy > 0.8
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)


def test_the_memory_limit_picks_the_solver():
    picked = [
        KernelNetworkRegressor(alpha=0.01, memory_limit=limit).fit(X, y).solver_ for limit in (None, "5MB", "2MB")
    ]
    assert picked == ["exact", "cg", "nystrom"]


@pytest.mark.parametrize(
    "kind", [KernelNetworkRegressor, KernelNetworkClassifier, EvolvedKernelRegressor, EvolvedKernelClassifier]
)
def test_an_exact_solve_that_cannot_fit_is_refused_before_any_search(kind):
    model, column = kind(solver="exact", memory_limit="4GB"), np.random.default_rng(0).normal(size=100_000)
    with pytest.raises(ValueError, match=r"100,000 rows needs 160\.0 GB, and the memory limit is 4\.0 GB"):
        model.fit(column[:, None], column > 0)
    assert not hasattr(model, "history_")


@pytest.mark.parametrize("options", [{"solver": "lu"}, {"n_centers": 0}, {"n_centers": 2.5}, {"memory_limit": "big"}])
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        KernelNetworkRegressor(**options).fit(X, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("options", [{}, {"solver": "nystrom"}, {"search": "tree", "ensemble_size": 3}])
def test_a_budget_too_short_for_any_search_gives_a_usable_model(options):
    model = regressor(time_budget=1e-6, **options).fit(X, y)
    assert (model.stop_reason_, len(model.ensemble_)) == ("time_budget", 1)
    assert model.score(X_test, y_test) > 0.7


def test_the_search_leaves_time_for_what_follows(monkeypatch):
    monkeypatch.setattr(Resources, "seconds_left", lambda self: 100.0)
    plan = budget.Budget(Resources(deadline=1000.0), speed=10.0)
    assert [plan.deadline_that_leaves(work, 0.75) for work in (200, 1e6)] == [979.75, 925]


def test_a_search_on_3000_rows_stays_under_2_gb_on_any_number_of_cores():
    each = candidate_bytes(3000)
    assert Resources(1e12, threads=256).room_for(each) * each < 1.5e9


def test_a_warm_start_keeps_its_rows_when_the_budget_changes(monkeypatch):
    model = regressor(warm_start=True, ensemble_size=1, n_centers=50).fit(X, y)
    monkeypatch.setattr(budget, "TUNED_SEARCH_ROWS", 90)
    assert len(model.fit(X, y).history_) == 2
