"""What kernels learn about each column from the training rows."""

from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Literal

import numpy as np

from evokern._runtime.caching import cached
from evokern._tables.descriptors import Descriptors
from evokern._tables.summaries import summarise
from evokern._tables.table import Kind, Table
from evokern._typing import Array, Floats

Label = str | int
Scaling = Literal["standard", "minmax"] | None

SAMPLE_ROWS = 128
CATEGORY_SPREAD = 0.5  # as for a 0/1 column


@dataclass(frozen=True, eq=False)
class Statistics:
    """Per-column facts, each an array of shape (columns,).

    Formulas act on `(value - origin) / unit`; `mean`, `spread` and `median` describe that scaled column,
    without any wild values. Column j's rank is interpolated through
    `knots[:, knot_bounds[j]:knot_bounds[j + 1]]`: unscaled values over their ranks. `sample` holds some unscaled rows,
    from which a transform of several columns learns its centre and spread. `descriptors` are by a category's position.
    """

    names: tuple[str, ...] | None
    kinds: tuple[Kind, ...]
    origin: Floats
    unit: Floats
    mean: Floats
    spread: Floats
    median: Floats
    has_missing: Array
    rank_spread: Floats
    knots: Floats
    knot_bounds: Array
    string_length: Array  # of the longest string
    sample: Floats = field(default_factory=lambda: np.empty((0, 0)))
    descriptors: dict[int, Descriptors] = field(default_factory=dict)

    @classmethod
    def learn(cls, table: Table, weights: Floats, scaling: Scaling = None) -> "Statistics":
        """Weighted throughout, so that a weight of 2 equals a repeated row."""
        low, high, mean, deviation, centre, median, spread, rank_spread, knots, counts = summarise(
            table.values, weights
        )
        is_category = np.array(table.kinds) == "category"
        origin, unit = np.zeros_like(mean), np.ones_like(mean)
        if scaling is not None:
            origin, unit = (mean, deviation) if scaling == "standard" else (low, high - low)
            origin, unit = np.where(is_category, 0.0, origin), np.where(is_category | (low == high), 1.0, unit)
        return cls(
            names=table.names,
            kinds=table.kinds,
            origin=origin,
            unit=unit,
            mean=(centre - origin) / unit,
            spread=np.where(is_category, CATEGORY_SPREAD, spread / unit),
            median=(median - origin) / unit,
            has_missing=np.isnan(table.values.min(axis=0)),
            rank_spread=rank_spread,
            knots=knots,
            knot_bounds=np.append(0, counts.cumsum()),
            string_length=_longest_strings(table),
            sample=table.values[np.sort(np.random.default_rng(0).permutation(len(table))[:SAMPLE_ROWS])],
        )

    @classmethod
    def neutral(cls, table: Table) -> "Statistics":
        """For calling a kernel directly: nothing is scaled, filled or ranked."""
        zeros, ones = np.zeros(len(table.kinds)), np.ones(len(table.kinds))
        no_knots, bounds = np.empty((2, 0)), np.zeros(len(zeros) + 1, dtype=np.intp)
        return cls(
            names=table.names,
            kinds=table.kinds,
            origin=zeros,
            unit=ones,
            mean=zeros,
            spread=ones,
            median=zeros,
            has_missing=zeros != 0,
            rank_spread=ones,
            knots=no_knots,
            knot_bounds=bounds,
            string_length=_longest_strings(table),
        )

    @cached
    def labels(self) -> tuple[Label, ...]:
        """How formulas name each column."""
        return self.names or tuple(range(len(self.kinds)))

    @cached
    def is_category(self) -> Array:
        return np.array(self.kinds) == "category"

    @cached
    def unscaled_median(self) -> Floats:
        return self.origin + self.unit * self.median

    @cached
    def extremes(self) -> Floats:
        """Each column's lowest and highest unscaled value, shape (2, columns); NaN where it has none."""
        has_knots, ends = np.diff(self.knot_bounds) > 0, np.full((2, len(self.kinds)), np.nan)
        ends[:, has_knots] = self.knots[0, [self.knot_bounds[:-1][has_knots], self.knot_bounds[1:][has_knots] - 1]]
        return ends

    @cached
    def reach(self) -> Floats:
        """How far each scaled column gets from its `mean`, wild values included."""
        reach = np.abs((self.extremes - self.origin) / self.unit - self.mean).max(axis=0)
        return np.where(self.is_category | np.isnan(reach), 0.0, reach)

    @cached
    def _positions(self) -> dict[Label, int]:
        return {label: j for labels in (self.labels, range(len(self.kinds))) for j, label in enumerate(labels)}

    def position(self, label: Label) -> int:
        if label in self._positions:
            return self._positions[label]
        if isinstance(label, int):
            raise ValueError(f"The kernel uses column {label}, but positions run from 0 to {len(self.kinds) - 1}.")
        if self.names is None:
            raise ValueError(f"The kernel uses column {label!r}, but X has no column names; use positions.")
        hint = "".join(f" Did you mean {name!r}?" for name in get_close_matches(label, self.names, n=1))
        raise ValueError(f"The kernel uses column {label!r}, which X does not have.{hint}")

    def knots_of(self, position: int) -> Floats:
        return self.knots[:, self.knot_bounds[position] : self.knot_bounds[position + 1]]


def _longest_strings(table: Table) -> Array:
    return np.array([max(map(len, table.strings.get(j, ())), default=0) for j in range(len(table.kinds))])
