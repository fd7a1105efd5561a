"""Every leaf against its formula, written out one pair at a time."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtri
from scipy.stats import rankdata

from evokern import kernels as k
from evokern.kernels._gram import cross_gram, diagonal, gram_product, upper_gram

RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(7, 5)), RNG.normal(size=(4, 5))
W = np.array([0.7, 1.3, 2.0, 3.1, 1.9])
P = np.array([1.0, 2.0, 0.5, 4.0, 3.0])


def r(a, b):
    return np.linalg.norm((a - b) / W)


def s(a, b):
    return np.sum(a * b / W**2)


FORMULAS = {
    k.Gaussian(width=W): lambda a, b: np.exp(-(r(a, b) ** 2) / 2),
    k.Gaussian([3, 0], width=2): lambda a, b: np.exp(-((a[0] - b[0]) ** 2 + (a[3] - b[3]) ** 2) / 8),
    k.Laplace(width=W): lambda a, b: np.exp(-r(a, b)),
    k.Laplace(width=W, norm=1): lambda a, b: np.exp(-np.sum(abs(a - b) / W)),
    k.Matern32(width=W): lambda a, b: (1 + 3**0.5 * r(a, b)) * np.exp(-(3**0.5) * r(a, b)),
    k.Matern52(width=W): lambda a, b: (1 + 5**0.5 * r(a, b) + 5 * r(a, b) ** 2 / 3) * np.exp(-(5**0.5) * r(a, b)),
    k.Multiquadric(width=W, offset=2): lambda a, b: np.hypot(r(a, b), 2),
    k.InverseMultiquadric(width=W, offset=2): lambda a, b: 1 / np.hypot(r(a, b), 2),
    k.Linear(): np.dot,
    k.Linear(width=W, centered=True): lambda a, b: s(a - A.mean(axis=0), b - A.mean(axis=0)),
    k.Polynomial(width=W, offset=1.5, degree=7): lambda a, b: (s(a, b) + 1.5) ** 7,
    k.Sigmoid(width=W, offset=-0.5): lambda a, b: np.tanh(s(a, b) - 0.5),
    k.Periodic(period=P, width=W): lambda a, b: np.exp(-(r(P / np.pi * np.sin(np.pi * (a - b) / P), 0) ** 2) / 2),
    k.Additive(width=W, weight=P): lambda a, b: P @ np.exp(-(((a - b) / W) ** 2) / 2),
    k.Additive(width=W, shape="laplace"): lambda a, b: np.exp(-abs(a - b) / W).sum(),
    k.Tanimoto(): lambda a, b: a @ b / (a @ a + b @ b - a @ b),
    k.exp(0.5 * k.Linear() * k.Linear([0]) + 1) + k.Constant(2): lambda a, b: np.exp(a @ b * a[0] * b[0] / 2 + 1) + 2,
}


def pairs(formula, left, right):
    return np.array([[formula(a, b) for b in right] for a in left])


@pytest.fixture
def gram(inputs_of):
    def between(kernel, training, new, kinds=None, scaling=None):
        left = inputs_of(training, kinds, scaling=scaling)
        return cross_gram(kernel._resolve(left.statistics), left, inputs_of(new, like=left))

    return between


@pytest.mark.parametrize("kernel", FORMULAS, ids=lambda kernel: f"{kernel:.1}")
def test_numbers(kernel, gram):
    assert_allclose(gram(kernel, A, B), pairs(FORMULAS[kernel], A, B), rtol=1e-11)


@pytest.mark.parametrize("leaf", [k.Gaussian, k.Laplace, k.Matern32, k.Matern52, k.Additive])
@pytest.mark.parametrize("width", [1e-3, 1e-200])
def test_far_apart_rows_give_nearly_zero_but_no_subnormal(leaf, width, gram):
    values = gram(leaf(width=width), [[0.0], [1.0]], [[5.0]])
    assert ((values > 1e-110) & (values < 1e-90)).all()


def test_two_levels_differ_by_one_and_an_unseen_level_agrees_with_none(gram):
    training, new, kinds = [[0, 0], [7, 1], [3, 1]], [[7, 0], [-1, 1]], ["category"] * 2
    agree = np.array(training)[:, None] == np.array(new)
    widths = np.array([0.5, 2.0])
    expected = {
        k.Overlap(weight=widths): agree @ widths,
        k.Linear(width=widths, centered=True): agree @ widths**-2,
        k.Gaussian(width=widths): np.exp(-(~agree @ widths**-2) / 2),
        k.Laplace(width=widths, norm=1): np.exp(-(~agree @ widths**-1)),
        k.Additive(width=widths): np.exp(-1.0 * ~agree / widths**2 / 2).sum(axis=2),
    }
    for kernel, values in expected.items():
        assert_allclose(gram(kernel, training, new, kinds), values, atol=1e-12)


def test_a_missing_value_is_the_median_and_one_spread_away_from_it(gram):
    training, new, spread = [[1.0], [2.0], [6.0], [np.nan]], [[np.nan], [2.0]], np.std([1, 2, 6])
    left, right = np.array([[1, 0], [2, 0], [6, 0], [2, spread]]), np.array([[2, spread], [2, 0]])
    expected = pairs(lambda a, b: np.exp(-np.sum((a - b) ** 2) / 18), left, right)
    assert_allclose(gram(k.Gaussian(width=3), training, new), expected)
    assert_allclose(gram(k.Additive(width=3), training, new), expected)
    assert_allclose(gram(k.Linear(), training, new), left @ right.T)


def test_a_first_missing_value_is_just_the_median(gram):
    assert_allclose(*gram(k.Matern52(), [[1.0], [2.0], [6.0]], [[np.nan], [2.0]]).T)


def test_ranks_are_mid_ranks_interpolated_between_training_values(gram):
    training = np.array([5.0, 1.0, 100.0, 5.0])
    ranks = (rankdata(training) - 0.5) / 4
    found = gram(k.Linear([k.rank(0)]), training[:, None], [[5.0], [3.0], [-9.0], [1e9], [np.nan]])
    assert_allclose(found, np.outer(ranks, [0.5, 0.3125, 0.125, 0.875, 0.5]))


@pytest.mark.parametrize(
    ("scaling", "origin", "unit"), [("standard", A.mean(0), A.std(0)), ("minmax", A.min(0), np.ptp(A, axis=0))]
)
def test_scaling(scaling, origin, unit, gram):
    assert_allclose(gram(k.Linear(), A, B, scaling=scaling), (A - origin) / unit @ ((B - origin) / unit).T)


def test_tanimoto_reads_bits_unscaled(gram):
    found = gram(k.Tanimoto(), [[1, 1, 0], [0, 0, 0], [1, np.nan, 1]], [[1, 0, 0], [0, 0, 0]], scaling="standard")
    assert_allclose(found, [[0.5, 0], [0, 1], [0.5, 0]])


@pytest.mark.parametrize("leaf", [k.Gaussian, k.Additive, k.Periodic, lambda: k.Linear(width=None, centered=True)])
def test_constants_from_the_data_follow_its_units(leaf, gram):
    units = np.array([1e-9, 1, 1e12, 3, 7])
    assert_allclose(gram(leaf(), (A + 5) * units, (B + 5) * units), gram(leaf(), A, B))


STRINGS = ["GATTACA", "GATTAGA", "TACA", "", "G", "naïve the Cat", "the cat, the cat"]


def spectrum(order, split):
    def cosine(a, b):
        u, v = (
            Counter(zip(*(split(text)[i:] for i in range(order)), strict=False)) or Counter([()]) for text in (a, b)
        )
        return sum(u[run] * v[run] for run in u) / np.linalg.norm(list(u.values())) / np.linalg.norm(list(v.values()))

    return cosine


def positional(order, weights):
    return lambda a, b: sum(
        weight / order
        for start, weight in enumerate(weights)
        for stop in range(start + 1, min(start + order, len(a), len(b), len(weights)) + 1)
        if a[start:stop] == b[start:stop]
    )


@pytest.mark.parametrize(
    ("kernel", "formula"),
    [
        (k.Spectrum(order=2), spectrum(2, list)),
        (k.Spectrum(order=2, words=True), spectrum(2, lambda text: text.lower().replace(",", "").split())),
        (k.Positional(order=3), positional(3, [1 / 16] * 16)),
        (k.Positional(order=2, weight=P), positional(2, P)),
    ],
)
@pytest.mark.parametrize("new", [STRINGS, ["xyz xyz and longer than any other"]])
def test_strings(kernel, formula, new, inputs_of):
    left = inputs_of(np.zeros((7, 1)), ["text"], strings={0: STRINGS})
    right = inputs_of(np.zeros((len(new), 1)), strings={0: new}, like=left)
    kernel = kernel._resolve(left.statistics)
    assert_allclose(cross_gram(kernel, left, right), pairs(formula, STRINGS, new), atol=1e-12)
    assert_allclose(np.triu(upper_gram(kernel, left)), np.triu(pairs(formula, STRINGS, STRINGS)), atol=1e-12)


def test_tiles_add_up_to_the_whole_matrix(inputs_of):
    X = np.random.default_rng(1).random((2100, 2))
    kernel, inputs = k.Gaussian(width=0.5**0.5) * k.Linear(), inputs_of(X)
    squares = (X**2).sum(axis=1)
    K = np.exp(2 * X @ X.T - squares - squares[:, None]) * (X @ X.T)
    assert abs(np.triu(upper_gram(kernel, inputs) - K)).max() < 1e-12
    assert_allclose(cross_gram(kernel, inputs.take(slice(50)), inputs), K[:50])
    assert_allclose(gram_product(kernel, inputs.take(slice(50)), inputs, X), K[:50] @ X)
    assert_allclose(diagonal(kernel, inputs), squares)


def test_the_diagonal_alone_is_that_of_the_matrix(inputs_of):
    rng = np.random.default_rng(0)
    inputs = inputs_of(np.column_stack([rng.random(150), rng.integers(3, size=150)]), ["number", "category"])
    kernel = 2 * k.Curve([0]) * k.Contrast([1]) + k.exp(k.Contrast([0])) + 0.5 * k.Gaussian() + 3
    kernel = kernel._resolve(inputs.statistics)
    assert_allclose(diagonal(kernel, inputs), cross_gram(kernel, inputs, inputs).diagonal())


@pytest.mark.parametrize("family", [k.Gaussian, partial(k.Laplace, norm=1)])
def test_leaves_that_share_their_distances_equal_those_that_do_not(inputs_of, family):
    values = np.random.default_rng(0).choice([0, 1, 2, 3, np.nan], (250, 14))
    inputs = inputs_of(values, ["number"] * 12 + ["category"] * 2)
    for width in (3.0, 40.0, 3.0):
        shared, plain = (upper_gram(family(width=each), inputs) for each in (width, (width,) * 14))
        assert_allclose(np.triu(shared), np.triu(plain), rtol=1e-12)
    assert len(inputs._remembered) == 1


def test_a_contrast_is_a_centred_line_or_offsets_that_sum_to_zero(inputs_of):
    X = np.column_stack([A[:6, 0], [0, 1, 2, 0, 1, 2]])
    inputs = inputs_of(X, ["number", "category"])
    line, offsets = (cross_gram(k.Contrast([j])._resolve(inputs.statistics), inputs, inputs) for j in (0, 1))
    z = (X[:, 0] - X[:, 0].mean()) / X[:, 0].std()
    assert_allclose(line, np.outer(z, z))
    assert_allclose(offsets, np.where(X[:, 1, None] == X[:, 1], 1, -0.5))


def test_a_curve_has_no_mean_or_slope_over_a_normal_column_and_a_wide_one_is_a_parabola(inputs_of):
    z = ndtri((np.arange(1000) + 0.5) / 1000)
    inputs = inputs_of(5 + 3 * z[:, None])
    curve, wide = (
        cross_gram(k.Curve([0], width=width)._resolve(inputs.statistics), inputs, inputs) for width in (4, 90)
    )
    assert_allclose([curve.mean(axis=0), z @ curve / len(z)], 0, atol=0.02)
    assert curve.diagonal().mean() == pytest.approx(1, abs=0.01)
    assert_allclose(wide[20:-20, 20:-20], np.outer(z**2 - 1, z**2 - 1)[20:-20, 20:-20] / 2, atol=0.06)
