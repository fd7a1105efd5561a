"""Leaves for categories and for bits."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from evokern._typing import Floats
from evokern.kernels._base import Evaluator, Pullback, no_gradient, row_sums
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import Leaf, PerColumn, per_field
from evokern.kernels._leaves.features import Features
from evokern.kernels._selection import Tangents
from evokern.kernels._statistics import Statistics


@dataclass(frozen=True, repr=False)
class Overlap(Leaf):
    """The sum of the weights of the category columns in which two rows agree. An unseen level agrees with none."""

    _: KW_ONLY
    weight: PerColumn = 1.0

    tunable = ("weight",)
    positive_semidefinite = True
    _per_column = ("weight",)
    _accepts = ("category",)
    _reads_transforms = False

    def _typical(self, name: str, statistics: Statistics) -> Floats:
        n_columns = len(self._columns(statistics))
        return np.full(n_columns, 1 / n_columns)

    def _tiles(self, left: Inputs, right: Inputs, tangents: Tangents) -> Evaluator:
        selection = tangents.selection
        return _OverlapTiles(self, Features.of(selection, np.asarray(self.weight), left, right))


class Tanimoto(Leaf):
    """a.b / (a.a + b.b - a.b): for 0/1 columns, the bits set in both rows over the bits set in either.

    It reads the columns unscaled, with a missing value as 0. Two rows of zeros have similarity 1.
    """

    positive_semidefinite = True
    _accepts = ("number",)
    _reads_transforms = False
    _has_slopes = True

    def _tiles(self, left: Inputs, right: Inputs, tangents: Tangents) -> Evaluator:
        selection = tangents.selection
        A, B = (np.nan_to_num(side.table.values[:, selection.positions], copy=False) for side in (left, right))
        return _TanimotoTiles(A, B, np.einsum("ij,ij->i", A, A), np.einsum("ij,ij->i", B, B), tangents)


@dataclass
class _OverlapTiles(Evaluator):
    leaf: Overlap
    levels: Features

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        def pullback(weights: Floats) -> Floats:
            differing = self.levels.weighted_gaps(rows, columns, weights, squared=False)
            return per_field(self.leaf.weight, weights.sum(axis=1, keepdims=True) * self.levels.caps - differing)

        return self.levels.caps.sum() - self.levels.distances(rows, columns, squared=False), pullback


@dataclass
class _TanimotoTiles(Evaluator):
    left: Floats
    right: Floats
    left_counts: Floats
    right_counts: Floats
    tangents: Tangents

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        both = self.left[rows] @ self.right[columns].T
        either = np.add.outer(self.left_counts[rows], self.right_counts[columns]) - both
        tile = np.divide(both, either, out=np.ones_like(both), where=either > 0)

        def pullback(weights: Floats) -> Floats:
            if not len(self.tangents.moves[0]):
                return no_gradient(weights)
            shares, selection = (
                np.divide(weights, either, out=np.zeros_like(both), where=either > 0),
                self.tangents.selection,
            )
            slopes = (shares * (1 + tile)) @ self.right[columns] - 2 * self.left[rows] * row_sums(shares, tile)
            return slopes * selection.statistics.unit[selection.positions]

        return tile, pullback
