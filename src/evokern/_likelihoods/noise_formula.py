"""How the noise of one target varies from row to row."""

from dataclasses import dataclass

import numpy as np

from evokern._tables.schema import Schema
from evokern._typing import Floats
from evokern.kernels._inputs import Inputs

PREDICTION = -1  # in place of a column's position


@dataclass(frozen=True)
class Ramp:
    """0 up to `start`, 1 from `stop` on, and straight between, so that no input makes the noise absurd.

    If the two are equal, it is 1 for the category with that code and else 0. A gap counts as the training median.
    """

    position: int
    start: float
    stop: float

    def __call__(self, inputs: Inputs, predicted: Floats) -> Floats:
        values = predicted if self.position == PREDICTION else inputs.unscaled[self.position]
        if self.start == self.stop:
            return (values == self.start).astype(float)
        return (np.clip(values, self.start, self.stop) - self.start) / (self.stop - self.start)

    def describe(self, schema: Schema) -> str:
        label = self.position if schema.names is None else schema.names[self.position]
        name = "the prediction" if self.position == PREDICTION else f"column {label!r}"
        if self.position != PREDICTION and schema.kinds[self.position] == "date":
            start, stop = (np.datetime64(round(days), "D") for days in (self.start, self.stop))
            return f"as {name} goes from {start} to {stop}"
        if self.start != self.stop:
            return f"as {name} goes from {self.start:.4g} to {self.stop:.4g}"
        return f"where {name} is {schema.levels[self.position][int(self.start)]!r}"


@dataclass(frozen=True)
class NoiseFormula:
    """variance = network's variance * exp(reach * g) + noise * exp(offset + g), with g = slopes . ramps - centre.

    `centre` makes g average 0 over the training rows. `reach`, from 0 to 1, is how far the network's own errors follow
    the noise, beyond what it allows for itself.
    """

    ramps: tuple[Ramp, ...] = ()
    slopes: tuple[float, ...] = ()
    centre: float = 0.0
    offset: float = 0.0
    reach: float = 0.0

    def exponent(self, inputs: Inputs, predicted: Floats) -> Floats:
        terms = (slope * ramp(inputs, predicted) for slope, ramp in zip(self.slopes, self.ramps, strict=True))
        return sum(terms, np.full(len(predicted), -self.centre))

    def factors(self, inputs: Inputs, predicted: Floats) -> tuple[Floats, Floats]:
        """On the network's variance and on the noise."""
        exponent = self.exponent(inputs, predicted)
        return np.exp(self.reach * exponent), np.exp(self.offset + exponent)

    def describe(self, schema: Schema) -> str:
        """What happens to the standard deviation."""
        changes = []
        for slope, ramp in zip(self.slopes, self.ramps, strict=True):
            factor = float(f"{np.exp(abs(slope) / 2):.2g}")
            changes.append(f"{'grows' if slope > 0 else 'shrinks'} {factor:g}-fold {ramp.describe(schema)}")
        return ", and ".join(changes)
