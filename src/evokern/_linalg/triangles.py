"""Compiled loops over symmetric matrices that are held in their upper triangle."""

import numpy as np

from evokern._runtime.compiling import compiled
from evokern._typing import Floats, Indices


def submatrix(A: Floats, rows: Indices | None = None) -> Floats:
    """A copy of the upper triangle, restricted to rows in increasing order. The rest is undefined."""
    out = np.empty((len(A), len(A)) if rows is None else (len(rows), len(rows)))
    _gather(A, np.arange(len(A), dtype=np.uintp) if rows is None else rows.astype(np.uintp), out)
    return out


@compiled
def _gather(A: Floats, rows: Indices, out: Floats) -> None:
    for i in range(len(rows)):
        source, wanted, target = A[rows[i]], rows[i:], out[i, i:]
        for k in range(len(target)):
            target[k] = source[wanted[k]]


@compiled
def clear_below(A: Floats) -> None:
    for i in range(len(A)):
        A[i, :i] = 0.0


@compiled
def mirror(A: Floats) -> None:
    """Copy the upper triangle into the lower."""
    for start in range(0, len(A), 32):
        for k in range(start, len(A)):
            for i in range(start, min(start + 32, k)):
                A[k, i] = A[i, k]


def transposed_lower(A: Floats) -> Floats:
    """The lower triangle of a full matrix, as an upper one. The rest is undefined."""
    out = np.empty(A.shape)
    for start in range(0, len(A), 64):  # in strips, which stay in cache
        out[start : start + 64, start:] = A[start:, start : start + 64].T
    return out


@compiled
def one_norm(A: Floats) -> float:
    sums = np.zeros(len(A))
    for i in range(len(A)):
        row, later, total = A[i, i + 1 :], sums[i + 1 :], abs(A[i, i])
        for k in range(len(row)):
            total += abs(row[k])
            later[k] += abs(row[k])
        sums[i] += total
    return sums.max()


@compiled
def add_submatrix(A: Floats, rows: Indices, factor: float, B: Floats) -> None:
    """A[rows, rows] += factor B, for rows in increasing order."""
    for i in range(len(rows)):
        for k in range(i, len(rows)):
            A[rows[i], rows[k]] += factor * B[i, k]


@compiled
def substitute(U: Floats, sides: Floats) -> None:
    """Overwrite each row b of `sides` with (U'U)^-1 b, in two passes over U for all of them."""
    for i in range(len(U)):
        row = U[i, i + 1 :]
        for side in range(len(sides)):
            x, later = sides[side, i] / U[i, i], sides[side, i + 1 :]
            sides[side, i] = x
            for k in range(len(row)):
                later[k] -= x * row[k]
    for i in range(len(U) - 1, -1, -1):
        row = U[i, i + 1 :]
        for side in range(len(sides)):
            total, later = 0.0, sides[side, i + 1 :]
            for k in range(len(row)):
                total += row[k] * later[k]
            sides[side, i] = (sides[side, i] - total) / U[i, i]


@compiled
def add_products(A: Floats, vectors: Floats, out: Floats) -> None:
    """Add A v to a row of `out` for each row v of `vectors`, in one pass over A."""
    for i in range(len(A)):
        row = A[i, i + 1 :]
        for vector in range(len(vectors)):
            own, later, sums = vectors[vector, i], vectors[vector, i + 1 :], out[vector, i + 1 :]
            total = A[i, i] * own
            for k in range(len(row)):
                total += row[k] * later[k]
                sums[k] += row[k] * own
            out[vector, i] += total
