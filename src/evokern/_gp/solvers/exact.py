"""Fitting a candidate on every row, with the whole Gram matrix in memory."""

from collections.abc import Callable
from dataclasses import replace
from typing import Self

import numpy as np

from evokern._gp.candidate import Candidate
from evokern._gp.means import Constant
from evokern._gp.network import Network
from evokern._gp.problem import Problem
from evokern._gp.sampling import subsample
from evokern._gp.solvers.base import CLEAR_GAIN, Solved, Solver, newton_solves
from evokern._gp.solvers.copies import held_out_by_merging
from evokern._gp.solvers.reweighting import fit_outputs, held_out_outputs, outputs_of
from evokern._gp.solvers.ridge import RidgeSearch, choices_in, outputs_by_ridge, typical_ridge
from evokern._gp.solving import HeldOut, System, solve
from evokern._gp.work import cholesky_work, gram_work, rows_within
from evokern._likelihoods.losses import LOSSES
from evokern._runtime.resources import Resources
from evokern._typing import Floats
from evokern.kernels._gram import upper_gram

_EIGEN_ROWS = 3000  # up to here a free ridge comes from an eigendecomposition
_GUESS_ROWS = 1200


class Exact(Solver):
    name, most_rows, is_exact = "exact", 8000, True

    @classmethod
    def options(cls, problem: Problem, candidate: Candidate, centres: int | None, memory: float) -> list[Self]:
        return [cls()]

    def fit(self, problem: Problem, candidate: Candidate, resources: Resources, guess: float | None = None) -> Solved:
        if candidate.alpha is not None or (guess is None and len(problem) <= _EIGEN_ROWS):
            return fit_exactly(problem, candidate)
        search = RidgeSearch(
            lambda alpha: fit_exactly(problem, replace(candidate, alpha=alpha)),
            lambda solved: problem.error_of_outputs(solved.held_out.outputs, candidate.target_transform),
            CLEAR_GAIN,
            resources.seconds_left,
        )
        guess = guess_ridge(problem, candidate, resources) if guess is None else guess
        return search.walk(guess, self.most_trials(problem, candidate))[1]

    def describe(self, problem: Problem) -> str:
        return f"An exact solve of {len(problem):,} rows"

    def memory(self, problem: Problem, candidate: Candidate) -> float:
        """The Gram matrix and its factor. Newton's method keeps a factor for each output, and other paths copy."""
        is_plain = candidate.kernel.is_positive_semidefinite and problem.validation.tests is None
        matrices = (2 if is_plain else 4) + (problem.n_outputs if newton_solves(problem, candidate) else 0)
        return 8.0 * len(problem) ** 2 * max(matrices, 5 * (candidate.alpha is None and len(problem) <= _EIGEN_ROWS))

    def work(self, problem: Problem, candidate: Candidate) -> float:
        return self.trial_work(problem, candidate)

    def trial_work(self, problem: Problem, candidate: Candidate) -> float:
        solves = newton_solves(problem, candidate)
        refitted_folds = len((problem.validation.tests if solves else problem.validation.trains) or ())
        solving = (1 + solves / 2 if solves else 2) * (1 + refitted_folds / 2) * cholesky_work(len(problem))
        return gram_work(candidate.kernel, problem.inputs) + solving


def guess_ridge(problem: Problem, candidate: Candidate, resources: Resources) -> float:
    return validate(subsample(problem, int(min(_GUESS_ROWS, rows_within(resources.memory)))), candidate)[0]


def validate(problem: Problem, candidate: Candidate, start: Floats | None = None) -> tuple[float, Floats, float]:
    """The ridge, the held-out outputs that it gives, and the work that took. An iterated fit begins at `start`."""
    kernel, alpha, work = candidate.kernel, candidate.alpha, gram_work(candidate.kernel, problem.inputs)
    if isinstance(alpha, float) and LOSSES[candidate.loss].is_quadratic and not candidate.min_rcond:
        outputs = held_out_by_merging(problem, kernel, alpha, candidate.target_transform)
        if outputs is not None:
            return alpha, outputs, work + 2 * cholesky_work(len(problem))
    alpha, outputs, solving = _choose(_system(problem, candidate), problem, candidate, start)
    return alpha, outputs, work + solving


def fit_exactly(problem: Problem, candidate: Candidate) -> Solved:
    system, validation = _system(problem, candidate), problem.validation
    alpha = candidate.alpha if isinstance(candidate.alpha, float) else _choose(system, problem, candidate)[0]
    if (loss := LOSSES[candidate.loss]).is_quadratic:
        factor = system.factorise(alpha)
        (weights, bias, *_), jitter = solve(factor, system.targets, problem.intercept), factor.jitter
        held_out = system.held_out(alpha, validation, factor, variances=not problem.is_classification)
    else:
        fitted = fit_outputs(system, loss, alpha, tolerance=1e-4)
        weights = np.column_stack([fit.weights for fit in fitted])
        bias = np.concatenate([fit.solution.bias for fit in fitted])
        jitter = max(fit.factor.jitter for fit in fitted)
        held_out = HeldOut(held_out_outputs(system, loss, alpha, validation, fitted))
    if not (np.isfinite(weights).all() and np.isfinite(held_out.outputs).all()):
        raise np.linalg.LinAlgError("The solution overflows.")
    noise = problem.noise.diagonal(alpha) + jitter
    mean = Constant(bias, problem.intercept)
    network = Network(candidate.kernel, problem.inputs, np.ascontiguousarray(weights), mean, noise)
    response = problem.response(held_out.outputs, candidate.target_transform, None, held_out.variances, alpha)
    return Solved(network, alpha, float(jitter), response, validation.rows, held_out)


def _system(problem: Problem, candidate: Candidate) -> System:
    gram, targets = upper_gram(candidate.kernel, problem.inputs), problem.encoded(candidate.target_transform)
    definite = candidate.kernel.is_positive_semidefinite
    return System(gram, targets, problem.noise, problem.intercept, definite, candidate.min_rcond)


def _choose(
    system: System, problem: Problem, candidate: Candidate, start: Floats | None = None
) -> tuple[float, Floats, float]:
    loss, validation, choices = LOSSES[candidate.loss], problem.validation, choices_in(candidate.alpha)
    if loss.is_quadratic and choices and len(choices) == 1:
        return choices[0], system.held_out(choices[0], validation).outputs, 2 * cholesky_work(len(problem))
    work, scale = 0.0, typical_ridge(system.gram.diagonal(), problem)

    def by_newton(alpha: float) -> Floats:
        nonlocal start, work
        fitted = fit_outputs(system, loss, alpha, start)
        start = outputs_of(fitted)
        work += sum(fit.flops for fit in fitted) / 1e9 * (len(validation.tests) if validation.tests else 1)
        return held_out_outputs(system, loss, alpha, validation, fitted)

    held_out: Callable[[float], Floats] = by_newton
    if loss.is_quadratic:
        held_out = outputs_by_ridge(system, validation, choices, scale)
        work = cholesky_work(len(problem)) * (20 if choices is None else 2 * len(choices))
    search = RidgeSearch(held_out, lambda outputs: problem.error_of_outputs(outputs, candidate.target_transform))
    return *(search.scan(scale) if choices is None else search.among(choices)), work
