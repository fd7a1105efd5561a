"""What a network is fitted by: the likelihood's part of the objective, by the name that `loss` gives."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import expit

from evokern._typing import Floats

SOFTNESS = 0.1  # the width of the hinge's rounded corner, in units of the margin


class LeastSquares(NamedTuple):
    """A loss near some outputs f, as curvature * (targets - f)^2 / 2. Each array has an entry for each row."""

    targets: Floats
    curvature: Floats
    curvature_slope: Floats  # its derivative in f


class Loss(ABC):
    """The loss of each output on its own, given the targets as `Problem.encoded` has them."""

    # A quadratic loss takes one solve for all outputs, and has its held-out outputs and its evidence in closed form.
    # Any other is minimised by Newton's method, one output at a time.
    is_quadratic: ClassVar[bool] = False
    # A search that is free to choose tries it on these tasks, up to this many outputs.
    tasks: ClassVar[tuple[str, ...]]
    most_outputs: ClassVar[float] = math.inf

    @abstractmethod
    def least_squares(self, targets: Floats, outputs: Floats) -> LeastSquares:
        """The second-order expansion around `outputs`."""

    def clipped(self, outputs: Floats) -> Floats:
        """Within the range where they affect the loss. Newton's method has converged when these stand still."""
        return outputs

    def residuals(self, targets: Floats, outputs: Floats) -> Floats:
        """How far held-out outputs fall short."""
        return targets - outputs


class Squared(Loss):
    """(y - f)^2 / 2."""

    is_quadratic, tasks = True, ("regression", "classification")

    def least_squares(self, targets: Floats, outputs: Floats) -> LeastSquares:
        return LeastSquares(targets, np.ones_like(outputs), np.zeros_like(outputs))


class SquaredHinge(Loss):
    """max(1 - y f, 0)^2 / 2, with its corner rounded so that held-out outputs are differentiable in the constants.

    Rows beyond the margin cost nothing. A code y between -1 and 1 stands for merged rows of both classes.
    """

    tasks, most_outputs = ("classification",), 20  # each class takes factorisations of its own

    def least_squares(self, targets: Floats, outputs: Floats) -> LeastSquares:
        pull = curvature = slope = np.zeros_like(outputs)
        for sign in (1.0, -1.0):
            share, shortfall = (1 + sign * targets) / 2, np.maximum((1 - sign * outputs) / SOFTNESS, -30)
            inside = expit(shortfall)
            pull = pull + share * sign * SOFTNESS * np.logaddexp(0, shortfall)
            curvature = curvature + share * inside
            slope = slope - share * sign * inside * (1 - inside) / SOFTNESS
        return LeastSquares(outputs + pull / curvature, curvature, slope)

    def clipped(self, outputs: Floats) -> Floats:
        return np.clip(outputs, -1 - 5 * SOFTNESS, 1 + 5 * SOFTNESS)

    def residuals(self, targets: Floats, outputs: Floats) -> Floats:
        return targets - np.clip(outputs, -1, 1)


LOSSES: dict[str, Loss] = {"squared": Squared(), "squared_hinge": SquaredHinge()}
