"""Where in a fit the noise is learned: before a search, after it, or for a kernel that is given."""

import math
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
from numpy.linalg import LinAlgError

from evokern._fitting.context import Context
from evokern._fitting.noise.errors import least_ridge
from evokern._fitting.noise.learning import Pilot, learn_trust
from evokern._fitting.selection.ranking import Ranking
from evokern._fitting.selection.stacking import comparable_losses, stack_weights
from evokern._fitting.settings import Settings
from evokern._fitting.training import Training
from evokern._gp.candidate import Candidate, Result
from evokern._gp.problem import Problem
from evokern._gp.sampling import subsample
from evokern._gp.scoring import Scorer, has_evidence
from evokern._gp.work import candidate_bytes
from evokern._typing import Floats, Indices
from evokern.kernels import Kernel
from evokern.search._backends import start_workers

_SCREENED_ROWS, _GIVEN_ROWS = 400, 1200
_FIRST_STEPS, _RETUNING_STEPS = 8, 3
_MOST_RETUNED = 16
_MOST_SCREENING, _MOST_RETUNING = 0.3, 0.5  # of the time that is left


def screened(training: Training, kernel: Kernel, context: Context) -> Training:
    """Without the outliers that would mislead a search, as far as a plain kernel can tell, and with known errors."""
    kind, transform = _kind(training, context), context.settings.target_transform
    if kind not in ("auto", "robust") and training.whole.errors is None:
        return training
    candidate = Candidate(
        kernel, target_transform=None if transform == "auto" else transform, tuning_steps=_FIRST_STEPS
    )
    deadline = context.budget.deadline_that_leaves(math.inf, 1 - _MOST_SCREENING)
    with suppress(LinAlgError):
        pilot = Pilot(candidate, _scorer(context.settings, deadline), _SCREENED_ROWS).on(training.whole)
        return training.reweighted(learn_trust(training.whole, pilot, kind, may_vary=False))
    return training


def reconsidered(
    training: Training, finalists: list[Result], rows: int, context: Context
) -> tuple[Training, list[Result]]:
    """The noise as the best finalist sees it; and the finalists, tuned again if that changed the rows' precisions."""
    kind = _kind(training, context)
    best = next((each.candidate for each in finalists if each.candidate.kernel.is_positive_semidefinite), None)
    if best is None or (kind == "constant" and training.whole.errors is None):
        return training, finalists
    deadline = context.budget.deadline_that_leaves(math.inf, 1 - _MOST_RETUNING)
    pilot = Pilot(
        _retunable(best), _scorer(context.settings, deadline), max(rows, min(len(training.whole), _SCREENED_ROWS))
    )
    if not context.budget.resources.seconds_left():
        return training, finalists
    trust = learn_trust(training.whole, pilot, kind, training.outliers)
    if np.allclose(trust, training.trust, rtol=0.05):
        return training, finalists

    learned = training.reweighted(trust)
    is_settled = np.array_equal(learned.outliers, training.outliers)  # else the old ranking was misled
    contenders = _contenders(finalists, subsample(training.problem, rows), context) if is_settled else finalists
    candidates = [_retunable(each.candidate) for each in contenders]
    if training.whole.errors is not None:  # their size among the outputs depends on the transform
        candidates = [each for each in candidates if each.target_transform == best.target_transform]
    sample = subsample(learned.problem, rows)
    scorer = Scorer(sample, context.settings.alpha, deadline, _by_evidence(sample, context))
    room = context.budget.resources.room_for(candidate_bytes(rows))
    context.announce("tuning the best kernels to the noise")
    with closing(start_workers(scorer, context.search.n_jobs, room)) as workers:
        results = list(workers.map([each if each.tuning_steps else _freed(each) for each in candidates]))
    usable = sorted((each for each in results if each and math.isfinite(each.score)), key=lambda each: each.score)
    return (learned, usable) if usable else (training, finalists)


def given_noise(training: Training, candidate: Candidate, settings: Settings) -> Training:
    """The kernel stays as it is. Noise that was learned on these very rows is not learned again."""
    if settings.noise.trust is not None and settings.noise.digest == training.digest:
        return replace(training, noise=settings.noise)
    if settings.noise.kind == "constant" and training.whole.errors is None:
        return training
    if not candidate.kernel.is_positive_semidefinite:
        raise ValueError("noise and y_std need a positive semidefinite kernel, for which a variance means something.")
    with suppress(LinAlgError):  # which the fit itself will report
        pilot = Pilot(candidate, _scorer(settings, math.inf), _GIVEN_ROWS).on(training.whole)
        return training.reweighted(learn_trust(training.whole, pilot, settings.noise.kind))
    return training


def carried_over(training: Training, old: Indices, old_trust: Floats, candidate: Candidate) -> Training:
    """For rows added to the `old` ones: the same kinds of noise, on the scale that the old ridge suits."""
    kind, whole, old_rows = training.noise.kind, training.whole, training.given_rows().places[old]
    trust, was_kept = np.ones(len(whole)), old_trust > 0
    if kind != "robust":
        trust[old_rows[~was_kept]] = 0
        kind = "varying" if kind != "constant" and np.ptp(old_trust[was_kept]) > 1e-9 else "constant"
    if candidate.kernel.is_positive_semidefinite and (kind != "constant" or whole.errors is not None):
        pilot = Pilot(candidate, lambda problem, each: Scorer(problem)(each), _GIVEN_ROWS)
        trust[trust > 0] = learn_trust(whole.reweighted(trust), pilot, kind)
        both = was_kept & (trust[old_rows] > 0)
        trust *= np.exp(np.log(old_trust[both] / trust[old_rows[both]]).mean())
    return training.reweighted(trust)


def within_known_errors(ranking: Ranking, problem: Problem) -> Ranking:
    """With ridges that fit the rows no closer than their known errors allow."""
    results = list(ranking.results)
    for index in ranking.contenders():
        candidate = results[index].candidate
        if isinstance(candidate.alpha, float) and (least := least_ridge(problem, candidate)) > candidate.alpha:
            results[index] = replace(results[index], candidate=replace(candidate, alpha=least))
    return replace(ranking, results=results)


def _contenders(finalists: list[Result], sample: Problem, context: Context) -> list[Result]:
    """The winner, and those that would be blended."""
    held_out = [each.held_out for each in finalists if each.held_out is not None]
    if len(held_out) < len(finalists):
        return finalists
    losses = comparable_losses(sample, finalists, _by_evidence(sample, context))
    weights = stack_weights(sample, held_out, _MOST_RETUNED, losses=losses)
    return [each for place, each in enumerate(finalists) if weights[place] or not place]


def _by_evidence(sample: Problem, context: Context) -> bool:
    return context.search.strategy._conventions.prefers_evidence and has_evidence(sample, context.settings.alpha)


def _kind(training: Training, context: Context) -> str:
    """Unless asked to, the papers' searches treat every row alike."""
    is_left = training.noise.kind == "auto" and not context.search.strategy._conventions.tunes_constants
    return "constant" if is_left else training.noise.kind


def _scorer(settings: Settings, deadline: float) -> Callable[[Problem, Candidate], Result | None]:
    return lambda problem, each: Scorer(problem, settings.alpha, deadline)(each if each.tuning_steps else _freed(each))


def _retunable(candidate: Candidate) -> Candidate:
    return replace(candidate, tuning_steps=min(candidate.tuning_steps, _RETUNING_STEPS), cutoff=math.inf)


def _freed(candidate: Candidate) -> Candidate:
    return replace(candidate, alpha=None)
