from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import TimeSeriesSplit

import evokern
from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor, KernelNetworkClassifier, KernelNetworkRegressor
from evokern._gp.solvers.exact import Exact
from evokern.search import AutoSearch

FROZEN = Path(__file__).parents[1] / "frozen" / "version_1"

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "a": rng.uniform(1, 3, 40),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, 40), "D"),
        "kind": [*rng.choice(["p", "q"], 36), "new", "p", "new", None],
    }
)
X.loc[[3, 35], "a"] = np.nan
y = np.exp(X["a"].fillna(2) + (X["kind"] == "p") + 0.1 * rng.normal(size=40)).rename("size")
WEIGHTS = rng.uniform(0.5, 2, 40)


def assert_alike(model, expected, rows=X, interval_rtol=1e-4):
    np.testing.assert_allclose(model.predict(rows), expected.predict(rows), rtol=1e-7)
    np.testing.assert_allclose(model.predict_interval(rows), expected.predict_interval(rows), rtol=interval_rtol)


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        (None, {}),
        ('Gaussian([rank("a"), "day", "kind"]) + Linear([log("a")])', {"target_transform": "shifted_log"}),
        ("Matern32()", {"scaling": "minmax", "fit_intercept": "mean", "target_transform": "log", "cv": 4}),
        (None, {"solver": "nystrom", "n_centers": 12}),
    ],
)
def test_an_update_equals_a_refit_of_the_same_formula(kernel, options):
    model = KernelNetworkRegressor(kernel, **options).fit(X[:30], y[:30], WEIGHTS[:30])
    expected = KernelNetworkRegressor(model.kernel_, alpha=model.alpha_, **options).fit(X, y, WEIGHTS)
    assert model.update(X[30:35], y[30:35], WEIGHTS[30:35]).update(X[35:], y[35:], WEIGHTS[35:]) is model
    assert_alike(model, expected)


@pytest.mark.parametrize(
    "options", [{}, {"loss": "squared_hinge", "cv": 3}, {"class_weight": "balanced"}, {"class_weight": {"big": 3}}]
)
def test_a_classifier_updates_as_a_refit_with_copies_and_a_new_class(options):
    order = range(40) if "cv" in options else [0, 0, 1, *range(40)]  # merged copies would shift the folds
    rows, labels = X.iloc[order], np.where(y > y.median(), "big", "small")[order]
    labels[0], labels[-3:] = "big" if labels[1] == "small" else "small", "odd"
    model = KernelNetworkClassifier(**options).fit(rows[:30], labels[:30])
    expected = KernelNetworkClassifier(model.kernel_, alpha=model.alpha_, **options).fit(rows, labels)
    model.update(rows[30:35], labels[30:35]).update(rows[35:], labels[35:])
    assert model.classes_.tolist() == ["big", "odd", "small"]
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-6)


def test_an_evolved_classifier_keeps_its_blend_and_refuses_labels_of_another_type():
    search, labels = AutoSearch(generations=1, population_size=3), (y > y.median()).astype(int)
    model = EvolvedKernelClassifier(search=search, n_jobs=1, random_state=0).fit(X[:30], labels[:30])
    members = [(weight, network.kernel_) for weight, network in model.ensemble_]
    with pytest.raises(ValueError, match="same type"):
        model.update(X[30:], labels[30:].astype(str))
    model.update(X[30:], labels[30:])
    assert [(weight, network.kernel_) for weight, network in model.ensemble_] == members
    expected = sum(weight * clone(network).fit(X, labels).predict_proba(X) for weight, network in model.ensemble_)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)


def test_a_loaded_model_with_equal_members_updates_as_the_saved_one(tmp_path):
    rng = np.random.default_rng(3)
    X = pd.DataFrame({"x0": rng.uniform(1, 9, 8).round(1)})
    y = X["x0"] ** 2 + rng.normal(0, 1, (3, 8))[2]
    evokern.save(model := EvolvedKernelRegressor(n_jobs=1, random_state=0).fit(X, y), tmp_path / "model.evk")
    assert_alike(*(each.update(X[:2] + 0.3, y[:2]) for each in (evokern.load(tmp_path / "model.evk"), model)), X)


def test_a_blend_keeps_its_formulas_and_weights_and_can_be_saved(tmp_path):
    search = AutoSearch(generations=1, population_size=4)
    model = EvolvedKernelRegressor(search=search, ensemble_size=3, n_jobs=1, random_state=0).fit(X[:30], y[:30])
    expected = sum(weight * clone(network).fit(X, y).predict(X) for weight, network in model.ensemble_)
    best = clone(model.best_estimator_).fit(X, y)
    evokern.save(model.update(X[30:], y[30:]), tmp_path / "model.evk")
    loaded = evokern.load(tmp_path / "model.evk")
    np.testing.assert_allclose(loaded.predict(X), expected, rtol=1e-6)
    assert_alike(loaded.best_estimator_, best, interval_rtol=0.02)  # a member's tails have the blend's shape
    assert loaded._model.target_names == ("size",)


def test_copies_of_old_rows_merge_as_in_a_fit():
    rows, both = [0, 1, 1, *range(2, 20)], np.column_stack([y, -y])
    model = KernelNetworkRegressor(alpha=0.1).fit(X.iloc[rows], both[rows])
    expected = KernelNetworkRegressor(model.kernel_, alpha=0.1).fit(X.iloc[[*rows, 1, 5]], both[[*rows, 1, 5]])
    assert_alike(model.update(X.iloc[[1, 5]], both[[1, 5]]), expected)


def test_groups_stay_together_and_time_stays_in_order():
    grouped = KernelNetworkRegressor(cv=3).fit(X[:30], y[:30], groups=np.arange(30) // 5)
    folds = grouped.update(X[30:], y[30:], groups=[*"uuuuuvvvvv"])._model.problem.validation.tests
    assert sorted(np.concatenate(folds)) == list(range(40))
    assert all(set(np.bincount(fold // 5)) <= {0, 5} for fold in folds)
    ordered = (
        KernelNetworkRegressor(cv=list(TimeSeriesSplit(3).split(X[:30]))).fit(X[:30], y[:30]).update(X[30:], y[30:])
    )
    splits = list(ordered._model.problem.validation.splits())
    assert all(train.max() < test.min() for train, test in splits)
    assert splits[-1][1].tolist() == list(range(30, 40))


@pytest.mark.parametrize("name", ["network_regressor", "evolved_regressor"])
def test_models_of_the_first_release_update_and_suggest(name):
    model, table = evokern.load(FROZEN / f"{name}.evk"), pd.read_csv(FROZEN / "table.csv")
    inputs, target = table.iloc[:, :-2], table["amount"]
    assert len(evokern.suggest(model, candidates=inputs[24:], n=2)) == 2
    network = getattr(model, "best_estimator_", model)
    expected = clone(network).set_params(kernel=network.kernel_, alpha=network.alpha_, kinds=network.kinds_)
    expected.fit(inputs, target)
    model.update(inputs[24:], target[24:])
    found = getattr(model, "best_estimator_", model).predict(inputs)
    np.testing.assert_allclose(found, expected.predict(inputs), rtol=1e-6)


def test_a_model_without_all_its_rows_says_so(monkeypatch):
    old, table = evokern.load(FROZEN / "cg_regressor.evk"), pd.read_csv(FROZEN / "table.csv")
    with pytest.raises(ValueError, match="does not keep all its training rows"):
        old.update(table.iloc[:, :-2], table["amount"])
    monkeypatch.setattr(Exact, "most_rows", 20)
    with pytest.raises(ValueError, match="does not keep all its training rows"):
        KernelNetworkRegressor(solver="exact").fit(X, y).update(X, y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X[:2], [1.0]), "X has 2 rows, but y has 1"),
        ((X[:2], np.ones((2, 2))), "y has 2 target"),
        ((X[:2], [1.0, -1.0]), "needs positive targets"),
        ((X[:2], [1.0, 2.0], None, [0, 1]), "fitted without any"),
    ],
)
def test_bad_rows_leave_the_model_as_it_was(arguments, message):
    model = KernelNetworkRegressor(target_transform="log").fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.update(*arguments)
    np.testing.assert_array_equal(model.update(X[:0], y[:0]).predict(X), before)


def test_a_column_that_begins_to_vary_is_pointed_out():
    with pytest.warns(UserWarning, match="Left out"):
        model = KernelNetworkRegressor().fit(X.assign(heat=20), y)
    with pytest.warns(UserWarning, match="leave out 'heat', which did not vary until now"):
        model.update(X[:1].assign(heat=30), y[:1])
