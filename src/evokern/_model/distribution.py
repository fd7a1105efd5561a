"""The distribution of a new observation, calibrated on out-of-sample residuals."""

import numpy as np
from scipy.special import ndtri

from evokern._inference.problem import Problem
from evokern._inference.solvers.base import Solved
from evokern._inference.targets import TargetMap
from evokern._model.blend import Blend, Member
from evokern._model.model import Model
from evokern._tables.table import Table
from evokern._typing import Floats

MAX_KEPT_ROWS = 4000  # of out-of-sample predictions, for intervals and plots

_TINY = 1e-300


def mean_and_deviation(model: Model, table: Table) -> tuple[Floats, Floats]:
    """Each of shape (rows, targets)."""
    mean, deviation = np.zeros((2, len(table), model.width))
    for weight, member in model.blend.in_turn():
        outputs = member.network.outputs(table)
        mean += weight * member.response.predict(outputs)
        own = _deviations(member, outputs, member.network.variances(table))
        deviation = np.hypot(deviation, np.sqrt(weight) * own)  # squares of extreme targets would overflow
    return mean, model.blend.inflation * deviation


def interval(model: Model, table: Table, coverage: float) -> Floats:
    """Shape (rows, targets, 2)."""
    mean, deviation = mean_and_deviation(model, table)
    bounds = mean[:, :, None] + deviation[:, :, None] * _interval_factors(model.blend, coverage)
    is_positive = all(network.candidate.target_transform == "log" for network in model.networks)
    return np.maximum(bounds, 0) if is_positive else bounds


def calibrated_blend(weights: Floats, fits: list[Solved], problem: Problem, optimism: float = 0.0) -> Blend:
    """`optimism` is the share by which a search's tuning and selection shrank the residuals."""
    members, seen = tuple(_member(solved, problem) for solved in fits), problem.observations(fits[0].rows)
    actual, row_weights = seen.targets, seen.weights
    held_out = [solved.response.predict(solved.held_out.outputs) for solved in fits]
    predicted = np.tensordot(weights, held_out, 1)[seen.rows]
    z_scores, inflation = np.empty((len(actual), 0)), np.empty(0)
    if not problem.is_classification:
        deviation = np.zeros(actual.shape)
        for weight, member, solved in zip(weights, members, fits, strict=True):
            deviation = np.hypot(deviation, np.sqrt(weight) * _deviations(member, *solved.held_out)[seen.rows])
        z_scores = np.divide((1 + optimism) * (actual - predicted), deviation, out=deviation, where=deviation > 0)
        inflation = np.sqrt(np.average(z_scores**2, 0, row_weights))
        z_scores /= inflation + _TINY
    kept = np.linspace(0, len(actual) - 1, min(len(actual), MAX_KEPT_ROWS)).astype(int)
    return Blend(weights, members, actual[kept], predicted[kept], row_weights[kept], z_scores[kept], inflation)


def _member(solved: Solved, problem: Problem) -> Member:
    noise, (outputs, variances) = solved.alpha / problem.typical_weight + solved.jitter, solved.held_out
    if variances is None or not isinstance(solved.response, TargetMap):
        return Member(solved.network, solved.response, noise, np.ones(outputs.shape[1]))
    residuals = solved.response.encode(problem.targets[solved.rows]) - outputs
    ratios = residuals**2 / (np.abs(variances)[:, None] + noise + _TINY)
    return Member(solved.network, solved.response, noise, np.average(ratios, 0, problem.weights[solved.rows]))


def _deviations(member: Member, outputs: Floats, variances: Floats | None) -> Floats:
    """Of new observations, given the network's own variances."""
    assert variances is not None
    return member.gains(outputs) * np.sqrt(np.abs(variances)[:, None] + member.noise)


def _interval_factors(blend: Blend, coverage: float) -> Floats:
    """The deviations from the prediction to each end of the interval, shape (targets, 2).

    Each end is a conformal quantile of the z_scores, so skewed noise gives a lopsided interval. Where there are
    too few rows to reach that far into a tail, the most extreme one is extended as a normal tail would be.
    """
    tail, n = (1 - coverage) / 2, len(blend.z_scores)
    factors = np.empty((blend.z_scores.shape[1], 2))
    for target, z_scores in enumerate(blend.z_scores.T):
        order = np.argsort(z_scores)
        shares = blend.row_weights[order] / blend.row_weights.sum()
        levels = (n * (np.cumsum(shares) - shares / 2) + 0.5) / (n + 1)
        beyond = np.maximum(ndtri([levels[0], 1 - levels[-1]]) - ndtri(tail), 0)
        factors[target] = np.interp([tail, 1 - tail], levels, z_scores[order]) + [-1, 1] * beyond
    return np.column_stack([np.minimum(factors[:, 0], 0), np.maximum(factors[:, 1], 0)])
