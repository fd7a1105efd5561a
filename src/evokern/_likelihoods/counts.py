"""Counts of events, which scatter at least as Poisson's do."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import betaln, ndtr, xlog1py, xlogy
from scipy.stats import nbinom

from evokern._likelihoods.base import Likelihood, Unseen
from evokern._likelihoods.heavy_tailed import HeavyTailed
from evokern._likelihoods.latent import Latent
from evokern._priors import COUNT_PRECISIONS, TYPICAL_COUNT_TERMS
from evokern._typing import Floats

_LEAST_RATE = 1e-4
_CLEARLY_BETTER = 0.1  # nats a row. A rounded mixture has more constants, so it must show that counts are too regular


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


@dataclass(frozen=True)
class Counts(HeavyTailed):
    """The mean and the deviation are the mixture's. Quantiles and probabilities are those of `events`."""

    events: NegativeBinomial

    @classmethod
    def fit(cls, unseen: Unseen, incumbent: Likelihood) -> Self | None:  # type: ignore[override]
        if not (incumbent.range.are_events and isinstance(incumbent, HeavyTailed)):
            return None
        latent, observed, counts = unseen
        start, doubt = (
            np.log(np.divide(TYPICAL_COUNT_TERMS, [1, 1, 1, max(observed.mean(), 1)])),
            incumbent.doubt(latent),
        )

        def loss(free: Floats) -> float:
            found = NegativeBinomial(*np.exp(free)).log_probability(observed, latent.mean, doubt)
            return (((free - start) ** 2 @ COUNT_PRECISIONS) / 2 - counts @ found) / counts.sum()

        found = minimize(loss, start, method="SLSQP", bounds=[(each - 8, each + 16) for each in start])
        if not found.fun < _CLEARLY_BETTER - np.average(incumbent.log_density(latent, observed), weights=counts):
            return None
        return cls(**vars(incumbent), events=NegativeBinomial(*np.exp(found.x).tolist()))

    def quantiles(self, latent: Latent, levels: Floats) -> Floats:
        return self.events.frozen(latent.mean[:, None], self.doubt(latent)[:, None]).ppf(levels) + 0.0

    def probability(self, latent: Latent, low: float, high: float) -> Floats:
        events = self.events.frozen(latent.mean, self.doubt(latent))
        return np.maximum(events.sf(np.ceil(low) - 1) - events.sf(np.floor(high)), 0)

    def log_density(self, latent: Latent, observed: Floats) -> Floats:
        found = self.events.log_probability(np.abs(observed.round()), latent.mean, self.doubt(latent))
        return np.where(observed < 0, -np.inf, found)
