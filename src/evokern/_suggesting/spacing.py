"""How far apart experiments are."""

from dataclasses import dataclass

import numpy as np

from evokern._suggesting.box import logged
from evokern._tables.table import ORDERED, Table
from evokern._typing import Array, Floats

_CHUNK_ENTRIES = 2**20


@dataclass(frozen=True, eq=False)
class Ruler:
    """A quantity counts in shares of its span, and a change of level, or a gap beside a value, as 1."""

    spans: Floats
    is_log: Array

    @classmethod
    def over(cls, table: Table, is_log: Array) -> "Ruler":
        """A column that does not vary in this table takes its size for its span."""
        values = logged(table.values, is_log)
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        return cls(np.where(high > low, high - low, np.where(np.abs(high) > 0, np.abs(high), 1.0)), is_log)

    def scaled(self, table: Table) -> Floats:
        return logged(table.values, self.is_log) / self.spans

    def distances(self, first: Table, second: Table) -> Floats:
        squares, ones, others = np.zeros((len(first), len(second))), self.scaled(first), self.scaled(second)
        for position, kind in enumerate(first.kinds):
            one, other = ones[:, position], others[:, position]
            if kind in ORDERED:
                gaps = one[:, None] - other
                squares += np.where(np.isnan(gaps), np.isnan(one)[:, None] != np.isnan(other), gaps**2)
            elif kind == "category" or position in first.strings:
                squares += first.strings.get(position, one)[:, None] != second.strings.get(position, other)
        return np.sqrt(squares)

    def neighbours(self, first: Table, second: Table, *radii: float) -> Floats:
        """For each row of the first, how many of the second are within each radius, added up."""
        length, found = max(_CHUNK_ENTRIES // max(len(second), 1), 1), np.zeros(len(first))
        for start in range(0, len(first) * bool(len(second)), length):
            distances = self.distances(first.take(slice(start, start + length)), second)
            found[start : start + length] = sum((distances < radius).sum(axis=1) for radius in radii)
        return found
