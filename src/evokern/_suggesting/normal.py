"""Logs of expectations over a standard normal Z, which keep their digits far into the tails."""

import numpy as np
from scipy.special import erfcx, log_ndtr

from evokern._typing import Floats

_FAR = 1e4  # from here, the difference below is all rounding, and its log is lost beside z^2 anyway


def log_density(z: Floats) -> Floats:
    return -(z**2 + np.log(2 * np.pi)) / 2


def log_excess(z: Floats) -> Floats:
    """log E[max(z + Z, 0)], by way of E[max(z + Z, 0)] = z + E[max(Z - z, 0)]."""
    size = np.minimum(np.abs(z), _FAR)
    lower = log_density(z) + np.log1p(-size * erfcx(size / np.sqrt(2)) * np.sqrt(np.pi / 2))
    return np.log(z + np.exp(lower), out=lower, where=z > 0)


def log_between(low: Floats, high: Floats) -> Floats:
    """log P(low < Z < high), taken in the lower tail."""
    is_upper = low > -high
    more, less = log_ndtr(np.where(is_upper, -low, high)), log_ndtr(np.where(is_upper, -high, low))
    return more + np.log(-np.expm1(np.minimum(less - more, -1e-300)))
