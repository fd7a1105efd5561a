"""The Gaussian likelihood."""

import numpy as np

from evokern._likelihoods.losses.base import LeastSquares, Loss
from evokern._typing import Floats


class Squared(Loss):
    """(y - f)^2 / 2."""

    is_quadratic, tasks = True, ("regression", "classification")

    def least_squares(self, targets: Floats, outputs: Floats) -> LeastSquares:
        return LeastSquares(targets, np.ones_like(outputs), np.zeros_like(outputs))
