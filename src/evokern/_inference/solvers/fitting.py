"""Fitting a candidate by any method, and choosing its ridge where each trial is costly."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np
from numpy.linalg import LinAlgError

from evokern._inference.candidate import Candidate
from evokern._inference.problem import Problem
from evokern._inference.sampling import subsample
from evokern._inference.solvers.approximate import Approximation, Trial
from evokern._inference.solvers.exact import Solved, fit_exactly, validate
from evokern._inference.solvers.methods import EIGEN_ROWS, Method
from evokern._inference.work import rows_within
from evokern._runtime.resources import Resources

Fitted = TypeVar("Fitted")

RIDGE_WORK = 1000.0  # for trials after the first
MAX_TRIALS = 10

_GUESS_ROWS = 1200
_STRIDE = 3.0
_CLEAR_GAIN = 1e-4


def fit_network(
    problem: Problem, candidate: Candidate, method: Method, resources: Resources, guess: float | None = None
) -> Solved:
    """A free ridge is looked for around `guess`, by default the best ridge for a subsample."""
    is_free = candidate.alpha is None
    if method.solver == "exact" and not (is_free and (guess is not None or len(problem) > EIGEN_ROWS)):
        return fit_exactly(problem, candidate)
    if is_free and guess is None:
        rows = int(min(_GUESS_ROWS, rows_within(resources.memory)))
        guess = validate(subsample(problem, rows), candidate)[0]
    trials, transform = _trials(problem, candidate, method), candidate.target_transform

    if method.solver == "exact":

        def exactly(alpha: float) -> tuple[float, Solved]:
            solved = fit_exactly(problem, replace(candidate, alpha=alpha))
            return problem.error_of_outputs(solved.held_out.outputs, transform), solved

        return _RidgeTrials(exactly, resources).best_of(candidate, guess, trials)

    approximation = Approximation(problem, candidate, method, resources)

    def approximately(alpha: float) -> tuple[float, Trial]:
        trial = approximation.attempt(alpha)
        return problem.error_of_outputs(trial.outputs, transform, approximation.rows), trial

    best = _RidgeTrials(approximately, resources).best_of(candidate, guess, trials, approximation.least_ridge())
    return approximation.complete(best)


def planned_work(problem: Problem, candidate: Candidate, method: Method) -> float:
    """Of `fit_network`, where a walk seldom takes more than three trials."""
    trials = min(_trials(problem, candidate, method), 3) if candidate.alpha is None else np.size(candidate.alpha)
    return method.work(problem, candidate) + (trials - 1) * method.trial_work(problem, candidate)


def _trials(problem: Problem, candidate: Candidate, method: Method) -> int:
    return min(1 + int(RIDGE_WORK / method.trial_work(problem, candidate)), MAX_TRIALS)


class _RidgeTrials(Generic[Fitted]):
    """Keeps the best of the fits that `attempt` returns with their errors, while time remains for one more."""

    def __init__(self, attempt: Callable[[float], tuple[float, Fitted]], resources: Resources) -> None:
        self._attempt, self._resources = attempt, resources
        self._best: tuple[float, Fitted] | None = None
        self._count, self._seconds = 0, 0.0

    def best_of(self, candidate: Candidate, guess: float | None, most: int, least: float = 0.0) -> Fitted:
        """Of the candidate's own ridges if it has any; else of a walk downhill from the guess, not below `least`."""
        if candidate.alpha is None:
            assert guess is not None
            self._walk(max(guess, least), most, least)
        else:
            for alpha in sorted(candidate.alpha if isinstance(candidate.alpha, tuple) else [candidate.alpha])[::-1]:
                self._improves(alpha)
        if self._best is None:
            raise LinAlgError("No ridge gives finite predictions: the kernel's values overflow or are not numbers.")
        return self._best[1]

    def _walk(self, guess: float, most: int, least: float) -> None:
        self._improves(guess)
        for stride in (_STRIDE, 1 / _STRIDE):
            alpha = guess
            while self._count < most and (step := float(f"{alpha * stride:.4g}")) >= least and self._improves(step):
                alpha = step
            if alpha != guess:
                return

    def _improves(self, alpha: float) -> bool:
        if self._best is not None and self._resources.seconds_left() < 2 * self._seconds:
            return False
        self._count, started, error = self._count + 1, time.monotonic(), math.inf
        with suppress(LinAlgError):
            error, trial = self._attempt(alpha)
        self._seconds = time.monotonic() - started
        to_beat = math.inf if self._best is None else self._best[0] - _CLEAR_GAIN * abs(self._best[0])
        if error < to_beat:
            self._best = error, trial
        return error < to_beat
