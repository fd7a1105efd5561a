"""Properties of random expressions: their text, their canonical form and their definiteness."""

import pickle
import re
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from evokern import kernels as k
from evokern.kernels import Constant, Gaussian, Linear, Polynomial, Product, Scale, Shift, Sum, parse

X = np.random.default_rng(0).uniform(-0.5, 0.5, size=(9, 3))


def expressions(column, positive, number, max_leaves=6):
    @st.composite
    def leaves(draw):
        columns = draw(st.none() | st.lists(column, min_size=1, max_size=3, unique=True))
        count = len(columns or X.T)
        width = draw(positive | st.lists(positive, min_size=count, max_size=count))
        options = {
            **{leaf: {} for leaf in (Gaussian, Linear, k.Matern32, k.Matern52, k.Multiquadric, k.InverseMultiquadric)},
            Polynomial: {"degree": st.integers(1, 3), "offset": number},
            k.Sigmoid: {"offset": number},
            k.Laplace: {"norm": st.sampled_from([1, 2])},
            k.Periodic: {"period": positive},
            k.Additive: {"weight": positive, "shape": st.sampled_from(["gaussian", "laplace"])},
        }
        leaf = draw(st.sampled_from([Gaussian, Linear]) | st.sampled_from(list(options)))  # those two merge
        return leaf(columns, width=width, **draw(st.fixed_dictionaries(options[leaf])))

    def combined(inner):
        binary = [st.builds(operator, inner, inner) for operator in (Sum, Product)]
        adjusted = [st.builds(operator, inner, number) for operator in (Scale, Shift)]
        return st.one_of(*binary, *adjusted, inner.filter(lambda kernel: kernel.size < 3).map(k.exp))

    return st.recursive(leaves() | st.builds(Constant, number), combined, max_leaves=max_leaves)


# Powers of two, so that merging coefficients is exact.
TAME = expressions(st.integers(0, 2), st.sampled_from([1.0, 2.0]), st.sampled_from([0.5, 1.0, 2.0, 0.0, -1.0]))
LABELS = st.text() | st.sampled_from(["it's", '5" pipe', "a\\'\"b", "größe (µm)", "1", "a\nb"]) | st.integers(0, 99)
WILD = expressions(
    LABELS | LABELS.map(k.rank),
    st.floats(min_value=0, exclude_min=True, allow_infinity=False),
    st.floats(allow_nan=False, allow_infinity=False),
)


def mirrored(kernel):
    return kernel.with_children(*map(mirrored, reversed(kernel.children)))


@given(WILD)
def test_text_and_pickles_come_back_equal(kernel):
    assert parse(str(kernel)) == eval(str(kernel), vars(k).copy()) == pickle.loads(pickle.dumps(kernel)) == kernel
    assert hash(parse(str(kernel))) == hash(kernel)


@pytest.mark.parametrize(
    "odd", [7, "a]b, [c", "größe # 1", 'a"b', "a\\", '"""', k.rank(0), str([0] * 200)], ids=range(8)
)
def test_long_lists_come_back_equal(odd):
    columns = [*(f"x{j}" for j in range(199)), odd]
    kernel = k.Linear([odd]) + Gaussian(columns, width=np.geomspace(1e-20, 1e20, 200))
    kernel += k.Linear([k.combination(range(200), np.linspace(-1, 1, 200))])
    assert parse(str(kernel)) == parse(f"# it's [1, 2]\n{kernel}") == kernel


@given(TAME)
def test_simplifying_keeps_the_function(kernel):
    expected = kernel(X)
    tolerance = 1e-10 * (1 + abs(expected).max())
    assert_allclose(kernel.simplify()(X), expected, atol=tolerance)
    assert_allclose(sum(term(X) for term in kernel.terms()), expected, atol=tolerance)


@given(TAME)
def test_the_canonical_form_is_settled_and_ignores_the_order_of_operands(kernel):
    simple = kernel.simplify()
    assert simple.simplify() == simple
    assert mirrored(kernel).simplify() == simple
    assert simple.is_positive_semidefinite >= kernel.is_positive_semidefinite


@given(TAME.filter(lambda kernel: kernel.is_positive_semidefinite))
def test_claims_of_definiteness_hold(kernel):
    eigenvalues = np.linalg.eigvalsh(kernel(X))
    assert eigenvalues[0] >= -1e-10 * eigenvalues[-1]


@given(
    st.lists(st.sampled_from([*"()[],+*-=.'\"\\\n\0#", "Gaussian(", "exp(", "rank(", "width", "1", "1e999", "None"]))
)
def test_any_text_gives_a_kernel_or_a_one_line_error(pieces):
    try:
        outcome = parse("".join(pieces))
    except ValueError as error:
        outcome = error
    assert isinstance(outcome, k.Kernel) or re.fullmatch(r"Cannot read the formula .+: .+\.", str(outcome))


@pytest.mark.parametrize(
    ("formula", "simple"),
    [
        ("Linear() + 2 * Linear() + 1 + Constant(2)", "3.0 * Linear() + 3.0"),
        ("Linear() * (2 * Linear()) * Polynomial(degree=1)", "2.0 * Polynomial(degree=3)"),
        ("Gaussian(width=15) * Gaussian(width=20)", "Gaussian(width=12.0)"),
        ("Gaussian(['x10', 'x2', 0], width=[1, 2, 3])", 'Gaussian(columns=[0, "x2", "x10"], width=[3.0, 2.0, 1.0])'),
        ("Gaussian() * Gaussian()", "Gaussian() * Gaussian()"),
        ("(Gaussian() + 1) * (2 * Linear())", "2 * ((Gaussian() + 1) * Linear())"),
        ("exp(0 * Linear())", "Constant(1.0)"),
        ("Linear() + -1 * Linear()", "Constant(0.0)"),
    ],
)
def test_canonical_forms(formula, simple):
    assert f"{parse(formula).simplify():.12}" == f"{parse(simple):.12}"


def test_operators_and_measures():
    kernel = np.float64(2) * Gaussian(["a", k.rank("b")]) * Linear("a") + 1
    assert kernel == Shift(Product(Scale(Gaussian(["a", k.rank("b")]), 2), Linear(["a"])), 1)
    assert (kernel.size, kernel.depth, kernel.used_columns) == (5, 4, ("a", "b"))
    assert (kernel + Linear()).used_columns is None
    assert sum([Linear(), Gaussian()]) == Sum(Linear(), Gaussian())


def test_display_rounds_and_shortens():
    kernel = 0.123456 * Gaussian(range(8), width=12345.6)
    assert f"{kernel:.3}" == "0.123 * Gaussian(columns=[0, 1, 2, 3, ... 4 more], width=12300)"


def test_other_leaves_parse_back():
    leaves = [k.Spectrum("t", order=2, words=True), k.Positional(weight=[1, 2]), k.Overlap(weight=2), k.Tanimoto([0])]
    kernel = reduce(Product, [*leaves, Linear(width=None, centered=True)])
    assert parse(str(kernel)) == kernel


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("Gausian()", "did you mean Gaussian"),
        ("Radial()", "no kernel named Radial"),
        ("Gaussian", "needs brackets"),
        ("Gaussian([age])", "quotes if it is a column"),
        ("Gaussian() - Linear()", "holds only kernels"),
        ("Gaussian().simplify()", "holds only kernels"),
        ("Gaussian(sigma=1)", "Gaussian has no setting named sigma; it has columns, width"),
        ("Gaussian(width=1, width=2)", "given an argument twice"),
        ("'a' * 3", "only kernels and numbers"),
        ("1 + 2", "holds no kernel"),
        ("exp(2)", "applies to kernels"),
        ("Gaussian(width=0)", "width must be positive and finite"),
        ("Gaussian(width='wide')", "width must be a number"),
        ("Gaussian([0, 1], width=[1])", "1 values of width for 2 column"),
        ("Gaussian(width=[])", "empty list of values for width"),
        ("Gaussian([])", "columns is empty"),
        ("Gaussian([0, 0])", "lists 0 twice"),
        ("Gaussian([-1])", "counts up from 0"),
        ("Gaussian([1.5])", "name or a position"),
        ("1e999 * Linear()", "must be finite"),
        ("Laplace(norm=3)", "norm must be 1 or 2"),
        ("Polynomial(degree=1.5)", "degree must be a whole number"),
        ("Additive(shape='box')", "shape must be"),
        ("Spectrum(order=0)", "order must be a whole number"),
        pytest.param("exp(" * 101 + "Linear()" + ")" * 101, "more than 100 levels", id="deep"),
        pytest.param("(" * 5000 + "Linear()" + ")" * 5000, "more than 100 levels", id="brackets"),
        pytest.param("Linear()" + " + Linear()" * 5000, "more than 100 levels", id="long sum"),
        pytest.param(" " * 50_000_001, "the limit is 50,000,000", id="long"),
    ],
)
def test_bad_formulas(formula, message):
    with pytest.raises(ValueError, match=message):
        parse(formula)
