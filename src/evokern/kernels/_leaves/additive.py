"""The additive leaf."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from evokern._typing import Floats
from evokern.kernels._base import Evaluator, Pullback, tile_shape
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import Leaf, PerColumn, per_field
from evokern.kernels._leaves import loops
from evokern.kernels._statistics import Statistics


@dataclass(frozen=True, repr=False)
class Additive(Leaf):
    """The sum over columns of weight times a one-column `Gaussian` or `Laplace`: effects that do not interact."""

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
        spread = self._select(statistics).spread(statistics)
        return 2 * spread if name == "width" else np.full(len(spread), 1 / len(spread))

    def _bind(self, left: Inputs, right: Inputs) -> Evaluator:
        selection = self._select(left.statistics)
        n_columns, squared = len(selection.positions), self.shape == "gaussian"
        scale = np.full(n_columns, np.sqrt(0.5) if squared else 1.0) / self.width
        A, B = (
            np.stack([side.values(selection), side.missing_flags(selection)], axis=1) * scale[:, None, None]
            for side in (left, right)
        )
        caps = np.where(left.statistics.is_category[selection.positions], scale, loops.NO_CAP)
        pair = (A.reshape(2 * n_columns, -1), B.reshape(2 * n_columns, -1), caps, squared)
        return _AdditiveTiles(self, pair, np.full(n_columns, self.weight))


@dataclass
class _AdditiveTiles(Evaluator):
    leaf: Additive
    pair: tuple[Floats, Floats, Floats, bool]
    heights: Floats

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        tile = np.empty(tile_shape(rows, columns))
        loops.additive(*self.pair, self.heights, rows.start, columns.start, tile)

        def pullback(weights: Floats) -> Floats:
            moments = np.empty((2, len(weights), len(self.heights)))
            loops.additive_moments(*self.pair, rows.start, columns.start, np.ascontiguousarray(weights), moments)
            by_width, by_weight = moments * self.heights
            by_width *= 2 if self.leaf.shape == "gaussian" else 1
            return np.hstack([per_field(self.leaf.width, by_width), per_field(self.leaf.weight, by_weight)])

        return tile, pullback
