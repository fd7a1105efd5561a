"""Gradients of a kernel in the inputs of its left rows."""

import numpy as np

from evokern._typing import Floats
from evokern.kernels._base import Kernel
from evokern.kernels._gram import cross_gram
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import Leaf
from evokern.kernels._operators import Exp, Product, Scale
from evokern.kernels._selection import LeftTangents

_CHUNK_ENTRIES = 2**18


def input_gradient(kernel: Kernel, left: Inputs, right: Inputs, weights: Floats) -> Floats:
    """G[i, c] = the sum over k of weights[i, k] dK[i, k] / d(column c of left row i), in the column's own units.

    `weights` may be one row for all. A column that is not a number or a date, and a gap, have slope 0.
    """
    weights = np.broadcast_to(weights, (len(left), len(right)))
    gradient, length = np.zeros(left.table.values.shape), max(1, _CHUNK_ENTRIES // len(right))
    for start in range(0, len(left), length):
        rows = slice(start, start + length)
        _add(kernel, left if len(left) <= length else left.take(rows), right, weights[rows], gradient[rows].T)
    gradient[np.isnan(left.table.values) | left.statistics.is_category] = 0.0
    return gradient


def _add(kernel: Kernel, left: Inputs, right: Inputs, weights: Floats, out: Floats) -> None:
    match kernel:
        case Leaf():
            selection = kernel._select(left.statistics)
            if kernel._has_slopes:
                tiles = kernel._tiles(left, right, LeftTangents(selection, left, right))
                pulled = tiles.trace(slice(0, len(left)), slice(0, len(right)))[1](weights)
                selection.pull(left, pulled[:, -len(selection.sources) :].T, out)
        case Product():
            _add(kernel.left, left, right, weights * cross_gram(kernel.right, left, right), out)
            _add(kernel.right, left, right, weights * cross_gram(kernel.left, left, right), out)
        case Scale():
            _add(kernel.kernel, left, right, weights * kernel.value, out)
        case Exp():
            _add(kernel.kernel, left, right, weights * cross_gram(kernel, left, right), out)
        case _:
            for child in kernel.children:
                _add(child, left, right, weights, out)
