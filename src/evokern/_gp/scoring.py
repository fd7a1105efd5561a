"""From a candidate to its result: tune, validate, and score."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np
from numpy.linalg import LinAlgError

from evokern._gp.candidate import Candidate, Result, Ridge
from evokern._gp.problem import Problem
from evokern._gp.solvers.exact import validate
from evokern._gp.tuning import diagnostics
from evokern._gp.tuning.complexity import description_length
from evokern._gp.tuning.log_loss import tune_log_loss
from evokern._gp.tuning.newton import Tuned, tune
from evokern._gp.work import cholesky_work
from evokern._likelihoods.losses import LOSSES
from evokern._likelihoods.softmax import log_loss
from evokern._priors import LEAST_RIDGE, TYPICAL_RIDGE
from evokern._typing import Floats
from evokern.kernels import Kernel, Scale, Shift, Sum
from evokern.kernels._gram import diagonal

_INTERPOLATING_RCOND = 1e-15


@dataclass
class Scorer:
    """Scores candidates on one problem. `alpha` is the user's choice, if any, which overrides the candidates'.

    With `by_evidence`, a tuned candidate's score is exp(nats / rows), where the nats are the negative log of its
    evidence times its structure's prior. That is the typical error of predicting each row from those before it, as a
    share of the target's deviation. The evidence of class codes would reward fitting the codes far from any border, so
    for classes the nats are the labels' held-out log loss, one for each tuned constant, and those of the prior.
    Otherwise the score is the validation error, enlarged for the constants that were tuned.
    """

    problem: Problem
    alpha: Ridge = None
    deadline: float = np.inf
    by_evidence: bool = False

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

    def _score(self, candidate: Candidate, start: Floats | None = None) -> tuple[Result, Floats]:
        asked = candidate if self.alpha is None else replace(candidate, alpha=self.alpha)
        alpha, outputs, work = validate(self.problem, asked, start)
        error = self.problem.error_of_outputs(outputs, candidate.target_transform)
        return Result(replace(candidate, alpha=float(alpha)), error, error, work=work), outputs

    def _tune_and_score(self, candidate: Candidate) -> Result:
        problem, transform, statistics = self.problem, candidate.target_transform, self.problem.inputs.statistics
        length = description_length(candidate.kernel, statistics, len(problem))
        size, offset = len(problem) * problem.n_outputs, length + self._stretch(candidate)
        cutoff = candidate.cutoff if self.by_evidence and not problem.is_classification else math.inf
        tuned = self._tune(candidate, size * math.log(cutoff) - offset)
        score = float(np.exp((tuned.evidence + offset) / size))
        if cutoff < score < math.inf:
            return Result(candidate, work=tuned.work)
        kernel, alpha = _normalised(tuned.kernel, tuned.alpha, problem)
        candidate = replace(candidate, kernel=kernel, alpha=alpha, cutoff=math.inf)
        if self.alpha == 0 and len(problem.distinct[0]) == len(problem):  # a jitter would smooth, and not interpolate
            candidate = replace(candidate, min_rcond=max(candidate.min_rcond, _INTERPOLATING_RCOND))
        result, outputs = self._score(candidate, tuned.outputs)
        result = replace(result, work=result.work + tuned.work)
        if not np.isfinite(result.error):
            return result

        # Fitting k numbers to n rows shrinks validation residuals by about k / n, so they are enlarged again.
        apart = len(problem if problem.validation.tests is None else problem.distinct[0])  # groups hold out repeats too
        optimism = min((tuned.freedom + length / 2) / (apart * problem.n_outputs), 1.0)
        rows = problem.validation.rows
        residuals = LOSSES[candidate.loss].residuals(problem.encoded(transform)[rows], outputs)
        held_out = problem.predictions(outputs - optimism * residuals, transform)
        if not self.by_evidence:
            score = max(problem.error(held_out), result.error)
        elif problem.is_classification:
            score = _perplexity(problem, problem.predictions(outputs, transform), tuned.freedom + length)
        elif score == math.inf:  # indefinite kernels have no evidence, and this is about on its scale
            score = problem.error(held_out) / problem.error(np.average(problem.targets, 0, problem.weights)[None])
        return replace(
            result,
            score=score,
            optimism=optimism,
            held_out=held_out,
            relevance=diagnostics.relevance(tuned.kernel, tuned.information, statistics),
            slopes=None if tuned.weights is None else diagnostics.slopes(tuned.kernel, problem.inputs, tuned.weights),
            residual_association=diagnostics.residual_association(problem.inputs, rows, residuals),
        )

    def _stretch(self, candidate: Candidate) -> float:
        """The nats that put the evidence under a transform of the target on the scale of that without one."""
        problem = self.problem
        if not self.by_evidence or candidate.target_transform is None:
            return 0.0
        plain, own = (
            problem.target_map(each).log_jacobian(problem.targets) for each in (None, candidate.target_transform)
        )
        return float((plain - own).sum()) * (1 - problem.intercept / len(problem))

    def _tune(self, candidate: Candidate, cutoff: float) -> Tuned:
        problem, steps, tied = self.problem, candidate.tuning_steps, candidate.is_tied
        kernel, alpha = _normalised(
            candidate.kernel, candidate.alpha if isinstance(candidate.alpha, float) else 0.0, problem
        )
        if not (isinstance(candidate.alpha, float) and candidate.alpha > 0):
            alpha = (LEAST_RIDGE if self.alpha == 0 else TYPICAL_RIDGE) * problem.typical_weight
        if not kernel.is_positive_semidefinite:  # the evidence does not exist
            count = sum(len(group.values) for group in kernel._constants(problem.inputs.statistics))
            return Tuned(kernel, alpha, 0.0, np.ones(count), 0.0)
        if not (loss := LOSSES[candidate.loss]).is_quadratic:
            return tune_log_loss(problem, loss, kernel, alpha, steps, self.out_of_time, tied=tied)
        options = {"tied": tied, "holds_ridge": self.alpha == 0}
        return tune(
            problem, kernel, alpha, candidate.target_transform, steps, self.out_of_time, cutoff=cutoff, **options
        )


def has_evidence(problem: Problem, alpha: Ridge) -> bool:
    """Whether the evidence answers what the user asked: the rows are independent, and no scorer or ridge is given."""
    return problem.validation.tests is None and problem.metric == "rmse" and not alpha


def _perplexity(problem: Problem, held_out: Floats, charge: float) -> float:
    """exp of the nats a row that the labels take, given their held-out probabilities and a charge in nats."""
    counts = problem.weights / problem.typical_weight
    return math.exp((charge + log_loss(held_out, problem.targets, counts)) / counts.sum())


def _normalised(kernel: Kernel, alpha: float, problem: Problem) -> tuple[Kernel, float]:
    """The same network with a kernel whose diagonal averages 1, so that weights read as shares."""
    level = float(np.abs(diagonal(kernel, problem.inputs)).mean())
    if not 1e-100 < level < 1e100:
        raise LinAlgError("The kernel vanishes or overflows.")
    return _scaled(kernel, 1 / level), max(alpha / level, LEAST_RIDGE / 10 * problem.typical_weight)


def _scaled(kernel: Kernel, factor: float) -> Kernel:
    if isinstance(kernel, Sum):
        return Sum(_scaled(kernel.left, factor), _scaled(kernel.right, factor))
    if isinstance(kernel, Shift):
        return Shift(_scaled(kernel.kernel, factor), kernel.value * factor)
    return Scale(kernel.kernel, kernel.value * factor) if isinstance(kernel, Scale) else Scale(kernel, factor)
