from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.linalg import circulant

from benchmarks.classical import largest_gap
from evokern import KernelNetworkRegressor, plots


def factorial(**levels):
    return pd.DataFrame(product(*levels.values()), columns=list(levels))


def noise(X, seed=0):
    return pd.Series(np.random.default_rng(seed).normal(size=len(X)))


def fitted(X, y, **options):
    return KernelNetworkRegressor("Linear()").fit(X, y, **options)


CUBE = factorial(a=[-1, 1], b=[-1, 1], c=[-1, 1])
STAR = pd.DataFrame(np.vstack([1.7 * np.eye(3), -1.7 * np.eye(3), np.zeros((3, 3))]), columns=list("abc"))
CENTRES = STAR[-3:]
LATTICE = factorial(a=range(4), b=range(4), c=range(4)).query("a + b + c == 3") / 3
BURMAN = np.vstack([circulant([1, 1, -1, 1, 1, 1, -1, -1, -1, 1, -1]), -np.ones(11)])

DESIGNS = {
    "composite in blocks": (
        pd.concat([CUBE.assign(block="x"), CENTRES.assign(block="x"), STAR.assign(block="y")]) * 1,
        "block, a, b, c, a:b, a:c, b:c, a^2, b^2, c^2, lack of fit, pure error",
    ),
    "levels, unbalanced": (
        pd.concat([factorial(m=list("pqr"), t=[15, 70, 150])] * 2)[1:],
        "m, t, t^2, m:t, lack of fit, pure error",
    ),
    "mixture": (LATTICE, "linear mixture, a, b, c, a:b, a:c, b:c, residual"),
    "Plackett-Burman": (pd.DataFrame(BURMAN[:, :5], columns=list("abcde")), "a, b, c, d, e, residual"),
    "saturated": (CUBE.eval("d = -a * b * c"), "a, b, c, d, a:b, a:c, a:d, residual"),
}


@pytest.mark.parametrize(("X", "terms"), DESIGNS.values(), ids=DESIGNS)
def test_a_design_gets_its_polynomial_and_the_figures_of_statsmodels(X, terms):
    X = X.reset_index(drop=True)
    y = noise(X)
    table = fitted(X, y).describe_anova()
    assert ", ".join(table.index) == terms
    assert table["df"].sum() == len(X) - 1
    assert largest_gap(X, y, table) < 1e-9


def test_aliases_have_their_signs_and_centre_runs_test_curvature_once():
    X = pd.concat([CUBE, CENTRES], ignore_index=True).eval("d = -a * b * c")
    aliases = fitted(X, noise(X)).describe_anova()["aliases"]
    assert aliases[["a", "a:b", "a^2"]].tolist() == [(), ("-c:d",), ("b^2", "c^2", "d^2")]


def test_a_pair_confounded_with_numbered_blocks_is_their_alias():
    X = pd.concat([CUBE.eval("block = 1 + (a * b > 0)"), CUBE.eval("block = 3 + (a * b > 0)")], ignore_index=True)
    table = fitted(X, noise(X)).describe_anova()
    assert (table.loc["block", "df"], table.loc["block", "aliases"]) == (3, ("a:b",))


def test_copies_outliers_and_gaps():
    X = pd.DataFrame({"a": np.tile(np.arange(20.0), 2)})
    y = X["a"] + 0.1 * noise(X)
    y[25], y[7] = y[5], 500
    assert largest_gap(X, y, KernelNetworkRegressor("Linear()", noise="robust").fit(X, y).describe_anova()) < 1e-9
    table = fitted(X.mask(X == 3), y).describe_anova()
    assert largest_gap(X[X["a"] != 3], y[X["a"] != 3], table) < 1e-9
    assert table.attrs["notes"] == ["It leaves out the runs with a gap in a factor: 2 of 40."]


def test_a_target_that_borrows_from_another_is_analysed_as_it_was_measured():
    X = pd.DataFrame({"a": np.linspace(0, 6, 60)})
    y = pd.DataFrame({"full": np.sin(3 * X["a"]), "rare": (2 * np.sin(3 * X["a"]) + 0.02 * noise(X))[::6]})
    model = KernelNetworkRegressor("Gaussian(width=0.5)").fit(X, y)
    assert model._model.loadings[0, 1]
    assert largest_gap(X[::6], y["rare"][::6], model.describe_anova()[1]) < 1e-9


def test_too_few_runs_and_dependent_columns_are_named():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 9))).add_prefix("x")
    with pytest.raises(ValueError, match="10 coefficients for the main effects alone, and there are 8 runs"):
        fitted(X, noise(X)).describe_anova()
    X = X[["x0", "x1"]].eval("both = x0 - 2 * x1")
    assert "leaves out both, which" in fitted(X, noise(X)).describe_anova().attrs["notes"][0]


def test_half_normal_plot_names_what_passes_lenths_margin():
    X = factorial(a=[0, 1], b=[0, 1], c=[0, 1], d=[0, 1]) * 2 - 1
    ax = plots.half_normal(fitted(X, X.eval("9 * a - 5 * a * b * d") + 0.1 * noise(X, 2)), ax=Figure().subplots())
    assert [text.get_text() for text in ax.texts][-2:] == ["a:b:d", "a"]
    assert len(sizes := ax.collections[0].get_offsets()[:, 1]) == 15
    assert sizes[-2:].tolist() == pytest.approx([10, 18], abs=0.2)
    with pytest.raises(ValueError, match="two-level design"):
        plots.half_normal(fitted(LATTICE, noise(LATTICE)))


def test_the_table_says_where_the_model_disagrees():
    X = factorial(a=np.linspace(-1, 1, 5), b=np.linspace(-1, 1, 5))
    y = X.eval("3 * a + 2 * a * b") + 0.01 * noise(X, 1)
    (sentence,) = KernelNetworkRegressor("Linear(['a'])").fit(X, y).describe_anova().attrs["comparison"]
    assert "a:b significant, where the model finds no effect" in sentence
