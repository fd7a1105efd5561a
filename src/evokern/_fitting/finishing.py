"""The final fits: which finalists get one, by which solver, and how they are stacked."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from numpy.linalg import LinAlgError

from evokern._fitting.budget import FINAL_WORK, Budget
from evokern._fitting.interruption import Interruption
from evokern._fitting.stacking import stack_weights
from evokern._fitting.standings import Standings, affordable
from evokern._inference.candidate import Candidate, Result, Ridge
from evokern._inference.problem import Problem
from evokern._inference.solvers.exact import Solved
from evokern._inference.solvers.fitting import fit_network, planned_work
from evokern._inference.solvers.methods import NEGLIGIBLE_WORK, Method, choose_method
from evokern._runtime.resources import Resources

_HURRIED_SECONDS = 10


class Fit(NamedTuple):
    solved: Solved
    method: Method


class _Job(NamedTuple):
    candidate: Candidate
    method: Method
    guess: float | None  # where to look for the ridge, if it is to be chosen again

    @property
    def is_exact(self) -> bool:
        return self.method.solver == "exact"


@dataclass(frozen=True, eq=False)
class Finisher:
    """`alpha`, `solver` and `centres` are the user's settings, and `max_members` the largest stack."""

    problem: Problem
    budget: Budget
    alpha: Ridge
    solver: str
    centres: int | None
    max_members: int
    announce: Callable[[str], None]
    interruption: Interruption

    def finish(self, standings: Standings) -> tuple[Standings, dict[int, Fit]]:
        """The final standings, and the fits by their place in those. The leader always has one.

        Ctrl-C before any network is fitted asks for a quick one, and a second Ctrl-C gives up.
        """
        if self.interruption.happened:
            return self._finish(standings)
        with self.interruption.survived():
            return self._finish(standings)
        deadline = min(self.budget.resources.deadline, time.time() + _HURRIED_SECONDS)
        hurried = Budget.of(replace(self.budget.resources, deadline=deadline))
        return replace(self, budget=hurried, max_members=1)._finish(standings)

    def _finish(self, standings: Standings) -> tuple[Standings, dict[int, Fit]]:
        problem, contenders = self.problem, standings.contenders()
        reserves = standings.reserves() if standings.rows[0] < len(problem) else []
        jobs = self._plan(standings, contenders + reserves if self.max_members > 1 else [0])
        self.announce(f"fitting on {len(problem):,} rows with the {jobs[0].method.solver} solver")
        fits = self._fit_all(jobs)
        if not fits:
            raise ValueError(f"Cannot fit {jobs[0].candidate.kernel:.3} on all the rows: its solution is not finite.")
        is_as_scored = jobs[0].is_exact and standings.rows[0] == len(problem)
        if is_as_scored and list(fits) == contenders and sum(standings.weights > 0) <= self.max_members:
            return standings, fits

        rows = next(iter(fits.values())).solved.rows
        held_out = {index: solved.response.predict(solved.held_out.outputs) for index, (solved, _) in fits.items()}
        results = {index: standings.results[index] for index in fits}
        if not is_as_scored:
            for index, result in results.items():
                candidate = replace(result.candidate, alpha=fits[index].solved.alpha)
                error = problem.error(held_out[index], rows)
                results[index] = Result(candidate, error, error, result.optimism * standings.rows[index] / len(problem))
        weights = stack_weights(problem, list(held_out.values()), self.max_members, rows)
        standings, order = standings.after(results, len(problem), weights)
        return standings, {place: fits[index] for place, index in enumerate(order) if index in fits}

    def _plan(self, standings: Standings, contenders: list[int]) -> dict[int, _Job]:
        """The leader, and those that are affordable after it. They share held-out rows, so all are exact or none is."""
        work = max(self.budget.work_left(), NEGLIGIBLE_WORK)
        jobs = {0: self._job(standings, 0, work)}
        for index in contenders[1:]:
            with suppress(ValueError):  # too large for the memory limit
                if (job := self._job(standings, index, work)).is_exact == jobs[0].is_exact:
                    jobs[index] = job
        costs = [planned_work(self.problem, job.candidate, job.method) for job in jobs.values()]
        return {index: jobs[index] for index in affordable(list(jobs), costs, min(work, FINAL_WORK)) or [0]}

    def _job(self, standings: Standings, index: int, work: float) -> _Job:
        candidate, saw_all_rows = standings.results[index].candidate, standings.rows[index] == len(self.problem)
        work = math.inf if saw_all_rows else work  # then the fit costs no more than the search's candidates did
        method = choose_method(self.problem, candidate, self.solver, self.centres, self.budget.resources, work)
        if saw_all_rows and method.solver == "exact":
            return _Job(candidate, method, None)
        guess = candidate.alpha if isinstance(candidate.alpha, float) else None
        return _Job(replace(candidate, alpha=self.alpha), method, guess)

    def _fit_all(self, jobs: dict[int, _Job]) -> dict[int, Fit]:
        """Exact fits run side by side, and the others in turn on all threads. Ctrl-C keeps those that are done."""
        resources, is_exact = self.budget.resources, jobs[0].is_exact
        size = max(job.method.memory(self.problem, job.candidate) for job in jobs.values())
        runner = resources.sharing(size) if is_exact else Resources()
        fits: dict[int, Fit] = {}
        started = time.monotonic()
        try:
            for done, (index, fit) in enumerate(zip(jobs, runner.map(self._fit, jobs.values()), strict=True), 1):
                if fit:
                    fits[index] = fit
                if fits and not is_exact:
                    self.announce(f"fitted network {done} of {len(jobs)}")
                    if resources.seconds_left() < (time.monotonic() - started) / done:
                        break
        except KeyboardInterrupt:
            if not fits:
                raise
            self.interruption.note()
        return fits

    def _fit(self, job: _Job) -> Fit | None:
        try:
            solved = fit_network(self.problem, job.candidate, job.method, self.budget.resources, job.guess)
        except LinAlgError:
            return None
        return Fit(solved, job.method)
