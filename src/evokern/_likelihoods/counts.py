"""Counts of events, which scatter at least as Poisson's do."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaln, ndtr, xlog1py, xlogy
from scipy.stats import nbinom

from evokern._typing import Floats

_LEAST_RATE = 1e-4


@dataclass(frozen=True)
class NegativeBinomial:
    """A Poisson count whose rate is uncertain: variance = rate + doubt * d^2 + linear * rate + quadratic * rate^2.

    d is the deviation of the predicted mean. The rate is the expected positive part of a normal variable around that
    mean, with the deviation `softness` * d, so an event is never ruled out where the model is unsure.
    """

    softness: float
    doubt: float
    linear: float
    quadratic: float

    def log_probability(self, counts: Floats, means: Floats, deviations: Floats) -> Floats:
        size, odds = self._parameters(means, deviations)
        arrangements = -betaln(size, counts + 1) - np.log(size + counts)
        return arrangements + xlogy(counts, odds) - xlog1py(size + counts, odds)

    def frozen(self, means: Floats, deviations: Floats) -> Any:
        size, odds = self._parameters(means, deviations)
        return nbinom(size, 1 / (1 + odds))

    def _parameters(self, means: Floats, deviations: Floats) -> tuple[Floats, Floats]:
        spread = self.softness * deviations + _LEAST_RATE
        z = means / spread
        rates = np.maximum(means * ndtr(z) + spread * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi), 0) + _LEAST_RATE
        odds = self.doubt * deviations**2 / rates + self.linear + self.quadratic * rates
        return rates / odds, odds
