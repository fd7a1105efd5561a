"""Summaries of many columns at once, against one column at a time, and with wild values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import rankdata

from evokern import KernelNetworkRegressor
from evokern._tables import summaries
from evokern._tables.summaries import summarise

RNG = np.random.default_rng(0)
ORDINARY = {
    "normal": RNG.normal(size=700),
    "long tail": RNG.lognormal(0, 2.5, 700),
    "mostly zero": (RNG.random(700) < 0.05) * RNG.exponential(size=700),
    "doses": 10.0 ** RNG.integers(-3, 3, 700),
    "close levels": RNG.choice([0, 0.5, 0.501, 1], 700),
    "gaps": np.where(RNG.random(700) < 0.3, np.nan, RNG.integers(0, 9, 700)),
}


def test_a_weight_is_a_repeated_row_and_ordinary_columns_have_nothing_wild(monkeypatch):
    monkeypatch.setattr(summaries, "_CELLS_AT_ONCE", 3000)
    counts = RNG.integers(1, 4, 700)
    found = summarise(np.column_stack(list(ORDINARY.values())), counts.astype(float))
    knots = np.split(found.knots, found.knot_counts.cumsum()[:-1], axis=1)
    for j, column in enumerate(ORDINARY.values()):
        x = column.repeat(counts)[~np.isnan(column.repeat(counts))]
        ranks, median = (rankdata(x) - 0.5) / len(x), np.quantile(x, 0.5, method="lower")
        expected = x.min(), x.max(), x.mean(), x.std(), x.mean(), median, x.std(), ranks.std()
        assert_allclose([field[j] for field in found[:8]], expected)
        assert len(knots[j][0]) == min(len(np.unique(x)), 512)
        assert_allclose(knots[j][1], [ranks[x == value][0] for value in knots[j][0]])


def test_empty_constant_and_binary_columns():
    found = summarise(np.array([[np.nan, 3, 0], [np.nan, 3, 0], [np.nan, 3, 0], [np.nan, 3, 4]]), np.ones(4))
    assert (found.centre.tolist(), found.spread.tolist()) == ([0, 3, 1], [1, 0.5, 2])
    assert found.knot_counts.tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["normal", "mostly zero", "close levels", "gaps"])
@pytest.mark.parametrize("wild", [[1e9], [-1e300, 1e4, 1e7], [-9999.0] * 50])
def test_wild_values_move_neither_the_centre_nor_the_spread(name, wild):
    clean = ORDINARY[name]
    found = summarise(np.append(clean, wild)[:, None], np.ones(len(clean) + len(wild)))
    assert_allclose([found.centre[0], found.spread[0]], [np.nanmean(clean), np.nanstd(clean)])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_default_network_survives_a_wild_cell():
    X = np.random.default_rng(0).random((300, 3))
    y = np.sin(5 * X[:, 0]) + X[:, 1]
    X[7, 0] = 1e9
    assert KernelNetworkRegressor().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.98


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_wild_cell_does_not_swamp_the_other_columns_of_a_linear_kernel():
    X = np.random.default_rng(0).random((300, 3))
    X[7, 0] = 1e9
    model = KernelNetworkRegressor("Linear(width=None, centered=True)").fit(X[:200], X[:200, 1])
    assert model.score(X[200:], X[200:, 1]) > 0.99


def test_a_sample_of_a_huge_table_has_its_exact_ends_and_nearly_its_moments(monkeypatch):
    rng = np.random.default_rng(1)
    values, weights = rng.normal(5, 2, (40_000, 4)), rng.exponential(size=40_000)
    values[:, 1], values[::3, 2], values[:, 3] = values[:, 1] + weights, np.nan, np.arange(40_000) == 7
    exact = summarise(values, weights)
    monkeypatch.setattr(summaries, "_MOST_ROWS", 10_000)
    found = summarise(values, weights)
    assert_allclose(found[:2], exact[:2])
    assert_allclose(found[2:8], exact[2:8], rtol=0.03)
    assert found.knot_counts.tolist() == [512, 512, 512, 2]
