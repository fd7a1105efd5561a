"""The leaf for rows with the same inputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from evokern._typing import Array, Floats, Indices
from evokern.kernels._base import Evaluator, Pullback, no_gradient
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import Leaf
from evokern.kernels._selection import Tangents


class Same(Leaf):
    """1 for rows that are equal in every column, gaps included, and else 0: what repeats of one setting share."""

    positive_semidefinite = True
    _accepts = ("number", "date", "category", "text", "sequence")
    _reads_transforms = False

    def _tiles(self, left: Inputs, right: Inputs, tangents: Tangents) -> Evaluator:
        positions = tangents.selection.positions
        key = ("fingerprints", positions.tobytes())
        return _SameTiles(*(side.derived(key, lambda rows: _fingerprints(rows, positions)) for side in (left, right)))


def _fingerprints(inputs: Inputs, positions: Indices) -> Array:
    values = inputs.table.values[:, positions]
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)  # one NaN, and one zero
    for place, position in enumerate(positions.tolist()):
        if position in inputs.table.strings:
            bits[:, place] = pd.util.hash_array(inputs.table.strings[position])
    salted = bits ^ pd.util.hash_array(np.arange(1, len(positions) + 1))
    return pd.util.hash_array(salted.ravel()).reshape(bits.shape).sum(axis=1)


@dataclass
class _SameTiles(Evaluator):
    left: Array
    right: Array

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        return np.equal.outer(self.left[rows], self.right[columns]).astype(float), no_gradient
