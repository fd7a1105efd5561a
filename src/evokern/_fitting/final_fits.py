"""The final fits: which finalists get one, by which solver, and how they are stacked."""

import math
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from numpy.linalg import LinAlgError

from evokern._fitting.budget import FINAL_WORK, Budget
from evokern._fitting.building import Fit
from evokern._fitting.context import Context
from evokern._fitting.selection.ranking import Ranking, affordable
from evokern._fitting.selection.stacking import stack_weights
from evokern._gp.candidate import Candidate, Result
from evokern._gp.problem import Problem
from evokern._gp.solvers.base import Solver
from evokern._gp.solvers.choosing import NEGLIGIBLE_WORK
from evokern._runtime.resources import Resources

_HURRIED_SECONDS = 10
_FEW_NETWORKS, _SPARE_WORK = 3, 400.0  # on many rows further networks gain little, so they must come cheap
_TUNED_RIDGE_WORK = 45.0  # a ridge that was tuned with the kernel seldom moves, so only cheap trials are made


class _Job(NamedTuple):
    candidate: Candidate
    solver: Solver
    guess: float | None  # where to look for the ridge, if it is to be chosen again


def fit_finalists(
    ranking: Ranking, problem: Problem, context: Context, max_members: int
) -> tuple[Ranking, dict[int, Fit]]:
    """The final ranking, and the fits by their place in it. The leader always has one.

    Ctrl-C before any network is fitted asks for a quick one, and a second Ctrl-C gives up.
    """
    if context.interruption.happened:
        return _finish(ranking, problem, context, max_members)
    with context.interruption.survived():
        return _finish(ranking, problem, context, max_members)
    deadline = min(context.budget.resources.deadline, time.time() + _HURRIED_SECONDS)
    hurried = Budget.of(replace(context.budget.resources, deadline=deadline))
    return _finish(ranking, problem, replace(context, budget=hurried), 1)


def _finish(ranking: Ranking, problem: Problem, context: Context, max_members: int) -> tuple[Ranking, dict[int, Fit]]:
    contenders = ranking.contenders()
    reserves = ranking.reserves() if ranking.rows[0] < len(problem) else []
    jobs = _plan(ranking, contenders + reserves if max_members > 1 else [0], problem, context)
    context.announce(f"fitting on {len(problem):,} rows with the {jobs[0].solver.name} solver")
    fits = _fit_all(jobs, problem, context)
    if not fits:
        raise ValueError(f"Cannot fit {jobs[0].candidate.kernel:.3} on all the rows: its solution is not finite.")
    is_as_scored = jobs[0].solver.is_exact and ranking.rows[0] == len(problem)
    if is_as_scored and list(fits) == contenders and sum(ranking.weights > 0) <= max_members:
        return ranking, fits

    rows = next(iter(fits.values())).solved.rows
    held_out = {index: solved.response.predict(solved.held_out.outputs) for index, (_, _, solved) in fits.items()}
    results = {index: ranking.results[index] for index in fits}
    if not is_as_scored:
        for index, result in results.items():
            candidate = replace(result.candidate, alpha=fits[index].solved.alpha)
            error = problem.error(held_out[index], rows)
            results[index] = Result(candidate, error, error, result.optimism * ranking.rows[index] / len(problem))
    weights = stack_weights(problem, list(held_out.values()), max_members, rows)
    ranking, order = ranking.after(results, len(problem), weights)
    return ranking, {place: fits[index] for place, index in enumerate(order) if index in fits}


def _plan(ranking: Ranking, contenders: list[int], problem: Problem, context: Context) -> dict[int, _Job]:
    """The leader, and those that are affordable after it. They share held-out rows, so all are exact or none is."""
    work = max(context.budget.work_left(), NEGLIGIBLE_WORK)
    jobs = {0: _job(ranking, 0, work, problem, context)}
    for index in contenders[1:]:
        with suppress(ValueError):  # too large for the memory limit
            if (job := _job(ranking, index, work, problem, context)).solver.is_exact == jobs[0].solver.is_exact:
                jobs[index] = job
    costs = [job.solver.planned_work(problem, job.candidate) for job in jobs.values()]
    few = affordable(list(jobs), costs, min(work, FINAL_WORK))[:_FEW_NETWORKS]
    many = affordable(list(jobs), costs, min(work, _SPARE_WORK))
    return {index: jobs[index] for index in max(few, many, [0], key=len)}


def _job(ranking: Ranking, index: int, work: float, problem: Problem, context: Context) -> _Job:
    candidate, saw_all_rows = ranking.results[index].candidate, ranking.rows[index] == len(problem)
    work = math.inf if saw_all_rows else work  # then the fit costs no more than the search's candidates did
    solver = context.solver_for(problem, candidate, work)
    if saw_all_rows and solver.is_exact:
        return _Job(candidate, solver, None)
    guess = candidate.alpha if isinstance(candidate.alpha, float) else None
    if ranking.results[index].held_out is not None:
        solver = replace(solver, ridge_work=_TUNED_RIDGE_WORK)
    return _Job(replace(candidate, alpha=context.settings.alpha), solver, guess)


def _fit_all(jobs: dict[int, _Job], problem: Problem, context: Context) -> dict[int, Fit]:
    """Exact fits run side by side, and the others in turn on all threads. Ctrl-C keeps those that are done."""
    resources, is_exact = context.budget.resources, jobs[0].solver.is_exact
    size = max(job.solver.memory(problem, job.candidate) for job in jobs.values())
    runner = resources.sharing(size) if is_exact else Resources()
    fits: dict[int, Fit] = {}
    started = time.monotonic()
    attempts = runner.map(partial(_fit, problem, resources), jobs.values())
    try:
        for done, (index, fit) in enumerate(zip(jobs, attempts, strict=True), 1):
            if fit:
                fits[index] = fit
            if fits and not is_exact:
                context.announce(f"fitted network {done} of {len(jobs)}")
                if resources.seconds_left() < (time.monotonic() - started) / done:
                    break
    except KeyboardInterrupt:
        if not fits:
            raise
        context.interruption.note()
    return fits


def _fit(problem: Problem, resources: Resources, job: _Job) -> Fit | None:
    try:
        solved = job.solver.fit(problem, job.candidate, resources, job.guess)
    except LinAlgError:
        return None
    return Fit(job.candidate, job.solver, solved)
