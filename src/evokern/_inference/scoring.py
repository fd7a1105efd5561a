"""From a candidate to its result: tune, validate, and charge for what was tuned."""

import time
from dataclasses import dataclass, replace

import numpy as np
from numpy.linalg import LinAlgError

from evokern._inference.candidate import Candidate, Result, Ridge
from evokern._inference.likelihoods import LIKELIHOODS
from evokern._inference.problem import Problem
from evokern._inference.solvers.exact import validate
from evokern._inference.tuning.log_loss import tune_log_loss
from evokern._inference.tuning.newton import Tuned, tune
from evokern._inference.tuning.priors import TYPICAL_RIDGE
from evokern._inference.work import cholesky_work
from evokern._typing import Floats
from evokern.kernels import Kernel, Leaf, Scale, Shift, Sum
from evokern.kernels._gram import diagonal
from evokern.kernels._statistics import Statistics

_PER_LEAF = 1.0  # a leaf is charged as this many tuned constants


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
        problem, transform, tuned = self.problem, candidate.target_transform, self._tune(candidate)
        kernel, alpha = _normalised(tuned.kernel, tuned.alpha, problem)
        result, outputs = self._score(replace(candidate, kernel=kernel, alpha=alpha))
        result = replace(result, work=result.work + tuned.work)
        if not np.isfinite(result.error):
            return result

        # Tuning k constants on n rows shrinks validation residuals by about k / n, so they are enlarged again.
        targets = problem.encoded(transform)[problem.validation.rows]
        charge = tuned.freedom + _PER_LEAF * len(kernel.leaves())
        optimism = min(charge / (len(problem) * targets.shape[1]), 1.0)
        residuals = LIKELIHOODS[candidate.loss].residuals(targets, outputs)
        held_out = problem.predictions(outputs - optimism * residuals, transform)
        score, relevance = max(problem.error(held_out), result.error), _relevance(tuned, problem.inputs.statistics)
        return replace(result, score=score, optimism=optimism, relevance=relevance, held_out=held_out)

    def _tune(self, candidate: Candidate) -> Tuned:
        problem, steps = self.problem, candidate.tuning_steps
        if isinstance(candidate.alpha, float) and candidate.alpha > 0:
            kernel, alpha = _normalised(candidate.kernel, candidate.alpha, problem)
        else:
            kernel, alpha = _normalised(candidate.kernel, 1.0, problem)[0], TYPICAL_RIDGE * problem.typical_weight
        if not kernel.is_positive_semidefinite:  # the evidence does not exist
            return Tuned(kernel, alpha, 0.0, np.ones(len(_all_constants(kernel, problem.inputs.statistics))), 0.0)
        if (likelihood := LIKELIHOODS[candidate.loss]).is_quadratic:
            return tune(
                problem, kernel, alpha, candidate.target_transform, steps, self.out_of_time, tied=candidate.is_tied
            )
        return tune_log_loss(problem, likelihood, kernel, alpha, steps, self.out_of_time, tied=candidate.is_tied)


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
    # Each constant is replaced by its own place in `information`, from 1 because constants are positive.
    labelled = tuned.kernel._with_constants(iter(np.arange(1.0, len(tuned.information) + 1).tolist()))

    def of_leaf(leaf: Leaf) -> Floats:
        relevance = np.zeros(len(leaf._columns(statistics)))
        for name in leaf.tunable:
            information = tuned.information[np.array(getattr(leaf, name), dtype=int, ndmin=1) - 1]
            relevance += information if name in leaf._per_column else information.sum()
        return relevance

    return tuple(of_leaf(leaf) for leaf in labelled.leaves())
