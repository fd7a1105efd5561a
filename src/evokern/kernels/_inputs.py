"""Rows made ready for kernels: scaled, filled and ranked with the training statistics."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from evokern._runtime.caching import cached
from evokern._tables.table import Table
from evokern._typing import Array, Floats, Indices
from evokern.kernels._columns import Column, Ranked, label_of
from evokern.kernels._statistics import Statistics

T = TypeVar("T")

MAX_REMEMBERED = 16


class Selection(NamedTuple):
    """Where a leaf's columns are in the table, and which of them are ranked."""

    positions: Indices
    ranked: Array

    @classmethod
    def of(cls, columns: tuple[Column, ...], statistics: Statistics) -> "Selection":
        positions = np.array([statistics.position(label_of(column)) for column in columns], dtype=np.intp)
        return cls(positions, np.array([isinstance(column, Ranked) for column in columns]))

    def spread(self, statistics: Statistics) -> Floats:
        return np.where(self.ranked, statistics.rank_spread[self.positions], statistics.spread[self.positions])

    def mean(self, statistics: Statistics) -> Floats:
        return np.where(self.ranked, 0.5, statistics.mean[self.positions])


@dataclass(frozen=True, eq=False)
class Inputs:
    """Arrays here are laid out (columns, rows), so that pair loops run along contiguous memory."""

    table: Table
    statistics: Statistics
    _remembered: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.table)

    def __reduce__(self) -> tuple[type, tuple[Table, Statistics]]:
        return Inputs, (self.table, self.statistics)  # without the caches

    def take(self, rows: Indices | slice) -> "Inputs":
        return Inputs(self.table.take(rows), self.statistics)

    def values(self, selection: Selection) -> Floats:
        """The selected columns, with the training median where a value is missing."""
        values = self._filled[selection.positions]
        if selection.ranked.any():
            values[selection.ranked] = self._ranks[selection.positions[selection.ranked]]
        return values

    def missing_flags(self, selection: Selection) -> Floats:
        """A column's spread where its value is missing, else 0; always 0 if training saw no gap in it."""
        step = selection.spread(self.statistics) * self.statistics.has_missing[selection.positions]
        return np.ascontiguousarray(np.isnan(self.table.values[:, selection.positions].T) * step[:, None])

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keep a costly result that many candidates share."""
        found = self._remembered.get(key)
        if found is None:
            if len(self._remembered) >= MAX_REMEMBERED:
                self._remembered.clear()
            found = self._remembered[key] = compute()
        return found

    @cached
    def _filled(self) -> Floats:
        scaled = (self.table.values - self.statistics.origin) / self.statistics.unit
        return np.ascontiguousarray(np.where(np.isnan(scaled), self.statistics.median, scaled).T)

    @cached
    def _ranks(self) -> Floats:
        ranks = np.full(self.table.values.T.shape, 0.5)
        for position, column in enumerate(self.table.values.T):
            levels, level_ranks = self.statistics.knots_of(position)
            if len(levels):
                ranks[position] = np.where(np.isnan(column), 0.5, np.interp(column, levels, level_ranks))
        return ranks
