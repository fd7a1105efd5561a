"""Fitting the shape of a predictive distribution to held-out rows, each with a count."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar

from evokern._likelihoods.counts import NegativeBinomial
from evokern._likelihoods.mixture import Placed
from evokern._likelihoods.shapes import Student
from evokern._typing import Floats

# A tail's heaviness is 1 / its degrees of freedom.
_LIGHTEST, _HEAVIEST = 0.002, 0.4
_HEAVINESS_PRIOR, _LOG_SKEW_PRIOR = 0.15, 0.1  # standard deviations around a normal shape
_MOST_LOG_INFLATION = 12.0
_LEAST_LOG_DENSITY = -700.0
_BETTER_THAN_EVENTS = 0.1  # nats a row. The mixture has more constants, so it must show that counts are too regular


def fit_shape(placed: Placed, counts: Floats, known: Student | None = None) -> tuple[Student, float]:
    """The likeliest shape and inflation. The inflation is only an estimate, which makes the tails heavier still."""
    if known:
        ends = -_MOST_LOG_INFLATION, _MOST_LOG_INFLATION
        best = minimize_scalar(
            lambda each: -counts @ np.maximum(placed.log_density(known, np.exp(each)), _LEAST_LOG_DENSITY),
            bounds=ends,
            options={"xatol": 0.01},
        )
        return known, float(np.exp(best.x))

    def loss(free: Floats) -> float:
        heaviness, log_skew, log_inflation = free
        densities = placed.log_density(Student(1 / heaviness, np.exp(log_skew)), np.exp(log_inflation))
        prior = (heaviness / _HEAVINESS_PRIOR) ** 2 + (log_skew / _LOG_SKEW_PRIOR) ** 2
        return (prior / 2 - counts @ np.maximum(densities, _LEAST_LOG_DENSITY)) / counts.sum()

    bounds = [(_LIGHTEST, _HEAVIEST), (-1.0, 1.0), (-_MOST_LOG_INFLATION, _MOST_LOG_INFLATION)]
    found = minimize(loss, [0.1, 0.0, -0.1], method="SLSQP", bounds=bounds, options={"ftol": 1e-6})
    heaviness, log_skew, log_inflation = found.x.tolist()
    return heavier(Student(1 / heaviness, float(np.exp(log_skew))), 1 / counts.sum()), float(np.exp(log_inflation))


def heavier(shape: Student, heaviness: float) -> Student:
    return Student(float(1 / min(1 / shape.freedom + heaviness, _HEAVIEST)), shape.skew)


def fit_events(
    observed: Floats, means: Floats, deviations: Floats, counts: Floats, rival: Floats
) -> NegativeBinomial | None:
    """The likeliest; or None if the `rival` log probabilities of the same rows are clearly higher."""
    start = np.log([0.5, 0.5, 0.02, 0.02 / max(observed.mean(), 1)])

    def loss(free: Floats) -> float:
        found = NegativeBinomial(*np.exp(free)).log_probability(observed, means, deviations)
        return (((free - start) ** 2 @ [1, 1, 0.1, 0.1]) / 2 - counts @ found) / counts.sum()

    found = minimize(loss, start, method="SLSQP", bounds=[(each - 8, each + 16) for each in start])
    if not found.fun < _BETTER_THAN_EVENTS - np.average(rival, weights=counts):
        return None
    return NegativeBinomial(*np.exp(found.x).tolist())
