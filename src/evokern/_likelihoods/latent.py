"""What the members of a blend believe of one target, before anything is observed."""

from dataclasses import dataclass, replace

import numpy as np

from evokern._likelihoods.transforms import TargetMap
from evokern._runtime.caching import cached
from evokern._typing import Floats, Indices


@dataclass(frozen=True, eq=False)
class Latent:
    """Arrays have shape (members, rows). Each member speaks in its own outputs, which its map turns into targets.

    `variances` are those of the noise-free outputs, and `noises` are what an observation adds to them.
    """

    weights: Floats
    maps: list[TargetMap]
    outputs: Floats
    held: Floats  # the same, as far as predictions follow them
    variances: Floats
    noises: Floats

    def take(self, rows: Indices) -> "Latent":
        return replace(
            self,
            outputs=self.outputs[:, rows],
            held=self.held[:, rows],
            variances=self.variances[:, rows],
            noises=self.noises[:, rows],
        )

    @cached
    def predictions(self) -> Floats:
        return np.array([each.predict(own) for each, own in zip(self.maps, self.held, strict=True)])

    @cached
    def slopes(self) -> Floats:
        return np.array([each.slope(own) for each, own in zip(self.maps, self.held, strict=True)])

    @cached
    def mean(self) -> Floats:
        return sum(map(np.multiply, self.weights, self.predictions))  # type: ignore[return-value]

    @cached
    def disagreement(self) -> Floats:
        """The deviation of the members' predictions."""
        return self._pooled(self.predictions - self.mean)

    def spread(self, variances: Floats) -> Floats:
        """The deviation in the target that these stand for, with each map taken as straight near the prediction."""
        return self._pooled(self.slopes * np.sqrt(variances))

    def _pooled(self, deviations: Floats) -> Floats:
        return np.hypot.reduce(np.sqrt(self.weights)[:, None] * np.abs(deviations))  # squares could overflow
