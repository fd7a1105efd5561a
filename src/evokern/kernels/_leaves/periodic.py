"""The periodic leaf."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from evokern._typing import Floats
from evokern.kernels._base import Evaluator, Pullback, row_sums, tile_shape
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import Leaf, PerColumn, per_field
from evokern.kernels._leaves.radial import decay
from evokern.kernels._selection import Tangents
from evokern.kernels._statistics import Statistics


@dataclass(frozen=True, repr=False)
class Periodic(Leaf):
    """exp(-r^2 / 2), where r^2 is the sum over columns of (period / pi * sin(pi (a - b) / period) / width)^2.

    This is a `Gaussian` on a circle whose circumference is the period, so both constants are in the column's own
    units. A period left out is set from the data, and a width left out is the circle's radius.
    """

    _: KW_ONLY
    period: PerColumn = None
    width: PerColumn = None

    tunable = ("period", "width")
    positive_semidefinite = True
    _per_column = ("period", "width")
    _accepts = ("number", "date")

    def _typical(self, name: str, statistics: Statistics) -> Floats:
        spread = self._select(statistics).spread
        period = spread if self.period is None else np.full(len(spread), self.period)
        return period if name == "period" else period / (2 * np.pi)

    def _tiles(self, left: Inputs, right: Inputs, tangents: Tangents) -> Evaluator:
        selection = tangents.selection
        radius = selection.per_feature(self.period) / (2 * np.pi)
        A, B = (selection.values(side) / radius[:, None] for side in (left, right))
        return _PeriodicTiles(self, A, B, radius, tangents)


class _PeriodicTiles(Evaluator):
    def __init__(self, leaf: Periodic, left: Floats, right: Floats, radius: Floats, tangents: Tangents) -> None:
        self.leaf, self.left, self.right, self.radius, self.tangents = leaf, left, right, radius, tangents
        self.sharpness = (radius / tangents.selection.per_feature(leaf.width)) ** 2
        # Sines of half the angle differences then come from one small matrix product per column.
        self.left_turn = np.stack([np.sin(left / 2), -np.cos(left / 2)], axis=2)
        self.right_turn = np.stack([np.cos(right / 2), np.sin(right / 2)], axis=1)

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        def sine(c: int) -> Floats:
            return self.left_turn[c, rows] @ self.right_turn[c, :, columns]

        def cosine(c: int) -> Floats:
            return (self.left_turn[c, rows, ::-1] * [-1, 1]) @ self.right_turn[c, :, columns]

        exponent = np.zeros(tile_shape(rows, columns))
        for c, sharpness in enumerate(self.sharpness):
            exponent += sharpness * sine(c) ** 2
        tile = decay(exponent, 2.0)

        def pullback(weights: Floats) -> Floats:
            weights = weights * tile
            by_width, by_period = np.empty((2, len(weights), len(self.sharpness)))
            for c, sharpness in enumerate(self.sharpness):
                angle, half_sine = np.subtract.outer(self.left[c, rows], self.right[c, columns]), sine(c)
                weighted = sharpness * weights * half_sine
                by_width[:, [c]] = 4 * row_sums(weighted, half_sine)
                by_period[:, [c]] = 2 * row_sums(weighted, cosine(c) * angle) - by_width[:, [c]]

            def slopes(c: int) -> tuple[Floats, Floats]:
                rise = 2 * self.sharpness[c] / self.radius[c] * weights * sine(c) * cosine(c)
                return -rise, rise

            by_period, by_width = map(self.tangents.selection.per_column, (by_period, by_width))
            own = per_field(self.leaf.period, by_period), per_field(self.leaf.width, by_width)
            return np.hstack([*own, self.tangents.along(rows, columns, slopes)])

        return tile, pullback
