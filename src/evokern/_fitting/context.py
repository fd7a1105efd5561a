"""What the stages of a fit that searches have in common."""

import sys
from dataclasses import dataclass, field

from evokern._fitting.budget import Budget
from evokern._fitting.interruption import Interruption
from evokern._fitting.settings import SearchSettings, Settings
from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._gp.solvers.base import Solver
from evokern._gp.solvers.choosing import choose_solver


@dataclass(frozen=True, eq=False)
class Context:
    settings: Settings
    search: SearchSettings
    budget: Budget
    interruption: Interruption = field(default_factory=Interruption)

    def solver_for(self, problem: Problem, candidate: Candidate, work: float = float("inf")) -> Solver:
        settings = self.settings
        return choose_solver(problem, candidate, settings.solver, settings.n_centers, self.budget.resources, work)

    def announce(self, news: str) -> None:
        if self.search.verbose:
            print(news, file=sys.stderr)
