"""Backward-mode gradients against central differences."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

from evokern import kernels as k
from evokern.kernels._gram import contract, cross_gram, sensitivities

N = 130  # more than one tile
MIXED, NUMBERS, WIDTHS = [0, 1, 2, k.rank(3)], [0, 1], [0.8, 1.7, 1.2, 0.4]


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
    k.Positional(),
    k.Positional(weight=0.4),
    k.Spectrum() * k.Gaussian(NUMBERS) + 2 * k.Tanimoto(NUMBERS),
    k.exp(0.2 * k.Linear(NUMBERS) * k.Gaussian([3]) + 0.5) + k.Constant(2),
    -0.5 * k.Matern32([0]) + -1 + k.Constant(0),
    Waves(NUMBERS) * Growth([3]),
]


@pytest.fixture(scope="module")
def inputs(inputs_of):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 6))
    X[:, [2, 4]] = rng.integers(4, size=(N, 2))
    X[::7, 1] = X[::9, 3] = np.nan
    X[1] = X[2]
    strings = ["".join(rng.choice(list("AC"), size=rng.integers(5))) for _ in range(N)]
    return inputs_of(X, ["number", "number", "category", "number", "category", "sequence"], strings={5: strings})


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: f"{kernel:.1}")
def test_gradients(kernel, inputs):
    kernel = kernel._resolve(inputs.statistics)
    constants = np.concatenate([group.values for group in kernel._constants(inputs.statistics)])

    def gram(step):
        return cross_gram(kernel._with_constants(iter((constants * np.exp(step)).tolist())), inputs, inputs)

    slopes = np.array([(gram(step) - gram(-step)) / 2e-5 for step in 1e-5 * np.eye(len(constants))])
    weights = np.random.default_rng(1).normal(size=(N, N))
    weights += weights.T
    upper = np.where(np.tri(N, k=-1, dtype=bool), np.nan, weights)
    assert_allclose(contract(kernel, inputs, upper), (slopes * weights).sum(axis=(1, 2)), rtol=1e-5, atol=1e-5)
    assert_allclose(sensitivities(kernel, inputs, weights[0]), (slopes @ weights[0]).T, rtol=1e-5, atol=1e-5)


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
