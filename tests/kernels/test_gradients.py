"""Backward-mode gradients against central differences."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from evokern import kernels as k
from evokern.kernels import _gram
from evokern.kernels._gram import Gram, contract, cross_gram, sensitivities, upper_gram
from evokern.kernels._inputs import Inputs
from evokern.kernels._slopes import input_gradient

N = 130  # more than one tile
MIXED, NUMBERS, WIDTHS = [0, 1, 2, k.rank(3)], [0, 1], [0.8, 1.7, 1.2, 0.4]
MIX = k.combination([0, k.log(6), k.power(7, -0.6), k.rank(3)], [0.5, -1, 0.3, 0])
LEARNED, BAND = [k.power(1, 1.7), MIX, 2, k.power(6, 1e-6)], k.band(6, 9)


@dataclass(frozen=True, repr=False, kw_only=True)
class Waves(k.Leaf):
    frequency: tuple = (1.0, 2.0)

    tunable = ("frequency",)

    def evaluate(self, A, B):
        return np.cos(np.subtract.outer(A @ self.frequency, B @ self.frequency))


@dataclass(frozen=True, repr=False, kw_only=True)
class Growth(k.Leaf):
    rate: float = 0.3

    tunable = ("rate",)

    def evaluate(self, A, B):
        return np.exp(self.rate * A @ B.T)

    def gradient(self, A, B):
        yield self.rate * A @ B.T * self.evaluate(A, B)


@dataclass(frozen=True, repr=False, kw_only=True)
class PowerTails(k.Radial):
    powers: tuple = (0.5, 2.0)
    height: float = 1.5

    tunable = ("powers", "width", "height")

    def profile(self, squared_distance):
        return self.height * sum((1 + squared_distance) ** -power for power in self.powers)


RADIAL = [k.Gaussian, k.Laplace, k.Matern32, k.Matern52, k.Multiquadric, k.InverseMultiquadric, PowerTails]
KERNELS = [
    *(leaf(MIXED, width=width) for leaf in (*RADIAL, k.Linear, k.Sigmoid, k.Additive) for width in (1.3, WIDTHS)),
    k.Laplace(MIXED, width=1.3, norm=1),
    k.Laplace(MIXED, width=WIDTHS, norm=1),
    k.Polynomial(MIXED, width=WIDTHS, offset=1, degree=3, centered=True),
    k.Polynomial(NUMBERS, degree=1),
    k.Additive(MIXED, width=WIDTHS, weight=WIDTHS[::-1], shape="laplace"),
    k.Periodic(NUMBERS, period=[2, 3], width=0.6),
    k.Periodic(NUMBERS, period=2, width=[0.6, 1]),
    k.Overlap([2, 4], weight=[0.3, 2]),
    k.Overlap(),
    k.Contrast([2]) * k.Curve([0], width=1.3) + k.Contrast([k.power(6, 0.5)]) * k.Curve([k.power(7, 0.3)]),
    k.Positional(),
    k.Positional(weight=0.4),
    k.Spectrum() * k.Gaussian(NUMBERS) + 2 * k.Tanimoto(NUMBERS),
    k.exp(0.2 * k.Linear(NUMBERS) * k.Gaussian([3]) + 0.5) + k.Constant(2),
    -0.5 * k.Matern32([0]) + -1 + k.Constant(0),
    Waves(NUMBERS) * Growth([3]),
    *(leaf(LEARNED, width=WIDTHS) for leaf in (k.Gaussian, k.Matern32, k.Sigmoid, k.Additive, PowerTails)),
    k.Laplace(LEARNED, width=2, norm=1) * k.Same() + k.Additive(LEARNED, shape="laplace"),
    k.Polynomial(LEARNED, width=WIDTHS, offset=1, centered=True),
    k.Periodic(LEARNED[:2], period=[2, 3], width=0.6),
    Waves(LEARNED[:2]),
    k.Gaussian([k.log(6), k.product(0, 6), k.ratio(3, 7), k.power(6, 0)]),
    k.Matern52([k.normalized(BAND), 0], width=[3, 2]) + k.Additive([BAND, 2]) + k.Periodic([BAND], period=9),
    PowerTails([k.derivative(BAND, window=3), k.ratio(0, 7)]) + Growth([k.normalized(BAND), k.product(0, 1)]),
    k.Linear([k.derivative(k.normalized(BAND), window=3), 2], width=[1, 2], centered=True),
]


@pytest.fixture(scope="module")
def inputs(inputs_of):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 10))
    X[:, 6:] = np.exp(X[:, 6:] / 2)
    X[:, [2, 4]] = rng.integers(4, size=(N, 2))
    X[::7, 1] = X[::9, 3] = np.nan
    X[1] = X[2]
    strings = ["".join(rng.choice(list("AC"), size=rng.integers(5))) for _ in range(N)]
    kinds = ["number", "number", "category", "number", "category", "sequence", *["number"] * 4]
    return inputs_of(X, kinds, strings={5: strings}, scaling="standard")


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: f"{kernel:.1}")
def test_gradients(kernel, inputs):
    kernel = kernel._resolve(inputs.statistics)
    groups = kernel._constants(inputs.statistics)
    constants = np.concatenate([group.values for group in groups])
    is_signed = np.array([group.range.signed for group in groups for _ in group.values])

    def gram(step):
        moved = np.where(is_signed, constants + step, constants * np.exp(step))
        return cross_gram(kernel._with_constants(iter(moved.tolist())), inputs, inputs)

    slopes = np.array([(gram(step) - gram(-step)) / 2e-5 for step in 1e-5 * np.eye(len(constants))])
    weights = np.random.default_rng(1).normal(size=(N, N))
    weights += weights.T
    upper = np.where(np.tri(N, k=-1, dtype=bool), np.nan, weights)
    assert_allclose(contract(kernel, inputs, upper), (slopes * weights).sum(axis=(1, 2)), rtol=1e-5, atol=1e-5)
    assert_allclose(sensitivities(kernel, inputs, weights[0]), (slopes @ weights[0]).T, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: f"{kernel:.1}")
def test_gradients_in_the_inputs(kernel, inputs):
    kernel, rng = kernel._resolve(inputs.statistics), np.random.default_rng(2)
    rows, weights = inputs.table.take(slice(9)), rng.normal(size=(9, N))
    is_number = np.array(rows.kinds) == "number"
    values = rows.values + is_number * 0.1 * rng.normal(size=rows.values.shape)
    values[3, 6:8], values[4, 6:8] = -0.3, 30  # where logs, powers and ratios go on as straight lines

    def at(step):
        return Inputs(replace(rows, values=values + step), inputs.statistics)

    def outputs(step):
        return (cross_gram(kernel, at(step), inputs) * weights).sum(axis=1)

    slopes = np.array([(outputs(step) - outputs(-step)) / 2e-7 for step in 1e-7 * np.diag(is_number)]).T
    assert_allclose(
        input_gradient(kernel, at(0), inputs, weights), slopes, rtol=1e-4, atol=1e-5 * (1 + abs(slopes).max())
    )


@pytest.mark.parametrize("tile_entries", [N * N, N * N - 1], ids=["traced once", "in tiles"])
def test_a_gram_at_one_point_equals_the_tiled_functions(inputs, tile_entries, monkeypatch):
    kernel = (k.Matern52(LEARNED, width=WIDTHS) * k.Linear(NUMBERS) + 0.5 * k.Same())._resolve(inputs.statistics)
    weights = np.where(np.tri(N, k=-1, dtype=bool), np.nan, np.random.default_rng(1).normal(size=(N, N)))
    monkeypatch.setattr(_gram, "TILE_ENTRIES", tile_entries)
    gram = Gram(kernel, inputs)
    gram.upper().fill(0)  # as a factorisation overwrites it
    assert_allclose(np.triu(gram.upper()), np.triu(upper_gram(kernel, inputs)), atol=1e-12)
    for _ in range(2):
        assert_allclose(gram.contract(weights), contract(kernel, inputs, weights), rtol=1e-9)
        assert_allclose(gram.sensitivities(weights[0]), sensitivities(kernel, inputs, weights[0]), atol=1e-9)


def test_a_kernel_without_constants_has_an_empty_gradient(inputs):
    assert contract(k.Spectrum([5]), inputs, np.ones((N, N))).shape == (0,)
    assert sensitivities(k.Tanimoto([0]), inputs, np.ones(N)).shape == (N, 0)


@pytest.mark.parametrize("parent", [k.Gaussian, k.Matern52, k.Laplace, k.InverseMultiquadric])
def test_a_subclass_with_another_profile_does_not_inherit_the_slope(parent):
    class Squared(parent):
        def profile(self, squared_distance):
            return super().profile(squared_distance) ** 2

    distances = np.array([0.5, 2.0])
    values, slope = parent()._profile_and_slope(distances)
    np.testing.assert_allclose(Squared()._profile_and_slope(distances), [values**2, 2 * values * slope], rtol=1e-6)
