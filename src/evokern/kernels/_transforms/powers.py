"""Logs and powers of a column. Well outside the training range they go on as straight lines, so none can blow up."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from evokern._priors import EXPONENT, TYPICAL_EXPONENT
from evokern._runtime.compiling import compiled
from evokern._typing import Floats
from evokern.kernels._columns import Column, Label, changed
from evokern.kernels._constants import Constants, finite_number
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics
from evokern.kernels._transforms.ranks import OfOneColumn

_POWER_REACH, _LOG_REACH = 2.0, 16.0  # as factors on the lowest and the highest training value
_CLEARANCE = 0.5  # in spreads, between a column that is not positive and its origin


class BoxCox(NamedTuple):
    """scale (u^exponent - 1) / exponent for u = (x - origin) / scale from `low` to `high`, and its tangents beyond."""

    exponent: float
    origin: float
    scale: float
    low: float
    high: float

    def at(self, x: Floats) -> Floats:
        """Its values, its slopes in x, and its slopes in the exponent: shape (3, rows)."""
        out = np.empty((3, len(x)))
        _box_cox(x, *self, out)
        return out


@compiled
def _box_cox(x: Floats, exponent: float, origin: float, scale: float, low: float, high: float, out: Floats) -> None:
    for i in range(len(x)):
        u = (x[i] - origin) / scale
        inside = min(max(u, low), high)
        log = math.log(inside)
        t = exponent * log
        excess = math.expm1(t)
        if abs(t) < 1e-4:
            value, bend = log * (1 + t / 2 + t * t / 6), log * log * (0.5 + t / 3)
        else:
            value, bend = excess / exponent, (t * (1 + excess) - excess) / exponent**2
        slope = (1 + excess) / inside
        out[0, i], out[1, i] = scale * (value + slope * (u - inside)), slope
        out[2, i] = scale * (bend + log * slope * (u - inside))


def training_range(label: Label, statistics: Statistics) -> tuple[float, float]:
    levels = statistics.knots_of(statistics.position(label))[0]
    return (float(levels[0]), float(levels[-1])) if len(levels) else (0.0, 0.0)


def check_positive(transform: object, label: Label, statistics: Statistics) -> None:
    if (lowest := training_range(label, statistics)[0]) <= 0:
        raise ValueError(f"{transform!r} needs positive values, but column {label!r} goes down to {lowest:g}.")


class _Curved(OfOneColumn):
    def curve(self, statistics: Statistics) -> BoxCox:
        raise NotImplementedError

    def values(self, inputs: Inputs) -> Floats:
        return self._at(inputs)[:1]

    def pull(self, inputs: Inputs, slopes: Floats, out: Floats) -> None:
        out[inputs.statistics.position(self.column)] += slopes[0] * self._at(inputs)[1]

    def _at(self, inputs: Inputs) -> Floats:
        return self.curve(inputs.statistics).at(inputs.unscaled[inputs.statistics.position(self.column)])


class Log(_Curved):
    """The natural log of a positive column."""

    name = "log"

    def resolve(self, statistics: Statistics) -> Self:
        check_positive(super().resolve(statistics), self.column, statistics)
        return self

    def curve(self, statistics: Statistics) -> BoxCox:
        return BoxCox(0.0, 0.0, 1.0, training_range(self.column, statistics)[0] / _LOG_REACH, math.inf)

    def words(self, name: Callable[[Column], str]) -> str:
        return f"the log of {name(self.column)}"


@dataclass(frozen=True, repr=False)
class Power(_Curved):
    """A column raised to a power, and scaled to be 0 and have slope 1 at its median, so that it keeps its units.

    The exponent 0 gives the log. A column that is not positive is measured from half a spread below its lowest value.
    """

    exponent: float

    name = "power"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("exponent", finite_number("exponent", self.exponent))

    def curve(self, statistics: Statistics) -> BoxCox:
        low, high = training_range(self.column, statistics)
        origin = 0.0 if low > 0 else low - _CLEARANCE * self.spread(statistics)
        scale = float(statistics.unscaled_median[statistics.position(self.column)]) - origin
        reach = (low - origin) / scale / _POWER_REACH, (high - origin) / scale * _POWER_REACH
        return BoxCox(self.exponent, origin, scale, *reach)

    def words(self, name: Callable[[Column], str]) -> str:
        return f"{name(self.column)} to the power {self.exponent:.2g}"

    def centre(self, statistics: Statistics) -> Floats:
        return np.zeros(1)

    def spread(self, statistics: Statistics) -> float:
        position = statistics.position(self.column)
        return float(statistics.spread[position] * statistics.unit[position])

    def constants(self, statistics: Statistics) -> list[Constants]:
        return [Constants("exponent", np.array([self.exponent]), np.full(1, TYPICAL_EXPONENT), EXPONENT)]

    def with_constants(self, values: Iterator[float]) -> Self:
        return changed(self, exponent=next(values))

    def tangents(self, inputs: Inputs) -> list[Floats]:
        return [self._at(inputs)[2:]]
