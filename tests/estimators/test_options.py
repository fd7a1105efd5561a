"""Every value of every option, from fit to predict."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, mean_absolute_error, mean_squared_error
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, cross_val_predict

from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor, KernelNetworkClassifier, KernelNetworkRegressor
from evokern import search as searches
from evokern._fitting.metrics import metric_for
from evokern.kernels import Gaussian, Linear, Periodic

X = np.random.default_rng(0).normal(size=(48, 3))
X[:, 2] = X[:, 2] > 0
Y = np.exp(0.7 * X[:, 0]) + X[:, 2]
LABELS = np.array(["low", "mid", "high"])[np.digitize(Y, np.quantile(Y, [0.3, 0.7]))]

SMALL = {"population_size": 6, "generations": 2}
TINY = {"search": searches.AutoSearch(population_size=3, generations=1, tuning_steps=2), "n_jobs": 1, "random_state": 0}
SHARED = {
    "alpha": [0.1, 1, [0.01, 0.1], np.logspace(-3, 0, 10)],
    "cv": [3, KFold(8), LeaveOneOut(), ShuffleSplit(2, random_state=0, train_size=30), list(KFold(2).split(X))],
    "scaling": ["auto", "standard", "minmax", None],
    "fit_intercept": [True, False, "mean"],
    "kinds": [{2: "category"}, {1: "id"}],
}
REGRESSION = {"target_transform": [None, "log", "shifted_log"]}
CLASSIFICATION = {"loss": ["squared", "squared_hinge"], "class_weight": ["balanced", {"low": 2}]}
GIVEN = {"kernel": [Gaussian() + 0.1 * Linear(), "Laplace([rank(0), 2])"]}
EVOLVED = {
    "search": [
        searches.GridSearch(),
        searches.TreeSearch(**SMALL),
        searches.SpeciesSearch(**SMALL),
        searches.SumSearch(**SMALL),
        searches.LinearCombinationSearch(**SMALL),
        searches.ProductSearch(**SMALL),
    ],
    "ensemble_size": [1, 2],
    "n_jobs": [None, -1],
    "random_state": [np.random.RandomState(0), np.random.default_rng(0)],
    "verbose": [1, 2],
}
REGRESSION_SCORING = ["r2", "neg_mean_squared_error", make_scorer(mean_absolute_error, greater_is_better=False)]
OPTIONS = [
    (KernelNetworkRegressor(), SHARED | GIVEN | REGRESSION),
    (KernelNetworkClassifier(), SHARED | GIVEN | CLASSIFICATION),
    (EvolvedKernelRegressor(**TINY), SHARED | EVOLVED | REGRESSION | {"scoring": REGRESSION_SCORING}),
    (EvolvedKernelClassifier(**TINY), SHARED | EVOLVED | CLASSIFICATION | {"scoring": ["accuracy", "roc_auc_ovr"]}),
]


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        pytest.param(estimator, name, value, id=f"{type(estimator).__name__}-{name}-{index}")
        for estimator, options in OPTIONS
        for name, values in options.items()
        for index, value in enumerate(values)
    ],
)
def test_option(estimator, name, value):
    y, method = (LABELS, "predict_proba") if is_classifier(estimator) else (Y, "predict")
    model = clone(estimator).set_params(**{name: value}).fit(X, y)
    assert model.score(X, y) > 0.6
    if name == "alpha":
        assert model.alpha_ in np.atleast_1d(value)
    if not hasattr(model, "ensemble_"):
        return
    weights, networks = zip(*model.ensemble_, strict=True)
    assert sum(weights) == pytest.approx(1)
    assert name != "ensemble_size" or len(weights) <= value
    blended = np.tensordot(weights, [getattr(network, method)(X) for network in networks], 1)
    assert_allclose(getattr(model, method)(X), blended)
    best = model.best_estimator_
    assert (best.kernel_, best.alpha_) == (model.kernel_, model.alpha_)
    assert_allclose(getattr(clone(best).fit(X, y), method)(X), getattr(best, method)(X), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("alpha", value) for value in (-1, [], "best", np.nan, [[1, 2]], None)],
        *[("cv", value) for value in (1, 0.5, "loo", True)],
        *[("ensemble_size", value) for value in (0, 1.5)],
        *[(name, "other") for name in ("scaling", "fit_intercept", "loss", "class_weight", "scoring", "search")],
        ("class_weight", {"lwo": 2}),
        ("class_weight", {"low": -1}),
        ("n_jobs", 0),
    ],
)
def test_a_bad_value_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        EvolvedKernelClassifier(**TINY | {name: value}).fit(X, LABELS)


def test_each_kind_of_intercept_is_a_known_model():
    def ours(fit_intercept):
        return KernelNetworkRegressor(Linear(), alpha=3, fit_intercept=fit_intercept).fit(X, Y).predict(X)

    assert_allclose(ours(True), Ridge(3).fit(X, Y).predict(X))
    assert_allclose(ours(False), KernelRidge(3).fit(X, Y).predict(X))
    assert_allclose(ours("mean"), KernelRidge(3).fit(X, Y - Y.mean()).predict(X) + Y.mean())


def test_class_weights_are_sample_weights():
    by_class = KernelNetworkClassifier(class_weight={"mid": 20}).fit(X, LABELS)
    by_row = KernelNetworkClassifier().fit(X, LABELS, sample_weight=np.where(LABELS == "mid", 20, 1))
    assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X))
    balanced = KernelNetworkClassifier(Linear([1]), alpha=1e9, class_weight="balanced").fit(X, np.arange(48) % 4 == 0)
    assert_allclose(balanced.predict_proba(X), 0.5, atol=0.01)


@pytest.mark.parametrize(
    ("scoring", "error"),
    [("neg_mean_squared_error", mean_squared_error), ("neg_mean_absolute_error", mean_absolute_error)],
)
def test_the_leaderboard_holds_the_chosen_score(scoring, error):
    model = EvolvedKernelRegressor(search="grid", scoring=scoring, cv=4, scaling=None, fit_intercept=True, n_jobs=1)
    held_out = cross_val_predict(clone(model.fit(X, Y).best_estimator_), X, Y, cv=4)
    assert model.leaderboard_["score"][0] == pytest.approx(error(Y, held_out))


def test_predictions_that_a_scorer_refuses_rule_out_only_that_candidate():
    metric, targets = metric_for("neg_mean_poisson_deviance", None), np.array([[0.0], [2.0]])
    assert metric(np.array([[-1.0], [2.0]]), targets, np.ones(2)) == np.inf
    with pytest.raises(ValueError, match="non-negative y"):
        metric(np.ones((2, 1)), targets - 1, np.ones(2))


def test_a_period_left_out_is_found():
    days = np.arange(150.0)[:, None]
    model = KernelNetworkRegressor(Periodic()).fit(days, np.sin(2 * np.pi * days[:, 0] / 12))
    assert model.kernel_.period == pytest.approx(12, rel=0.01)


def test_a_period_left_out_on_a_transformed_column_is_its_typical_one():
    model = KernelNetworkRegressor("Periodic([product(0, 1), 2])").fit(X, Y)
    assert len(model.kernel_.period) == 2
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("kind", [searches.TreeSearch, searches.SpeciesSearch, searches.SumSearch])
def test_the_papers_searches_follow_the_loss_and_the_transform(kind):
    settings = TINY | {"search": kind(population_size=4, generations=1), "alpha": 0.1}
    assert set(EvolvedKernelRegressor(**settings, target_transform="log").fit(X, Y).leaderboard_.target_transform) == {
        "log"
    }
    assert set(EvolvedKernelClassifier(**settings, loss="squared_hinge").fit(X, Y > 2).leaderboard_.loss) == {
        "squared_hinge"
    }


@pytest.mark.parametrize("kind", [searches.AutoSearch, searches.TreeSearch, searches.SpeciesSearch])
def test_generations_are_a_positive_count_or_left_to_the_search(kind):
    with pytest.raises(ValueError, match="generations"):
        EvolvedKernelRegressor(search=kind(generations=0)).fit(X, Y)
    model = EvolvedKernelRegressor(**TINY | {"search": kind(generations=None, population_size=6)}).fit(X[:10], Y[:10])
    assert model.stop_reason_ in ("converged", "work")


def test_a_scorer_that_takes_no_weights_sees_repeated_rows():
    metric = metric_for(lambda model, X, y: -np.abs(model.predict(X) - y).mean(), None)
    assert metric(np.array([[1.0], [4.0]]), np.zeros((2, 1)), np.array([2.0, 1.0])) == 2


@pytest.mark.parametrize(("classes", "recall"), [(["+", "-"], 0.5), (["no", "yes"], 1.0), ([1, 2], 0.5)])
def test_a_named_scorer_finds_the_positive_class(classes, recall):
    predicted, actual = np.eye(2)[[0, 1, 1]], np.eye(2)[[0, 0, 1]]
    assert metric_for("recall", np.array(classes))(predicted, actual, np.ones(3)) == -recall


@pytest.mark.filterwarnings("ignore:Predictions far outside")
def test_intervals_of_a_logged_target_stay_above_zero():
    assert KernelNetworkRegressor(target_transform="log").fit(X, Y).predict_interval(10 * X, 0.999).min() > 0


def test_a_winner_that_is_not_semidefinite_refits_whatever_the_noise():
    search = searches.AutoSearch(leaves=["Sigmoid"], population_size=2, generations=1, tuning_steps=2)
    best = EvolvedKernelRegressor(**TINY | {"search": search}, noise="varying").fit(X, Y).best_estimator_
    assert not best.kernel_.is_positive_semidefinite
    assert_allclose(clone(best).fit(X, Y).predict(X), best.predict(X), atol=1e-6)
