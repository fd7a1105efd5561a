"""From the finalists of the default search to the one formula that is shown."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.linalg import LinAlgError

from evokern._inference.candidate import Candidate, Result
from evokern._inference.likelihoods import LIKELIHOODS
from evokern._inference.problem import Problem
from evokern._inference.scoring import Scorer
from evokern._inference.solvers.exact import validate
from evokern._typing import Floats
from evokern.kernels import Kernel, Radial
from evokern.search._auto.pruning import pruned, with_columns
from evokern.search._base import ScoreAll

_LOYALTY = 4.0  # what a squared departure from the stack counts for, against the squared score
_ROUNDS = 3
_MAX_SPLIT_COLUMNS, _MAX_SPLITS = 4, 4

# How far pruning may move the predictions, in mean square: a share of the error, within limits on the target's scale.
_SHARE_OF_ERROR, _LEAST_CHANGE, _MOST_CHANGE = 0.08, 1e-6, 1.5e-3


def representative(problem: Problem, finalists: list[Result], weights: Floats) -> int:
    """The finalist that scores well and stays close to the stack. The best score alone is often the luckiest."""
    if problem.metric != "rmse":
        return 0
    held_out = np.array([result.held_out for result in finalists])
    stack = np.tensordot(weights, held_out, 1)
    departures = np.array([_mean_square(predictions - stack, problem) for predictions in held_out])
    return int(np.argmin(np.square([result.score for result in finalists]) + _LOYALTY * departures))


def polished(result: Result, scorer: Scorer, score_all: ScoreAll, allows: Callable[[Candidate], bool]) -> Result:
    """Drop what the predictions do not need, and split small interactions that score better as sums."""
    if not LIKELIHOODS[result.candidate.loss].is_quadratic:  # only the evidence tells each column's relevance
        return result
    for _ in range(_ROUNDS):
        lean = _lean(result, scorer)
        splits = (replace(lean.candidate, kernel=kernel) for kernel in _splits(lean.candidate.kernel))
        candidates = list(islice(filter(allows, splits), _MAX_SPLITS))
        best = min([lean, *filter(None, score_all(candidates) if candidates else [])], key=lambda trial: trial.score)
        if best is result:
            break
        result = best
    return result


def _lean(result: Result, scorer: Scorer) -> Result:
    problem, candidate = scorer.problem, result.candidate
    assert result.held_out is not None
    error = _mean_square(result.held_out - problem.targets[problem.validation.rows], problem)
    tolerance = np.clip(_SHARE_OF_ERROR * error, _LEAST_CHANGE, _MOST_CHANGE)

    def predictions(kernel: Kernel) -> Floats:
        return problem.predictions(validate(problem, replace(candidate, kernel=kernel))[1], candidate.target_transform)

    def is_good_enough(kernel: Kernel) -> bool:
        with suppress(LinAlgError):
            return not scorer.out_of_time() and _mean_square(predictions(kernel) - before, problem) <= tolerance
        return False

    if scorer.out_of_time():
        return result
    with np.errstate(all="ignore"):
        before = predictions(candidate.kernel)
        kernel = pruned(candidate.kernel, result.relevance, is_good_enough)
    if kernel == candidate.kernel:
        return result
    lean = scorer(replace(candidate, kernel=kernel, is_baseline=False))
    return lean if lean is not None and math.isfinite(lean.score) else result


def _splits(kernel: Kernel) -> Iterator[Kernel]:
    """The kernel with one column of a small interaction as a leaf of its own, in every way."""
    if isinstance(kernel, Radial) and 1 < len(kernel.columns or ()) <= _MAX_SPLIT_COLUMNS:
        masks = np.eye(len(kernel.columns), dtype=bool)
        for alone in masks[:1] if len(masks) == 2 else masks:
            yield 0.5 * with_columns(kernel, iter([alone])) + 0.5 * with_columns(kernel, iter([~alone]))
    children = kernel.children
    for index, child in enumerate(children):
        for split in _splits(child):
            yield kernel.with_children(*children[:index], split, *children[index + 1 :])


def _mean_square(differences: Floats, problem: Problem) -> float:
    return float(np.average((differences / problem.units) ** 2, 0, problem.weights[problem.validation.rows]).mean())
