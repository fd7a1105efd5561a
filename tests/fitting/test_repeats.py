"""Copies of a row are merged; settings that recur, and the user's own folds, are left as they are."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, LeaveOneOut, PredefinedSplit, TimeSeriesSplit

from evokern import EvolvedKernelRegressor, KernelNetworkClassifier, KernelNetworkRegressor
from evokern._fitting.folds import split_rows
from evokern.kernels import Laplace
from evokern.search import AutoSearch

RNG = np.random.default_rng(0)
LEVELS = np.arange(96) % 8
CODINGS = {
    "one-hot": np.eye(8)[LEVELS],
    "code and name": pd.DataFrame({"code": pd.Categorical(LEVELS), "name": [f"kind {n}" for n in LEVELS]}),
    "properties": RNG.normal(size=(8, 3))[LEVELS],
}
EFFECTS = np.array([3, 40, 11, 25, 2, 60, 18, 33])[LEVELS]


def validated(X, y, cv=None):
    search = AutoSearch(population_size=1, generations=1, tuning_steps=1)
    model = EvolvedKernelRegressor(search=search, cv=cv, noise="constant", n_jobs=1, random_state=0)
    return model.fit(X, y)._model.problem


@pytest.mark.parametrize("cv", [None, 5, TimeSeriesSplit()])
@pytest.mark.parametrize("coding", CODINGS)
def test_recurring_settings_are_learned_in_any_coding(coding, cv):
    X, counts = CODINGS[coding], np.random.default_rng(0).poisson(EFFECTS)
    assert KernelNetworkRegressor(cv=cv).fit(X, counts).score(X, EFFECTS) > 0.95
    assert KernelNetworkRegressor(cv=cv).fit(X, EFFECTS).score(X, EFFECTS) > 0.95
    assert KernelNetworkClassifier(cv=cv).fit(X, EFFECTS > 20).predict_proba(X).max(axis=1).min() > 0.8


@pytest.mark.parametrize("copies", [2, 3, 10])
def test_copies_of_noise_along_one_column_leave_the_intervals_wide(copies):
    x, y, new = np.random.default_rng(0).normal(size=(3, 30, 1))
    once, repeated = (
        np.diff(KernelNetworkRegressor(Laplace()).fit(np.tile(x, (n, 1)), np.tile(y.ravel(), n)).predict_interval(new))
        for n in (1, copies)
    )
    assert repeated.mean() > 0.75 * once.mean()


@pytest.mark.parametrize(
    ("X", "rows"),
    [(RNG.integers(2, size=(40, 50)), 40), (np.indices((4, 4, 4)).reshape(3, -1).T, 3 * 64)],
    ids=["fingerprints", "full factorial"],
)
def test_discrete_rows_are_copies_unless_they_cover_the_combinations(X, rows):
    assert len(validated(np.tile(X, (3, 1)), np.tile(np.sin(np.arange(len(X))), 3))) == rows


def test_no_target_crosses_the_folds_that_the_user_chose():
    X, y = np.random.default_rng(0).normal(size=(20, 2)), np.arange(20.0)
    X[10:12], y[10:12] = X[0], 100
    problem = validated(X, y, PredefinedSplit([-1] * 10 + [0] * 10))
    (train, test), *_ = problem.validation.splits()
    assert problem.targets[train, 0].tolist() == list(range(10))
    assert problem.targets[test, 0].tolist() == [100, *range(12, 20)]
    assert len(validated(X, y, KFold(2))) == 18


def test_leave_one_out_lists_no_folds_and_is_the_default():
    rng = np.random.default_rng(0)
    X = np.tile(rng.normal(size=(30, 2)), (2, 1))
    y = np.sin(X[:, 0])
    assert split_rows(LeaveOneOut(), X, y, None, classify=False) is None
    named, default = (KernelNetworkRegressor(cv=cv).fit(X, y) for cv in (LeaveOneOut(), None))
    np.testing.assert_array_equal(named.predict(X), default.predict(X))
