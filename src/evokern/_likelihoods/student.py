"""A skewed Student's t, as the distribution of z = (observation - centre) / scale."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, stdtr, stdtrit

from evokern._runtime.caching import cached
from evokern._typing import Floats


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
