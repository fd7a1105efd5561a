"""From a candidate to its result: tune, validate, and charge for what was tuned."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.linalg import LinAlgError

from evokern._network.candidate import Candidate, Result, Ridge
from evokern._network.exact import validate
from evokern._network.margin_tuning import tune_margin
from evokern._network.priors import TYPICAL_RIDGE
from evokern._network.problem import Problem
from evokern._network.pruning import pruned
from evokern._network.tuning import Tuned, tune
from evokern._network.work import cholesky_work
from evokern._typing import Floats
from evokern.kernels import Kernel, Leaf, Scale, Shift, Sum
from evokern.kernels._gram import diagonal
from evokern.kernels._statistics import Statistics

# Charges, in tuned constants' worth.
_PER_LEAF = 1.0
_UNPRUNED = 0.8  # times the log of the rows; this is how much accuracy pruning may give up

_RESIDUAL_FLOOR = 3e-3  # of the target's deviation; makes a charge count even where the fit is perfect


@dataclass
class Scorer:
    """Scores candidates on one problem. `alpha` is the user's choice, if any, which overrides the candidates'."""

    problem: Problem
    alpha: Ridge = None
    deadline: float = np.inf

    def out_of_time(self) -> bool:
        return time.time() >= self.deadline

    def __call__(self, candidate: Candidate) -> Result | None:
        """A candidate that cannot be solved is a result too. None means that time ran out before it began."""
        if self.out_of_time():
            return None
        candidate = replace(candidate, kernel=candidate.kernel._resolve(self.problem.inputs.statistics))
        try:
            with np.errstate(all="ignore"):
                return self._tune_and_score(candidate) if candidate.tuning_steps else self._score(candidate)[0]
        except (LinAlgError, OverflowError, ZeroDivisionError):
            return Result(candidate, work=cholesky_work(len(self.problem)))

    def _score(self, candidate: Candidate) -> tuple[Result, Floats]:
        asked = candidate if self.alpha is None else replace(candidate, alpha=self.alpha)
        alpha, outputs, work = validate(self.problem, asked)
        error = self.problem.error_of_outputs(outputs, candidate.target_transform)
        return Result(replace(candidate, alpha=float(alpha)), error, error, work=work), outputs

    def _tune_and_score(self, candidate: Candidate) -> Result:
        tuned = self._tune(candidate)
        kernel, alpha = _normalised(tuned.kernel, tuned.alpha, self.problem)
        charge = tuned.freedom + _PER_LEAF * len(kernel.leaves())
        surcharge = _UNPRUNED * np.log(len(self.problem))
        result = self._charged(replace(candidate, kernel=kernel, alpha=alpha), charge, surcharge)
        relevance, work = _relevance(tuned, self.problem.inputs.statistics), tuned.work + result.work
        if result.score < candidate.prune_below and candidate.loss == "squared":
            return self._pruned(replace(result, relevance=relevance, work=work), charge)
        return replace(result, relevance=relevance, work=work)

    def _pruned(self, result: Result, charge: float) -> Result:
        """The charge stays that of the whole kernel, because choosing what to drop is tuning too."""
        work = result.work

        def score(kernel: Kernel) -> Result:
            nonlocal work
            kernel, alpha = _normalised(kernel, cast(float, result.candidate.alpha), self.problem)
            trial = self._charged(replace(result.candidate, kernel=kernel, alpha=alpha), charge)
            work += trial.work
            return trial

        def is_good_enough(kernel: Kernel) -> bool:
            with suppress(LinAlgError):
                return not self.out_of_time() and score(kernel).score <= result.score
            return False

        kernel, relevance = pruned(result.candidate.kernel, result.relevance, is_good_enough)
        return replace(score(kernel), relevance=relevance, work=work)

    def _charged(self, candidate: Candidate, charge: float, surcharge: float = 0.0) -> Result:
        """Tuning k constants on n rows shrinks validation residuals by about k / n, so they are enlarged again.

        The surcharge counts in the score, but not in the predictions that are stacked.
        """
        problem, transform = self.problem, candidate.target_transform
        result, outputs = self._score(candidate)
        if not np.isfinite(result.error):
            return result
        targets = problem.encoded(transform)[problem.validation.rows]
        residuals = targets - (outputs if candidate.loss == "squared" else np.clip(outputs, -1, 1))
        residuals += np.clip(1e6 * residuals, -_RESIDUAL_FLOOR, _RESIDUAL_FLOOR)
        optimism, extra = (min(count / (len(problem) * targets.shape[1]), 1.0) for count in (charge, surcharge))
        held_out = problem.predictions(outputs - optimism * residuals, transform)
        judged = problem.predictions(outputs - (optimism + extra) * residuals, transform) if extra else held_out
        return replace(result, score=max(problem.error(judged), result.error), optimism=optimism, held_out=held_out)

    def _tune(self, candidate: Candidate) -> Tuned:
        problem, steps = self.problem, candidate.tuning_steps
        if isinstance(candidate.alpha, float) and candidate.alpha > 0:
            kernel, alpha = _normalised(candidate.kernel, candidate.alpha, problem)
        else:
            kernel, alpha = _normalised(candidate.kernel, 1.0, problem)[0], TYPICAL_RIDGE * problem.typical_weight
        if not kernel.is_positive_semidefinite:  # the evidence does not exist
            return Tuned(kernel, alpha, 0.0, np.ones(len(_all_constants(kernel, problem.inputs.statistics))), 0.0)
        if candidate.loss == "squared":
            return tune(problem, kernel, alpha, candidate.target_transform, steps, self.out_of_time)
        return tune_margin(problem, kernel, alpha, steps, self.out_of_time)


def _normalised(kernel: Kernel, alpha: float, problem: Problem) -> tuple[Kernel, float]:
    """The same network with a kernel whose diagonal averages 1, so that weights read as shares."""
    level = float(np.abs(diagonal(kernel, problem.inputs)).mean())
    if not 1e-100 < level < 1e100:
        raise LinAlgError("The kernel vanishes or overflows.")
    return _scaled(kernel, 1 / level), alpha / level


def _scaled(kernel: Kernel, factor: float) -> Kernel:
    if isinstance(kernel, Sum):
        return Sum(_scaled(kernel.left, factor), _scaled(kernel.right, factor))
    if isinstance(kernel, Shift):
        return Shift(_scaled(kernel.kernel, factor), kernel.value * factor)
    return Scale(kernel.kernel, kernel.value * factor) if isinstance(kernel, Scale) else Scale(kernel, factor)


def _all_constants(kernel: Kernel, statistics: Statistics) -> list[float]:
    return [value for group in kernel._constants(statistics) for value in group.values]


def _relevance(tuned: Tuned, statistics: Statistics) -> tuple[Floats, ...]:
    """Sort the curvature along each constant by leaf and column."""
    labelled = tuned.kernel._with_constants(iter(np.arange(1.0, len(tuned.information) + 1).tolist()))

    def of_leaf(leaf: Leaf) -> Floats:
        relevance = np.zeros(len(leaf._columns(statistics)))
        for name in leaf.tunable:
            information = tuned.information[np.array(getattr(leaf, name), dtype=int, ndmin=1) - 1]
            relevance += information if name in leaf._per_column else information.sum()
        return relevance

    return tuple(of_leaf(leaf) for leaf in labelled.leaves())
