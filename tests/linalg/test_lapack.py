"""The in-place wrappers and compiled triangle loops against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evokern._linalg import lapack, triangles


@pytest.fixture(params=[1, 7, 131])
def A(request):
    root = np.random.default_rng(0).normal(size=(request.param, request.param))
    return root @ root.T / len(root) + np.eye(len(root))


def sides(A, count, order="C"):
    return np.array(np.random.default_rng(1).normal(size=(len(A), count)), order=order)


@pytest.mark.parametrize("count", [1, 2, 4, 5])
def test_solves_and_products(A, count):
    B, U = sides(A, count), np.triu(A)
    assert_allclose(lapack.symmetric_product(U, B), A @ B)
    assert lapack.cholesky(U)
    assert_allclose(U.T @ U, A, atol=1e-12)
    assert_allclose(lapack.cholesky_solve(U, B), np.linalg.solve(A, B))
    assert_allclose(lapack.whiten(U, B), np.linalg.solve(U.T, B))
    assert_array_equal(B, sides(A, count))


def test_the_inverse_from_a_factor(A):
    U = np.linalg.cholesky(A).T.copy()
    lapack.invert_triangle(U)
    lapack.square_triangle(U)
    assert_allclose(U, np.triu(np.linalg.inv(A)), atol=1e-12)


def test_lu_solves_what_cholesky_refuses(A):
    assert not lapack.cholesky(-A)
    pivots = lapack.lu(factors := -A)
    assert_allclose(lapack.lu_solve(factors, pivots, sides(A, 2)), np.linalg.solve(-A, sides(A, 2)))
    assert lapack.lu(0 * A) is None


@pytest.mark.parametrize("order", ["C", "F"])
def test_low_rank_updates(A, order):
    V, upper = sides(A, 2, order), np.triu(A)
    lapack.add_outer(upper, -0.5, V)
    lapack.add_symmetrised(upper, *V.T)
    assert_allclose(upper, np.triu(A - 0.5 * V @ V.T + V @ V[:, ::-1].T / 2), atol=1e-12)


def test_the_tridiagonal_form(A):
    diagonal, beside, scales = lapack.tridiagonalise(reflectors := np.triu(A))
    Q = lapack.rotate(reflectors, scales, np.eye(len(A)), back=True)
    assert_allclose(Q @ (np.diag(diagonal) + np.diag(beside, 1) + np.diag(beside, -1)) @ Q.T, A, atol=1e-12)
    assert_allclose(lapack.rotate(reflectors, scales, Q), np.eye(len(A)), atol=1e-12)


def test_triangle_loops(A):
    rows, upper = np.arange(0, len(A), 3), np.triu(A)
    triangles.clear_below(part := triangles.submatrix(A, rows))
    assert_array_equal(part, np.triu(A[np.ix_(rows, rows)]))
    assert triangles.one_norm(upper) == pytest.approx(np.linalg.norm(A, 1))
    triangles.add_submatrix(upper, rows, -1.0, part)
    triangles.mirror(upper)
    A[np.ix_(rows, rows)] = 0
    assert_array_equal(upper, A)


@pytest.mark.parametrize("matrix", [np.eye(4, dtype=np.float32), np.eye(4)[::2, ::2]])
def test_a_layout_that_lapack_would_misread_is_refused(matrix):
    with pytest.raises(TypeError, match="contiguous rows"):
        lapack.cholesky(matrix)
