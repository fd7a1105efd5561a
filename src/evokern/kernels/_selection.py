"""A leaf's columns as rows of numbers: its features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evokern._runtime.caching import cached
from evokern._typing import Array, Floats, Indices
from evokern.kernels._columns import Column, Transform, pull, values_of
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics
from evokern.kernels._transforms.levels import Coordinates


@dataclass(frozen=True, eq=False)
class Selection:
    """Each column is one feature, except a transform of a block or a described category, which is several."""

    columns: tuple[Column, ...]
    statistics: Statistics
    counts: Indices | None  # of each column's features; None if all have one
    sources: Indices  # for each feature, the position of the one column behind it, or -1
    transforms: list[tuple[slice, Transform]]  # with their features
    positions: Indices  # of all the table's columns that are read

    @classmethod
    def of(cls, columns: tuple[Column, ...], statistics: Statistics, described: bool = False) -> "Selection":
        """If `described`, a category with descriptors is read as their coordinates."""
        sources: list[int] = []
        counts, transforms, positions = [], [], []
        for column in columns:
            if (
                described
                and not isinstance(column, Transform)
                and statistics.position(column) in statistics.descriptors
            ):
                column = Coordinates(column)
            if isinstance(column, Transform):
                count, read = column.count(statistics), column.positions(statistics).tolist()
                transforms.append((slice(len(sources), len(sources) + count), column))
            else:
                count, read = 1, [statistics.position(column)]
            counts.append(count)
            sources += (read if len(read) == 1 else [-1]) * count
            positions += read
        blocks = np.array(counts) if len(sources) > len(columns) else None
        return cls(columns, statistics, blocks, np.array(sources), transforms, np.array(positions))

    @cached
    def is_category(self) -> Array:
        """For each feature."""
        is_category = self.statistics.is_category[self.sources] & (self.sources >= 0)
        for features, _ in self.transforms:
            is_category[features] = False
        return is_category

    @cached
    def dimensions(self) -> int:
        """The features, with those of one category counted as one."""
        described = (features for features, transform in self.transforms if isinstance(transform, Coordinates))
        return len(self.sources) - sum(features.stop - features.start - 1 for features in described)

    @cached
    def flagged(self) -> Indices:
        """The features that had gaps in training. A transform of several columns takes their medians unflagged."""
        return np.flatnonzero(self.statistics.has_missing[self.sources] & (self.sources >= 0))

    @cached
    def spread(self) -> Floats:
        """For each column."""
        spread = self.statistics.spread[self.sources]
        for features, transform in self.transforms:
            spread[features] = transform.spread(self.statistics)
        return spread if self.counts is None else spread[self._starts]

    @cached
    def reach(self) -> Floats:
        """For each column."""
        reach = self.statistics.reach[self.sources]
        for features, transform in self.transforms:
            reach[features] = transform.reach(self.statistics)
        return reach[self._starts]

    @cached
    def centre(self) -> Floats:
        """For each feature."""
        centre = self.statistics.mean[self.sources]
        for features, transform in self.transforms:
            centre[features] = transform.centre(self.statistics)
        return centre

    def values(self, inputs: Inputs) -> Floats:
        """A new array of shape (features, rows)."""
        values = inputs.scaled[self.sources]
        for features, transform in self.transforms:
            values[features] = values_of(transform, inputs)
        return values

    def missing_flags(self, inputs: Inputs) -> Floats:
        """For each of the `flagged` features, its spread where its value is missing, and else 0."""
        is_missing = np.isnan(inputs.table.values[:, self.sources[self.flagged]].T)
        return is_missing * self.per_feature(self.spread)[self.flagged, None]

    def per_feature(self, per_column: Any) -> Floats:
        """From one number, or one for each column."""
        values = np.full(len(self.columns), per_column)
        return values if self.counts is None else values.repeat(self.counts)

    def per_column(self, per_feature: Floats) -> Floats:
        """Sum an array of shape (rows, features) within each block."""
        return per_feature if self.counts is None else np.add.reduceat(per_feature, self._starts, axis=1)

    def pull(self, inputs: Inputs, slopes: Floats, out: Floats) -> None:
        """As `Transform.pull`."""
        for column, own in zip(self.columns, np.split(slopes, self._starts[1:]), strict=True):
            pull(column, inputs, own, out)

    @cached
    def _starts(self) -> Indices:
        return np.arange(len(self.columns)) if self.counts is None else np.cumsum(self.counts) - self.counts


@dataclass(frozen=True, eq=False)
class Tangents:
    """Directions in which a leaf's features move, for its pullback to add the derivatives along them."""

    selection: Selection
    left: Inputs
    right: Inputs

    @cached
    def moves(self) -> tuple[Indices, Floats, Floats]:
        """For each of the transforms' constants, the feature that it moves, and how far on each left and right row."""
        transforms = self.selection.transforms
        on_left = [(features.start, each) for features, column in transforms for each in column.tangents(self.left)]
        if not on_left:
            return np.empty(0, dtype=np.intp), np.empty((0, len(self.left))), np.empty((0, len(self.right)))
        features = np.array([feature for feature, each in on_left for _ in range(len(each))])
        left = right = np.concatenate([each for _, each in on_left])
        if self.right is not self.left:
            right = np.concatenate([each for _, column in transforms for each in column.tangents(self.right)])
        return features, left, right

    def along(self, rows: slice, columns: slice, slopes: Callable[[int], tuple[Floats, Floats]]) -> Floats:
        """The pullback along them, from a feature's weighted tiles of slopes in its left and in its right value."""
        moved, left, right = self.moves
        moves = np.empty((rows.stop - rows.start, len(moved)))
        for feature in set(moved.tolist()):
            own, (in_left, in_right) = moved == feature, slopes(feature)
            moves[:, own] = (in_left.sum(axis=1) * left[own, rows]).T + in_right @ right[own, columns].T
        return moves


class LeftTangents(Tangents):
    """A unit step of each feature in turn, on the left rows alone."""

    @cached
    def moves(self) -> tuple[Indices, Floats, Floats]:
        count = len(self.selection.sources)
        return np.arange(count), np.ones((count, len(self.left))), np.zeros((count, len(self.right)))
