"""A row's features, through every column transform."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evokern._lowering.vectors import CannotLower, Vector, exp, isnan, join, less, log, sqrt, tanh, where
from evokern._runtime.caching import cached
from evokern.kernels._columns import Column, Transform
from evokern.kernels._selection import Selection
from evokern.kernels._statistics import Statistics
from evokern.kernels._transforms import (
    Band,
    ColumnProduct,
    Combination,
    Derivative,
    Log,
    Normalized,
    Power,
    Ranked,
    Ratio,
)
from evokern.kernels._transforms.levels import Coordinates, Descriptor, OfLevels


@dataclass(frozen=True, eq=False)
class Row:
    """What `Inputs` is to arrays. `values` is a row of `Table.values`."""

    values: Vector
    statistics: Statistics
    _features: dict[Column, Vector] = field(default_factory=dict)

    @classmethod
    def of(cls, statistics: Statistics) -> "Row":
        """The row that a program is given."""
        return cls(Vector("row", len(statistics.kinds)), statistics)

    @cached
    def is_missing(self) -> Vector:
        return isnan(self.values)

    @cached
    def scaled(self) -> Vector:
        statistics = self.statistics
        return where(self.is_missing, statistics.median, (self.values - statistics.origin) / statistics.unit)

    @cached
    def unscaled(self) -> Vector:
        return where(self.is_missing, self.statistics.unscaled_median, self.values)

    def features(self, column: Column) -> Vector:
        if not isinstance(column, Transform):
            return self.scaled[self.statistics.position(column)]
        if type(column) not in _TRANSFORMS:
            raise CannotLower(f"the column transform {column!r}")
        if column not in self._features:
            self._features[column] = _TRANSFORMS[type(column)](column, self)
        return self._features[column]

    def selected(self, selection: Selection) -> Vector:
        """As `Selection.values`."""
        parts, positions, end = [self.scaled], selection.sources.copy(), self.scaled.length
        for features, transform in selection.transforms:
            parts.append(self.features(transform))
            positions[features] = end + np.arange(parts[-1].length)
            end += parts[-1].length
        return join(parts)[positions]

    def missing_flags(self, selection: Selection) -> Vector:
        """As `Selection.missing_flags`."""
        flagged = selection.flagged
        return self.is_missing[selection.sources[flagged]] * selection.per_feature(selection.spread)[flagged]


def _rank(transform: Ranked, row: Row) -> Vector:
    position = row.statistics.position(transform.column)
    levels, ranks = row.statistics.knots_of(position)
    if len(levels) < 2:
        return row.is_missing[position] * 0.0 + 0.5
    climbed = row.unscaled[position].clip(levels[:-1], levels[1:]) - levels[:-1]  # of each segment between knots
    return where(row.is_missing[position], 0.5, climbed @ (np.diff(ranks) / np.diff(levels)) + ranks[0])


def _box_cox(transform: Log | Power, row: Row) -> Vector:
    exponent, origin, scale, low, high = transform.curve(row.statistics)
    u = (row.unscaled[row.statistics.position(transform.column)] - origin) / scale
    inside = u.clip(low, high)
    logs = log(inside)
    if abs(exponent) < 1e-100:
        return scale * (logs + (u - inside) / inside)
    power = exp(exponent * logs)
    excess = tanh(exponent / 2 * logs) * (power + 1)  # power - 1, with all its digits
    return scale * (excess / exponent + power / inside * (u - inside))


def _product(transform: ColumnProduct, row: Row) -> Vector:
    first, second = transform.positions(row.statistics)
    return row.unscaled[first] * row.unscaled[second]


def _ratio(transform: Ratio, row: Row) -> Vector:
    first, second = transform.positions(row.statistics)
    reciprocal = 1 / row.unscaled[second].clip(transform.knee(row.statistics))
    return row.unscaled[first] * (reciprocal * (2 - row.unscaled[second] * reciprocal))


def _combination(transform: Combination, row: Row) -> Vector:
    parts = row.selected(Selection.of(transform.columns, row.statistics))
    return (parts - transform.centres(row.statistics)) @ np.array(transform.weights)


def _band(transform: Band, row: Row) -> Vector:
    return row.unscaled[transform.positions(row.statistics)]


def _normalized(transform: Normalized, row: Row) -> Vector:
    block = row.features(transform.block)
    departures = block - block.sum() / block.length
    is_uneven = less(0.0, block.max() + (block * -1).max())
    return where(is_uneven, departures / sqrt((departures * departures).sum() / block.length), 0.0)


def _derivative(transform: Derivative, row: Row) -> Vector:
    block, count = row.features(transform.block), transform.count(row.statistics)
    taps = transform.filter(row.statistics)[[0], : transform.window].toarray()[0]
    total = block[:count] * taps[0]
    for start in range(1, transform.window):
        total += block[start : start + count] * taps[start]
    return total


def _of_levels(transform: OfLevels, row: Row) -> Vector:
    values = transform.by_level(row.statistics)
    gaps = row.values[row.statistics.position(transform.column)] - np.arange(len(values) - 1.0)
    return less(gaps * gaps, 0.25) @ (values[:-1] - values[-1]) + values[-1]


_TRANSFORMS: dict[type, Callable[[Any, Row], Vector]] = {
    Ranked: _rank,
    Log: _box_cox,
    Power: _box_cox,
    ColumnProduct: _product,
    Ratio: _ratio,
    Combination: _combination,
    Band: _band,
    Normalized: _normalized,
    Derivative: _derivative,
    Coordinates: _of_levels,
    Descriptor: _of_levels,
}
