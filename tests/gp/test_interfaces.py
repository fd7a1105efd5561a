"""What every likelihood, noise model and solver must satisfy."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from evokern._gp.candidate import Candidate
from evokern._gp.noise import Noise
from evokern._gp.solvers.choosing import SOLVERS, choose_solver
from evokern._likelihoods.losses import LOSSES
from evokern._runtime.resources import Resources
from evokern.kernels import Gaussian

STEP = 1e-6


@pytest.mark.parametrize("likelihood", LOSSES.values(), ids=LOSSES)
def test_the_curvature_and_its_slope_are_derivatives(likelihood):
    targets, outputs = np.resize([1.0, -1.0, 0.5], 30), np.linspace(-1.4, 1.4, 30)

    def slope_and_curvature(outputs):
        local = likelihood.least_squares(targets, outputs)
        return np.array([local.curvature * (outputs - local.targets), local.curvature])

    differences = (slope_and_curvature(outputs + STEP) - slope_and_curvature(outputs - STEP)) / (2 * STEP)
    assert_allclose(likelihood.least_squares(targets, outputs)[1:], differences, atol=1e-6)


@pytest.mark.parametrize("name", SOLVERS)
def test_a_solver_follows_the_noise_and_not_the_weights(noisy_problem, name):
    problem, candidate = noisy_problem(lambda X: np.sin(X[:, 0]), n=60, columns=1), Candidate(Gaussian(width=1.0), 0.01)
    is_bad = np.arange(60) % 10 == 0
    spoiled = replace(problem, targets=problem.targets + 5 * is_bad[:, None], noise_model=Noise(1 - is_bad * 0.999999))
    solved = choose_solver(spoiled, candidate, name, None, Resources()).fit(spoiled, candidate, Resources())
    predicted = solved.response.predict(solved.network.outputs(problem.inputs.table))
    assert np.abs(predicted - problem.targets).max() < 0.4
