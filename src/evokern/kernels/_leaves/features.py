"""A leaf's features as the pair loops compare them."""

from dataclasses import dataclass

import numpy as np

from evokern._typing import Floats
from evokern.kernels._base import tile_shape
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaves import loops
from evokern.kernels._selection import Selection, Tangents


@dataclass
class Features:
    """The selection's features, then a missing-value flag for each of its `flagged`; all times `scale`."""

    left: Floats
    right: Floats
    caps: Floats
    scale: Floats
    selection: Selection

    @classmethod
    def of(cls, selection: Selection, scale: Floats | float, left: Inputs, right: Inputs) -> "Features":
        """`scale` is one number, or one for each column."""
        scales, flagged = selection.per_feature(scale), selection.flagged
        caps = np.where(selection.is_category, scales, loops.NO_CAP)

        def scaled(inputs: Inputs) -> Floats:
            values = selection.values(inputs)
            values *= scales[:, None]
            return (
                np.vstack([values, selection.missing_flags(inputs) * scales[flagged, None]]) if len(flagged) else values
            )

        features = scaled(left)
        if len(flagged):
            caps = np.concatenate([caps, np.full(len(flagged), loops.NO_CAP)])
        return cls(features, features if right is left else scaled(right), caps, scales, selection)

    def distances(self, rows: slice, columns: slice, *, squared: bool) -> Floats:
        tile = np.empty(tile_shape(rows, columns))
        loops.distances(self.left, self.right, self.caps, squared, rows.start, columns.start, tile)
        return tile

    def weighted_gaps(self, rows: slice, columns: slice, weights: Floats, *, squared: bool) -> Floats:
        """Each feature's share of `distances`, weighted and summed along each row: shape (rows, features)."""
        gaps = np.empty((len(weights), len(self.caps)))
        weights = np.ascontiguousarray(weights)
        loops.weighted_gaps(self.left, self.right, self.caps, squared, rows.start, columns.start, weights, gaps)
        return gaps

    def weighted_moves(self, rows: slice, columns: slice, weights: Floats, tangents: Tangents, squared: bool) -> Floats:
        """The same for the derivative of `distances` along each tangent."""
        moved = tangents.moves[0]
        moves = np.empty((len(weights), len(moved)))
        if len(moved):
            weights = np.ascontiguousarray(weights)
            loops.weighted_moves(
                self.left, self.right, *tangents.moves, squared, rows.start, columns.start, weights, moves
            )
            moves *= self.scale[moved]
        return moves

    def by_column(self, per_feature: Floats) -> Floats:
        """Add up each column's entries, that of its flag among them."""
        if len(flagged := self.selection.flagged):
            per_feature[:, flagged] += per_feature[:, len(self.scale) :]
        return self.selection.per_column(per_feature[:, : len(self.scale)])
