"""Which solver fits a network, from the memory and the work that each would take."""

import math

from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._gp.solvers.base import Solver
from evokern._gp.solvers.conjugate import ConjugateGradients
from evokern._gp.solvers.exact import Exact
from evokern._gp.solvers.nystrom import Nystrom
from evokern._runtime.resources import Resources, readable_size

# From the most accurate to the cheapest.
SOLVERS: dict[str, type[Solver]] = {kind.name: kind for kind in (Exact, ConjugateGradients, Nystrom)}

MAX_FIT_WORK = 9000.0  # of one network; it limits the centres on the largest tables
NEGLIGIBLE_WORK = 2.0  # no model is made cruder to save less than this, even when time has run out


def choose_solver(
    problem: Problem, candidate: Candidate, name: str, centres: int | None, resources: Resources, work: float = math.inf
) -> Solver:
    """The most accurate within the limits, or the one asked for; `name` and `centres` are the user's.

    `work` is what all threads together have time for.
    """

    def is_affordable(solver: Solver) -> bool:
        allowed = max(min(work / (resources.threads if solver.is_exact else 1), MAX_FIT_WORK), NEGLIGIBLE_WORK)
        is_quick = solver.is_last_resort or solver.work(problem, candidate) <= allowed
        return is_quick and solver.memory(problem, candidate) <= resources.memory

    kinds = [SOLVERS.get(name, Nystrom)]
    if name == "auto" and centres is None:
        kinds = [kind for kind in SOLVERS.values() if len(problem) <= kind.most_rows]
    limits = problem, candidate, centres, resources.memory
    options = [solver for kind in kinds for solver in kind.options(*limits)] or [*Nystrom.options(*limits)]
    solver = next(filter(is_affordable, options), options[-1])
    if (needed := solver.least_memory(problem, candidate)) > resources.memory:
        raise ValueError(
            f"{solver.describe(problem)} needs {readable_size(needed)}, and the memory limit is "
            f"{readable_size(resources.memory)}; raise memory_limit, or leave solver and n_centers at their defaults."
        )
    return solver
