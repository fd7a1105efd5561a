"""Finding rows that the others contradict."""

from typing import NamedTuple

import numpy as np

from evokern._inference.candidate import Candidate
from evokern._inference.problem import Problem
from evokern._inference.solving import solve
from evokern._linalg.inverses import Inverse, factorise
from evokern._model.predictive.shapes import Student
from evokern._typing import Floats, Indices
from evokern.kernels._gram import upper_gram

DOUBTFUL = 3.0  # standard deviations

_MOST_SHARE, _FEWEST_TRUSTED = 0.2, 8
_MASKED = 2.5  # the z to which outliers of one size, in a sixth of the rows, reduce each other


class Suspects(NamedTuple):
    """Of one target. `residuals` and `z` are every row's, from a network that saw neither it nor any of `rows`."""

    rows: Indices
    residuals: Floats
    z: Floats
    deviation: float  # of the outputs, that is typical of a unit of the kernel's variance


def find_suspects(problem: Problem, candidate: Candidate, least_z: float) -> list[Suspects]:
    """For each target, under a candidate whose ridge is chosen."""
    assert isinstance(candidate.alpha, float)
    # A weight says how much a row counts, so one that counts for much is not held to a stricter standard.
    precisions = problem.noise.precisions * np.minimum(problem.typical_weight / problem.weights, 1)
    inverse = factorise(upper_gram(candidate.kernel, problem.inputs), candidate.alpha / precisions, definite=True)
    targets = problem.encoded(candidate.target_transform)
    weights, _, direction, _ = solve(inverse, targets, problem.intercept)
    diagonal = inverse.diagonal() - direction**2
    return [_peel(inverse, direction, diagonal, *pair, least_z) for pair in zip(targets.T, weights.T, strict=True)]


def _peel(
    inverse: Inverse, direction: Floats, diagonal: Floats, targets: Floats, weights: Floats, least_z: float
) -> Suspects:
    """Rosner's generalised extreme Studentised deviate test, on leave-one-out residuals.

    The worst row is taken out again and again, each time by a rank-one change of H. All up to the last one that stood
    out are suspects, which finds those that masked each other.
    """
    n, order, n_suspects = len(targets), list[int](), 0
    fit, factors = targets @ weights, [direction]  # H is the inverse less the outer products of the factors
    left, left_diagonal = weights.copy(), diagonal.copy()
    while len(order) < min(max(_MOST_SHARE * n, 1), n - _FEWEST_TRUSTED):
        gains = left**2 / np.maximum(left_diagonal, 1e-12 * diagonal)
        gains[order] = 0
        row = int(gains.argmax())
        z = np.sqrt(gains[row] * (n - len(order) - 2) / max(fit - gains[row], 1e-12 * fit, 1e-300))
        column = inverse.apply(np.eye(n, 1, -row))[:, 0] - np.array(factors)[:, row] @ np.array(factors)
        if not (z > _MASKED and column[row] > 0):
            break
        factors.append(column / np.sqrt(column[row]))
        left -= column * left[row] / column[row]
        left_diagonal -= factors[-1] ** 2
        order.append(row)
        fit, n_suspects = fit - gains[row], len(order) if z > least_z else n_suspects

    rows, taken = np.array(order[:n_suspects], dtype=np.intp), np.array(factors[1 : n_suspects + 1]).reshape(-1, n)
    whitened = np.linalg.inv(taken[:, rows].T)  # the inverse of H's block for those rows is whitened' whitened
    along = whitened @ weights[rows]
    variances = 1 / np.maximum(diagonal - (taken**2).sum(axis=0), 1e-12 * diagonal)
    residuals = (weights - along @ taken) * variances
    residuals[rows], variances[rows] = along @ whitened, (whitened**2).sum(axis=0)
    ratios = residuals / np.sqrt(variances)
    deviation = float(np.sqrt(np.mean(np.delete(ratios, rows) ** 2))) or 1e-150
    return Suspects(rows, residuals, ratios / deviation, deviation)


def stand_apart(z: Floats, rows: Indices) -> float:
    """The nats by which normal noise, with a second and wider kind in `rows`, fits z better than any one heavy tail.

    Bad readings stand apart like that. The errors of a model that fits some rows poorly shade into the rest.
    """
    share, spread = len(rows) / len(z), np.sqrt(np.mean(z[rows] ** 2))
    kinds = np.log1p(-share) - z**2 / 2, np.log(share / spread) - (z / spread) ** 2 / 2
    two_kinds = (np.logaddexp(*kinds) - np.log(2 * np.pi) / 2).sum()
    scales = np.geomspace(0.1, 1.2, 20)[:, None]
    tails = (Student(freedom).log_density(z / scales) - np.log(scales) for freedom in np.geomspace(1.5, 12, 7))
    return float(two_kinds - max(each.sum(axis=1).max() for each in tails))
