"""Noticing values far outside the training range."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evokern._runtime.caching import cached
from evokern._tables.names import first_few
from evokern._tables.table import ORDERED
from evokern._typing import Floats, Indices
from evokern.kernels._base import Kernel
from evokern.kernels._statistics import Statistics

FAR = 5.0  # lengths of a column's training range beyond either end; forecasts and bold experiments stay well within


@dataclass(frozen=True, eq=False)
class Extent:
    """The training range of each number and date that some kernels read."""

    kernels: Sequence[Kernel]
    statistics: Statistics

    def far_values(self, values: Floats) -> str | None:
        """For rows of `Table.values`, a phrase that names each column with a far value."""
        low, high = self._limits
        is_far = (values < low) | (values > high)
        if not is_far.any():
            return None
        columns = np.flatnonzero(is_far.any(axis=0)).tolist()
        return first_few([self._phrase(column, values[is_far[:, column].argmax(), column]) for column in columns])

    def _phrase(self, position: int, value: float) -> str:
        spell = _date if self.statistics.kinds[position] == "date" else "{:.6g}".format
        low, high = self.statistics.knots_of(position)[0, [0, -1]]
        return (
            f"column {self.statistics.labels[position]!r} has {spell(value)} (trained on {spell(low)} to {spell(high)})"
        )

    @cached
    def _limits(self) -> Floats:
        statistics, read = self.statistics, self._read()
        starts, stops = statistics.knot_bounds[read], statistics.knot_bounds[read + 1]
        is_ranged = np.isin(np.array(statistics.kinds)[read], ORDERED) & (starts < stops)
        low, high = statistics.knots[0, starts[is_ranged]], statistics.knots[0, stops[is_ranged] - 1]
        limits = np.repeat([[-np.inf], [np.inf]], len(statistics.kinds), axis=1)
        with np.errstate(over="ignore"):
            margin = FAR * np.where(low < high, high - low, np.maximum(np.abs(high), 1))
            limits[:, read[is_ranged]] = low - margin, high + margin
        return limits

    def _read(self) -> Indices:
        positions = [leaf._select(self.statistics).positions for kernel in self.kernels for leaf in kernel.leaves()]
        return np.unique(np.concatenate([np.empty(0, dtype=np.intp), *positions]))


def _date(days: float) -> str:
    return str(np.datetime64(int(np.floor(days)), "D"))
