"""Weights for blending the best networks, from their held-out predictions."""

import numpy as np
from scipy.optimize import nnls

from evokern._network.priors import KN
from evokern._network.problem import Problem
from evokern._typing import Floats, Indices

_SHRINKAGE = KN.get("shrink", 20.0)  # toward equal weights, in rows' worth of the best member's squared error
_NEGLIGIBLE = 0.01


def stack_weights(problem: Problem, held_out: list[Floats], most: int, rows: Indices | None = None) -> Floats:
    """Non-negative weights that sum to 1 and minimise the held-out squared error; at most `most` are non-zero."""
    rows = problem.validation.rows if rows is None else rows
    scale = np.sqrt(problem.weights[rows])[:, None] / problem.units
    residuals = np.array([(scale * (predictions - problem.targets[rows])).ravel() for predictions in held_out])
    errors = residuals @ residuals.T
    errors /= max(errors.diagonal().min(), 1e-300)
    errors += _SHRINKAGE / len(rows) * np.eye(len(errors))
    members = np.arange(len(errors))
    while True:
        weights = _on_simplex(errors[np.ix_(members, members)])
        if len(members) <= most and weights.min() >= min(_NEGLIGIBLE, 0.5 / most):
            return np.bincount(members, weights, len(errors))
        members = members[weights > 0] if weights.min() == 0 else np.delete(members, weights.argmin())


def _on_simplex(errors: Floats) -> Floats:
    """Minimise w'Ew. Adding (sum(w) - 1)^2 changes only the length of the non-negative minimiser."""
    scale = np.sqrt(errors.diagonal())
    root = np.linalg.cholesky(errors / np.outer(scale, scale) + 1e-10 * np.eye(len(errors))).T
    weights = nnls(np.vstack([root, 1 / scale]), np.append(np.zeros(len(errors)), 1.0), maxiter=100 * len(errors))[0]
    return weights / scale / (weights / scale).sum()
