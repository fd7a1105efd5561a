"""Whole Gram matrices and their gradients, assembled from tiles that fit in the processor's cache.

A symmetric matrix is held in the upper triangle of a C-ordered array, which LAPACK sees as the lower triangle of a
Fortran-ordered one. Entries below the diagonal are undefined.
"""

from collections.abc import Iterator
from functools import lru_cache
from math import isqrt

import numpy as np

from evokern._runtime.cores import in_pieces
from evokern._runtime.heap import warm_heap
from evokern._typing import Floats
from evokern.kernels._base import Kernel, spans
from evokern.kernels._inputs import Inputs

Tile = tuple[slice, slice]  # rows and columns

TILE_ENTRIES = 40_000
TILE_WIDTH = 2048


def upper_gram(kernel: Kernel, inputs: Inputs) -> Floats:
    """K between the rows and themselves, in the upper triangle."""
    warm_heap()
    n, evaluator = len(inputs), kernel._bind(inputs, inputs)
    out = np.empty((n, n))

    def fill(tile: Tile) -> None:
        out[tile] = evaluator.values(*tile)

    in_pieces(fill, _upper_tiles(n))
    return out


def cross_gram(kernel: Kernel, left: Inputs, right: Inputs, out: Floats | None = None) -> Floats:
    """K between two sets of rows, shape (len(left), len(right))."""
    out = np.empty((len(left), len(right))) if out is None else out
    if out.size:
        evaluator = kernel._bind(left, right)
        for rows, columns in _tiles(len(left), len(right)):
            out[rows, columns] = evaluator.values(rows, columns)
    return out


def gram_product(kernel: Kernel, left: Inputs, right: Inputs, weights: Floats) -> Floats:
    """K(left, right) @ weights, without ever holding K."""
    out = np.zeros((len(left), weights.shape[1]))
    if out.size:
        evaluator = kernel._bind(left, right)
        for rows, columns in _tiles(len(left), len(right)):
            out[rows] += evaluator.values(rows, columns) @ weights[columns]
    return out


def diagonal(kernel: Kernel, inputs: Inputs) -> Floats:
    """k(x, x) for each row."""
    if not len(inputs):
        return np.empty(0)
    return kernel._bind(inputs, inputs).diagonal(len(inputs))


def contract(kernel: Kernel, inputs: Inputs, weights: Floats) -> Floats:
    """The gradient of sum(weights * K) in the constants, for symmetric weights held in the upper triangle."""
    evaluator = kernel._bind(inputs, inputs)

    def part(tile: Tile) -> Floats:
        rows, columns = tile
        own = weights[tile].copy()
        if rows.start == columns.start:
            square = own[:, : len(own)]
            square[_below_diagonal(len(own))] = 0
            square.flat[:: len(own) + 1] *= 0.5  # every other entry stands for two
        return evaluator.trace(rows, columns)[1](own).sum(axis=0)

    return 2 * sum(in_pieces(part, _upper_tiles(len(inputs))), np.zeros(1))


def sensitivities(kernel: Kernel, inputs: Inputs, vector: Floats) -> Floats:
    """dK / d(constant) @ vector for every constant, shape (rows, constants)."""
    evaluator, n = kernel._bind(inputs, inputs), len(inputs)
    panels = list(spans(0, n, max(8, TILE_ENTRIES // n)))
    weights = np.tile(vector, (panels[0].stop, 1))

    def part(rows: slice) -> Floats:
        return evaluator.trace(rows, slice(0, n))[1](weights[: rows.stop - rows.start])

    return np.vstack(in_pieces(part, panels))


class Gram:
    """`upper_gram`, `contract` and `sensitivities` at one point. A matrix that fits in a tile is computed only once."""

    def __init__(self, kernel: Kernel, inputs: Inputs) -> None:
        self._kernel, self._inputs, everything = kernel, inputs, slice(0, len(inputs))
        is_small = len(inputs) ** 2 <= TILE_ENTRIES
        self._traced = kernel._bind(inputs, inputs).trace(everything, everything) if is_small else None

    def upper(self) -> Floats:
        return self._traced[0].copy() if self._traced else upper_gram(self._kernel, self._inputs)

    def contract(self, weights: Floats) -> Floats:
        if not self._traced:
            return contract(self._kernel, self._inputs, weights)
        return self._traced[1](np.where(_below_diagonal(len(weights)), weights.T, weights)).sum(axis=0)

    def sensitivities(self, vector: Floats) -> Floats:
        if not self._traced:
            return sensitivities(self._kernel, self._inputs, vector)
        return self._traced[1](vector[None].repeat(len(vector), axis=0))


def _tiles(n_rows: int, n_columns: int) -> Iterator[Tile]:
    for rows in spans(0, n_rows, TILE_ENTRIES // min(n_columns, TILE_WIDTH)):
        for columns in spans(0, n_columns, TILE_WIDTH):
            yield rows, columns


def _upper_tiles(n: int) -> Iterator[Tile]:
    start = 0
    while start < n:
        # Tall tiles would spend their time below the diagonal.
        stop = min(n, start + min(TILE_ENTRIES // min(n - start, TILE_WIDTH), isqrt(TILE_ENTRIES) // 2))
        for columns in spans(start, n, TILE_WIDTH):
            yield slice(start, stop), columns
        start = stop


@lru_cache(maxsize=128)
def _below_diagonal(n: int) -> np.ndarray:
    return np.tri(n, k=-1, dtype=bool)
