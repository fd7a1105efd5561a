"""A column's rank among the training rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evokern._typing import Floats
from evokern.kernels._columns import Column, Label, Transform, as_label
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics


@dataclass(frozen=True, repr=False)
class OfOneColumn(Transform):
    column: Label

    def __post_init__(self) -> None:
        self._set("column", as_label(self.column))

    @property
    def parts(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def label(self) -> Label:
        return self.column


class Ranked(OfOneColumn):
    """A column replaced by its rank among the training rows, from 0 to 1."""

    name = "rank"

    def values(self, inputs: Inputs) -> Floats:
        position = inputs.statistics.position(self.column)
        column, (levels, ranks) = inputs.table.values[:, position], inputs.statistics.knots_of(position)
        return np.where(np.isnan(column), 0.5, np.interp(column, levels, ranks) if len(levels) else 0.5)[None]

    def pull(self, inputs: Inputs, slopes: Floats, out: Floats) -> None:
        position = inputs.statistics.position(self.column)
        column, (levels, ranks) = inputs.unscaled[position], inputs.statistics.knots_of(position)
        rises = np.pad(np.diff(ranks) / np.diff(levels), 1)
        # At a knot, where every training value lies, the mean of the slopes on either side.
        out[position] += (
            slopes[0] * (rises[levels.searchsorted(column)] + rises[levels.searchsorted(column, "right")]) / 2
        )

    def words(self, name: Callable[[Column], str]) -> str:
        return f"{name(self.column)} (by rank)"

    def centre(self, statistics: Statistics) -> Floats:
        return np.full(1, 0.5)

    def spread(self, statistics: Statistics) -> float:
        return statistics.rank_spread[statistics.position(self.column)]
