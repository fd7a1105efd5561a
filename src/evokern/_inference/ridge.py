"""Choosing the ridge by validation."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.linalg import LinAlgError

from evokern._inference.problem import Problem
from evokern._inference.ridge_path import held_out_path
from evokern._inference.solving import System
from evokern._inference.validation import Validation
from evokern._typing import Floats

_DECADES = np.arange(4.0, -11.0, -1.0)  # relative to the kernel's diagonal
_REFINEMENTS = (0.5, 0.25, 0.125)
_TIE = 1e-9

# Reducing a matrix once, to serve every ridge, costs about as much as factorising it for this many.
_BREAK_EVEN = 8
_MAX_PATH_FOLDS = 6  # with more, one eigendecomposition of the whole beats a reduction of each fold


def choose_ridge(
    system: System, problem: Problem, choices: tuple[float, ...] | None, transform: str | None
) -> tuple[float, Floats]:
    """The best of the choices, or of all ridges if there are none, and its held-out outputs."""
    if choices is not None and len(choices) == 1:
        return choices[0], system.held_out(choices[0], problem.validation).outputs
    scale = typical_ridge(system.gram.diagonal(), problem)
    outputs = _outputs_by_ridge(system, problem.validation, choices, scale)
    return best_ridge(outputs, lambda held_out: problem.error_of_outputs(held_out, transform), choices, scale)


def _outputs_by_ridge(
    system: System, validation: Validation, choices: tuple[float, ...] | None, scale: float
) -> Callable[[float], Floats]:
    """The cheapest way to the held-out outputs of these ridges."""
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


def best_ridge(
    outputs: Callable[[float], Floats],
    error: Callable[[Floats], float],
    choices: tuple[float, ...] | None,
    scale: float,
) -> tuple[float, Floats]:
    """Try the choices, or decades around `scale` and then finer steps. A tie goes to the larger ridge."""
    best: tuple[float, float, Floats] | None = None

    def consider(alpha: float) -> None:
        nonlocal best
        with suppress(LinAlgError):
            held_out = outputs(alpha)
            found = error(held_out)
            if np.isfinite(found) and (best is None or found < best[0] - _TIE * abs(best[0])):
                best = found, float(alpha), held_out

    for alpha in scale * 10**_DECADES if choices is None else sorted(choices, reverse=True):
        consider(alpha)
    if best is None:
        raise LinAlgError("No ridge gives finite predictions: the kernel's values overflow or are not numbers.")
    for step in _REFINEMENTS if choices is None else ():
        for alpha in best[1] * 10.0 ** np.array([step, -step]):
            consider(alpha)
    return best[1:]
