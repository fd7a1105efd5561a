"""Kernels called on arrays and frames."""

import numba
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from evokern import kernels as k
from evokern.kernels._leaves.loops import compiled

X = np.random.default_rng(0).normal(size=(30, 2))
GAUSSIAN = k.Gaussian(width=1)


def test_matrices_vectors_and_no_rows():
    assert_allclose(GAUSSIAN(X), rbf_kernel(X, gamma=0.5))
    assert_allclose(GAUSSIAN(X[:3].tolist(), X), rbf_kernel(X[:3], X, gamma=0.5))
    assert k.Linear()([1, 2], [3, 4]) == 11.0
    assert GAUSSIAN(X[:0], X).shape == (0, 30)


def test_scikit_learn_takes_a_kernel():
    y = X[:, 0] * X[:, 1] > 0
    ours, theirs = clone(SVC(kernel=GAUSSIAN)).fit(X, y), SVC(gamma=0.5).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-6)
    ours, theirs = (
        KernelRidge(kernel=GAUSSIAN).fit(X[:5], y[:5]),
        KernelRidge(kernel="rbf", gamma=0.5).fit(X[:5], y[:5]),
    )
    assert_allclose(ours.dual_coef_, theirs.dual_coef_)


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
def test_every_kind_of_column(frame_type):
    days = np.array(["2024-01-01", "2024-01-08"], dtype="datetime64[ms]")
    frame = frame_type({"x": [1.0, 3.0], "day": days, "site": [10, 30], "dna": ["ACG", "ACT"], "colour": ["r", "g"]})
    expected = {
        k.Linear("x"): 3,
        k.Periodic("day", period=7): 1,
        k.Gaussian("day", width=7): np.exp(-0.5),
        k.Overlap(["site", "colour"]): 0,
        k.Gaussian("colour", width=1): np.exp(-0.5),
        k.Spectrum("dna", order=2): 0.5,
        k.Positional("dna", order=1, weight=1): 2,
    }
    assert [kernel(frame)[0, 1] for kernel in expected] == pytest.approx(list(expected.values()))


@pytest.mark.parametrize(
    ("kernel", "arguments", "message"),
    [
        (k.Gaussian(), [X], "leaves out its width"),
        (k.Periodic(), [X], "leaves out its period"),
        (k.Linear(centered=True), [X], "needs each column's mean"),
        (k.Linear([k.rank(0)]), [X], r"uses rank\(0\), which is learned from training rows"),
        (GAUSSIAN, [[[np.nan, 1.0]]], "needs a fill value"),
        (GAUSSIAN, [X, X[:, :1]], "they have 2 and 1"),
        (GAUSSIAN, [pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame(X, columns=["a", "c"])], "'b' where B has 'c'"),
        (k.Gaussian(width=[1, 2, 3]), [X], "3 values of width for 2 column"),
        (k.Linear([2]), [X], "positions run from 0 to 1"),
        (k.Linear("age"), [X], "X has no column names"),
        (k.Linear("agee"), [pd.DataFrame({"age": [1]})], "Did you mean 'age'"),
        (k.Spectrum(), [X], "needs a text column"),
        (k.Periodic("c", period=1), [pd.DataFrame({"c": ["a"]})], "whose kind is category"),
    ],
)
def test_what_a_direct_call_cannot_do(kernel, arguments, message):
    with pytest.raises(ValueError, match=message):
        kernel(*arguments)


def test_sparse_rows_and_a_misshapen_leaf_are_named():
    class Flat(k.Leaf):
        def evaluate(self, A, B):
            return np.ones(len(A))

    with pytest.raises(TypeError, match="toarray"):
        GAUSSIAN(sparse.csr_array(X))
    with pytest.raises(TypeError, match=r"Flat\.evaluate returned shape \(30,\)"):
        Flat()(X)


def test_a_profile_may_return_booleans():
    class Ball(k.Radial):
        def profile(self, squared_distance):
            return squared_distance < 1

    assert_allclose((0.5 * Ball(width=2))([[0.0]], [[1.0], [3.0]]), [[0.5, 0]])


def test_loops_are_cached_on_disk_and_compile_where_nothing_can_be_written(monkeypatch):
    def double(x):
        return 2 * x

    def refuse(locator):
        raise PermissionError("read-only file system")

    assert compiled(double).stats.cache_path is not None
    for locator in ("InTreeCacheLocator", "UserWideCacheLocator", "UserProvidedCacheLocator"):
        home = getattr(numba.core.caching, locator, None) or getattr(numba.core.caching, f"_{locator}")
        monkeypatch.setattr(home, "ensure_cache_path", refuse)
    uncached = compiled(double)
    assert (uncached(21), uncached.stats.cache_path) == (42, None)


@pytest.mark.parametrize("column", [pd.to_timedelta([0, 1, 3], "D"), pd.Series([0, 1, 3], dtype=object)])
def test_durations_and_boxed_numbers_are_numbers(column):
    np.testing.assert_allclose(k.Gaussian(width=1)(pd.DataFrame({"x": column}))[0], np.exp([0, -0.5, -4.5]))
