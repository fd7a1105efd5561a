"""Weights for blending the best networks: stacking on held-out predictions, under a prior from their evidence."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from evokern._gp.candidate import Result
from evokern._gp.problem import Problem
from evokern._likelihoods.softmax import log_loss
from evokern._typing import Floats, Indices

# The pull toward the prior, or with none toward equal weights, in rows' worth of the best member's squared error.
_PULL, _EVEN_PULL = 20.0, 50.0
# No formula is exactly true, so evidence is tempered (Miller and Dunson 2019), and counts as so many rows at most.
_TEMPERATURE, _MOST_ROWS = 1.5, 10.0
_CLASS_TEMPERATURE = 2.0  # standard errors of the score
# A bred formula is the luckiest of many on these very rows. Those of the first generation were not chosen by them.
_FOUNDER_ODDS = 10.0
_CLEAR = 1.0  # standard errors
_NEGLIGIBLE = 0.01


def stack_weights(
    problem: Problem,
    held_out: list[Floats],
    max_members: int,
    rows: Indices | None = None,
    losses: Floats | None = None,
    is_founder: Sequence[bool] | bool = False,
) -> Floats:
    """Non-negative weights that sum to 1, of which at most `max_members` are non-zero.

    `losses`, in nats a row, give the prior. Members that predict alike share one place in it, so that the many
    children of one parent do not outvote a founder.
    """
    rows = problem.validation.rows if rows is None else rows
    scale = np.sqrt(problem.weights[rows])[:, None] / problem.units
    residuals = np.array([scale * (predictions - problem.targets[rows]) for predictions in held_out])
    errors = np.tensordot(residuals, residuals, axes=([1, 2], [1, 2]))
    errors += np.finfo(float).eps ** 2 * problem.weights[rows].sum() * np.eye(len(errors))  # none beats rounding
    # Nearly separable classes leave a clean record by luck, so the pull counts one more row as mistaken.
    errors /= errors.diagonal().min() + 2 * problem.typical_weight * problem.is_classification
    pulls = np.full(len(errors), _EVEN_PULL)
    if losses is not None:
        distances = (errors.diagonal()[:, None] + errors.diagonal() - 2 * errors).clip(0)
        crowding = np.exp(-distances / max(np.median(distances[losses.argmin()]), 1e-12)).sum(axis=1)
        temperature = tempering(len(problem)) / len(problem)
        if problem.is_classification:  # a sum of log losses has a standard error of about its square root
            temperature = _CLASS_TEMPERATURE * np.sqrt(losses.min() / len(problem) + 1e-12)
        prior = np.exp((losses.min() - losses) / temperature) * np.where(is_founder, _FOUNDER_ODDS, 1.0) / crowding
        pulls = _PULL / np.maximum(prior / prior.sum(), 1e-9)  # the chi-squared divergence from the prior
    return _thinned(on_simplex(errors + np.diag(pulls / len(rows))), errors, max_members)


def tempering(n_rows: int) -> float:
    """What a log evidence is divided by."""
    return _TEMPERATURE + n_rows / _MOST_ROWS


def comparable_losses(problem: Problem, results: list[Result], by_evidence: bool) -> Floats:
    """Each tuned result's loss in nats a row, as well as it is known: a log loss, or the log of an error.

    Evidence ranks the structures under one target transform. Between transforms it also judges the shape of the noise,
    so it gives way where the held-out errors clearly say otherwise.
    """
    weights, targets = problem.weights[problem.validation.rows], problem.targets[problem.validation.rows]
    held_out = np.array([result.held_out for result in results])
    if problem.is_classification:
        validated = np.array([log_loss(each, targets, weights / weights.sum()) for each in held_out])
        return np.log([result.score for result in results]) if by_evidence else validated
    squares = weights * (((held_out - targets) / problem.units) ** 2).sum(axis=2)
    validated = 0.5 * np.log(squares.sum(axis=1) + 1e-300)
    if not by_evidence:
        return validated
    losses, offsets = np.log([result.score + 1e-300 for result in results]), {}
    first, *_ = order = np.argsort(losses, kind="stable")
    for index in order:
        if (family := results[index].candidate.target_transform) not in offsets:
            gains = squares[first] - squares[index]
            is_overruled = gains.sum() > _CLEAR * gains.std() * np.sqrt(len(gains))
            anchor = index if is_overruled else first
            offsets[family] = validated[anchor] - np.log(results[anchor].score + 1e-300)
        losses[index] += offsets[family]
    return losses


def _thinned(weights: Floats, errors: Floats, max_members: int) -> Floats:
    """Drop the lightest members one by one, and let the others make up for them as closely as they can."""
    members, shares = np.flatnonzero(weights), weights[weights > 0]
    pull = errors @ weights
    departures = (errors - pull - pull[:, None] + weights @ pull) / (weights @ pull)
    while len(members) > max_members or shares.min() < min(_NEGLIGIBLE, 0.5 / max_members):
        members = np.delete(members, shares.argmin())
        shares = on_simplex(departures[np.ix_(members, members)] + 1e-3 * np.eye(len(members)))
    thinned = np.zeros(len(weights))
    thinned[members] = shares
    return thinned


def on_simplex(errors: Floats) -> Floats:
    """Minimise w'Ew. Adding (sum(w) - 1)^2 changes only the length of the non-negative minimiser."""
    scale = np.sqrt(errors.diagonal())
    root = np.linalg.cholesky(errors / np.outer(scale, scale) + 1e-10 * np.eye(len(errors))).T
    weights = nnls(np.vstack([root, 1 / scale]), np.append(np.zeros(len(errors)), 1.0), maxiter=100 * len(errors))[0]
    return weights / scale / (weights / scale).sum()
