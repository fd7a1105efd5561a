"""What least squares knows of its constants, from a Jacobian of shape (constants, rows)."""

from typing import NamedTuple

import numpy as np

from evokern._typing import Array, Floats

_DEPENDENT = 1e-11  # of the largest singular value, once each constant has slopes of length 1
_INVOLVED = 1e-4


class Directions(NamedTuple):
    """`whitening.T @ jacobian` has orthonormal rows. A constant `is_loose` if others can make up for a change in it."""

    whitening: Floats
    is_loose: Array

    @classmethod
    def of(cls, jacobian: Floats) -> "Directions":
        lengths = np.hypot.reduce(jacobian, axis=1, initial=0.0, keepdims=True)
        lengths[lengths == 0] = 1
        axes, sizes, _ = np.linalg.svd(jacobian / lengths, full_matrices=False)
        axes = axes[:, : np.count_nonzero(sizes > _DEPENDENT * sizes.max(initial=0))]
        return cls(axes / sizes[: axes.shape[1]] / lengths, 1 - (axes**2).sum(axis=1) > _INVOLVED**2)

    @property
    def rank(self) -> int:
        return self.whitening.shape[1]


def standard_errors(jacobian: Floats, residuals: Floats) -> Floats:
    """Both are weighted. A loose constant's is infinite."""
    directions = Directions.of(jacobian)
    noise = np.hypot.reduce(residuals) / np.sqrt(max(len(residuals) - directions.rank, 1))
    return np.where(directions.is_loose, np.inf, noise * np.hypot.reduce(directions.whitening, axis=1, initial=0.0))
