"""An axis for each column. A point is a row of coordinates, one on each axis."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evokern._runtime.caching import cached
from evokern._typing import Array, Floats


@dataclass(frozen=True, eq=False)
class Axis:
    """Coordinates from `low` to `high`: any, those a whole number of `step`s above `low`, or only the `marks`.

    A quantity is its own coordinate. Where there are `labels`, the coordinate is a place among them.
    """

    low: float
    high: float
    step: float = 0.0
    marks: Floats | None = None
    labels: Array | None = None
    is_log: bool = False

    @classmethod
    def of_labels(cls, labels: Any) -> "Axis":
        return cls(0, len(labels) - 1, 1, labels=pd.Series(list(labels), dtype=object).to_numpy())

    @property
    def count(self) -> float:
        """Of the values that it allows."""
        if self.marks is not None:
            return len(self.marks)
        if self.step:
            return round((self.high - self.low) / self.step) + 1
        return np.inf if self.low < self.high else 1

    @property
    def is_whole(self) -> bool:
        values = np.array([self.low, self.step] if self.marks is None else self.marks)
        return self.count < np.inf and bool(((values == values.round()) & (np.abs(values) < 2**53)).all())

    def at(self, shares: Floats) -> Floats:
        """Shares from 0 up to 1 as coordinates, with an equal part for each that is allowed, or for each decade."""
        if self.marks is not None:
            return self.marks[(shares * len(self.marks)).astype(int).clip(max=len(self.marks) - 1)]
        if self.is_log:
            return self.nearest(self.low * (self.high / self.low) ** shares)
        return self.nearest(self.low - self.step / 2 + shares * (self.high - self.low + self.step))

    def nearest(self, values: Floats) -> Floats:
        if self.marks is not None:
            return self.marks[np.searchsorted((self.marks[1:] + self.marks[:-1]) / 2, values)]
        if self.step:
            values = self.low + self.step * np.round((values - self.low) / self.step)
        return values.clip(self.low, self.high)


@dataclass(frozen=True, eq=False)
class Box:
    """A coordinate's share is how far along its axis it lies, from 0 to 1, on that axis's own scale."""

    axes: tuple[Axis, ...]

    @cached
    def low(self) -> Floats:
        return np.array([axis.low for axis in self.axes], dtype=float)

    @cached
    def high(self) -> Floats:
        return np.array([axis.high for axis in self.axes], dtype=float)

    @cached
    def span(self) -> Floats:
        return self.high - self.low

    @cached
    def counts(self) -> Floats:
        return np.array([axis.count for axis in self.axes], dtype=float)

    @cached
    def is_labelled(self) -> Array:
        return np.array([axis.labels is not None for axis in self.axes])

    @cached
    def is_log(self) -> Array:
        return np.array([axis.is_log for axis in self.axes])

    def at(self, shares: Floats) -> Floats:
        """Points of the unit cube as allowed values."""
        return np.column_stack([axis.at(column) for axis, column in zip(self.axes, shares.T, strict=True)])

    def nearest(self, points: Floats) -> Floats:
        return np.column_stack([axis.nearest(column) for axis, column in zip(self.axes, points.T, strict=True)])

    def shares(self, points: Floats) -> Floats:
        return (logged(points, self.is_log) - logged(self.low, self.is_log)) / self._lengths

    def values(self, shares: Floats) -> Floats:
        """The inverse of `shares`, kept within the ends."""
        points = logged(self.low, self.is_log) + shares.clip(0, 1) * self._lengths
        np.exp(points, out=points, where=self.is_log)
        return np.where(shares <= 0, self.low, np.where(shares >= 1, self.high, points.clip(self.low, self.high)))

    def rates(self, points: Floats) -> Floats:
        """The slope of `values`."""
        return np.where(self.is_log, points, self.span > 0) * self._lengths

    @cached
    def _lengths(self) -> Floats:
        return np.where(self.span > 0, logged(self.high, self.is_log) - logged(self.low, self.is_log), 1.0)


def logged(values: Floats, is_log: Array) -> Floats:
    """With the logs of some columns, where a value that is not positive is a gap."""
    if not is_log.any():
        return values
    return np.where(is_log, np.log(np.where(values > 0, values, np.nan)), values)
