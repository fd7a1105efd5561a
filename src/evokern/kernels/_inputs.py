"""Rows made ready for kernels: scaled and filled with the training statistics."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from evokern._runtime.caching import cached
from evokern._tables.table import Table
from evokern._typing import Floats, Indices
from evokern.kernels._statistics import Statistics

T = TypeVar("T")

MAX_REMEMBERED = 16

_MAX_DERIVED = 256


@dataclass(frozen=True, eq=False)
class Inputs:
    """Arrays here are laid out (columns, rows), so that pair loops run along contiguous memory."""

    table: Table
    statistics: Statistics
    _remembered: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @staticmethod
    @lru_cache(maxsize=4)
    def sampled_by(statistics: Statistics) -> "Inputs":
        """The training rows that the statistics keep, without their strings."""
        return Inputs(Table(statistics.names, statistics.kinds, statistics.sample), statistics)

    @staticmethod
    @lru_cache(maxsize=4)
    def extremes_of(statistics: Statistics) -> "Inputs":
        """A row of each column's lowest training value, and one of its highest."""
        return Inputs(Table(statistics.names, statistics.kinds, statistics.extremes), statistics)

    def __len__(self) -> int:
        return len(self.table)

    def __reduce__(self) -> tuple[type, tuple[Table, Statistics]]:
        return Inputs, (self.table, self.statistics)  # without the caches

    def take(self, rows: Indices | slice) -> "Inputs":
        return Inputs(self.table.take(rows), self.statistics)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keep a large and costly result that many candidates share."""
        return _kept(self._remembered, MAX_REMEMBERED, key, compute)

    def derived(self, key: Hashable, compute: Callable[["Inputs"], T]) -> T:
        """Keep a result of about the size of a column."""
        return _kept(self._derived, _MAX_DERIVED + 2 * len(self.table.kinds), key, lambda: compute(self))

    @cached
    def scaled(self) -> Floats:
        """With the training median where a value is missing."""
        scaled = (self.table.values - self.statistics.origin) / self.statistics.unit
        return np.ascontiguousarray(np.where(np.isnan(scaled), self.statistics.median, scaled).T)

    @cached
    def unscaled(self) -> Floats:
        """The same in the columns' own units."""
        values, statistics = self.table.values, self.statistics
        return np.ascontiguousarray(np.where(np.isnan(values), statistics.unscaled_median, values).T)


def _kept(store: dict[Hashable, Any], most: int, key: Hashable, compute: Callable[[], T]) -> T:
    found = store.get(key)
    if found is None:
        if len(store) >= most:
            store.clear()
        found = store[key] = compute()
    return found
