"""What the default search finds in a few dozen runs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor, KernelNetworkRegressor
from evokern import kernels as k
from evokern.kernels._transforms.blocks import Block
from evokern.search import AutoSearch
from evokern.search._auto.pruning import plainer


def evolve(X, y, groups=None, **options):
    return EvolvedKernelRegressor(n_jobs=1, random_state=0, **options).fit(X, y, groups=groups)


def test_a_product_of_powers_extrapolates():
    def law(X):
        return 2.3 * X[:, 0] ** 2 * X[:, 1] ** -0.5 * X[:, 2]

    rng = np.random.default_rng(0)
    X, beyond = rng.uniform(1, 4, (40, 4)), rng.uniform(4, 8, (200, 4))
    model = evolve(X, law(X) * (1 + 0.02 * rng.normal(size=40)))
    assert np.sqrt(np.mean((model.predict(beyond) / law(beyond) - 1) ** 2)) < 0.05


def test_classes_that_two_columns_decide_together_are_found_among_idle_ones():
    X = np.random.default_rng(0).normal(size=(1150, 10))
    y = X[:, 0] * X[:, 1] > 0
    model = EvolvedKernelClassifier(search=AutoSearch(generations=3), n_jobs=1, random_state=0).fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > 0.93


def test_a_peak_on_a_drifting_baseline_is_read_from_the_spectrum_as_a_block():
    rng, channels = np.random.default_rng(0), np.linspace(0, 1, 60)
    amounts, baselines = rng.random((260, 3)), 3 * rng.normal(size=(260, 4))
    peaks = np.exp(-0.5 * ((channels - np.array([[0.3], [0.38], [0.7]])) / 0.04) ** 2)
    X = amounts @ peaks + baselines @ np.vander(channels, 4).T + 0.002 * rng.normal(size=(260, 60))
    y = np.sin(4 * amounts[:, 0])
    model = evolve(X[:60], y[:60], search=AutoSearch(generations=3))
    assert any(isinstance(column, Block) for leaf in model.kernel_.leaves() for column in leaf.columns or ())
    assert model.score(X[60:], y[60:]) > 0.95 > KernelNetworkRegressor().fit(X[:60], y[:60]).score(X[60:], y[60:])


@pytest.mark.parametrize("groups", [None, np.arange(45) // 3], ids=["ungrouped", "grouped"])
def test_replicates_give_neither_a_false_formula_nor_narrow_intervals(groups):
    def runs(X):
        return 3 * X.a + 2 * np.sin(3 * X.b) + 0.1 * rng.normal(size=len(X))

    rng = np.random.default_rng(0)
    X, new = (
        pd.DataFrame(rows, columns=list("abc")) for rows in (rng.random((15, 3)).repeat(3, 0), rng.random((400, 3)))
    )
    model, actual = evolve(X, runs(X), groups, search=AutoSearch(generations=4)), runs(new)
    assert {"a", "b"} <= {label for leaf in model.kernel_.leaves() for label in leaf.used_columns or ()}
    assert model.score(new, actual) > 0.9
    low, high = model.predict_interval(new).T
    assert np.mean((low < actual) & (actual < high)) > 0.8


@pytest.mark.parametrize(
    "model",
    [
        KernelNetworkRegressor(alpha=0),
        KernelNetworkRegressor("Gaussian()", alpha=0),
        EvolvedKernelRegressor(alpha=0, search=AutoSearch(generations=2), n_jobs=1, random_state=0),
    ],
    ids=["default", "Gaussian", "evolved"],
)
def test_a_ridge_of_zero_interpolates(model):
    X = np.random.default_rng(0).random((30, 2))
    y = np.sin(5 * X[:, 0]) * np.cos(3 * X[:, 1]) + X[:, 1]
    mean, deviation = model.fit(X, y).predict(X, return_std=True)
    assert model.alpha_ == 0
    assert_allclose(mean, y, atol=1e-5)
    assert deviation.max() < 1e-3


@pytest.mark.parametrize("transform", ["log", "sqrt"])
def test_a_ridge_of_zero_interpolates_under_a_transform_of_the_target(transform):
    rng = np.random.default_rng(0)
    X, y = rng.random((30, 2)), rng.lognormal(size=30)
    assert_allclose(KernelNetworkRegressor(alpha=0, target_transform=transform).fit(X, y).predict(X), y, rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "relevance", "plain"),
    [
        ("Gaussian([0, 1, 2], width=[1, 2, 3])", [[1e4, 0.1, 1e3]], "Gaussian([0, 2], width=[1, 3])"),
        ("Gaussian([0, 1], width=[1, 2])", [[0.1, 0.2]], "Gaussian([1], width=[2])"),
        ("Additive([0, 1], width=2, weight=[3, 4])", [[0.1, 1e4]], "Additive([1], width=2, weight=[4])"),
        ("Linear([power(0, 1.02), power(1, 2)], width=[1, 2])", [[1e4, 1e4]], "Linear([0, power(1, 2)], width=[1, 2])"),
        ("Linear([power(0, 1.02), 0])", [[1e4, 1e4]], "Linear([power(0, 1.02), 0])"),
        (
            "2 * Same() + Linear([0, 1]) * Gaussian([0, 1]) + 1",
            [[], [0.1, 1e4], [1e4, 0.1]],
            "2 * Same() + Linear([1]) * Gaussian([0]) + 1",
        ),
    ],
)
def test_a_plainer_formula_has_no_idle_column_or_power_of_one(formula, relevance, plain):
    assert plainer(k.parse(formula), map(np.array, relevance)) == k.parse(plain)
