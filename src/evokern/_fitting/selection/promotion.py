"""Tuning the survivors of a search further, on larger subsamples.

More rows reveal finer structure, so the constants that suit a small subsample are too smooth for the whole table.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from evokern._fitting.selection.ranking import Ranking, affordable
from evokern._fitting.selection.stacking import stack_weights
from evokern._gp.candidate import Candidate, Result
from evokern._gp.problem import Problem
from evokern._gp.sampling import subsample
from evokern._gp.work import cholesky_work, gram_work, rows_within
from evokern._likelihoods.losses import LOSSES

# Each rung: its rows, its tuning steps, and the share of the work still left that it may use.
RUNGS = ((2500, 3, 0.36), (4500, 2, 1.0))
MAX_PROMOTED = 8

Score = Callable[[Problem, list[Candidate]], list[Result | None]]


def promote(ranking: Ranking, problem: Problem, work: float, memory: float, score: Score) -> Ranking:
    """`score` gives None for a candidate that it had no time for."""
    for rung_rows, most_steps, share in RUNGS:
        rows = int(min(rung_rows, len(problem), rows_within(memory)))
        if rows <= ranking.rows[0]:
            continue
        larger = subsample(problem, rows)
        contenders = [index for index in ranking.contenders() if ranking.results[index].candidate.tuning_steps]
        candidates = {}
        for index in contenders:
            candidate = ranking.results[index].candidate
            candidates[index] = replace(candidate, tuning_steps=min(most_steps, candidate.tuning_steps), is_tied=False)
        costs = [tuning_work(candidate, larger) for candidate in candidates.values()]
        allowance = work if rows == len(problem) else share * work
        promoted = affordable(contenders, costs, max(allowance, min(costs[0], work)))
        if not promoted:
            break
        work -= sum(costs[: len(promoted)])
        results = zip(promoted, score(larger, [candidates[index] for index in promoted]), strict=True)
        solved = {index: result for index, result in results if result is not None and math.isfinite(result.score)}
        if solved:
            held_out = [result.held_out for result in solved.values() if result.held_out is not None]
            ranking = ranking.after(solved, rows, stack_weights(larger, held_out, MAX_PROMOTED))[0]
    return ranking


def tuning_work(candidate: Candidate, problem: Problem) -> float:
    step = 3 * cholesky_work(len(problem)) + 6.5 * gram_work(candidate.kernel, problem.inputs)
    solves = 1 if LOSSES[candidate.loss].is_quadratic else 2 * problem.n_outputs
    return (candidate.tuning_steps + 1) * step * solves
