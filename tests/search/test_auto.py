import numpy as np
import pandas as pd
import pytest

from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor
from evokern._fitting.series import SeriesSplit
from evokern._gp.candidate import Candidate
from evokern.kernels import Gaussian, Laplace, Linear, Matern52, Periodic, Product, Sum, Tanimoto, exp, rank
from evokern.search import AutoSearch
from evokern.search._auto.genome import Term, to_kernel, to_terms
from evokern.search._leaders import structure


def evolve(X, y, estimator=EvolvedKernelRegressor, **settings):
    return estimator(search=AutoSearch(**settings), n_jobs=1, random_state=0).fit(X, y)


@pytest.fixture(scope="module")
def waves():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-3, 3, (200, 6)), columns=[f"x{j}" for j in range(1, 7)])
    return X, np.sin(X.x1) * np.sin(X.x2) + X.x3 + 0.05 * rng.normal(size=len(X))


def test_finds_additive_structure_and_drops_noise_columns(waves):
    terms = evolve(*waves, generations=7).kernel_.terms()
    assert {frozenset(term.used_columns) for term in terms} == {frozenset(["x1", "x2"]), frozenset(["x3"])}


def test_restrictions_hold_for_every_finalist(waves):
    settings = {"leaves": [Gaussian, "Matern52"], "operators": ["sum"], "max_leaves": 2}
    model = evolve(*waves, population_size=6, generations=4, tuning_steps=2, **settings)
    kernels = [candidate.kernel for candidate in model._evolution.finalists]
    assert {type(leaf) for kernel in kernels for leaf in kernel.leaves()} == {Gaussian, Matern52}
    assert max(len(kernel.leaves()) for kernel in kernels) == 2
    assert not any(isinstance(node, Product) for kernel in kernels for node in kernel.nodes())


def test_a_seed_formula_is_tuned_and_can_win(waves):
    model = evolve(*waves, initial=['Gaussian(["x1", "x2"]) + Linear(["x3"])'], population_size=2, generations=1)
    assert sorted(type(leaf).__name__ for leaf in model.kernel_.leaves()) == ["Gaussian", "Linear"]
    assert model.score(*waves) > 0.99


def test_a_selection_scheme_of_the_users_own_picks_the_parents(waves):
    seen = []
    evolve(*waves, population_size=3, generations=2, tuning_steps=1, selection=lambda s, rng: seen.append(s) or 0)
    assert seen
    assert all(len(scores) == 3 and (np.diff(scores) >= 0).all() for scores in seen)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"population_size": 0}, "population_size"),
        ({"operators": ["minus"]}, "operators"),
        ({"leaves": ["Gausian"]}, "Gaussian"),
        ({"leaves": ["Spectrum"]}, "None of the search's leaves"),
        ({"initial": ['Gaussian(["x9"])']}, "x9"),
    ],
)
def test_bad_settings_are_named(waves, settings, message):
    with pytest.raises(ValueError, match=message):
        evolve(*waves, **settings)


def test_the_hinge_is_chosen_for_separable_classes():
    X = np.random.default_rng(0).integers(0, 4, (400, 5)).astype(float)
    model = evolve(X, X @ [3, 2, 1, 1, 1] > 11.5, EvolvedKernelClassifier, population_size=4, generations=2)
    assert model.best_estimator_.loss == "squared_hinge"


@pytest.mark.parametrize(("shift", "transform"), [(0, "log"), (-5, "shifted_log")])
def test_a_log_is_chosen_for_multiplicative_noise(shift, transform):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    model = evolve(X, np.exp(X.sum(axis=1) + 0.05 * rng.normal(size=200)) + shift, population_size=4, generations=1)
    assert model.best_estimator_.target_transform == transform


def test_fingerprints_get_a_tanimoto_leaf():
    rng = np.random.default_rng(0)
    X = (rng.random((80, 40)) < 0.15).astype(float)
    model = evolve(X, X[:, :10].sum(axis=1) + rng.normal(size=80), population_size=2, generations=1, tuning_steps=1)
    assert any(
        isinstance(leaf, Tanimoto) for candidate in model._evolution.finalists for leaf in candidate.kernel.leaves()
    )


@pytest.mark.parametrize(("order", "is_series"), [(slice(None), True), (np.arange(120) * 7 % 120, False)])
def test_only_rows_in_time_order_are_validated_by_forecasts(order, is_series):
    t = np.arange(120.0)[order]
    model = evolve(t[:, None], np.sin(2 * np.pi * t / 9) + t / 40, population_size=3, generations=1, tuning_steps=3)
    assert isinstance(model.best_estimator_.cv, SeriesSplit) == is_series
    periods = [leaf.period for leaf in model.kernel_.leaves() if isinstance(leaf, Periodic)]
    assert periods == pytest.approx([9], rel=0.01)


def test_forecast_folds_train_only_on_the_past():
    forecasts = list(SeriesSplit().split(np.zeros(103)))[:5]
    assert all(np.array_equal(train, np.arange(test[0])) for train, test in forecasts)
    assert np.array_equal(np.concatenate([test for _, test in forecasts]), np.arange(53, 103))


def test_terms_round_trip_and_keep_other_factors_whole():
    terms = [Term(0.5, (Gaussian(), Linear())), Term(2.0, (exp(Gaussian() + Linear()),))]
    assert isinstance(to_kernel(terms), Sum)
    assert to_terms(to_kernel(terms)) == terms


def test_structure_ignores_constants_and_order_but_not_settings():
    def of(kernel):
        return structure(Candidate(kernel))

    assert of(2 * Gaussian([0, 1], width=3) + Laplace([2])) == of(Laplace([2], width=5) + Gaussian([1, 0]))
    assert len({of(Laplace([0])), of(Laplace([0], norm=1)), of(Laplace([rank(0)])), of(Laplace([1]))}) == 4


@pytest.mark.parametrize(("n_rows", "is_tied"), [(70, True), (90, False)])
def test_the_hinge_has_tied_widths_only_with_few_rows_a_column(n_rows, is_tied):
    X = np.random.default_rng(0).normal(size=(n_rows, 4)) * [1, 2, 3, 4]
    search = AutoSearch(leaves=[Gaussian], population_size=1, generations=1)
    model = EvolvedKernelClassifier(search=search, loss="squared_hinge", n_jobs=1).fit(X, X[:, 0] > 0)
    (baseline,) = (candidate for candidate in model._evolution.finalists if candidate.is_baseline)
    ratios = np.array(baseline.kernel.leaves()[0].width) / X.std(axis=0)
    assert (ratios.max() / ratios.min() < 1.01) == is_tied


def test_free_widths_still_win_where_most_columns_are_noise():
    X = np.random.default_rng(0).normal(size=(1200, 20))
    y = X[:, 0] * X[:, 1] > 0
    model = evolve(X[:300], y[:300], EvolvedKernelClassifier, population_size=3, generations=1)
    assert model.score(X[300:], y[300:]) > 0.88
