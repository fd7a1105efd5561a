"""SciPy's BLAS and LAPACK, called in place and without the GIL, which `scipy.linalg.lapack` holds.

Every matrix here is C-ordered and keeps its data in the upper triangle: Fortran's lower one.
"""

import ctypes
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy.linalg import cython_blas, cython_lapack

from evokern._linalg.triangles import add_products, substitute
from evokern._typing import Array, Floats

_SMALL_TRIANGLE = 96
_FEW_COLUMNS = 4  # for so few, BLAS spends longer packing the matrix than using it

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@cache
def _routine(name: str) -> Any:
    capsule = cython_lapack.__pyx_capi__.get(name) or cython_blas.__pyx_capi__[name]
    return ctypes.CFUNCTYPE(None)(_capsule_pointer(capsule, _capsule_name(capsule)))


@lru_cache(maxsize=1024, typed=True)
def _reference(argument: bytes | int | float) -> Any:
    """Fortran takes scalars by reference. These are only ever read, so calls and threads can share them."""
    if isinstance(argument, bytes):
        return argument
    return ctypes.byref(ctypes.c_double(argument) if isinstance(argument, float) else ctypes.c_int(argument))


def _call(name: str, *arguments: bytes | int | float | Array) -> int:
    """Returns LAPACK's `info`."""
    pointers = [ctypes.c_void_p(a.ctypes.data) if isinstance(a, np.ndarray) else _reference(a) for a in arguments]
    info = ctypes.c_int(0)
    if name in cython_lapack.__pyx_capi__:
        pointers.append(ctypes.byref(info))
    _routine(name)(*pointers)
    return info.value


def _stride(matrix: Floats) -> int:
    if matrix.dtype != np.float64 or (matrix.shape[1] > 1 and matrix.strides[1] != 8):
        raise TypeError("LAPACK needs float64 matrices with contiguous rows.")
    return max(matrix.strides[0] // 8, matrix.shape[1], 1)


def _columns(matrix: Floats) -> Floats:
    return np.array(matrix, dtype=np.float64, order="F")


def cholesky(A: Floats) -> bool:
    """Overwrite A with U, where A = U'U. False if A is not positive definite."""
    return _call("dpotrf", b"L", len(A), A, _stride(A)) == 0 and bool(np.isfinite(A.diagonal()).all())


def cholesky_solve(U: Floats, B: Floats) -> Floats:
    """(U'U)^-1 B."""
    X, n = _columns(B), len(U)
    if X.shape[1] > _FEW_COLUMNS:
        _call("dpotrs", b"L", n, X.shape[1], U, _stride(U), X, n)
    else:
        substitute(U, X.T)
    return X


def whiten(U: Floats, B: Floats) -> Floats:
    """U'^-1 B."""
    X = _columns(B)
    if X.shape[1] == 1:  # dtrsm would first copy the triangle
        _call("dtrsv", b"L", b"N", b"N", len(U), U, _stride(U), X, 1)
    else:
        _call("dtrsm", b"L", b"L", b"N", b"N", len(U), X.shape[1], 1.0, U, _stride(U), X, len(U))
    return X


def invert_triangle(U: Floats) -> None:
    """Overwrite U with its inverse. Halving hands the work to dtrmm, up to twice as fast as OpenBLAS's dtrtri."""
    n, stride = len(U), _stride(U)
    if n <= _SMALL_TRIANGLE:
        _call("dtrtri", b"L", b"N", n, U, stride)
        return
    half = n // 16 * 8
    first, corner, last = U[:half, :half], U[:half, half:], U[half:, half:]
    invert_triangle(first)
    invert_triangle(last)
    _call("dtrmm", b"R", b"L", b"N", b"N", n - half, half, 1.0, first, stride, corner, stride)
    _call("dtrmm", b"L", b"L", b"N", b"N", n - half, half, -1.0, last, stride, corner, stride)


def square_triangle(R: Floats) -> None:
    """Overwrite the triangle R with R R'."""
    _call("dlauum", b"L", len(R), R, _stride(R))


def symmetric_product(A: Floats, B: Floats) -> Floats:
    """A B for symmetric A."""
    B, n = _columns(B), len(A)
    product = np.zeros_like(B)
    if B.shape[1] > _FEW_COLUMNS:
        _call("dsymm", b"L", b"L", n, B.shape[1], 1.0, A, _stride(A), B, n, 0.0, product, n)
    else:
        add_products(A, B.T, product.T)
    return product


def add_outer(A: Floats, factor: float, V: Floats) -> None:
    """Add factor V V' to symmetric A."""
    transposed, V = (b"T", V) if V.flags.c_contiguous else (b"N", np.asfortranarray(V))
    stride = V.shape[1] if transposed == b"T" else len(V)
    _call("dsyrk", b"L", transposed, len(A), V.shape[1], float(factor), V, stride, 1.0, A, _stride(A))


def add_symmetrised(A: Floats, u: Floats, v: Floats) -> None:
    """Add (u v' + v u') / 2 to symmetric A."""
    _call("dsyr2", b"L", len(A), 0.5, np.ascontiguousarray(u), 1, np.ascontiguousarray(v), 1, A, _stride(A))


def cholesky_rcond(U: Floats, norm: float) -> float:
    """An estimate of the reciprocal 1-norm condition number of U'U, whose own 1-norm is given."""
    n, rcond = len(U), np.zeros(1)
    _call("dpocon", b"L", n, U, _stride(U), float(norm), rcond, np.empty(3 * n), np.empty(n, dtype=np.intc))
    return float(rcond[0])


def lu(A: Floats) -> Array | None:
    """Overwrite a full symmetric matrix with its LU factors and return the pivots; None if it is singular."""
    pivots = np.empty(len(A), dtype=np.intc)
    failed = _call("dgetrf", len(A), len(A), A, _stride(A), pivots)
    return None if failed or not np.isfinite(A.diagonal()).all() else pivots


def lu_solve(LU: Floats, pivots: Array, B: Floats) -> Floats:
    X = _columns(B)
    _call("dgetrs", b"N", len(LU), X.shape[1], LU, _stride(LU), pivots, X, len(LU))
    return X


def lu_rcond(LU: Floats, norm: float) -> float:
    n, rcond = len(LU), np.zeros(1)
    _call("dgecon", b"1", n, LU, _stride(LU), float(norm), rcond, np.empty(4 * n), np.empty(n, dtype=np.intc))
    return float(rcond[0])


def tridiagonalise(A: Floats) -> tuple[Floats, Floats, Floats]:
    """For symmetric A = Q T Q': T's diagonal, its off-diagonal, and the scales of Q's reflectors, which overwrite A."""
    n = len(A)
    (diagonal, beside, scales), work = np.zeros((3, n)), np.empty(64 * n)
    _call("dsytrd", b"L", n, A, _stride(A), diagonal, beside, scales, work, len(work))
    return diagonal, beside[:-1], scales


def rotate(reflectors: Floats, scales: Floats, B: Floats, *, back: bool = False) -> Floats:
    """Q'B for the Q of `tridiagonalise`; Q B with `back`."""
    X, n = _columns(B), len(B)
    work = np.empty(64 * (X.shape[1] + 65))
    Q = (reflectors, _stride(reflectors), scales)
    _call("dormtr", b"L", b"L", b"N" if back else b"T", n, X.shape[1], *Q, X, n, work, len(work))
    return X
