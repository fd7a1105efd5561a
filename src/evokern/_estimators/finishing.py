"""The final fits: which finalists get one, by which solver, and how they are stacked."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from evokern._estimators.budget import FINAL_WORK, Budget
from evokern._estimators.stacking import stack_weights
from evokern._estimators.standings import Standings, affordable
from evokern._network.candidate import Candidate, Result, Ridge
from evokern._network.exact import Solved
from evokern._network.fitting import fit_network, planned_work
from evokern._network.methods import Method, choose_method
from evokern._network.problem import Problem


class Fit(NamedTuple):
    solved: Solved
    method: Method


class _Job(NamedTuple):
    candidate: Candidate
    method: Method
    guess: float | None  # where to look for the ridge, if it is to be chosen again


@dataclass(frozen=True, eq=False)
class Finisher:
    """`alpha`, `solver` and `centres` are the user's settings, and `most` the largest stack."""

    problem: Problem
    budget: Budget
    alpha: Ridge
    solver: str
    centres: int | None
    most: int
    announce: Callable[[str], None]

    def finish(self, standings: Standings) -> tuple[Standings, dict[int, Fit]]:
        """The final standings, and the fits by their place in those. The leader always has one."""
        problem, contenders = self.problem, standings.contenders()
        jobs = self._plan(standings, contenders if self.most > 1 else [0])
        method = jobs[0].method
        self.announce(f"fitting up to {len(jobs)} network(s) on {len(problem):,} rows with the {method.solver} solver")
        fits = self._fit_together(jobs) if method.solver == "exact" else self._fit_in_turn(jobs)
        if not fits:
            raise ValueError(f"Cannot fit {jobs[0].candidate.kernel:.3} on all the rows: its solution is not finite.")
        is_as_scored = method.solver == "exact" and standings.rows[0] == len(problem)
        if is_as_scored and list(fits) == contenders and sum(standings.weights > 0) <= self.most:
            return standings, fits

        rows = next(iter(fits.values())).solved.rows
        held_out = {index: solved.response.predict(solved.held_out.outputs) for index, (solved, _) in fits.items()}
        results = {index: standings.results[index] for index in fits}
        if not is_as_scored:
            for index, result in results.items():
                candidate = replace(result.candidate, alpha=fits[index].solved.alpha)
                error = problem.error(held_out[index], rows)
                results[index] = Result(candidate, error, error, result.optimism * standings.rows[index] / len(problem))
        weights = stack_weights(problem, list(held_out.values()), self.most, rows)
        standings, order = standings.after(results, len(problem), weights)
        return standings, {place: fits[index] for place, index in enumerate(order) if index in fits}

    def _plan(self, standings: Standings, contenders: list[int]) -> dict[int, _Job]:
        """All are fitted exactly or none is, so that they share their held-out rows."""
        problem, resources, work = self.problem, self.budget.resources, self.budget.work_left()
        jobs: dict[int, _Job] = {}
        for index in contenders:
            candidate, guess = standings.results[index].candidate, None
            try:
                method = choose_method(problem, candidate, self.solver, self.centres, resources, work)
            except ValueError:  # too large for the memory limit
                if jobs:
                    continue
                raise
            if jobs and (method.solver == "exact") != (jobs[0].method.solver == "exact"):
                continue
            if method.solver != "exact" or standings.rows[index] < len(problem):
                assert isinstance(candidate.alpha, float)
                candidate, guess = replace(candidate, alpha=self.alpha), candidate.alpha
            jobs[index] = _Job(candidate, method, guess)
        costs = [planned_work(problem, job.candidate, job.method) for job in jobs.values()]
        return {index: jobs[index] for index in affordable(list(jobs), costs, min(work, FINAL_WORK)) or [0]}

    def _fit_together(self, jobs: dict[int, _Job]) -> dict[int, Fit]:
        size = max(job.method.memory(self.problem, job.candidate) for job in jobs.values())
        fits = self.budget.resources.map(self._fit, jobs.values(), size)
        return {index: fit for index, fit in zip(jobs, fits, strict=True) if fit}

    def _fit_in_turn(self, jobs: dict[int, _Job]) -> dict[int, Fit]:
        """Ctrl-C, like the deadline, keeps the networks that are done."""
        fits: dict[int, Fit] = {}
        for index, job in jobs.items():
            started = time.monotonic()
            try:
                fit = self._fit(job)
            except KeyboardInterrupt:
                if fits:
                    break
                raise
            if fit:
                fits[index] = fit
                self.announce(f"fitted {fit.solved.network.kernel:.3} with alpha {fit.solved.alpha:.3g}")
                if self.budget.resources.seconds_left() < time.monotonic() - started:
                    break
        return fits

    def _fit(self, job: _Job) -> Fit | None:
        try:
            with np.errstate(all="ignore"):
                return Fit(
                    fit_network(self.problem, job.candidate, job.method, self.budget.resources, job.guess), job.method
                )
        except LinAlgError:
            return None
