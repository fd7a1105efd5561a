"""The course of a fit that searches: search on some rows, select, fit on all, and blend."""

import time
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from evokern._fitting.budget import FINAL_WORK, PROMOTION_WORK, Budget, search_rows
from evokern._fitting.building import assemble
from evokern._fitting.context import Context
from evokern._fitting.final_fits import fit_finalists
from evokern._fitting.given import default_kernel
from evokern._fitting.noise.stages import reconsidered, screened, within_known_errors
from evokern._fitting.preparation import prepare
from evokern._fitting.searching.resuming import Session
from evokern._fitting.searching.running import run_search
from evokern._fitting.searching.starting import Start
from evokern._fitting.selection.finalists import rank_finalists
from evokern._fitting.selection.leaderboard import leaderboard
from evokern._fitting.selection.pooling import SAMPLING_WORK, is_sampled, pooled
from evokern._fitting.selection.promotion import MAX_PROMOTED, RUNGS, tuning_work
from evokern._fitting.settings import SearchSettings, Settings
from evokern._fitting.training import Data, Training
from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._gp.sampling import subsample
from evokern._gp.work import cholesky_work
from evokern._model.census import NO_CENSUS
from evokern._model.model import Model
from evokern._runtime.blas import one_blas_thread
from evokern._runtime.resources import Resources
from evokern.search._backends import thread_count
from evokern.search._driver import StopReason

_MOST_RESERVED, _MOST_RESERVED_IF_ALL_ROWS = 0.75, 0.4  # shares of the time, for what follows the search
_CONCLUDING = 60  # factorisations' worth of work, to polish the winner or settle its ridge


@dataclass(frozen=True, eq=False)
class Evolution:
    """How a model was found. `finalists` are the rows of `leaderboard`."""

    finalists: list[Candidate]
    leaderboard: pd.DataFrame
    history: pd.DataFrame
    stop_reason: StopReason
    seed: int
    cv: Any = None
    session: Session | None = None  # None if a file could not hold it


def fit_evolved(data: Data, settings: Settings, search: SearchSettings, start: Start) -> tuple[Model, Evolution]:
    resources = Resources(settings.memory, thread_count(search.n_jobs), time.time() + search.seconds)
    training = prepare(data, settings, search.strategy._conventions, start.seed)
    with one_blas_thread():
        return evolve(training, Context(settings, search, Budget.of(resources)), start)


def evolve(training: Training, context: Context, start: Start) -> tuple[Model, Evolution]:
    search, interruption, settings = context.search, context.interruption, context.settings
    context.budget.check_time_for(training.whole)
    if training.whole.errors is not None or not start.kept_all_of(training.whole):
        training = screened(training, default_kernel(training.whole.inputs.statistics), context)
    problem, start = training.problem, start.on(training.problem)
    is_tuned = search.strategy._conventions.tunes_constants
    n_columns = len(problem.inputs.statistics.kinds)
    rows = start.rows or search_rows(len(problem), n_columns, is_tuned, search.seconds, context.settings.memory)
    sample, is_subsample = subsample(problem, rows), rows < len(problem)
    reserved = _MOST_RESERVED if is_subsample else _MOST_RESERVED_IF_ALL_ROWS
    deadline = context.budget.deadline_that_leaves(_work_after_search(sample, problem, context), reserved)

    finalists, session = run_search(sample, problem, context, start, deadline)
    if not interruption.happened:
        with interruption.survived():
            training, finalists = reconsidered(
                training, finalists, rows if is_subsample else len(training.whole), context
            )
        problem = training.problem
        sample = subsample(problem, rows) if is_subsample else problem
    ranking, census = rank_finalists(finalists, sample, problem, context), NO_CENSUS
    if not interruption.happened:
        with interruption.survived():
            ranking, census = pooled(ranking, problem, context)
    if settings.alpha is None:
        ranking = within_known_errors(ranking, problem)
    max_members = 1 if interruption.happened and is_subsample else search.max_members
    ranking, fits = fit_finalists(ranking, problem, context, max_members)
    optimism = float(ranking.weights @ [result.optimism for result in ranking.results])
    model = assemble(training, fits, ranking.weights, optimism, census)

    board = leaderboard(ranking.results, ranking.weights, problem.is_classification)
    assert session.stop_reason is not None
    return model, Evolution(
        finalists=[result.candidate for result in ranking.results],
        leaderboard=board.assign(rows=ranking.rows) if is_subsample else board,
        history=pd.DataFrame(session.run.history),
        stop_reason="interrupted" if interruption.happened else session.stop_reason,
        seed=start.seed,
        cv=training.cv,
        session=session,
    )


def _work_after_search(sample: Problem, problem: Problem, context: Context) -> float:
    """An estimate for a kernel of ordinary size. A solver that cannot fit in memory is refused here, at once."""
    statistics, max_members = problem.inputs.statistics, context.search.max_members
    kernel = default_kernel(statistics)._resolve(statistics)
    typical = Candidate(kernel + kernel + kernel, 1.0, tuning_steps=RUNGS[0][1])
    if context.settings.loss != "auto":
        typical = replace(typical, loss=context.settings.loss)
    solver, concluding = context.solver_for(problem, typical), _CONCLUDING * cholesky_work(len(sample))
    if len(sample) == len(problem):
        concluding += SAMPLING_WORK * is_sampled(problem, context)
        return concluding + (max_members + 1) * solver.planned_work(problem, typical)
    one_fit = solver.planned_work(problem, replace(typical, alpha=None))
    promoting = min(MAX_PROMOTED * tuning_work(typical, problem), PROMOTION_WORK)
    return concluding + promoting + min(max_members * one_fit, max(FINAL_WORK, one_fit))
