"""Leaves on one column whose functions average zero, so that a product of them is a pure interaction."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from evokern._typing import Floats
from evokern.kernels._base import Evaluator, Pullback, row_sums
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import STEP, Leaf, PerColumn
from evokern.kernels._selection import Selection, Tangents
from evokern.kernels._statistics import Statistics

_WIDEST = 30.0  # deviations; beyond this, rounding swamps what is left of the Gaussian


@dataclass(frozen=True, repr=False)
class _Centred(Leaf):
    positive_semidefinite = True

    @abstractmethod
    def _between(self, a: Any, b: Any, selection: Selection, exp: Any = np.exp) -> Any:
        """Of two standardised numbers or level codes. Plain arithmetic, so that it serves lowered vectors too."""

    def _select(self, statistics: Statistics) -> Selection:
        selection = super()._select(statistics)
        if len(selection.sources) != 1:
            raise ValueError(f"{type(self).__name__} takes one column; add or multiply several of them.")
        return selection

    def _tiles(self, left: Inputs, right: Inputs, tangents: Tangents) -> Evaluator:
        selection = tangents.selection
        a, b = (standardised(selection.values(side)[0], selection) for side in (left, right))
        return _CentredTiles(self, a[:, None], b, tangents)


class Contrast(_Centred):
    """A straight line through the column's mean, or for a category, offsets of its levels that sum to zero.

    Its variance over the training rows is about 1. A level that training did not have gets the mean of the others.
    """

    def _between(self, a: Any, b: Any, selection: Selection, exp: Any = np.exp) -> Any:
        if not selection.is_category[0]:
            return a * b
        n_levels = max(selection.statistics.knots_of(selection.sources[0]).shape[1], 2)
        is_same = 1 - ((a - b) * (a - b)).clip(0, 1)
        seen = (a + 1).clip(0, 1) + (b + 1).clip(0, 1)  # the code of an unseen level is -1
        return (is_same * n_levels + 1 - seen) / (n_levels - 1)


@dataclass(frozen=True, repr=False)
class Curve(_Centred):
    """What a `Gaussian` adds to a straight line, scaled to variance 1 (after Lu, Boukouvalas and Hensman 2022).

    Its functions have no mean and no slope over the column, which is taken to be normal. A wide one is a parabola.
    """

    _: KW_ONLY
    width: PerColumn = None

    tunable = ("width",)
    _per_column = ("width",)
    _accepts = ("number", "date")

    def _typical(self, name: str, statistics: Statistics) -> Floats:
        return 1.5 * self._select(statistics).spread

    def _between(self, a: Any, b: Any, selection: Selection, exp: Any = np.exp) -> Any:
        square = float(np.clip(np.ravel(self.width)[0] / selection.spread[0], 1e-100, _WIDEST)) ** 2
        height, tilt = np.sqrt(square * (square + 2)) / (square + 1), (square + 2) / (square + 1) ** 2
        mean = np.sqrt((square + 1) / (square + 3))
        shared = exp(a * a * (-0.5 / (square + 1))) * exp(b * b * (-0.5 / (square + 1))) * (a * b * tilt + 1)
        variance = 1 - height * (mean + tilt * mean**3)
        return (exp((a - b) * (a - b) * (-0.5 / square)) - shared * height) / variance


def standardised(values: Any, selection: Selection) -> Any:
    return values if selection.is_category[0] else (values - selection.centre) / selection.spread


@dataclass
class _CentredTiles(Evaluator):
    leaf: _Centred
    left: Floats
    right: Floats
    tangents: Tangents

    def diagonal(self, count: int) -> Floats:
        return self.leaf._between(self.right, self.right, self.tangents.selection)

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        leaf, a, b, selection = self.leaf, self.left[rows], self.right[columns], self.tangents.selection

        def pullback(weights: Floats) -> Floats:
            def slopes(feature: int) -> tuple[Floats, Floats]:
                step = 0.0 if selection.is_category[0] else STEP
                in_left = leaf._between(a + step, b, selection) - leaf._between(a - step, b, selection)
                in_right = leaf._between(a, b + step, selection) - leaf._between(a, b - step, selection)
                size = 2 * STEP * selection.spread[0]
                return weights * in_left / size, weights * in_right / size

            own = []
            for value in leaf._tunable_values():
                above, below = (leaf._with_fields(iter([value * np.exp(step)])) for step in (STEP, -STEP))
                rise = above._between(a, b, selection) - below._between(a, b, selection)
                own.append(row_sums(weights, rise / (2 * STEP)))
            return np.hstack([*own, self.tangents.along(rows, columns, slopes)])

        return leaf._between(a, b, selection), pullback
