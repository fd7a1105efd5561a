import numpy as np
import pytest
from numpy.testing import assert_allclose

from evokern.kernels._leaves import loops as _loops

TINY = np.logspace(-18, 0, 200)
VALUES = np.concatenate([np.linspace(-220, 700, 2001), TINY, -TINY, [0.0, 800.0, np.inf, np.nan]])


def test_exp_and_tanh_equal_numpy_s_from_tiny_to_overflowing_arguments():
    out = np.empty_like(VALUES)
    _loops.exp(VALUES, out)
    with np.errstate(over="ignore"):
        assert_allclose(out, np.exp(VALUES), rtol=1e-13)
    _loops.tanh(VALUES, 0.0, out)
    assert_allclose(out, np.tanh(VALUES), rtol=1e-14)


@pytest.mark.parametrize("squared", [True, False])
@pytest.mark.parametrize("n_features", [1, 4, 7, 13, 80, 203])
def test_distances_with_categories_among_the_numbers(n_features, squared):
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(n_features, 9)), rng.normal(size=(n_features, 300))
    caps = np.where(np.arange(n_features) % 5 == 1, 0.5, _loops.NO_CAP)
    gaps = np.minimum(np.abs(A[:, 2:, None] - B[:, None, 3:]), caps[:, None, None]) ** (1 + squared)
    out, weights, by_feature = np.empty((7, 297)), rng.random((7, 297)), np.empty((7, n_features))
    _loops.distances(A, B, caps, squared, 2, 3, out)
    _loops.weighted_gaps(A, B, caps, squared, 2, 3, weights, by_feature)
    assert_allclose(out, gaps.sum(axis=0))
    assert_allclose(by_feature, (gaps * weights).sum(axis=2).T)
