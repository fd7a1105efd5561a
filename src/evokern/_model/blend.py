"""One or several fitted networks as a single predictor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evokern._inference.network import Network
from evokern._inference.problem import Response
from evokern._inference.targets import TargetMap
from evokern._tables.table import Table
from evokern._typing import Floats

_KEPT_FACTOR_BYTES = 4e8


@dataclass(frozen=True, eq=False)
class Member:
    """For a regression, output c has the predictive variance amplitude[c] * (network's variance + noise)."""

    network: Network
    response: Response
    noise: float
    amplitude: Floats

    def predict(self, table: Table) -> Floats:
        return self.response.predict(self.network.outputs(table))

    def gains(self, outputs: Floats) -> Floats:
        """What turns a deviation in the kernel's units into one in the target's."""
        assert isinstance(self.response, TargetMap)
        return self.response.slope(outputs) * np.sqrt(self.amplitude)


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted mean of members' predictions: target values, or class probabilities.

    `actual`, `predicted` and `row_weights` describe a sample of training rows, each predicted without itself. For a
    regression, `z_scores` holds their residuals in predictive deviations, and `inflation` is the factor on the
    members' own deviations that gives those a mean square of 1.
    """

    weights: Floats
    members: tuple[Member, ...]
    actual: Floats
    predicted: Floats
    row_weights: Floats
    z_scores: Floats
    inflation: Floats

    def predict(self, table: Table) -> Floats:
        total = np.zeros((len(table), self.predicted.shape[1]))
        for weight, member in zip(self.weights, self.members, strict=True):
            total += weight * member.predict(table)
        return total

    def in_turn(self) -> Iterator[tuple[float, Member]]:
        """The weighted members, of which only the first few keep their factorisations for the next call."""
        kept = 0
        for weight, member in zip(self.weights, self.members, strict=True):
            yield weight, member
            kept += 8 * len(member.network.noise) ** 2
            if kept > _KEPT_FACTOR_BYTES and member is not self.members[0]:
                member.network.release()
