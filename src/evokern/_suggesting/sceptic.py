"""A second opinion for a searched model: stationary Gaussian processes, drawn from their posterior.

A search settles on the formulas and constants that suit a few runs best. It can find a law that they bear out by
chance, or put a peak down to noise, and would never ask for the run that refutes it. The sceptic settles nothing.

Its kernel is a product over the columns of 1 - share + share * bell(gap / width). With small shares the columns add up,
with large ones they interact, and a column with none does not matter. A process is a row of standard normal
`normals`, which `Processes` turns into its constants.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax

from evokern._likelihoods.transforms import TargetMap
from evokern._runtime.caching import cached
from evokern._runtime.compiling import compiled
from evokern._typing import Array, Floats
from evokern.kernels._leaves.loops import NO_CAP, _decay

_SHARED = 6  # normals that are not a column's own; each column has two more

_MEAN_VARIANCE = 9.0  # as are all variances here, in units of the runs' own
_WIDTH = 0.33  # of a range, times the root of the number of columns
_JITTER = 1e-11
_LEVEL_GAP = 0.5  # of a range
_WARMING, _SETTLING, _MOST_BLOCKS = 11, 5, 24


@dataclass(frozen=True, eq=False)
class Processes:
    """Points have shape (columns, rows), and hold shares of a range, or codes where a column `has_levels`."""

    normals: Floats
    has_levels: Array
    gaps: Floats  # (columns, levels, levels), between described levels; all 0 for any other column

    @cached
    def amplitudes(self) -> Floats:
        """The constant term of the product does not count toward the variance."""
        return np.exp(0.5 + self.normals[:, 0]) / (1 - np.prod(1 - self.shares, axis=1))

    @cached
    def variances(self) -> Floats:
        return self.amplitudes + _MEAN_VARIANCE

    @cached
    def noise(self) -> Floats:
        return np.exp(np.minimum(-6 + 3 * self.normals[:, 1], 0.7))

    @cached
    def widths(self) -> Floats:
        scatter = 0.6 * self.normals[:, [3]] + 0.7 * self.normals[:, _SHARED::2]
        return _WIDTH * np.sqrt(len(self.has_levels)) * np.exp(scatter)

    @cached
    def shares(self) -> Floats:
        return expit(1 + 1.5 * (self.normals[:, [4]] + self.normals[:, _SHARED + 1 :: 2]))

    @cached
    def is_rough(self) -> Array:
        """Whether the bell is Matérn's 5/2, and not Gauss's."""
        return self.normals[:, 5] > 0

    def response(self, targets: Floats) -> TargetMap:
        """For each column of targets, a log from below or above, which goes on straight beyond the runs."""
        bends, signs = np.abs(2 * self.normals[:, 2]).clip(1e-3, 6), np.copysign(1, self.normals[:, 2])
        low, high = targets.min(axis=0), targets.max(axis=0)
        scale = signs * np.where(high > low, high - low, np.abs(high) + 1) / np.expm1(bends)
        floor, zeros = np.where(signs > 0, low, high) - scale, np.zeros(len(bends))
        curve = TargetMap(zeros, zeros + 1, floor, upper_knot=bends, lower_knot=zeros, scale=scale)
        logs = curve.encode(targets)
        return replace(curve, centre=logs.mean(axis=0), unit=signs * np.where(high > low, logs.std(axis=0), bends))

    def prior(self, first: Floats, second: Floats) -> Floats:
        """Shape (processes, first rows, second rows). It is quickest if the second are many."""
        out = np.empty((len(self.normals), first.shape[1], second.shape[1]))
        caps = np.where(self.has_levels, _LEVEL_GAP, NO_CAP)
        _correlations(first, second, caps, self.gaps, self.widths, self.shares, self.is_rough, out)
        out *= self.amplitudes[:, None, None]
        out += _MEAN_VARIANCE
        return out

    def observed(self, points: Floats, precisions: Floats) -> Floats:
        """The covariance of observations."""
        gram, rows = self.prior(points, points), np.arange(len(precisions))
        gram[:, rows, rows] += self.noise[:, None] / precisions + _JITTER * self.variances[:, None]
        return gram

    def log_evidence(self, points: Floats, targets: Floats, precisions: Floats) -> Floats:
        """Of one column of targets, less a constant."""
        response, count = self.response(targets), len(targets)
        outputs = response.encode(targets)
        # The last row of the factor is then the whitened outputs.
        bordered = np.full((len(self.normals), count + 1, count + 1), 1e100)
        bordered[:, :-1, :-1] = self.observed(points, precisions)
        bordered[:, -1, :-1] = bordered[:, :-1, -1] = outputs.T
        factor = np.linalg.cholesky(bordered)
        volume = np.log(factor.diagonal(axis1=1, axis2=2)[:, :-1]).sum(axis=1)
        stretch = (count - 1) * np.log(response.slope(outputs)).mean(axis=0)  # centring took up one run
        return -0.5 * (factor[:, -1, :-1] ** 2).sum(axis=1) - volume - stretch


def level_gaps(coordinates: list[Floats | None]) -> Floats:
    """From the points of each column's levels, if it is described. An unseen level is last, as it is there."""
    size = max((len(each) for each in coordinates if each is not None), default=1)
    gaps = np.zeros((len(coordinates), size, size))
    for column, points in enumerate(coordinates):
        if points is not None:
            points = points[np.minimum(np.arange(size), len(points) - 1)]
            gaps[column] = _LEVEL_GAP * cdist(points, points)
    return gaps


def posterior(
    points: Floats,
    has_levels: Array,
    gaps: Floats,
    targets: Floats,
    precisions: Floats,
    count: int,
    rng: np.random.Generator,
) -> Processes:
    """So many processes for each target, with the targets in turn."""

    def of(column: Floats) -> Floats:
        start = rng.standard_normal((count, _SHARED + 2 * len(points)))
        return tempered(
            lambda normals: Processes(normals, has_levels, gaps).log_evidence(points, column[:, None], precisions),
            start,
            rng,
        )

    return Processes(
        np.stack([of(column) for column in targets.T], axis=1).reshape(count * targets.shape[1], -1), has_levels, gaps
    )


def tempered(log_likelihood: Callable[[Floats], Floats], normals: Floats, rng: np.random.Generator) -> Floats:
    """From draws of a standard normal prior to draws of the posterior, by sequential Monte Carlo."""
    (count, width), logs = normals.shape, log_likelihood(normals)
    powers = np.append(np.linspace(0, 1, _WARMING + 1) ** 2.5, np.ones(_SETTLING))
    for power, rise in zip(powers[1:], np.diff(powers), strict=True):
        kept = np.searchsorted(softmax(rise * logs).cumsum()[:-1], (np.arange(count) + rng.random()) / count)
        normals, logs = normals[kept], logs[kept]
        for block in np.array_split(rng.permutation(width), min(width, _MOST_BLOCKS)):
            # Crank-Nicolson steps keep the prior, so only the likelihood decides. A step of 1 is a fresh draw.
            steps, tried = np.minimum(10 ** rng.uniform(-1, 0.4, (count, 1)), 1), normals.copy()
            tried[:, block] = np.sqrt(1 - steps**2) * tried[:, block] + steps * rng.standard_normal((count, len(block)))
            new = log_likelihood(tried)
            is_taken = power * (logs - new) < rng.exponential(size=count)
            normals[is_taken], logs[is_taken] = tried[is_taken], new[is_taken]
    return normals


@compiled
def _correlations(
    A: Floats, B: Floats, caps: Floats, gaps: Floats, widths: Floats, shares: Floats, is_rough: Array, out: Floats
) -> None:
    distances = np.empty(B.shape)
    for i in range(A.shape[1]):
        for j in range(len(A)):
            if gaps[j, 0, -1] > 0:
                for k in range(B.shape[1]):
                    distances[j, k] = gaps[j, int(A[j, i]), int(B[j, k])]
            else:
                for k in range(B.shape[1]):
                    distances[j, k] = min(abs(A[j, i] - B[j, k]), caps[j])
        for process in range(len(out)):
            total = out[process, i]
            total[:] = 1.0
            for j in range(len(A)):
                own, rate, share = distances[j], 1 / widths[process, j], shares[process, j]
                if is_rough[process]:
                    for k in range(len(total)):
                        r = min(own[k] * rate * 5**0.5, 100.0)
                        total[k] *= 1 - share + share * (1 + r + r * r * (1 / 3)) * _decay(r)
                else:
                    for k in range(len(total)):
                        r = own[k] * rate
                        total[k] *= 1 - share + share * _decay(0.5 * r * r)
