"""Noise whose deviation is in proportion to hypot(knee, value): constant below the knee, and relative above it."""

import math

import numpy as np

from evokern._laws.least_squares import Runs
from evokern._typing import Floats

_KNEES = (1.0, 0.2, 0.04, 0.008, 1e-4)  # over the target's root mean square
_VARYING = 3.0  # nats, against constant noise


def likeliest_knee(runs: Runs, values: Floats, current: float = math.inf) -> float:
    """A change must gain a nat. None lies far below the least target, where a blank is exact."""
    squares, size = (runs.roots * (runs.target - values)) ** 2, np.sqrt(np.mean(runs.target**2))
    squares += (1e-9 * size) ** 2
    least = np.abs(runs.target).min(initial=size, where=runs.target != 0)

    def nats(knee: float) -> float:
        misfit = len(runs) / 2 * math.log((squares / deviations(values, knee) ** 2).sum())
        return misfit + _VARYING * (knee < math.inf) - (knee == current)

    return min([math.inf, *(float(size * each) for each in _KNEES if size * each > least / 5)], key=nats)


def with_knee(runs: Runs, values: Floats, knee: float) -> Runs:
    return runs.with_noise(deviations(values, knee))


def deviations(values: Floats, knee: float) -> Floats:
    """Their geometric mean is 1, so that sums of squares under different knees compare as likelihoods do."""
    sizes = np.hypot(1, values / knee)
    return sizes / np.exp(np.log(sizes).mean())
