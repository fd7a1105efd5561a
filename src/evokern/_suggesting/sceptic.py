"""A second opinion for a searched model: a stationary Gaussian process that is slow to draw conclusions.

A search can find a law that a few runs bear out by chance, or put their differences down to noise. It then sees
nothing to gain, and never asks for the run that would refute it. The sceptic assumes no law. It takes the function to
vary as much as the runs did, and their noise to be small until they show otherwise.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from evokern._inference.network import Network
from evokern._inference.problem import Problem
from evokern._inference.solving import solve
from evokern._linalg.inverses import Cholesky, factorise
from evokern._model.blend import Member
from evokern._typing import Floats
from evokern.kernels import Gaussian
from evokern.kernels._gram import Gram

_WIDTH, _WIDTH_DOUBT = 0.7, 1.7  # the likeliest, as a share of the typical width; and the deviation of its log
_RIDGE, _RIDGE_DOUBT = 0.007, 1.0
_REACH, _MOST_STEPS = 6.0, 100


def sceptic(problem: Problem) -> Member | None:
    """None if the runs have no number, date or category."""
    statistics = problem.inputs.statistics
    if not set(statistics.kinds) & set(Gaussian._accepts):
        return None
    typical, targets = Gaussian()._resolve(statistics), problem.encoded(None)
    widths, shares = _WIDTH * np.atleast_1d(typical.width), problem.typical_weight / problem.weights
    doubts = np.append(np.full(len(widths), _WIDTH_DOUBT), _RIDGE_DOUBT)

    def setting(offsets: Floats) -> tuple[Gaussian, Floats]:
        return replace(typical, width=widths * np.exp(offsets[:-1])), _RIDGE * np.exp(offsets[-1]) * shares

    def improbability(offsets: Floats) -> tuple[float, Floats]:
        kernel, noise = setting(offsets)
        gram = Gram(kernel, problem.inputs)
        factor = factorise(gram.upper(), noise)
        assert isinstance(factor, Cholesky)
        weights, _, direction, precision = solve(factor, targets, intercept=True)
        volume = factor.log_determinant() + np.log(precision)
        value = (weights * targets).sum() + targets.shape[1] * volume + ((offsets / doubts) ** 2).sum()
        slopes = targets.shape[1] * (factor.apply(np.eye(len(targets))) - np.outer(direction, direction))
        slopes -= weights @ weights.T
        return value / 2, np.append(gram.contract(slopes), slopes.diagonal() @ noise) / 2 + offsets / doubts**2

    start, bounds = np.zeros(len(doubts)), [(-_REACH, _REACH)] * len(doubts)
    found = minimize(improbability, start, jac=True, bounds=bounds, tol=1e-5, options={"maxiter": _MOST_STEPS})
    kernel, noise = setting(found.x)
    weights, bias, *_ = solve(factorise(Gram(kernel, problem.inputs).upper(), noise), targets, intercept=True)
    network = Network(kernel, problem.inputs, weights, bias, noise, intercept=True)
    return Member(network, problem.target_map(None), _RIDGE * np.exp(found.x[-1]), np.ones(len(bias)))
