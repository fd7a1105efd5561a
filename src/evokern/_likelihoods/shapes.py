"""Distributions of z = (observation - centre) / scale."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, ndtr, ndtri, stdtr, stdtrit

from evokern._runtime.caching import cached
from evokern._typing import Floats

_USUAL_TAILS = np.array([0.005, 0.025, 0.05, 0.1, 0.25])


@dataclass(frozen=True)
class Student:
    """Student's t, stretched by `skew` above its mode and shrunk by as much below, and moved to a mean of 0."""

    freedom: float  # above 2, so that there is a variance
    skew: float = 1.0

    @cached
    def deviation(self) -> float:
        second_moment = self.freedom / (self.freedom - 2) * (self.skew**2 - 1 + self.skew**-2)
        return float(np.sqrt(second_moment - self._mode**2))

    def log_density(self, z: Floats) -> Floats:
        decay = (self.freedom + 1) / 2 * np.log1p(self._unskewed(z) ** 2 / self.freedom)
        return self._log_peak - np.log((self.skew + 1 / self.skew) / 2) - decay

    def cdf(self, z: Floats) -> Floats:
        t = self._unskewed(z)
        tail = 2 * stdtr(self.freedom, -np.abs(t))
        return np.where(t < 0, self._below_mode * tail, 1 - (1 - self._below_mode) * tail)

    def mass(self, low: Floats, high: Floats) -> Floats:
        """Between two values. Above 0 it comes from the mirror image, where no digits are lost to 1 - cdf."""
        mass, is_above = np.empty(low.shape), low > 0
        mirrored = Student(self.freedom, 1 / self.skew)
        mass[is_above] = mirrored.cdf(-low[is_above]) - mirrored.cdf(-high[is_above])
        mass[~is_above] = self.cdf(high[~is_above]) - self.cdf(low[~is_above])
        return mass

    def quantile(self, levels: Floats) -> Floats:
        is_below = levels < self._below_mode
        tail = np.where(is_below, levels / self._below_mode, (1 - levels) / (1 - self._below_mode))
        return self._mode + stdtrit(self.freedom, tail / 2) * np.where(is_below, 1 / self.skew, -self.skew)

    def _unskewed(self, z: Floats) -> Floats:
        return (z - self._mode) * np.where(z < self._mode, self.skew, 1 / self.skew)

    @property
    def _below_mode(self) -> float:
        return 1 / (1 + self.skew**2)

    @cached
    def _log_peak(self) -> float:
        return float(-betaln(0.5, self.freedom / 2) - np.log(self.freedom) / 2)

    @cached
    def _mode(self) -> float:
        mean_size = 2 * self.freedom / (self.freedom - 1) * np.exp(self._log_peak)
        return float(mean_size * (1 / self.skew - self.skew))


@dataclass(frozen=True, eq=False)
class Conformal:
    """The distribution of some held-out `z_scores` themselves, continued past the most extreme by normal tails."""

    z_scores: Floats
    weights: Floats

    def quantile(self, levels: Floats) -> Floats:
        """No quantile below the median lies above 0, and none above it below, so an interval holds the prediction."""
        ranks, z_scores = self._sorted
        beyond = ndtri(levels) - ndtri(np.clip(levels, ranks[0], ranks[-1]))
        z = np.interp(levels, ranks, z_scores) + beyond
        return np.select([levels < 0.5, levels > 0.5], [np.minimum(z, 0), np.maximum(z, 0)], z)

    def log_density(self, z: Floats) -> Floats:
        """Smooth between the ends of the usual intervals, because the gaps between single scores are only chance."""
        ranks, levels = self._sorted[0], np.concatenate([_USUAL_TAILS, 1 - _USUAL_TAILS])
        inner = levels[(levels > 2 * ranks[0]) & (1 - levels > 2 * (1 - ranks[-1]))]
        normal = ndtri(np.sort([ranks[0], *inner, ranks[-1]]))
        knots, first = np.unique(self.quantile(ndtr(normal)), return_index=True)
        slopes = np.concatenate([[1.0], np.diff(normal[first]) / np.diff(knots), [1.0]])
        scores = np.interp(z, knots, normal[first]) + z - np.clip(z, knots[0], knots[-1])
        return np.log(slopes[np.searchsorted(knots, z)]) - (scores**2 + np.log(2 * np.pi)) / 2

    @cached
    def _sorted(self) -> tuple[Floats, Floats]:
        order, n = np.argsort(self.z_scores), len(self.z_scores)
        shares = self.weights[order] / self.weights.sum()
        return (n * (np.cumsum(shares) - shares / 2) + 0.5) / (n + 1), self.z_scores[order]
