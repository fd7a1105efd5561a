"""Stacking the finalists, settling the winner, and promoting those that were tuned on a subsample."""

import math
from contextlib import closing
from dataclasses import replace
from functools import partial

import numpy as np

from evokern._fitting.budget import PROMOTION_WORK, Budget
from evokern._fitting.context import Context
from evokern._fitting.selection.leaderboard import presentable
from evokern._fitting.selection.promotion import MAX_PROMOTED, promote
from evokern._fitting.selection.ranking import Ranking
from evokern._fitting.selection.sharp_effects import sharp_effects
from evokern._fitting.selection.stacking import comparable_losses, stack_weights
from evokern._gp.candidate import Candidate, Result
from evokern._gp.problem import Problem
from evokern._gp.scoring import Scorer, has_evidence
from evokern._gp.singularities import away_from_singularity
from evokern._gp.solvers.exact import validate
from evokern._gp.work import candidate_bytes
from evokern._typing import Floats
from evokern.search._backends import start_workers
from evokern.search._base import Search

_MOST_MOVING, _MOST_PROMOTING = 0.3, 0.35  # shares of the time that is left
_HARDLY_WORSE = 2.0  # nats


def rank_finalists(finalists: list[Result], sample: Problem, problem: Problem, context: Context) -> Ranking:
    """`finalists` were the best on `sample`, which is all or some rows of `problem`."""
    budget, interruption, max_members = context.budget, context.interruption, context.search.max_members
    conventions, is_tuned = context.search.strategy._conventions, finalists[0].held_out is not None
    if conventions.evolves_ridge and context.settings.alpha is None:
        finalists = _away_from_singularity(finalists, sample, context)
    is_promoted = is_tuned and len(sample) < len(problem)
    losses = None
    if is_tuned and conventions.prefers_evidence:
        by_evidence = has_evidence(sample, context.settings.alpha)
        losses = comparable_losses(sample, finalists, by_evidence)
        winner = _plainest_of_the_best(finalists, losses, sample) if by_evidence else 0
        order = [winner, *(index for index in range(len(finalists)) if index != winner)]
        finalists, losses = [finalists[index] for index in order], losses[order]
    weights = _stack(finalists, losses, sample, budget, MAX_PROMOTED if is_promoted else max_members)
    ranking = Ranking(finalists, [len(sample)] * len(finalists), weights)
    if is_promoted and not interruption.happened:
        work = min(PROMOTION_WORK, _MOST_PROMOTING * budget.work_left())
        score = partial(_score_promoted, context, budget.deadline_that_leaves(math.inf, 1 - _MOST_PROMOTING))
        with interruption.survived():
            ranking = promote(ranking, problem, work, budget.resources.memory, score)
            if ranking.rows[0] < len(problem) and budget.resources.seconds_left():
                ranking = _with_sharp_effects(ranking, sample, problem, context.search.strategy)
    rounded = partial(presentable, statistics=problem.inputs.statistics, keep_alpha=context.settings.alpha is not None)
    return replace(
        ranking, results=[replace(result, candidate=rounded(result.candidate)) for result in ranking.results]
    )


def _with_sharp_effects(ranking: Ranking, sample: Problem, problem: Problem, search: Search) -> Ranking:
    """Each finalist gains the term, if the search's settings allow it."""
    if (term := sharp_effects(ranking.results[0].candidate, sample, problem)) is None:
        return ranking

    def extended(result: Result) -> Result:
        if not isinstance(alpha := result.candidate.alpha, float) or not alpha:
            return result
        candidate = replace(result.candidate, kernel=result.candidate.kernel + alpha / problem.typical_weight * term)
        return replace(result, candidate=candidate) if search._could_have_found(candidate) else result

    return replace(ranking, results=list(map(extended, ranking.results)))


def _plainest_of_the_best(finalists: list[Result], losses: Floats, sample: Problem) -> int:
    """The formula to show: that with the fewest constants, of those that the rows can hardly tell from the best."""
    statistics = sample.inputs.statistics
    near = np.flatnonzero((losses - losses.min()) * len(sample) <= _HARDLY_WORSE).tolist()

    def count(index: int) -> int:
        return sum(len(group.values) for group in finalists[index].candidate.kernel._constants(statistics))

    return min(near, key=lambda index: (count(index), losses[index]))


def _away_from_singularity(finalists: list[Result], sample: Problem, context: Context) -> list[Result]:
    """The winner first, and the others only if they may be blended, as far as time and Ctrl-C allow."""
    (winner, *others), budget = finalists, context.budget
    with context.interruption.survived():
        winner = away_from_singularity(winner, sample, budget.resources.deadline)
        if context.search.max_members > 1 and not context.interruption.happened:
            deadline = budget.deadline_that_leaves(math.inf, 1 - _MOST_MOVING)
            others = sorted(
                (away_from_singularity(result, sample, deadline) for result in others), key=lambda r: r.score
            )
    return [winner, *others]


def _stack(finalists: list[Result], losses: Floats | None, sample: Problem, budget: Budget, max_members: int) -> Floats:
    weights = np.eye(len(finalists))[0]
    if max_members > 1 and len(finalists) > 1:
        held_out = budget.resources.map(partial(_held_out, sample, budget), finalists, candidate_bytes(len(sample)))
        if known := {index: predictions for index, predictions in enumerate(held_out) if predictions is not None}:
            weights[0], is_founder = 0.0, [finalists[index].candidate.is_baseline for index in known]
            weights[list(known)] = stack_weights(sample, list(known.values()), max_members, None, losses, is_founder)
    return weights


def _held_out(problem: Problem, budget: Budget, result: Result) -> Floats | None:
    """Only tuned results come with their predictions. None if there is no time to compute them."""
    if result.held_out is not None or not math.isfinite(result.score) or not budget.resources.seconds_left():
        return result.held_out
    return problem.predictions(validate(problem, result.candidate)[1], result.candidate.target_transform)


def _score_promoted(context: Context, deadline: float, problem: Problem, batch: list[Candidate]) -> list[Result | None]:
    context.announce(f"tuning the best kernels on {len(problem):,} rows")
    return _score_all(context, deadline, problem, batch)


def _score_all(context: Context, deadline: float, problem: Problem, batch: list[Candidate]) -> list[Result | None]:
    room = context.budget.resources.room_for(candidate_bytes(len(problem)))
    with closing(
        start_workers(Scorer(problem, context.settings.alpha, deadline), context.search.n_jobs, room)
    ) as workers:
        return list(workers.map(batch))
