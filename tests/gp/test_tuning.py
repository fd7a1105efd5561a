from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.metrics import log_loss

from evokern._gp.candidate import Candidate
from evokern._gp.periods import likely_periods
from evokern._gp.scoring import Scorer
from evokern._gp.solvers.exact import validate
from evokern._gp.tuning.evidence import Evidence
from evokern._gp.tuning.newton import tune
from evokern._likelihoods.transforms import TargetMap
from evokern.kernels import Gaussian, Matern52


def test_newton_steps_reach_the_optimum_that_a_general_optimiser_finds(noisy_problem):
    problem = noisy_problem(lambda X: np.sin(2 * X[:, 0]) + X[:, 1] ** 2, columns=2)

    def value(kernel, alpha):
        return Evidence(kernel, problem.inputs, problem.encoded(None), np.full(len(problem), alpha), True).value

    slow = minimize(lambda t: value(Matern52(width=np.exp(t[0])), np.exp(t[1])), [0, -2], method="Nelder-Mead")
    tuned = tune(problem, Matern52(width=0.3), 1.0, None, 10, lambda: False)
    assert value(tuned.kernel, tuned.alpha) < slow.fun + 1
    assert 1.5 < tuned.freedom <= 2


def test_widths_stay_together_on_noise_and_part_on_evidence(noisy_problem):
    def scatter(function, **shape):
        result = Scorer(noisy_problem(function, **shape))(Candidate(Gaussian(), tuning_steps=15))
        return np.log(result.candidate.kernel.leaves()[0].width).std()

    assert scatter(lambda X: X.sum(axis=1), n=60, columns=20, noise=3) < 0.2
    assert scatter(lambda X: np.sin(2 * X[:, 0])) > 1


def test_tuned_constants_are_charged_for(noisy_problem):
    scorer = Scorer(noisy_problem(lambda X: X[:, 0] * X[:, 1]))
    tuned, plain = scorer(Candidate(Gaussian(), tuning_steps=5)), scorer(Candidate(Gaussian(), 0.1))
    assert plain.score == plain.error
    assert tuned.optimism > 0
    assert tuned.score == pytest.approx(tuned.error * (1 + tuned.optimism))


def labelled(problem):
    return replace(problem, targets=np.eye(2)[(problem.targets[:, 0] > 0).astype(int)], is_classification=True)


def test_the_effective_share_of_rows_is_that_of_refitted_residuals(noisy_problem):
    problem = labelled(noisy_problem(lambda X: X[:, 0], n=30))
    kernel, codes = Gaussian(width=2.0), problem.encoded(None)
    covariance, squares = kernel(problem.inputs.table.values) + 0.1 * np.eye(30), []
    for row in range(30):
        rest = np.delete(np.arange(30), row)
        weights = np.linalg.solve(covariance[np.ix_(rest, rest)], covariance[rest, row])
        variance = covariance[row, row] - weights @ covariance[rest, row]
        squares.append((codes[row, 0] - weights @ codes[rest, 0]) ** 2 / variance)
    share = Evidence(kernel, problem.inputs, codes, np.full(30, 0.1), False).effective_share()
    assert share == pytest.approx(np.mean(squares) ** 2 / np.mean(np.square(squares)))


@pytest.mark.parametrize("loss", ["squared", "squared_hinge"])
def test_classes_are_scored_by_their_held_out_log_loss_and_a_charge(noisy_problem, loss):
    problem = labelled(noisy_problem(lambda X: X[:, 0] + X[:, 1], n=80))
    result = Scorer(problem, by_evidence=True)(Candidate(Gaussian(), loss=loss, tuning_steps=3, is_tied=True))
    held_out = problem.predictions(validate(problem, result.candidate)[1], None)
    charge = 80 * (np.log(result.score) - log_loss(problem.targets, held_out))
    assert 1.5 < charge < 1.5 + 3.001  # a leaf, and at most its weight, its width and the ridge


def test_periods_are_found_on_uneven_samples_and_not_in_noise(noisy_problem):
    cycle = noisy_problem(lambda X: np.sin(2 * np.pi * X[:, 0] / 0.37) + 3 * X[:, 0], noise=0.5)
    assert likely_periods(cycle, 0)[0] == pytest.approx(0.37, rel=0.01)
    assert likely_periods(cycle, 1) == ()


def test_a_step_or_many_rows_at_one_value_is_no_period(noisy_problem):
    step = noisy_problem(lambda X: 1.0 * (X[:, 0] > 0.3), n=600, noise=0.05)
    assert likely_periods(step, 0, significant_only=False)
    assert likely_periods(step, 0) == ()

    def spike(X):
        X[:60, 0] = 0.5
        return 1.0 * (X[:, 0] == 0.5)

    assert likely_periods(noisy_problem(spike, n=300), 0) == ()


def test_a_shifted_log_grows_only_linearly_far_above_the_training_targets():
    y = np.exp(np.random.default_rng(0).normal(size=(200, 1)))
    response = TargetMap.learn(y, np.ones(200), "shifted_log", centred=True)
    np.testing.assert_allclose(response.predict(response.encode(y)), y)
    far = response.predict(np.array([[10.0], [20.0], [30.0]]))[:, 0]
    assert np.diff(far) == pytest.approx(10 * response.slope(np.array([[10.0], [20.0]]))[:, 0])
