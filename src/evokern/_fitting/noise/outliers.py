"""Finding rows that the others contradict."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import gammainc

from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._gp.solving import solve
from evokern._likelihoods.student import Student
from evokern._linalg.inverses import Inverse, factorise
from evokern._tables.table import ORDERED
from evokern._typing import Floats, Indices
from evokern.kernels._gram import upper_gram

DOUBTFUL = 3.0  # standard deviations

_MOST_SHARE, _FEWEST_TRUSTED = 0.2, 8
_CHANCE = 0.05
_MASKED = 2.5  # the z to which outliers of one size, in a sixth of the rows, reduce each other


class Suspects(NamedTuple):
    """Of one target. `residuals` and `z` are every row's, from a network that saw neither it nor any of `rows`."""

    rows: Indices
    residuals: Floats
    z: Floats
    deviation: float  # of the outputs, that is typical of a unit of the kernel's variance
    spread: float  # of the other rows' targets


def find_suspects(problem: Problem, candidate: Candidate, least_z: float) -> list[Suspects]:
    """For each target, under a candidate whose ridge is chosen."""
    assert isinstance(candidate.alpha, float)
    # A weight says how much a row counts, so one that counts for much is not held to a stricter standard.
    precisions = problem.noise.precisions * np.minimum(problem.typical_weight / problem.weights, 1)
    inverse = factorise(upper_gram(candidate.kernel, problem.inputs), candidate.alpha / precisions, definite=True)
    targets = problem.encoded(candidate.target_transform)
    direction = solve(inverse, targets, problem.intercept).bias_direction
    if problem.intercept:  # a wild value drags the mean far from all the others
        targets = targets - np.median(targets, axis=0)
    diagonal = inverse.diagonal() - direction**2
    return [_peel(inverse, direction, diagonal, own, least_z) for own in targets.T]


def _peel(inverse: Inverse, direction: Floats, diagonal: Floats, targets: Floats, least_z: float) -> Suspects:
    """Rosner's generalised extreme Studentised deviate test, on leave-one-out residuals.

    The worst row is taken out again and again, each time by a rank-one change of H. All up to the last one that stood
    out are suspects, which finds those that masked each other.
    """
    n, order, n_suspects, factors = len(targets), list[int](), 0, direction[None]

    def times_h(values: Floats) -> Floats:
        return inverse.apply(values[:, None])[:, 0] - factors @ values @ factors

    def without(rows: list[int] | Indices) -> Floats:
        """Their targets no longer matter, but wild ones would take the digits of the rest."""
        return np.where(np.isin(np.arange(n), rows), 0.0, targets)

    weights, left = times_h(targets), diagonal.copy()
    while len(order) < min(max(_MOST_SHARE * n, 1), n - _FEWEST_TRUSTED):
        gains = weights**2 / np.maximum(left, 1e-12 * diagonal)
        gains[order] = 0
        row = int(gains.argmax())
        if not (column := times_h(np.eye(1, n, row)[0]))[row] > 0:
            break
        factors, order = np.vstack([factors, column / np.sqrt(column[row])]), [*order, row]
        weights, left = times_h(rest := without(order)), left - factors[-1] ** 2
        z = np.sqrt(gains[row] * (n - len(order) - 1) / max(rest @ weights, 1e-300))
        if not z > _MASKED:
            break
        n_suspects = len(order) if z > least_z else n_suspects

    rows, taken, factors = np.array(order[:n_suspects], dtype=np.intp), factors[1 : n_suspects + 1], factors[:1]
    weights, whitened = times_h(without(rows)), np.linalg.inv(taken[:, rows].T)  # H[rows, rows]^-1 = whitened' whitened
    along = whitened @ weights[rows]
    variances = 1 / np.maximum(diagonal - (taken**2).sum(axis=0), 1e-12 * diagonal)
    residuals = (weights - along @ taken) * variances
    residuals[rows], variances[rows] = targets[rows] + along @ whitened, (whitened**2).sum(axis=0)
    ratios = residuals / np.sqrt(variances)
    deviation = float(np.sqrt(np.mean(np.delete(ratios, rows) ** 2))) or 1e-150
    return Suspects(rows, residuals, ratios / deviation, deviation, float(np.delete(targets, rows).std()))


def corroborated(problem: Problem, suspects: Suspects) -> Indices:
    """The suspects whose nearest row is a suspect on the same side, if chance seldom makes so many such pairs.

    Bad readings fall anywhere. Misses that lie together are a feature that the pilot is too smooth for, such as a peak.
    """
    rows, inputs, statistics = suspects.rows, problem.inputs, problem.inputs.statistics
    is_ordered = np.isin(statistics.kinds, ORDERED)
    numbers, codes = (
        inputs.scaled[is_ordered].T / statistics.spread[is_ordered],
        inputs.scaled[statistics.is_category].T,
    )
    distances = cdist(numbers[rows], numbers, "sqeuclidean") + 2 * (codes[rows, None] != codes).sum(axis=2)
    distances[np.arange(len(rows)), rows] = np.inf
    sides = np.bincount(rows, np.sign(suspects.residuals[rows]), len(inputs))
    is_same = (problem.targets[rows, None] == problem.targets).all(axis=2)  # as a code for "no reading" would be
    is_nearest, is_ally = distances == distances.min(axis=1, keepdims=True), (sides == sides[rows, None]) & ~is_same
    support = (is_nearest & is_ally).sum(axis=1) / is_nearest.sum(axis=1)  # in a design, several rows are as near
    by_chance = is_ally.sum() / (len(inputs) - 1)
    # Two rows are often each other's nearest, so they count as one pair.
    return rows[support > 0] if support.any() and gammainc(support.sum() / 2, by_chance / 2) < _CHANCE else rows[:0]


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
