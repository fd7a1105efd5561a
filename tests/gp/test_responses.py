"""From outputs to predictions: calibration for classes, and target maps for regressions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from scipy.stats import skew, zscore

from evokern._likelihoods.softmax import Softmax
from evokern._likelihoods.transforms import TRANSFORMS, TargetMap, moments

N = 4000
RNG = np.random.default_rng(0)
ONES, OUTPUTS, SKEWED = np.ones(N), RNG.normal(size=(N, 3)), np.exp(RNG.normal(size=(N, 2)))


@pytest.mark.parametrize(("temperature_only", "offsets"), [(True, [0, 0, 0]), (False, [1, 0, -1])])
def test_calibration_recovers_the_true_probabilities(temperature_only, offsets):
    truth = softmax(1.5 * OUTPUTS + offsets, axis=1)
    calibration = Softmax.learn(OUTPUTS, truth, ONES, temperature_only=temperature_only)
    assert_allclose(calibration.predict(OUTPUTS), truth, atol=0.02)


def test_separable_outputs_stay_short_of_certainty():
    outputs = np.array([[-1.0], [1.0]] * 5)
    calibration = Softmax.learn(outputs, np.eye(2)[[0, 1] * 5], np.ones(10), temperature_only=False)
    assert 0.8 < calibration.predict(outputs)[1, 1] < 0.999


def test_outputs_that_point_the_wrong_way_give_the_base_rates():
    is_second = OUTPUTS[:, 0] < -0.5
    calibration = Softmax.learn(OUTPUTS[:, :1], np.eye(2)[1 * is_second], ONES, temperature_only=False)
    assert_allclose(calibration.predict(OUTPUTS[:, :1])[:, 1], is_second.mean(), atol=0.01)


def test_a_temperature_never_changes_the_winner():
    shares = np.eye(3)[OUTPUTS.argmin(axis=1)]
    calibration = Softmax.learn(OUTPUTS, shares, ONES, temperature_only=True)
    assert_array_equal(calibration.predict(OUTPUTS).argmax(axis=1), OUTPUTS.argmax(axis=1))


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("centred", [True, False])
def test_a_target_map_inverts_and_knows_its_slope(transform, centred):
    mapping = TargetMap.learn(SKEWED, ONES, transform, centred=centred)
    outputs = mapping.encode(SKEWED)
    assert_allclose(outputs.std(axis=0), 1)
    assert_allclose(mapping.predict(outputs), SKEWED)
    slope = (mapping.predict(outputs + 1e-5) - mapping.predict(outputs - 1e-5)) / 2e-5
    assert_allclose(mapping.slope(outputs), slope, rtol=1e-6)
    assert np.isfinite(mapping.predict(1e6 * outputs)).all()


@pytest.mark.parametrize(("transform", "exponent"), [("sqrt", 0.5), (-1.0, -1), (0.25, 0.25), (2, 2)])
@pytest.mark.parametrize("unit", [1, 1e-150, 1e150])
def test_a_power_of_the_targets_is_that_power_standardised(transform, exponent, unit):
    outputs = TargetMap.learn(unit * SKEWED, ONES, transform, centred=True).encode(unit * SKEWED)
    assert_allclose(outputs, np.sign(exponent) * zscore(SKEWED**exponent), atol=1e-9)


@pytest.mark.parametrize("transform", ["sqrt", -1.0, 0.25, 2.0, "log"])
def test_the_inverse_and_the_jacobian_hold_beyond_the_training_targets(transform):
    mapping = TargetMap.learn(1 + SKEWED[:50], ONES[:50], transform, centred=True)
    targets = np.tile(np.geomspace(1e-3, 1e3, 40)[:, None], 2)
    assert_allclose(mapping.decode(mapping.encode(targets)), targets, rtol=1e-9)
    slope = (mapping.encode(targets * (1 + 1e-5)) - mapping.encode(targets * (1 - 1e-5))) / (2e-5 * targets)
    assert_allclose(mapping.log_jacobian(targets), np.log(slope), atol=1e-5)


@pytest.mark.parametrize(
    ("transform", "targets"), [("sqrt", [-1, 1]), ("sqrt", [0, 0]), (-1.0, [0, 1]), ("log", [0, 1])]
)
def test_a_transform_refuses_targets_outside_its_domain(transform, targets):
    with pytest.raises(ValueError, match=f"target_transform={transform!r} needs positive targets"):
        TargetMap.learn(np.array(targets, dtype=float)[:, None], np.ones(2), transform, centred=True)


@pytest.mark.parametrize("transform", ["log", "sqrt", -1.0, 2.0, 10.0])
@pytest.mark.parametrize("tiny", [1e-9, 1e-79, 1e-300])
def test_a_target_that_is_all_but_zero_keeps_a_finite_jacobian(transform, tiny):
    targets = np.array([[tiny], [0.5], [1.0], [2.0]])
    found = TargetMap.learn(targets, np.ones(4), transform, centred=True)
    assert np.isfinite(found.log_jacobian(targets)).all()
    assert_allclose(found.decode(found.encode(targets)), targets, atol=1e-5)


def test_undoing_a_log_gives_the_mean_and_not_the_median():
    outputs = np.zeros_like(SKEWED)
    mapping = TargetMap.learn(SKEWED, ONES, "log", centred=True).calibrated(outputs, SKEWED, ONES)
    assert_allclose(mapping.predict(outputs)[0], SKEWED.mean(axis=0))


def test_the_shifted_log_removes_skew_in_any_units():
    plain, moved = (TargetMap.learn(y, ONES, "shifted_log", centred=True).encode(y) for y in (SKEWED, 9 * SKEWED - 70))
    assert_allclose(moved, plain, atol=1e-9)
    assert abs(skew(plain)).max() < 0.3


def test_moments_of_huge_and_constant_columns():
    mean, deviation = moments(np.array([[1e200, 5], [3e200, 5]]), np.array([3.0, 1.0]))
    assert_allclose([mean, deviation], [[1.5e200, 5], [0.75**0.5 * 1e200, 1]])
