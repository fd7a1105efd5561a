"""Noise with the shape of the held-out residuals themselves, as in conformal prediction."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from evokern._likelihoods.base import Likelihood, Unseen
from evokern._likelihoods.latent import Latent
from evokern._runtime.caching import cached
from evokern._typing import Floats

_TINY = 1e-300
_USUAL_TAILS = np.array([0.005, 0.025, 0.05, 0.1, 0.25])


@dataclass(frozen=True, eq=False)
class Empirical(Likelihood):
    """An observation is the prediction plus its deviation times one of `z_scores`. Past those the tails are normal."""

    z_scores: Floats
    weights: Floats

    is_mixture = False

    @classmethod
    def fit(cls, unseen: Unseen, incumbent: Likelihood | None = None) -> Self:
        latent, observed, counts = unseen
        z_scores = standardised(observed - latent.mean, latent.spread(latent.variances + latent.noises))
        inflation = float(np.sqrt(np.average(z_scores**2, weights=counts)))
        return cls(z_scores / (inflation + _TINY), counts, inflation=inflation)

    def quantiles(self, latent: Latent, levels: Floats) -> Floats:
        return self.range.recorded(self.mean(latent)[:, None] + self.deviation(latent)[:, None] * self._z_at(levels))

    def probability(self, latent: Latent, low: float, high: float) -> Floats:
        ranks, z_scores = self._sorted
        with np.errstate(over="ignore"):
            z = (self.range.recorded_within(low, high)[:, None] - self.mean(latent)) / (self.deviation(latent) + _TINY)
        below = ndtr(ndtri(np.interp(z, z_scores, ranks)) + z - np.clip(z, z_scores[0], z_scores[-1]))
        return below[1] - below[0]

    def log_density(self, latent: Latent, observed: Floats) -> Floats:
        deviation = self.deviation(latent) + _TINY
        with np.errstate(over="ignore"):
            return self._log_density_of((observed - self.mean(latent)) / deviation) - np.log(deviation)

    def _z_at(self, levels: Floats) -> Floats:
        """No quantile below the median lies above 0, and none above it below, so an interval holds the prediction."""
        ranks, z_scores = self._sorted
        beyond = ndtri(levels) - ndtri(np.clip(levels, ranks[0], ranks[-1]))
        z = np.interp(levels, ranks, z_scores) + beyond
        return np.select([levels < 0.5, levels > 0.5], [np.minimum(z, 0), np.maximum(z, 0)], z)

    def _log_density_of(self, z: Floats) -> Floats:
        """Smooth between the ends of the usual intervals, because the gaps between single scores are only chance."""
        ranks, levels = self._sorted[0], np.concatenate([_USUAL_TAILS, 1 - _USUAL_TAILS])
        inner = levels[(levels > 2 * ranks[0]) & (1 - levels > 2 * (1 - ranks[-1]))]
        normal = ndtri(np.sort([ranks[0], *inner, ranks[-1]]))
        knots, first = np.unique(self._z_at(ndtr(normal)), return_index=True)
        slopes = np.concatenate([[1.0], np.diff(normal[first]) / np.diff(knots), [1.0]])
        scores = np.interp(z, knots, normal[first]) + z - np.clip(z, knots[0], knots[-1])
        return np.log(slopes[np.searchsorted(knots, z)]) - (scores**2 + np.log(2 * np.pi)) / 2

    @cached
    def _sorted(self) -> tuple[Floats, Floats]:
        order, n = np.argsort(self.z_scores), len(self.z_scores)
        shares = self.weights[order] / self.weights.sum()
        return (n * (np.cumsum(shares) - shares / 2) + 0.5) / (n + 1), self.z_scores[order]


def standardised(residuals: Floats, deviations: Floats) -> Floats:
    """0 where there is no deviation."""
    return np.divide(residuals, deviations, out=np.zeros(residuals.shape), where=deviations > 0)
