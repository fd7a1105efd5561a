"""Weights for blending the best networks, from their held-out predictions."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from evokern._inference.problem import Problem
from evokern._typing import Floats, Indices

# Pulls toward equal weights, in rows' worth of the best member's squared error.
_SHRINKAGE, _BASELINE_SHRINKAGE = 50.0, 200.0
# What a search gains on the validation rows by luck alone, in standard errors. Each generation builds on the luck of
# the last, so over this range of candidates it grows with their square root.
_CHANCE_GAIN, _CANDIDATES = 2.7, (100, 400)
_NEGLIGIBLE = 0.01


def stack_weights(
    problem: Problem,
    held_out: list[Floats],
    max_members: int,
    rows: Indices | None = None,
    baselines: Sequence[bool] = (),
    n_tried: int = 0,
) -> Floats:
    """Non-negative weights that sum to 1, of which at most `max_members` are non-zero.

    Evolved networks were picked for doing well on these very rows, and `baselines` were not. So the stack of all of
    them replaces the stack of the baselines only as far as its gain is more than `n_tried` candidates find by chance.
    """
    rows = problem.validation.rows if rows is None else rows
    scale = np.sqrt(problem.weights[rows])[:, None] / problem.units
    residuals = np.array([scale * (predictions - problem.targets[rows]) for predictions in held_out])
    errors = np.tensordot(residuals, residuals, axes=([1, 2], [1, 2]))
    weights = _shrunk_stack(errors, _SHRINKAGE / len(rows))
    if 0 < sum(baselines) < len(held_out):
        plain, cautious = np.flatnonzero(baselines), np.zeros(len(held_out))
        cautious[plain] = _shrunk_stack(errors[np.ix_(plain, plain)], _BASELINE_SHRINKAGE / len(rows))
        before, after = ((np.tensordot(stack, residuals, 1) ** 2).sum(axis=1) for stack in (cautious, weights))
        weights = cautious + _trust(before - after, n_tried) * (weights - cautious)
    return _thinned(weights, errors, max_members)


def _shrunk_stack(errors: Floats, shrinkage: float) -> Floats:
    return _on_simplex(errors / max(errors.diagonal().min(), 1e-300) + shrinkage * np.eye(len(errors)))


def _trust(gains: Floats, n_tried: int) -> float:
    """The James-Stein factor on a mean gain, which is 0 until that exceeds chance."""
    effort = np.clip(n_tried, *_CANDIDATES) / _CANDIDATES[0]
    chance = _CHANCE_GAIN * gains.std() * np.sqrt(effort / len(gains))
    return 1 - (chance / gains.mean()) ** 2 if gains.mean() > chance else 0.0


def _thinned(weights: Floats, errors: Floats, max_members: int) -> Floats:
    """Drop the lightest members one by one, and let the others make up for them as closely as they can."""
    members, shares = np.flatnonzero(weights), weights[weights > 0]
    pull = errors @ weights
    departures = (errors - pull - pull[:, None] + weights @ pull) / max(float(weights @ pull), 1e-300)
    while len(members) > max_members or shares.min() < min(_NEGLIGIBLE, 0.5 / max_members):
        members = np.delete(members, shares.argmin())
        shares = _on_simplex(departures[np.ix_(members, members)] + 1e-3 * np.eye(len(members)))
    thinned = np.zeros(len(weights))
    thinned[members] = shares
    return thinned


def _on_simplex(errors: Floats) -> Floats:
    """Minimise w'Ew. Adding (sum(w) - 1)^2 changes only the length of the non-negative minimiser."""
    scale = np.sqrt(errors.diagonal())
    root = np.linalg.cholesky(errors / np.outer(scale, scale) + 1e-10 * np.eye(len(errors))).T
    weights = nnls(np.vstack([root, 1 / scale]), np.append(np.zeros(len(errors)), 1.0), maxiter=100 * len(errors))[0]
    return weights / scale / (weights / scale).sum()
