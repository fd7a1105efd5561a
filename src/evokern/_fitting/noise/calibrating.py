"""Fitting a blend's predictive distribution to its held-out residuals."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from evokern._inference.problem import Problem
from evokern._inference.solvers.base import Solved
from evokern._inference.targets import TargetMap
from evokern._model.blend import Blend, Member
from evokern._model.distribution import Components
from evokern._model.predictive.mixture import Placed
from evokern._model.predictive.ranges import Range
from evokern._model.predictive.shapes import Student
from evokern._typing import Floats

MAX_KEPT_ROWS = 4000  # of out-of-sample predictions, for intervals and plots

_TINY = 1e-300
# A tail's heaviness is 1 / its degrees of freedom.
_LIGHTEST, _HEAVIEST = 0.002, 0.4
_HEAVINESS_PRIOR, _LOG_SKEW_PRIOR = 0.15, 0.1  # standard deviations around a normal shape
_MOST_LOG_INFLATION = 12.0


def calibrated_blend(
    weights: Floats,
    fits: list[Solved],
    problem: Problem,
    optimism: float = 0.0,
    ranges: tuple[Range, ...] = (),
    *,
    conformal: bool = False,
) -> Blend:
    """`optimism` is the share by which a search's tuning and selection shrank the residuals."""
    members, seen = tuple(_member(solved, problem) for solved in fits), problem.observations(fits[0].rows)
    kept = np.linspace(0, len(seen.rows) - 1, min(len(seen.rows), MAX_KEPT_ROWS)).astype(int)
    held_out = [solved.response.predict(solved.held_out.outputs) for solved in fits]
    predicted, actual = np.tensordot(weights, held_out, 1)[seen.rows], seen.targets
    blend = Blend(
        weights, members, actual[kept], predicted[kept], seen.weights[kept], np.empty((len(kept), 0)), np.empty(0)
    )
    if problem.is_classification:
        return blend

    blend = replace(blend, inflation=np.ones(actual.shape[1]), ranges=ranges)
    outputs, variances = (np.array(each) for each in zip(*(solved.held_out for solved in fits), strict=True))
    parts = Components.of(blend, problem.inputs.take(fits[0].rows), outputs, variances).take(seen.rows)
    if conformal:
        inflation = np.sqrt(np.average(_ratios(actual - predicted, parts.deviation(blend)) ** 2, 0, seen.weights))
        blend = replace(blend, inflation=inflation)
    else:
        sample, counts = parts.take(kept), effective_counts(blend.row_weights)
        found = [fit_shape(sample.mixture(blend, c).place(own), counts) for c, own in enumerate(blend.actual.T)]
        shapes, factors = zip(*found, strict=True)
        blend = replace(blend, inflation=np.array(factors), shapes=shapes, predicted=blend.clip(blend.predicted))
    z_scores = _ratios(blend.actual - blend.predicted, parts.take(kept).deviation(blend))
    return replace(blend, z_scores=z_scores, inflation=(1 + optimism) * blend.inflation)


def fit_shape(placed: Placed, counts: Floats) -> tuple[Student, float]:
    """The likeliest shape and inflation. The inflation is only an estimate, which makes the tails heavier still."""

    def loss(free: Floats) -> float:
        heaviness, log_skew, log_inflation = free
        densities = placed.log_density(Student(1 / heaviness, np.exp(log_skew)), np.exp(log_inflation))
        prior = (heaviness / _HEAVINESS_PRIOR) ** 2 + (log_skew / _LOG_SKEW_PRIOR) ** 2
        return (prior / 2 - counts @ np.maximum(densities, np.log(_TINY))) / counts.sum()

    bounds = [(_LIGHTEST, _HEAVIEST), (-1.0, 1.0), (-_MOST_LOG_INFLATION, _MOST_LOG_INFLATION)]
    found = minimize(loss, [0.1, 0.0, -0.1], method="SLSQP", bounds=bounds, options={"ftol": 1e-6})
    heaviness, log_skew, log_inflation = found.x.tolist()
    freedom = 1 / min(heaviness + 1 / counts.sum(), _HEAVIEST)
    return Student(float(freedom), float(np.exp(log_skew))), float(np.exp(log_inflation))


def effective_counts(weights: Floats) -> Floats:
    """The weights, scaled to sum to the number of equally weighted rows that would say as much."""
    shares = weights / weights.sum()
    return shares / (shares @ shares)


def _member(solved: Solved, problem: Problem) -> Member:
    noise, (outputs, variances) = solved.alpha / problem.typical_weight + solved.jitter, solved.held_out
    if variances is None or not isinstance(solved.response, TargetMap):
        return Member(solved.network, solved.response, noise, np.ones(outputs.shape[1]))
    residuals = solved.response.encode(problem.targets[solved.rows]) - outputs
    ratios = residuals**2 / (np.abs(variances)[:, None] + noise + _TINY)
    return Member(solved.network, solved.response, noise, np.average(ratios, 0, problem.weights[solved.rows]))


def _ratios(residuals: Floats, deviations: Floats) -> Floats:
    return np.divide(residuals, deviations, out=np.zeros(residuals.shape), where=deviations > 0)
