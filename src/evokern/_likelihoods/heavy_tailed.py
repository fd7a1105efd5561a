"""Noise from nearly normal to heavy-tailed: a mixture of Student's t, one on each member's own scale."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from evokern._likelihoods.base import Likelihood, Unseen
from evokern._likelihoods.latent import Latent
from evokern._likelihoods.mixture import Mixture
from evokern._likelihoods.student import Student
from evokern._priors import HEAVINESS, LOG_SKEW
from evokern._tables.schema import Schema
from evokern._typing import Floats

# A tail's heaviness is 1 / its degrees of freedom.
_LIGHTEST, _WORTH_TELLING, _HEAVIEST = 0.002, 1 / 6, 0.4
_LOG_INFLATIONS = -12.0, 12.0
_LEAST_LOG_DENSITY = -700.0


@dataclass(frozen=True)
class HeavyTailed(Likelihood):
    shape: Student

    @classmethod
    def fit(cls, unseen: Unseen, incumbent: Likelihood) -> Self:
        """The inflation is only an estimate, which makes the tails heavier still."""
        placed, counts = Mixture.of(unseen.latent, 1.0, incumbent.range).place(unseen.observed), unseen.counts

        def loss(free: Floats) -> float:
            heaviness, log_skew, log_inflation = free
            densities = placed.log_density(Student(1 / heaviness, np.exp(log_skew)), np.exp(log_inflation))
            prior = (heaviness / HEAVINESS) ** 2 + (log_skew / LOG_SKEW) ** 2
            return (prior / 2 - counts @ np.maximum(densities, _LEAST_LOG_DENSITY)) / counts.sum()

        bounds = [(_LIGHTEST, _HEAVIEST), (-1.0, 1.0), _LOG_INFLATIONS]
        found = minimize(loss, [0.1, 0.0, -0.1], method="SLSQP", bounds=bounds, options={"ftol": 1e-6})
        heaviness, log_skew, log_inflation = found.x.tolist()
        fitted = cls(
            Student(1 / heaviness, float(np.exp(log_skew))), variation=incumbent.variation, range=incumbent.range
        )
        return fitted.widened(float(np.exp(log_inflation)), 1 / unseen.counts.sum())

    def rescaled(self, unseen: Unseen) -> "HeavyTailed":
        """The same shape, with the inflation that suits other residuals."""
        placed = Mixture.of(unseen.latent, 1.0, self.range).place(unseen.observed)

        def loss(log_inflation: float) -> Floats:
            return -unseen.counts @ np.maximum(
                placed.log_density(self.shape, np.exp(log_inflation)), _LEAST_LOG_DENSITY
            )

        inflation = float(np.exp(minimize_scalar(loss, bounds=_LOG_INFLATIONS, options={"xatol": 0.01}).x))
        return HeavyTailed(self.shape, inflation=inflation, variation=self.variation, range=self.range)

    def quantiles(self, latent: Latent, levels: Floats) -> Floats:
        return Mixture.of(latent, self.inflation, self.range).quantiles(self.shape, levels)

    def probability(self, latent: Latent, low: float, high: float) -> Floats:
        return Mixture.of(latent, self.inflation, self.range).between(self.shape, low, high)

    def log_density(self, latent: Latent, observed: Floats) -> Floats:
        return Mixture.of(latent, self.inflation, self.range).log_density(self.shape, observed)

    @property
    def widening(self) -> float:
        return self.inflation * self.shape.deviation

    def level_of(self, z_scores: Floats) -> Floats:
        return self.shape.cdf(z_scores * self.shape.deviation)

    def widened(self, factor: float, heaviness: float) -> Self:
        freedom = float(1 / min(1 / self.shape.freedom + heaviness, _HEAVIEST))
        return replace(self, inflation=factor * self.inflation, shape=Student(freedom, self.shape.skew))

    def describe(self, schema: Schema) -> list[str]:
        tails = f"The errors have heavy tails, like Student's t with {self.shape.freedom:.1f} degrees of freedom."
        return super().describe(schema) + [tails] * (1 / self.shape.freedom > _WORTH_TELLING)
