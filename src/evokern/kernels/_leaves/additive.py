"""The additive leaf."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from evokern._typing import Floats
from evokern.kernels._base import Evaluator, Pullback, tile_shape
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import Leaf, PerColumn, per_field
from evokern.kernels._leaves import loops
from evokern.kernels._selection import Tangents
from evokern.kernels._statistics import Statistics


@dataclass(frozen=True, repr=False)
class Additive(Leaf):
    """The sum over columns of weight times a one-column `Gaussian` or `Laplace`: effects that do not interact.

    `shape` chooses between the two.
    """

    _: KW_ONLY
    width: PerColumn = None
    weight: PerColumn = 1.0
    shape: Literal["gaussian", "laplace"] = "gaussian"

    tunable = ("width", "weight")
    positive_semidefinite = True
    _per_column = ("width", "weight")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shape not in ("gaussian", "laplace"):
            raise ValueError(f"shape must be 'gaussian' or 'laplace'; got {self.shape!r}.")

    def _typical(self, name: str, statistics: Statistics) -> Floats:
        spread = self._select(statistics).spread
        return 2 * spread if name == "width" else np.full(len(spread), 1 / len(spread))

    def _tiles(self, left: Inputs, right: Inputs, tangents: Tangents) -> Evaluator:
        selection = tangents.selection
        squared = self.shape == "gaussian"
        scale = (np.sqrt(0.5) if squared else 1.0) / selection.per_feature(self.width)

        def values_and_flags(side: Inputs) -> Floats:
            both = np.zeros((len(scale), 2, len(side)))
            both[:, 0], both[selection.flagged, 1] = selection.values(side), selection.missing_flags(side)
            return (both * scale[:, None, None]).reshape(2 * len(scale), -1)

        pair = (
            values_and_flags(left),
            values_and_flags(right),
            np.where(selection.is_category, scale, loops.NO_CAP),
            squared,
        )
        return _AdditiveTiles(self, pair, selection.per_feature(self.weight), scale, tangents)


@dataclass
class _AdditiveTiles(Evaluator):
    leaf: Additive
    pair: tuple[Floats, Floats, Floats, bool]
    heights: Floats
    scale: Floats
    tangents: Tangents

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        tile = np.empty(tile_shape(rows, columns))
        loops.additive(*self.pair, self.heights, rows.start, columns.start, tile)

        def pullback(weights: Floats) -> Floats:
            moments = np.empty((2, len(weights), len(self.heights)))
            loops.additive_moments(*self.pair, rows.start, columns.start, np.ascontiguousarray(weights), moments)
            by_width, by_weight = map(self.tangents.selection.per_column, moments * self.heights)
            by_width *= 2 if self.leaf.shape == "gaussian" else 1

            def slopes(feature: int) -> tuple[Floats, Floats]:
                (A, B, _, squared), own = self.pair, slice(2 * feature, 2 * feature + 2)
                gaps = A[own, rows, None] - B[own, None, columns]
                falloff = np.exp(-(gaps**2 if squared else np.abs(gaps)).sum(axis=0))
                rise = weights * falloff * (2 * gaps[0] if squared else np.sign(gaps[0]))
                rise *= self.heights[feature] * self.scale[feature]
                return -rise, rise

            own = per_field(self.leaf.width, by_width), per_field(self.leaf.weight, by_weight)
            return np.hstack([*own, self.tangents.along(rows, columns, slopes)])

        return tile, pullback
