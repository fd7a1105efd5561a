"""Three ways to hold H = (K + ridge)^-1, each giving products with H, its diagonal and its diagonal blocks."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.linalg import LinAlgError

from evokern._linalg import lapack
from evokern._linalg.triangles import clear_below, mirror, one_norm, submatrix, transposed_lower
from evokern._runtime.caching import cached
from evokern._typing import Array, Floats, Indices

_JITTERS = (1e-12, 1e-10, 1e-8, 1e-6)  # relative to the matrix's norm; with less, rounding shows in the predictions


class Inverse(Protocol):
    def apply(self, B: Floats) -> Floats: ...

    def diagonal(self) -> Floats: ...

    def block(self, rows: Indices) -> Floats: ...


@dataclass
class Cholesky:
    """Starts as the factor U, and turns it into U^-1 in place when entries of H are first needed."""

    triangle: Floats
    jitter: float = 0.0
    _inverted: bool = False

    def apply(self, B: Floats) -> Floats:
        if self._inverted:
            return self.triangle @ (self.triangle.T @ B)
        return lapack.cholesky_solve(self.triangle, B)

    def diagonal(self) -> Floats:
        return np.einsum("ij,ij->i", self._root(), self._root())

    def block(self, rows: Indices) -> Floats:
        root = self._root()[rows, rows.min() :]
        return root @ root.T

    def whiten(self, B: Floats) -> Floats:
        """A matrix Z with Z'Z = B'HB."""
        return self.triangle.T @ B if self._inverted else lapack.whiten(self.triangle, B)

    def log_determinant(self) -> float:
        """Of K + ridge."""
        return (-2 if self._inverted else 2) * float(np.log(self.triangle.diagonal()).sum())

    def into_matrix(self) -> Floats:
        """H in the upper triangle. This uses up the factor."""
        matrix = self.triangle
        del self.triangle
        if not self._inverted:
            lapack.invert_triangle(matrix)
        lapack.square_triangle(matrix)
        return matrix

    def _root(self) -> Floats:
        if not self._inverted:
            lapack.invert_triangle(self.triangle)
            clear_below(self.triangle)
            self._inverted = True
        return self.triangle


@dataclass
class Pivoted:
    """LU factors, for indefinite kernels."""

    factors: Floats
    pivots: Array
    jitter: float = 0.0

    def apply(self, B: Floats) -> Floats:
        return lapack.lu_solve(self.factors, self.pivots, B)

    def diagonal(self) -> Floats:
        left, right, places = self._halves
        return np.einsum("ij,ij->i", left, right[places])

    def block(self, rows: Indices) -> Floats:
        left, right, places = self._halves
        first = rows.min()
        return left[rows, first:] @ right[places[rows], first:].T

    @cached
    def _halves(self) -> tuple[Floats, Floats, Indices]:
        """H = left right[places]', from the inverses of the two triangles: half the work of forming H."""
        left, right = transposed_lower(self.factors), submatrix(self.factors)
        np.fill_diagonal(right, 1.0)
        for triangle in (left, right):
            lapack.invert_triangle(triangle)
            clear_below(triangle)
        order = list(range(len(left)))
        for row, pivot in enumerate(self.pivots.tolist()):
            order[row], order[pivot - 1] = order[pivot - 1], order[row]
        return left, right, np.argsort(order)


@dataclass
class Spectral:
    """H = Q diag(gains) Q', where one eigendecomposition gives Q for every ridge."""

    basis: Floats
    squared_basis: Floats
    gains: Floats

    def apply(self, B: Floats) -> Floats:
        return self.basis @ (self.gains[:, None] * (self.basis.T @ B))

    def diagonal(self) -> Floats:
        return self.squared_basis @ self.gains

    def block(self, rows: Indices) -> Floats:
        basis = self.basis[rows]
        if self.gains.min() < 0:
            return (basis * self.gains) @ basis.T
        basis *= np.sqrt(self.gains)
        return basis @ basis.T


def factorise(
    gram: Floats, ridge: Floats, rows: Indices | None = None, *, definite: bool = True, min_rcond: float = 0.0
) -> Cholesky | Pivoted:
    """Factorise K[rows, rows] + diag(ridge), leaving K as it is.

    A kernel that is not certain to be `definite` falls back to LU. A system that is singular to rounding gets the
    least jitter that solves it, unless `min_rcond` asks for a well-conditioned one.
    """

    def system(jitter: float = 0.0) -> Floats:
        matrix = submatrix(gram, rows)
        matrix.ravel()[:: len(matrix) + 1] += ridge + jitter
        return matrix

    matrix = system()
    norm = one_norm(matrix) if min_rcond else 0.0
    if lapack.cholesky(matrix):
        # The ridge bounds the smallest eigenvalue, which often settles the matter without an estimate.
        is_safe = not min_rcond or (definite and ridge.min() >= min_rcond * norm * np.sqrt(len(matrix)))
        if not (is_safe or lapack.cholesky_rcond(matrix, norm) >= min_rcond):
            raise LinAlgError("K + alpha I is ill-conditioned.")
        return Cholesky(matrix)
    if not definite:
        mirror(matrix := system())
        pivots = lapack.lu(matrix)
        if pivots is not None and (not min_rcond or lapack.lu_rcond(matrix, norm) >= min_rcond):
            return Pivoted(matrix, pivots)
    if min_rcond:
        raise LinAlgError("K + alpha I is ill-conditioned.")
    norm = one_norm(system())
    if not np.isfinite(norm):
        raise LinAlgError("The kernel's values overflow or are not numbers.")
    for jitter in (norm or 1.0) * np.array(_JITTERS):
        if lapack.cholesky(matrix := system(jitter)):
            return Cholesky(matrix, jitter)
    raise LinAlgError("K + alpha I is singular.")
