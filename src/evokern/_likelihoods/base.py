"""The interface of a likelihood: from the members' beliefs about one target to a new observation of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from evokern._likelihoods.latent import Latent
from evokern._likelihoods.noise_formula import NoiseFormula
from evokern._likelihoods.ranges import Range
from evokern._tables.schema import Schema
from evokern._typing import Floats
from evokern.kernels._inputs import Inputs


class Unseen(NamedTuple):
    """Observations, with what networks that did not see them believed. A row of `counts` 1 is one observation."""

    latent: Latent
    observed: Floats
    counts: Floats


@dataclass(frozen=True, kw_only=True)
class Likelihood(ABC):
    """All members of a blend share one for each target. A subclass gives the shape of the noise.

    `inflation` is the factor on the members' own deviations that suits the held-out residuals, `variation` says how
    the noise changes from row to row, and `range` holds the values that the target can take.
    """

    inflation: float = 1.0
    variation: NoiseFormula = field(default_factory=NoiseFormula)
    range: Range = field(default_factory=Range)

    is_mixture: ClassVar[bool] = True  # so that the members' disagreement adds to the deviation

    @classmethod
    @abstractmethod
    def fit(cls, unseen: Unseen, incumbent: "Likelihood") -> Self | None:
        """The likeliest of this kind, with the incumbent's variation and range; or None if the incumbent is better."""

    @abstractmethod
    def quantiles(self, latent: Latent, levels: Floats) -> Floats:
        """Shape (rows, levels)."""

    @abstractmethod
    def log_density(self, latent: Latent, observed: Floats) -> Floats:
        """A log probability for a count, or for a value at a bound that observations reach."""

    @abstractmethod
    def probability(self, latent: Latent, low: float, high: float) -> Floats:
        """That an observation lies from `low` to `high`, both included."""

    @property
    def widening(self) -> float:
        """The inflation, with what heavy tails add to a deviation."""
        return self.inflation

    @property
    def varies(self) -> bool:
        return bool(self.variation.ramps or self.variation.offset)

    def at(self, inputs: Inputs, latent: Latent) -> Latent:
        """With the noise of these rows in place of the typical noise."""
        if not self.varies:
            return latent
        on_variances, on_noises = self.variation.factors(inputs, self.mean(latent))
        return replace(latent, variances=on_variances * latent.variances, noises=on_noises * latent.noises)

    def mean(self, latent: Latent) -> Floats:
        return np.clip(latent.mean, self.range.low, self.range.high)

    def deviation(self, latent: Latent) -> Floats:
        """Of a new observation."""
        within = self.widening * latent.spread(latent.variances + latent.noises)
        return np.hypot(within, latent.disagreement) if self.is_mixture else within

    def doubt(self, latent: Latent) -> Floats:
        """The deviation of the noise-free function."""
        return np.hypot(self.inflation * latent.spread(latent.variances), latent.disagreement)

    def level_of(self, z_scores: Floats) -> Floats:
        """The share of observations that are expected below so many deviations."""
        return ndtr(z_scores)

    def widened(self, factor: float, heaviness: float) -> Self:
        """With a factor on every deviation. `heaviness` adds to 1 / the degrees of freedom, if there are any."""
        return replace(self, inflation=factor * self.inflation)

    def describe(self, schema: Schema) -> list[str]:
        """Sentences on whatever differs from one level of normal noise."""
        if not self.variation.ramps:
            return []
        return [f"The noise varies: its standard deviation {self.variation.describe(schema)}."]
