"""Each transform of columns: its values, its text, its files, and its use in a leaf of the user's own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import savgol_filter
from scipy.special import boxcox

from evokern import KernelNetworkRegressor, load, save
from evokern import kernels as k
from evokern.kernels._columns import TRANSFORM_TYPES, values_of
from evokern.kernels._gram import cross_gram
from evokern.kernels._transforms.levels import OfLevels

N = 40
X = np.random.default_rng(0).uniform(1, 3, (N, 6))
FRAME = pd.DataFrame(X, columns=list("abcdef"))
Y = np.sin(X[:, 0] * X[:, 1]) + X[:, 2]
A, B = X.T[:2]
BAND = k.band("a", "f")


def departure(values):
    return values - values.mean()


@dataclass(frozen=True)
class Case:
    values: np.ndarray
    words: str
    latex: str


CASES = {
    k.rank("a"): Case((A.argsort().argsort() + 0.5) / N, "a (by rank)", r"\mathrm{rank}(\text{a})"),
    k.log("a"): Case(np.log(A), "the log of a", r"\mathrm{log}(\text{a})"),
    k.power("a", -1.5): Case(
        np.sort(A)[19] * boxcox(A / np.sort(A)[19], -1.5), "a to the power -1.5", r"\mathrm{power}(\text{a}; -1.5)"
    ),
    k.product("a", 1): Case(A * B, "a times column 1", r"\mathrm{product}(\text{a}, x_{1})"),
    k.ratio("a", "b"): Case(A / B, "a over b", r"\mathrm{ratio}(\text{a}, \text{b})"),
    k.combination([k.log("a"), "b"], [2, -0.5]): Case(
        2 * departure(np.log(A)) - 0.5 * departure(B),
        "a weighted sum of (the log of a, b)",
        r"\mathrm{combination}(\mathrm{log}(\text{a}), \text{b}; (2, -0.5))",
    ),
    BAND: Case(X.T, "the band from a to f", r"\mathrm{band}(\text{a}, \text{f})"),
    k.normalized(BAND): Case(
        (X.T - X.mean(axis=1)) / X.std(axis=1),
        "the normalised shape of the band from a to f",
        r"\mathrm{normalized}(\mathrm{band}(\text{a}, \text{f}))",
    ),
    k.derivative(BAND, window=3): Case(
        (X.T[2:] - X.T[:-2]) / 2,
        "the slope of the band from a to f",
        r"\mathrm{derivative}(\mathrm{band}(\text{a}, \text{f}); 1; 3)",
    ),
    k.derivative(BAND, order=2, window=5): Case(
        savgol_filter(X, 5, 2, deriv=2).T[2:-2],
        "the curvature of the band from a to f",
        r"\mathrm{derivative}(\mathrm{band}(\text{a}, \text{f}); 2; 5)",
    ),
}
each_transform = pytest.mark.parametrize("transform", CASES, ids=repr)


@dataclass(frozen=True, repr=False, kw_only=True)
class PlainDot(k.Leaf):
    width: float = 1.0

    tunable = ("width",)
    positive_semidefinite = True

    def evaluate(self, A, B):
        return A @ B.T / self.width**2


class PlainBell(k.Radial):
    positive_semidefinite = True

    def profile(self, squared_distance):
        return np.exp(-squared_distance / 2)


def network(kernel, X=FRAME, y=Y):
    return KernelNetworkRegressor(kernel, alpha=0.1, scaling=None).fit(X, y)


def test_every_transform_has_a_case():
    """Those of a category's levels are tested with the descriptors that they need."""
    assert {type(transform) for transform in CASES} == set(TRANSFORM_TYPES.values()) - set(OfLevels.__subclasses__())


@each_transform
def test_values(transform):
    inputs = network(k.Gaussian([transform]))._model.problem.inputs
    assert_allclose(values_of(transform, inputs), np.atleast_2d(CASES[transform].values), atol=1e-12)


@each_transform
def test_words_and_latex(transform):
    assert k.Linear([transform]).describe() == [f"a straight-line effect of {CASES[transform].words}"]
    assert k.Linear([transform]).to_latex() == rf"k_{{\text{{Linear}}}}\left({CASES[transform].latex}\right)"


@each_transform
def test_a_saved_model_predicts_the_same(transform, tmp_path):
    model = network(k.Matern52([transform, "c"]) + k.Linear([transform], centered=True))
    save(model, tmp_path / "model.evk")
    loaded = load(tmp_path / "model.evk")
    assert loaded.kernel_ == model.kernel_
    assert_array_equal(loaded.predict_interval(1.1 * FRAME), model.predict_interval(1.1 * FRAME))


@each_transform
@pytest.mark.parametrize(("own", "built_in"), [(PlainDot, k.Linear), (PlainBell, k.Gaussian)])
def test_a_leaf_of_the_users_own_reads_it_as_a_built_in_leaf_does(transform, own, built_in):
    ours, theirs = (network(leaf([transform, "c"], width=2.0)) for leaf in (built_in, own))
    assert k.parse(str(theirs.kernel_)) == theirs.kernel_
    assert_allclose(theirs.predict(1.1 * FRAME), ours.predict(1.1 * FRAME), atol=1e-9)
    assert_allclose(theirs.predict_gradient(1.1 * FRAME), ours.predict_gradient(1.1 * FRAME), atol=1e-6)


@each_transform
@pytest.mark.filterwarnings("ignore:Predictions far outside")
def test_gaps_and_values_outside_the_domain_give_finite_predictions(transform):
    rows = FRAME[:5].assign(a=[0, -5, 1e6, np.nan, 2], b=[0, -5, 1e-9, 1, np.nan])
    rows.iloc[0] = 0.0
    assert np.isfinite(network(k.Linear([transform])).predict_interval(rows)).all()


LABELS = st.text() | st.integers(0, 99)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
SINGLE = st.one_of(
    *(st.builds(kind, LABELS) for kind in (k.rank, k.log)),
    *(st.builds(kind, LABELS, LABELS) for kind in (k.product, k.ratio)),
    st.builds(k.power, LABELS, NUMBERS),
)
COMBINATIONS = st.dictionaries(LABELS | SINGLE, NUMBERS, min_size=1, max_size=8).flatmap(
    lambda weights: st.sampled_from([k.combination(list(weights)), k.combination(list(weights), weights.values())])
)
BLOCKS = st.recursive(
    st.builds(k.band, LABELS, LABELS),
    lambda inner: (
        st.builds(k.normalized, inner)
        | st.builds(k.derivative, inner, order=st.integers(1, 2), window=st.sampled_from([3, 7, 21]))
    ),
    max_leaves=3,
)


@settings(max_examples=30)
@given(SINGLE | COMBINATIONS | BLOCKS)
def test_any_transform_prints_and_parses_back(transform):
    kernel = k.Gaussian([transform])
    assert {k.parse(str(kernel))} == {kernel}
    assert eval(repr(transform), vars(k).copy()) == transform
    braces = kernel.to_latex().replace(r"\{", "").replace(r"\}", "")
    assert braces.count("{") == braces.count("}")


@given(st.floats(-2.5, 2.5), st.floats(-3, 3), st.floats(1e-6, 1e6))
def test_any_power_rises_everywhere_and_keeps_the_columns_units(inputs_of, exponent, shift, unit):
    def curve(factor):
        trained = inputs_of(factor * (X[:, :1] + shift))
        return values_of(k.power(0, exponent), inputs_of(factor * np.linspace(-50, 50, 201)[:, None], like=trained))[0]

    assert (np.diff(curve(1)) > 0).all()
    assert_allclose(curve(unit) / unit, curve(1), rtol=1e-6, atol=1e-9)


def test_a_normalised_spectrum_ignores_gain_and_its_derivative_the_baseline(inputs_of):
    inputs, band = inputs_of(X), k.band(0, 5)
    for transform, changed in [
        (k.normalized(band), A[:, None] * X + B[:, None]),
        (k.derivative(band, window=3), X + B[:, None]),
        (k.derivative(band, order=2, window=3), X + B[:, None] * np.arange(6)),
    ]:
        assert_allclose(values_of(transform, inputs_of(changed, like=inputs)), values_of(transform, inputs), atol=1e-12)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("log(1.5)", "A column is a name or a position; got 1.5"),
        ("log(-1)", "counts up from 0"),
        ("log(log('a'))", "A column is a name or a position"),
        ("power('a', 'two')", "exponent must be a number"),
        ("power('a', 1e999)", "exponent must be finite"),
        ("product('a', None)", "A column is a name or a position; got None"),
        ("combination([])", "columns is empty"),
        ("combination(['a', 'a'])", "lists 'a' twice"),
        ("combination(['a', 'b'], [1])", "1 weights for 2 column"),
        ("combination(['a'], 1)", "list of weights"),
        ("combination(['a'], [1e999])", "A weight must be finite"),
        ("normalized('a')", r"applies to a band\(first, last\)"),
        ("derivative(band('a', 'f'), order=3)", "must be 1 or 2"),
        ("derivative(band('a', 'f'), window=4)", "odd whole number"),
        ("log('aa')", "Did you mean 'a'"),
        ("log('signed')", "needs positive values, but column 'signed' goes down to -"),
        ("ratio('a', 'signed')", "needs positive values, but column 'signed'"),
        ("combination([log('signed'), 'a'])", "needs positive values"),
        ("combination([band('a', 'c'), 'd'])", "takes single columns"),
        ("band('c', 'a')", "first column to come before its last"),
        ("derivative(band('a', 'f'))", "more columns than its window of 7"),
        *(
            (formula, "needs a number or a date, but the kind of column 'kind' is category")
            for formula in (
                "rank('kind')",
                "log('kind')",
                "power('kind', 2)",
                "product('a', 'kind')",
                "combination(['a', 'kind'])",
                "normalized(band('a', 'kind'))",
            )
        ),
    ],
)
def test_bad_input_is_named(formula, message):
    with pytest.raises(ValueError, match=message):
        network(f"Gaussian([{formula}])", FRAME.assign(signed=A - 2, kind=["p", "q"] * (N // 2)))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("formula", "wild", "function"),
    [
        ("Gaussian([log(0)])", 1e-9, lambda X: np.sin(5 * np.log(X[:, 0]))),
        ("Gaussian([power(0, 0.5)])", 1e6, lambda X: np.sin(3 * X[:, 0])),
        ("Gaussian([product(0, 1)])", -9999, lambda X: np.sin(X[:, 0] * X[:, 1])),
        ("Gaussian([ratio(1, 0)])", 1e-9, lambda X: np.sin(3 * X[:, 1] / X[:, 0])),
        ("Gaussian([combination([log(0), 1])])", 1e9, lambda X: np.sin(2 * np.log(X[:, 0]) + X[:, 1])),
        ("Gaussian([band(0, 2)])", 1e6, lambda X: np.sin(X[:, :3].sum(axis=1))),
        ("Linear([product(0, 1), 2], width=None, centered=True)", 1e9, lambda X: X[:, 2]),
        ("Linear([band(0, 1), 2], width=None, centered=True)", 1e9, lambda X: X[:, 2]),
    ],
)
@pytest.mark.parametrize("rows", [100, 400])
def test_a_wild_cell_does_not_spoil_a_transform(formula, wild, function, rows):
    X, new = np.random.default_rng(0).uniform(1, 3, (2, rows, 3))
    y = function(X)
    X[5, 0] = wild
    assert KernelNetworkRegressor(formula).fit(X, y).score(new, function(new)) > 0.97


def test_same_is_1_only_for_rows_that_are_equal_in_its_columns(inputs_of):
    rng = np.random.default_rng(0)
    values, notes = rng.choice([0.0, -0.0, 1.0, 1 + 1e-15, np.nan], (60, 3)), rng.choice(["ab", "ba"], 60)
    inputs = inputs_of(np.c_[values, np.zeros(60)], ["number"] * 3 + ["text"], strings={3: notes})
    equal = np.equal(*np.broadcast_arrays(*(np.nan_to_num(each, nan=9) for each in (values[:, None], values))))
    assert_array_equal(cross_gram(k.Same([0, 1]), inputs, inputs), equal[..., :2].all(axis=2))
    assert_array_equal(cross_gram(k.Same(), inputs, inputs), equal.all(axis=2) & (notes[:, None] == notes))


def test_same_is_described_saved_and_refuses_a_transform(tmp_path):
    assert k.parse("Same(['a', 'b'])").describe() == ["an offset shared by rows that are equal in a and b"]
    save(network(k.Same()), tmp_path / "model.evk")
    model = load(tmp_path / "model.evk")
    assert_allclose(model.predict(FRAME), Y.mean() + departure(Y) / 1.1)
    assert_allclose(model.predict(FRAME + 1e-9), Y.mean())
    with pytest.raises(ValueError, match=r"Same reads columns as they are, and cannot use log\('a'\)"):
        network(k.Same([k.log("a")]))
