"""A fitted network is the posterior of a Gaussian process."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct

from evokern._gp.candidate import Candidate
from evokern._gp.means import Constant
from evokern._gp.problem import Problem
from evokern._gp.solvers.exact import fit_exactly
from evokern._gp.validation import Validation
from evokern.kernels import Gaussian


@pytest.mark.parametrize("intercept", [True, False])
def test_mean_and_covariance_match_scikit_learn(intercept, inputs_of):
    rng = np.random.default_rng(0)
    X, new, weights = rng.normal(size=(40, 2)), 2 * rng.normal(size=(9, 2)), rng.uniform(0.5, 2, 40)
    problem = Problem(inputs_of(X), np.sin(X[:, :1]) + 2, weights, Validation(40), fit_intercept=intercept)
    network = fit_exactly(problem, Candidate(Gaussian(width=(1, 2)), 0.1)).network

    kernel = RBF([1, 2]) + ConstantKernel(1e6) if intercept else RBF([1, 2])  # a bias with a nearly flat prior
    process = GaussianProcessRegressor(kernel, alpha=0.1 / weights, optimizer=None).fit(X, problem.encoded(None)[:, 0])
    mean, covariance = process.predict(new, return_cov=True)
    table = inputs_of(new).table
    assert_allclose(network.outputs(table)[:, 0], mean, atol=1e-5)
    assert_allclose(network.covariance(table), covariance, atol=1e-5)
    assert_allclose(network.variances(table), covariance.diagonal(), atol=1e-5)


def test_the_constants_of_a_mean_add_their_uncertainty(inputs_of):
    class Plane(Constant):
        def basis(self, inputs):
            x = inputs.table.values
            return np.column_stack([np.ones(len(x)), 1e9 * x, x[:, 0]])  # in other units, and one of them twice

    X, new = np.random.default_rng(0).normal(size=(2, 20, 2))
    problem = Problem(inputs_of(X), X[:, :1], np.ones(20), Validation(20))
    network = fit_exactly(problem, Candidate(Gaussian(width=1), 0.1)).network
    network = replace(network, mean=Plane(network.mean.bias, True))
    process = GaussianProcessRegressor(RBF(1) + 1e6 * DotProduct(1), alpha=0.1, optimizer=None).fit(X, X[:, 0])
    covariance = process.predict(new, return_cov=True)[1]
    assert_allclose(network.covariance(inputs_of(new).table), covariance, atol=1e-5)
    assert_allclose(network.variances(inputs_of(new).table), covariance.diagonal(), atol=1e-5)
