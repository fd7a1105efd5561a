"""The evidence and the hinge: their values, optimality conditions and derivatives."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import null_space
from scipy.special import log_softmax
from scipy.stats import multivariate_normal
from sklearn.model_selection import KFold

from evokern._gp.noise import Noise
from evokern._gp.problem import Problem
from evokern._gp.solvers.reweighting import fit_outputs, held_out_outputs, outputs_of
from evokern._gp.solving import System
from evokern._gp.tuning.evidence import Evidence, Scatter
from evokern._gp.tuning.log_loss import HeldOutLogLoss
from evokern._gp.validation import Validation
from evokern._likelihoods.losses import SOFTNESS, SquaredHinge
from evokern._likelihoods.softmax import class_codes
from evokern.kernels import Linear, Matern52

HINGE = SquaredHinge()
N = 50
RNG = np.random.default_rng(0)
X = RNG.normal(size=(N, 2))
Y = np.sin(2 * X) + 0.2 * RNG.normal(size=(N, 2))
WEIGHTS = RNG.uniform(0.5, 2, N)
POINT = np.log([1.0, 2.0, 1.5, 3.0, 0.2])  # two widths, a scale, a width and the ridge

pytestmark = pytest.mark.parametrize("intercept", [True, False])


def setting(point):
    *widths, scale, width, alpha = np.exp(point)
    return scale * Matern52([0, 1], width=widths) + Linear([0], width=width), alpha


def covariance(point):
    kernel, alpha = setting(point)
    return kernel(X) + np.diag(alpha / WEIGHTS)


def differences(function, step=1e-5):
    return np.array([(function(POINT + move) - function(POINT - move)) / (2 * step) for move in step * np.eye(5)])


def contrasts(intercept):
    """Integrating out an intercept is the same as seeing only the directions orthogonal to a constant."""
    return null_space(np.ones((1, N))) if intercept else np.eye(N)


def shares(n_classes):
    return np.eye(n_classes)[np.digitize(Y[:, 0], [-0.3, 0.4][: n_classes - 1])]


@pytest.fixture
def evidence(inputs_of, intercept):
    def at(point, targets=Y):
        kernel, alpha = setting(point)
        return Evidence(kernel, inputs_of(X), targets, alpha / WEIGHTS, intercept)

    return at


def test_the_evidence_is_a_normal_density_at_the_best_amplitude(evidence, intercept):
    def plain(point):
        Q = contrasts(intercept)
        C = Q.T @ covariance(point) @ Q
        return -sum(multivariate_normal(cov=C * (y @ np.linalg.solve(C, y)) / len(C)).logpdf(y) for y in Y.T @ Q)

    assert evidence(POINT).value - evidence(POINT[::-1]).value == pytest.approx(plain(POINT) - plain(POINT[::-1]))


def test_the_gradient_of_the_evidence(evidence):
    assert_allclose(evidence(POINT).gradient(), differences(lambda point: evidence(point).value), rtol=1e-5)


def test_the_curvature_is_the_average_information_with_the_amplitude_profiled_out(evidence, intercept):
    Q, y = contrasts(intercept), Y[:, 0]
    P = Q @ np.linalg.inv(Q.T @ covariance(POINT) @ Q) @ Q.T
    V = np.vstack([differences(covariance) @ P @ y, y])
    information = 0.5 * Q.shape[1] / (y @ P @ y) * V @ P @ V.T
    expected = information[:5, :5] - np.outer(information[5, :5], information[5, :5]) / information[5, 5]
    found = evidence(POINT, Y[:, :1]).curvature(np.eye(5))
    assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("targets", [Y[:, :1], Y], ids=["one target", "two"])
def test_merged_replicates_and_their_scatter_have_the_evidence_of_all_the_runs(inputs_of, intercept, targets):
    setting_of = np.arange(N) % 18
    counts = np.bincount(setting_of, WEIGHTS)
    means = np.column_stack([np.bincount(setting_of, WEIGHTS * y) / counts for y in targets.T])
    squares = WEIGHTS @ (targets - means[setting_of]) ** 2

    def merged(point):
        kernel, alpha = setting(point)
        scatter = Scatter(squares / alpha, N - 18, alpha)
        return Evidence(kernel, inputs_of(X[:18]), means, alpha / counts, intercept, scatter)

    def whole(point):
        kernel, alpha = setting(point)
        return Evidence(kernel, inputs_of(X[setting_of]), targets, alpha / WEIGHTS, intercept)

    other = POINT[::-1]
    assert merged(POINT).value - merged(other).value == pytest.approx(whole(POINT).value - whole(other).value)
    assert_allclose(merged(POINT).gradient(), differences(lambda point: merged(point).value), rtol=1e-5)
    if targets.shape[1] == 1:  # with several, the curvature leaves out how their scatters are related
        assert_allclose(merged(POINT).curvature(np.eye(5)), whole(POINT).curvature(np.eye(5)), rtol=1e-6)


@pytest.fixture
def hinge(intercept):
    codes = class_codes(shares(3))
    codes[0] = [0.5, -0.5, -1]  # merged rows of two classes
    return System(np.triu(setting(POINT)[0](X)), codes, Noise(WEIGHTS), intercept)


def test_the_hinge_meets_its_optimality_conditions(hinge, intercept):
    def shortfall(margins):
        return SOFTNESS * np.logaddexp(0, (1 - margins) / SOFTNESS)

    for codes, fit in zip(hinge.targets.T, fit_outputs(hinge, HINGE, 0.2, tolerance=1e-9), strict=True):
        pull = (1 + codes) / 2 * shortfall(fit.outputs) - (1 - codes) / 2 * shortfall(-fit.outputs)
        assert len(fit.active) < N
        assert_allclose(fit.outputs, setting(POINT)[0](X) @ fit.weights + fit.solution.bias, atol=1e-9)
        assert_allclose(0.2 * fit.weights[fit.active], (WEIGHTS * pull)[fit.active], atol=1e-7)
        assert abs(np.delete(pull, fit.active)).max() < 0.01
        assert (fit.weights.sum() if intercept else fit.solution.bias[0]) == pytest.approx(0, abs=1e-9)


def test_approximate_leave_one_out_is_close_to_refitting(hinge):
    fitted = fit_outputs(hinge, HINGE, 1.0)
    refitted = held_out_outputs(hinge, HINGE, 1.0, Validation(N, tuple(t for _, t in KFold(N).split(X))), fitted)
    approximate = held_out_outputs(hinge, HINGE, 1.0, Validation(N), fitted)
    assert abs(approximate - refitted).mean() < 0.2 * abs(outputs_of(fitted) - refitted).mean()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_gradient_of_the_held_out_log_loss(n_classes, intercept, inputs_of):
    problem = Problem(inputs_of(X), shares(n_classes), WEIGHTS, Validation(N), True, intercept)

    def converged(point):
        kernel, alpha = setting(point)
        system = System(kernel(X), class_codes(problem.targets), Noise(WEIGHTS), intercept)
        start = outputs_of(fit_outputs(system, HINGE, alpha, tolerance=1e-12))
        return HeldOutLogLoss(problem, HINGE, kernel, alpha, start, rounds=1)

    centre = converged(POINT)

    def value(point):
        log_probabilities = log_softmax(centre.calibration.logits(converged(point).held_out), axis=1)
        return -(WEIGHTS @ (problem.targets * log_probabilities)).sum() / WEIGHTS.mean()

    assert centre.value == pytest.approx(value(POINT))
    assert_allclose(centre.gradient(), differences(value), rtol=1e-4, atol=1e-6)
