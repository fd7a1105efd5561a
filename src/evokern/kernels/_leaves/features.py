"""A leaf's columns as the features that the pair loops compare."""

from dataclasses import dataclass

import numpy as np

from evokern._typing import Floats, Indices
from evokern.kernels._base import tile_shape
from evokern.kernels._inputs import Inputs, Selection
from evokern.kernels._leaves import loops


@dataclass
class Features:
    """One feature per column, then one missing-value flag for each column in `flagged`; all times `scale`."""

    left: Floats
    right: Floats
    caps: Floats
    flagged: Indices

    @classmethod
    def of(cls, selection: Selection, scale: Floats | float, left: Inputs, right: Inputs) -> "Features":
        statistics = left.statistics
        scale = np.full(len(selection.positions), scale)
        caps = np.where(statistics.is_category[selection.positions], scale, loops.NO_CAP)
        flagged = np.flatnonzero(statistics.has_missing[selection.positions])

        def scaled(inputs: Inputs) -> Floats:
            values = inputs.values(selection)
            values *= scale[:, None]
            if not len(flagged):
                return values
            flags = inputs.missing_flags(Selection(selection.positions[flagged], selection.ranked[flagged]))
            return np.vstack([values, flags * scale[flagged, None]])

        features = scaled(left)
        caps = np.concatenate([caps, np.full(len(flagged), loops.NO_CAP)])
        return cls(features, features if right is left else scaled(right), caps, flagged)

    def distances(self, rows: slice, columns: slice, *, squared: bool) -> Floats:
        tile = np.empty(tile_shape(rows, columns))
        loops.distances(self.left, self.right, self.caps, squared, rows.start, columns.start, tile)
        return tile

    def weighted_gaps(self, rows: slice, columns: slice, weights: Floats, *, squared: bool) -> Floats:
        """Each column's share of `distances`, weighted and summed along each row: shape (rows, columns)."""
        gaps = np.empty((len(weights), len(self.caps)))
        weights = np.ascontiguousarray(weights)
        loops.weighted_gaps(self.left, self.right, self.caps, squared, rows.start, columns.start, weights, gaps)
        return self.by_column(gaps)

    def by_column(self, per_feature: Floats) -> Floats:
        """Add each flag's entry to that of its column."""
        if not len(self.flagged):
            return per_feature
        n_columns = len(self.caps) - len(self.flagged)
        per_feature[:, self.flagged] += per_feature[:, n_columns:]
        return per_feature[:, :n_columns]
