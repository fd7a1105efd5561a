"""The priors over constants and over structures are distributions, so that evidences can be compared."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from evokern._gp.tuning.complexity import _of_columns, description_length
from evokern._gp.tuning.priors import Prior
from evokern.kernels import Gaussian, Linear, rank


@pytest.fixture
def problem(noisy_problem):
    return noisy_problem(lambda X: X[:, 0], n=30, columns=5)


def prior_of(kernel, problem, longest=128):
    return Prior(kernel._resolve(problem.inputs.statistics), 0.1, problem, longest)


@pytest.mark.parametrize("longest", [1, 128])
def test_the_prior_over_constants_integrates_to_one(problem, longest):
    """Where the rows say nothing, integrating the constants out must leave the evidence as it is."""
    prior = prior_of(0.5 * Gaussian() + 0.5 * Linear(columns=[0]), problem, longest)
    size = len(prior.start)
    assert prior.occam(np.zeros(size), np.zeros((size, size))) == pytest.approx(0, abs=1e-9)


def test_integrating_out_the_constants_is_exact_for_a_normal_likelihood(problem):
    prior, rng = prior_of(Gaussian(), problem), np.random.default_rng(0)
    size = len(prior.start)
    root, centre = rng.normal(size=(size, size)), rng.normal(size=size)
    curvature = root @ root.T + np.eye(size)
    peak = np.linalg.solve(curvature + prior.precision, curvature @ centre)
    at_peak = -multivariate_normal(peak, np.linalg.inv(curvature)).logpdf(centre)
    marginal = multivariate_normal(cov=np.linalg.inv(curvature) + np.linalg.inv(prior.precision))
    assert at_peak + prior.occam(peak, curvature) == pytest.approx(-marginal.logpdf(centre))


def test_tied_widths_scatter_about_a_mean_that_has_the_prior_of_one_width(problem):
    covariance = np.linalg.inv(prior_of(Gaussian(), problem).precision)[:5, :5]
    assert covariance.mean() == pytest.approx(1 / prior_of(Gaussian(), problem, 1).precision[0, 0])
    assert np.diff(np.linalg.eigvalsh(covariance)[:-1]) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(("n_raw", "n_ranked"), [(1, 0), (3, 0), (5, 0), (2, 1), (2, 2), (1, 4)])
def test_the_choices_of_so_many_columns_and_transforms_sum_to_one(problem, n_raw, n_ranked):
    choices = [
        (*raw, *map(rank, ranked))
        for raw, ranked in product(combinations(range(5), n_raw), combinations(range(5), n_ranked))
        if not set(raw) & set(ranked)
    ]
    assert sum(np.exp(-_of_columns(columns, 5, problem.inputs.statistics)) for columns in choices) == pytest.approx(1)


def test_each_further_leaf_makes_a_formula_less_likely(problem):
    statistics, leaf = problem.inputs.statistics, Gaussian(columns=[0, 1])
    one, added, multiplied = (
        description_length(kernel._resolve(statistics), statistics, 30) for kernel in (leaf, leaf + leaf, leaf * leaf)
    )
    assert 0 < one < added == multiplied
