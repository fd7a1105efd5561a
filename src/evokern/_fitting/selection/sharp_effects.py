"""Effects of single columns that change from one value to the next, which only the whole of a large table shows.

A subsample holds each value too seldom to tell such an effect from noise. But the residuals of all the rows can be
summed by value in one pass, so every column is tested at every resolution.
"""

from typing import NamedTuple

import numpy as np

from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._gp.sampling import subsample
from evokern._gp.solvers.exact import fit_exactly
from evokern._likelihoods.losses import LOSSES
from evokern._tables.table import ORDERED
from evokern._typing import Floats
from evokern.kernels import Additive, rank

_MOST_ROWS, _MOST_COLUMNS = 50_000, 8
_BIN_COUNTS = 2 ** np.arange(3, 16)
_SMOOTH_BINS = 32  # what fewer bins show, the other terms learn once they have all the rows
_VARIANCES = np.logspace(-3, 1, 17)  # of an effect, over that of the noise
_CLEAR_NATS, _CLEAR_NATS_PER_ROW = 10.0, 0.002  # beyond chance, and worth a term


class _Effect(NamedTuple):
    nats: float  # of evidence, over there being no effect
    bins: int
    variance: float


def sharp_effects(leader: Candidate, sample: Problem, problem: Problem) -> Additive | None:
    """A term for what the `leader`, fitted to `sample`, misses in `problem`. Its weights are in units of the noise."""
    rows, statistics = subsample(problem, _MOST_ROWS), problem.inputs.statistics
    outputs = fit_exactly(sample, leader).network.outputs(rows.inputs.table)
    residuals = LOSSES[leader.loss].residuals(rows.encoded(leader.target_transform), outputs)
    precisions = rows.noise.precisions / rows.typical_weight
    residuals -= np.average(residuals, 0, precisions)
    residuals /= np.sqrt(precisions @ residuals**2 / len(rows)) + 1e-300

    found, enough = {}, max(_CLEAR_NATS, _CLEAR_NATS_PER_ROW * residuals.size)
    for label, kind in zip(statistics.labels, statistics.kinds, strict=True):
        if kind in ORDERED:
            ranks = rank(label).values(rows.inputs)[0]
            effects = [_by_bin(ranks, count, residuals, precisions) for count in _BIN_COUNTS.tolist()]
            best = max(effects, key=lambda effect: effect.nats)
            if best.nats > enough + max(effect.nats for effect in effects if effect.bins <= _SMOOTH_BINS):
                found[rank(label)] = best
    if not (columns := sorted(found, key=found.__getitem__, reverse=True)[:_MOST_COLUMNS]):
        return None
    widths, weights = zip(*((1 / found[column].bins, found[column].variance) for column in columns), strict=True)
    return Additive(columns, width=widths, weight=weights, shape="laplace")


def _by_bin(ranks: Floats, count: int, residuals: Floats, precisions: Floats) -> _Effect:
    """The likeliest variance of an independent effect in each of so many bins, for residuals of unit noise."""
    bins = (ranks * count).astype(int)
    sizes = np.bincount(bins, precisions)
    squares = np.sum([np.bincount(bins, precisions * column) ** 2 for column in residuals.T], axis=0)[sizes > 0]
    growth = 1 + _VARIANCES[:, None] * sizes[sizes > 0]
    nats = 0.5 * (_VARIANCES[:, None] * squares / growth - residuals.shape[1] * np.log(growth)).sum(axis=1)
    return _Effect(float(nats.max()), count, float(_VARIANCES[nats.argmax()]))
