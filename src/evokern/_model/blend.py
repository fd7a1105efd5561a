"""One or several fitted networks as a single predictor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evokern._gp.network import Network
from evokern._gp.problem import Response
from evokern._likelihoods.counts import NegativeBinomial
from evokern._likelihoods.noise_formula import NoiseFormula
from evokern._likelihoods.ranges import Range
from evokern._likelihoods.shapes import Student
from evokern._likelihoods.transforms import TargetMap
from evokern._runtime.resources import total_memory
from evokern._tables.table import Table
from evokern._typing import Floats

_KEPT_FACTOR_BYTES = total_memory() / 4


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
    members' own deviations that suits those residuals. The tuples have an entry for each target, or are empty.
    Without `shapes`, a new observation is the prediction plus its deviation times one of the `z_scores`.
    """

    weights: Floats
    members: tuple[Member, ...]
    actual: Floats
    predicted: Floats
    row_weights: Floats
    z_scores: Floats
    inflation: Floats
    shapes: tuple[Student, ...] = ()
    ranges: tuple[Range, ...] = ()
    formulas: tuple[NoiseFormula, ...] = ()
    events: tuple[NegativeBinomial | None, ...] = ()  # in place of the mixture, for counts that it suits better

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the greatest value of each target; infinite where there is none."""
        ranges = self.ranges or (Range(),) * self.predicted.shape[1]
        return np.array([each.low for each in ranges]), np.array([each.high for each in ranges])

    @property
    def widening(self) -> Floats:
        """The factor on the members' own deviations, with what heavy tails add."""
        return self.inflation * ([shape.deviation for shape in self.shapes] or 1.0)

    def clip(self, values: Floats) -> Floats:
        """Into the targets' ranges, which lie along the last axis."""
        return np.clip(values, *self.bounds) if self.ranges else values

    def predict(self, table: Table) -> Floats:
        total = np.zeros((len(table), self.predicted.shape[1]))
        for weight, member in zip(self.weights, self.members, strict=True):
            total += weight * member.predict(table)
        return self.clip(total)

    def in_turn(self) -> Iterator[tuple[float, Member]]:
        """The weighted members, of which as many as there is room for keep their factorisations for the next call."""
        kept = 0
        for weight, member in zip(self.weights, self.members, strict=True):
            yield weight, member
            kept += 8 * len(member.network.noise) ** 2
            if kept > _KEPT_FACTOR_BYTES and member is not self.members[0]:
                member.network.release()
