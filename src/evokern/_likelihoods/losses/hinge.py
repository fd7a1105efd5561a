"""The squared hinge loss, one class against the rest."""

import numpy as np
from scipy.special import expit

from evokern._likelihoods.losses.base import LeastSquares, Loss
from evokern._typing import Floats

SOFTNESS = 0.1  # the width of the rounded corner, in units of the margin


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
