"""Choosing the ridge by validation."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Generic, TypeVar

import numpy as np
from numpy.linalg import LinAlgError

from evokern._gp.candidate import Ridge
from evokern._gp.problem import Problem
from evokern._gp.solvers.ridge_path import held_out_path
from evokern._gp.solving import System
from evokern._gp.validation import Validation
from evokern._typing import Floats

Trial = TypeVar("Trial")

_DECADES = np.arange(4.0, -11.0, -1.0)  # relative to the kernel's diagonal
_REFINEMENTS = (0.5, 0.25, 0.125)
_STRIDE = 3.0
_TIE = 1e-9

# Reducing a matrix once, to serve every ridge, costs about as much as factorising it for this many.
_BREAK_EVEN = 8
_MAX_PATH_FOLDS = 6  # with more, one eigendecomposition of the whole beats a reduction of each fold


class RidgeSearch(Generic[Trial]):
    """Keeps the best of the trials that `attempt` makes. Only a gain of more than `margin` displaces an earlier one."""

    def __init__(
        self,
        attempt: Callable[[float], Trial],
        error: Callable[[Trial], float],
        margin: float = _TIE,
        seconds_left: Callable[[], float] = lambda: math.inf,
    ) -> None:
        self._attempt, self._error, self._margin, self._seconds_left = attempt, error, margin, seconds_left
        self._best: tuple[float, Trial] | None = None
        self._to_beat, self._count, self._seconds = math.inf, 0, 0.0

    def among(self, choices: Iterable[float]) -> tuple[float, Trial]:
        """The best ridge so far and its trial. A tie goes to the larger ridge."""
        for alpha in sorted(choices, reverse=True):
            self._improves(alpha)
        if self._best is None:
            raise LinAlgError("No ridge gives finite predictions: the kernel's values overflow or are not numbers.")
        return self._best

    def scan(self, scale: float) -> tuple[float, Trial]:
        """Where trials are cheap: decades around `scale`, and then finer steps."""
        best = self.among(scale * 10**_DECADES)
        for step in _REFINEMENTS:
            best = self.among(best[0] * 10.0 ** np.array([step, -step]))
        return best

    def walk(self, guess: float, most_trials: int, least: float = 0.0) -> tuple[float, Trial]:
        """Where they are costly: downhill from a guess, and not below `least`."""
        self._improves(alpha := (guess := max(guess, least)))
        for stride in (_STRIDE, 1 / _STRIDE):
            while self._count < most_trials and (step := float(f"{alpha * stride:.4g}")) >= least:
                if not self._improves(step):
                    break
                alpha = step
            if alpha != guess:
                break
        return self.among(())

    def _improves(self, alpha: float) -> bool:
        if self._best is not None and self._seconds_left() < 2 * self._seconds:
            return False
        self._count, started, error = self._count + 1, time.monotonic(), math.inf
        with suppress(LinAlgError):
            error = self._error(trial := self._attempt(alpha))
        self._seconds = time.monotonic() - started
        if is_better := error < self._to_beat:
            self._best, self._to_beat = (float(alpha), trial), error - self._margin * abs(error)
        return is_better


def choices_in(alpha: Ridge) -> tuple[float, ...] | None:
    return (alpha,) if isinstance(alpha, int | float) else alpha


def outputs_by_ridge(
    system: System, validation: Validation, choices: tuple[float, ...] | None, scale: float
) -> Callable[[float], Floats]:
    """The cheapest way to the held-out outputs of these ridges, under a quadratic loss."""
    path: dict[float, Floats] = {}
    if not system.min_rcond and (choices is None or len(choices) > _BREAK_EVEN):
        has_few_folds = validation.tests is not None and len(validation.tests) <= _MAX_PATH_FOLDS
        if validation.refitting_is_cheaper or (choices is not None and has_few_folds):
            path = held_out_path(system, validation, scale * 10**_DECADES if choices is None else np.array(choices))
        elif choices is None or min(choices) > 0:
            return lambda alpha: system.held_out(alpha, validation, system.spectral(alpha)).outputs
    return lambda alpha: path[alpha] if alpha in path else system.held_out(alpha, validation).outputs


def typical_ridge(diagonal: Floats, problem: Problem) -> float:
    """The ridge at which noise and signal are equally strong."""
    return float(np.average(np.abs(diagonal), weights=problem.weights) or 1.0) * problem.typical_weight
