"""Weights for blending the best networks: stacking on held-out predictions, under a prior from their evidence."""

import numpy as np
from scipy.optimize import nnls

from evokern._inference.candidate import Result
from evokern._inference.problem import Problem
from evokern._typing import Floats, Indices

# The pull toward the prior, or with none toward equal weights, in rows' worth of the best member's squared error.
_PULL, _EVEN_PULL = 12.0, 50.0
# No formula is exactly true, so evidence is tempered (Miller and Dunson 2019), and counts as so many rows at most.
_TEMPERATURE, _MOST_ROWS = 3.0, 10.0
_NEGLIGIBLE = 0.01


def stack_weights(
    problem: Problem,
    held_out: list[Floats],
    max_members: int,
    rows: Indices | None = None,
    losses: Floats | None = None,
) -> Floats:
    """Non-negative weights that sum to 1, of which at most `max_members` are non-zero.

    `losses`, in nats a row, give the prior. Members that predict alike share one place in it, so that the many
    children of one parent do not outvote a founder.
    """
    rows = problem.validation.rows if rows is None else rows
    scale = np.sqrt(problem.weights[rows])[:, None] / problem.units
    residuals = np.array([scale * (predictions - problem.targets[rows]) for predictions in held_out])
    errors = np.tensordot(residuals, residuals, axes=([1, 2], [1, 2]))
    errors = errors / max(errors.diagonal().min(), 1e-300) + 1e-300 * np.eye(len(errors))
    pulls = np.full(len(errors), _EVEN_PULL)
    if losses is not None:
        distances = (errors.diagonal()[:, None] + errors.diagonal() - 2 * errors).clip(0)
        crowding = np.exp(-distances / max(np.median(distances[losses.argmin()]), 1e-12)).sum(axis=1)
        prior = np.exp((losses.min() - losses) / (_TEMPERATURE / len(problem) + 1 / _MOST_ROWS)) / crowding
        pulls = _PULL / np.maximum(prior / prior.sum(), 1e-9)  # the chi-squared divergence from the prior
    return _thinned(_on_simplex(errors + np.diag(pulls / len(rows))), errors, max_members)


def comparable_losses(problem: Problem, results: list[Result], by_evidence: bool) -> Floats:
    """The log of each tuned result's error, as well as it is known.

    Evidence ranks the structures under one loss and target transform. Between those it mostly judges the shape of the
    noise, so the best of each is set at its held-out error, and the rest follow from their evidence.
    """
    weights, targets = problem.weights[problem.validation.rows], problem.targets[problem.validation.rows]
    residuals = (np.array([result.held_out for result in results]) - targets) / problem.units
    losses = 0.5 * np.log((residuals**2).sum(axis=2) @ weights + 1e-300)
    if by_evidence:
        anchors: dict[object, float] = {}
        for index in np.argsort([result.score for result in results], kind="stable"):
            candidate, own = results[index].candidate, np.log(results[index].score + 1e-300)
            losses[index] = own + anchors.setdefault((candidate.loss, candidate.target_transform), losses[index] - own)
    return losses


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
