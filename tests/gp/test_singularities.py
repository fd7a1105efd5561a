import numpy as np
import pytest
from sklearn.model_selection import KFold

from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._gp.scoring import Scorer
from evokern._gp.singularities import away_from_singularity, excess_variance, spectrum
from evokern._gp.validation import Validation
from evokern.kernels import Gaussian, Sigmoid

RNG = np.random.default_rng(0)
X, Y, WEIGHTS = RNG.uniform(size=(40, 3)), RNG.normal(size=(40, 1)), RNG.uniform(0.5, 2, 40)
TANH = Sigmoid(width=0.7)


@pytest.fixture(params=[True, False], ids=["bias", "no bias"])
def problem(request, inputs_of):
    return Problem(inputs_of(X), Y, WEIGHTS, Validation.of(40, KFold(5).split(X)), False, request.param)


def bordered_system(problem, alpha):
    system = TANH(X) + np.diag(alpha / WEIGHTS)
    return np.block([[system, np.ones((40, 1))], [np.ones((1, 40)), 0]]) if problem.intercept else system


def test_the_excess_on_paper():
    assert excess_variance(np.array([5.0, 0.0, -0.5]), 1.0) == 0
    assert excess_variance(np.array([5.0, -0.75, -2.0, 0.0]), 1.0) == pytest.approx((8 + 3) / 4)
    assert excess_variance(np.array([-1.0]), 1.0) == np.inf


def test_the_system_is_singular_at_minus_an_eigenvalue(problem):
    pole = -spectrum(TANH._resolve(problem.inputs.statistics), problem).min()
    assert np.linalg.cond(bordered_system(problem, pole)) > 1e12
    assert np.linalg.cond(bordered_system(problem, 2 * pole)) < 1e6


def test_a_ridge_on_a_pole_is_moved_and_scored_again(problem):
    eigenvalues = spectrum(TANH._resolve(problem.inputs.statistics), problem)
    risky = Scorer(problem)(Candidate(TANH, -1.001 * float(eigenvalues.min())))
    moved = away_from_singularity(risky, problem)
    assert moved.candidate.kernel == risky.candidate.kernel
    assert excess_variance(eigenvalues, moved.candidate.alpha) <= 0.05
    assert moved.score == pytest.approx(Scorer(problem)(moved.candidate).score)


@pytest.mark.parametrize("candidate", [Candidate(Gaussian(), 1e-6), Candidate(TANH, 50.0)])
def test_a_sound_result_is_left_alone(problem, candidate):
    result = Scorer(problem)(candidate)
    assert away_from_singularity(result, problem) is result
