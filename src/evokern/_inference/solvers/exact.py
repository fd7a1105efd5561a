"""Fitting a candidate on every row, with the whole Gram matrix in memory."""

from dataclasses import dataclass

import numpy as np

from evokern._inference import margin
from evokern._inference.candidate import Candidate
from evokern._inference.network import Network
from evokern._inference.problem import Problem, Response
from evokern._inference.ridge import best_ridge, choose_ridge, typical_ridge
from evokern._inference.solvers.copies import held_out_by_merging
from evokern._inference.solving import HeldOut, System, solve
from evokern._inference.work import cholesky_work, gram_work
from evokern._typing import Floats, Indices
from evokern.kernels._gram import upper_gram


@dataclass(frozen=True, eq=False)
class Solved:
    """A fitted network, with out-of-sample outputs on `rows` of its problem. Regressions have their variances too."""

    network: Network
    alpha: float
    jitter: float
    response: Response
    rows: Indices
    held_out: HeldOut


def validate(problem: Problem, candidate: Candidate) -> tuple[float, Floats, float]:
    """The ridge, the held-out outputs that it gives, and the work that took."""
    kernel, alpha, work = candidate.kernel, candidate.alpha, gram_work(candidate.kernel, problem.inputs)
    if isinstance(alpha, float) and candidate.loss == "squared" and not candidate.min_rcond:
        outputs = held_out_by_merging(problem, kernel, alpha, candidate.target_transform)
        if outputs is not None:
            return alpha, outputs, work + 2 * cholesky_work(len(problem))
    alpha, outputs, solving = _choose(_system(problem, candidate), problem, candidate)
    return alpha, outputs, work + solving


def fit_exactly(problem: Problem, candidate: Candidate) -> Solved:
    system, validation = _system(problem, candidate), problem.validation
    alpha = candidate.alpha if isinstance(candidate.alpha, float) else _choose(system, problem, candidate)[0]
    if candidate.loss == "squared":
        factor = system.factorise(alpha)
        (weights, bias, *_), jitter = solve(factor, system.targets, problem.intercept), factor.jitter
        held_out = system.held_out(alpha, validation, factor, variances=not problem.is_classification)
    else:
        fitted = margin.separate(system, alpha, tolerance=1e-4)
        weights = np.column_stack([separator.weights for separator in fitted])
        bias = np.concatenate([separator.solution.bias for separator in fitted])
        jitter = max(separator.factor.jitter for separator in fitted)
        held_out = HeldOut(margin.held_out_outputs(system, alpha, validation, fitted))
    if not (np.isfinite(weights).all() and np.isfinite(held_out.outputs).all()):
        raise np.linalg.LinAlgError("The solution overflows.")
    noise = alpha / problem.weights + jitter
    network = Network(candidate.kernel, problem.inputs, np.ascontiguousarray(weights), bias, noise, problem.intercept)
    response = problem.response(held_out.outputs, candidate.target_transform)
    return Solved(network, alpha, float(jitter), response, validation.rows, held_out)


def _system(problem: Problem, candidate: Candidate) -> System:
    gram, targets = upper_gram(candidate.kernel, problem.inputs), problem.encoded(candidate.target_transform)
    definite = candidate.kernel.is_positive_semidefinite
    return System(gram, targets, problem.weights, problem.intercept, definite, candidate.min_rcond)


def _choose(system: System, problem: Problem, candidate: Candidate) -> tuple[float, Floats, float]:
    choices = (candidate.alpha,) if isinstance(candidate.alpha, int | float) else candidate.alpha
    if candidate.loss == "squared":
        alpha, outputs = choose_ridge(system, problem, choices, candidate.target_transform)
        return alpha, outputs, cholesky_work(len(problem)) * (20 if choices is None else 2 * len(choices))
    start, work, n_solves = None, 0.0, len(problem.validation.tests) if problem.validation.tests else 1

    def held_out(alpha: float) -> Floats:
        nonlocal start, work
        fitted = margin.separate(system, alpha, start)
        start = margin.outputs_of(fitted)
        work += sum(separator.flops for separator in fitted) / 1e9 * n_solves
        return margin.held_out_outputs(system, alpha, problem.validation, fitted)

    scale = typical_ridge(system.gram.diagonal(), problem)
    return *best_ridge(held_out, lambda outputs: problem.error_of_outputs(outputs, None), choices, scale), work
