"""The estimator contract."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_sample_weight_equivalence_on_dense_data, parametrize_with_checks

from evokern import EvolvedKernelClassifier, EvolvedKernelRegressor, KernelNetworkClassifier, KernelNetworkRegressor
from evokern.kernels import Gaussian, Linear
from evokern.search import AutoSearch

pytestmark = pytest.mark.filterwarnings("ignore:Left out")

TINY = {"search": AutoSearch(population_size=2, generations=1, tuning_steps=1), "n_jobs": 1, "random_state": 0}
ESTIMATORS = [
    KernelNetworkRegressor(),
    KernelNetworkClassifier(),
    EvolvedKernelRegressor(**TINY),
    EvolvedKernelClassifier(**TINY),
]

each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)


def expected_failures(estimator):
    return {"check_sample_weight_equivalence_on_dense_data": "selection and calibration count rows, not their weights"}


def data_for(estimator):
    X = np.random.default_rng(0).normal(size=(45, 3))
    signal = np.sin(2 * X[:, 0]) + X[:, 1]
    return X, np.where(signal > 0, "high", "low") if is_classifier(estimator) else signal


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_with_a_given_ridge_a_weight_is_a_repeated_row():
    check_sample_weight_equivalence_on_dense_data("KernelNetworkRegressor", KernelNetworkRegressor(alpha=0.1))


@each_estimator
def test_grid_search_over_a_pipeline_rejects_a_huge_ridge(estimator):
    X, y = data_for(estimator)
    pipeline = make_pipeline(StandardScaler(), clone(estimator))
    name = f"{pipeline.steps[-1][0]}__alpha"
    grid = GridSearchCV(pipeline, {name: [1e12, 0.1]}, cv=2, error_score="raise").fit(X, y)
    assert grid.best_params_ == {name: 0.1}
    assert grid.score(X, y) > 0.8


def test_grid_search_reaches_kernels_and_search_settings():
    X, y = data_for(ESTIMATORS[0])
    kernels = {"kernel": [Linear([2]), "Linear([2]) + 1", Gaussian([0, 1])]}
    assert GridSearchCV(KernelNetworkRegressor(), kernels, cv=2).fit(X, y).best_index_ == 2
    model = clone(ESTIMATORS[2]).set_params(search__generations=2).fit(X, y)
    assert len(model.history_) == 2
    assert TINY["search"].generations == 1


@each_estimator
def test_arrays_frames_clones_and_pickles_agree(estimator):
    X, y = data_for(estimator)
    method = "predict_proba" if is_classifier(estimator) else "predict"
    model = clone(estimator).fit(X, y)
    expected = getattr(model, method)(X)
    assert_array_equal(getattr(pickle.loads(pickle.dumps(model)), method)(X), expected)
    names = ["x0", "x1", "x2"]
    frames = [(pd.DataFrame(X, columns=names), pd.Series(y)), (pl.DataFrame(X, schema=names), pl.Series(y))]
    for frame, target in frames:
        refitted = clone(model).fit(frame, target)
        assert list(refitted.feature_names_in_) == names
        assert_allclose(getattr(refitted, method)(frame), expected, atol=1e-6)
