"""Which solver fits a network, from the memory and the work that each would take."""

import math
from dataclasses import dataclass

from evokern._inference.candidate import Candidate
from evokern._inference.problem import Problem
from evokern._inference.solvers.nystrom import BLOCK_ROWS
from evokern._inference.solvers.tiles import tile_bytes
from evokern._inference.work import cholesky_work, gram_work, pair_cost
from evokern._runtime.resources import Resources, readable_size

SOLVERS = ("auto", "exact", "cg", "nystrom")

# Past these sizes the next solver is far cheaper, however much memory there is.
MAX_EXACT_ROWS, MAX_CG_ROWS = 8000, 40_000
MAX_CENTRES, PRECONDITIONER_CENTRES, MIN_CENTRES = 4000, 700, 32
MAX_FIT_WORK = 9000.0  # of one network; it limits the centres on the largest tables
EIGEN_ROWS = 3000  # up to here a free ridge comes from an eigendecomposition
NEGLIGIBLE_WORK = 2.0  # no model is made cruder to save less than this, even when time has run out

_HURRIED_CENTRES = 256  # rather than go lower for lack of time, the pass over the rows is cut short
_NEWTON_ROUNDS, _CG_ITERATIONS = 5, 30  # typical counts
_PER_STORED_PAIR = 8e-9  # reading a tile is bound by memory


@dataclass(frozen=True)
class Method:
    """`centres` are those of the Nystrom model, or of the preconditioner for conjugate gradients."""

    solver: str
    centres: int | None = None

    def memory(self, problem: Problem, candidate: Candidate) -> float:
        """Bytes. For conjugate gradients, with every tile kept."""
        n, m = len(problem), self.centres or 0
        if self.solver == "exact":
            # The Gram matrix and its factor; a hinge keeps a factor for each class, and other paths copy.
            is_plain = candidate.kernel.is_positive_semidefinite and problem.validation.tests is None
            matrices = 2 + (0 if is_plain else 2) + (0 if candidate.loss == "squared" else _outputs(problem))
            return 8.0 * n**2 * max(matrices, 5 if candidate.alpha is None and n <= EIGEN_ROWS else 0)
        if self.solver == "cg":
            return tile_bytes(n) + 12.0 * n * m
        return 8.0 * m * (5 * m + 2 * min(n, BLOCK_ROWS))

    def work(self, problem: Problem, candidate: Candidate) -> float:
        """Of a fit with a known ridge."""
        n, m = len(problem), self.centres or 0
        trial = self.trial_work(problem, candidate)
        if self.solver == "exact":
            return trial
        if self.solver == "cg":
            return gram_work(candidate.kernel, problem.inputs) + n * m**2 / 1e9 + 1.5 * trial
        return _pass_work(problem, candidate, m) + 1.5 * trial

    def trial_work(self, problem: Problem, candidate: Candidate) -> float:
        """Of trying one more ridge."""
        n, m, validation, outputs = len(problem), self.centres or 0, problem.validation, _outputs(problem)
        # The hinge solves again for each class and Newton round, on the half or so of the rows that are active.
        is_squared, hinge_solves = candidate.loss == "squared", _NEWTON_ROUNDS * outputs
        if self.solver == "exact":
            factorisations = 2 if is_squared else 1 + hinge_solves / 2
            refitted_folds = len((validation.trains if is_squared else validation.tests) or ())
            solving = factorisations * (1 + refitted_folds / 2) * cholesky_work(n)
            return gram_work(candidate.kernel, problem.inputs) + solving
        if self.solver == "cg":
            setup, iterating = n * m**2 / 1e9, _CG_ITERATIONS * _PER_STORED_PAIR * n * (n / 2 + 4 * m)
            return setup + iterating * (7 + outputs) / 8 if is_squared else hinge_solves * (setup + iterating / 2)
        return cholesky_work(m) + (0 if is_squared else hinge_solves * _pass_work(problem, candidate, m) / 2)


def choose_method(
    problem: Problem,
    candidate: Candidate,
    solver: str,
    centres: int | None,
    resources: Resources,
    work: float = math.inf,
) -> Method:
    """The most accurate method within the limits, or the one asked for; `solver` and `centres` are the user's.

    `work` is what all threads together have time for.
    """
    n, memory = len(problem), resources.memory

    def affordable(method: Method) -> bool:
        cost = method.work(problem, candidate)
        allowed = min(work / (resources.threads if method.solver == "exact" else 1), MAX_FIT_WORK)  # exact is serial
        is_minimal = method.solver == "nystrom" and (method.centres or 0) <= _HURRIED_CENTRES
        return method.memory(problem, candidate) <= memory and (is_minimal or cost <= max(allowed, NEGLIGIBLE_WORK))

    exact = Method("exact")
    if solver == "exact":
        return _if_it_fits(exact, f"An exact solve of {n:,} rows", exact.memory(problem, candidate), memory)
    if solver == "auto" and centres is None and n <= MAX_EXACT_ROWS and affordable(exact):
        return exact
    # Conjugate gradients need a definite system.
    if candidate.kernel.is_positive_semidefinite:
        cg = Method("cg", min(n, centres or max(MIN_CENTRES, int(min(PRECONDITIONER_CENTRES, memory / (48 * n))))))
        if solver == "cg":
            needed = cg.memory(problem, candidate) - tile_bytes(n)
            return _if_it_fits(cg, f"A preconditioner of {cg.centres:,} centres", needed, memory)
        if solver == "auto" and centres is None and n <= MAX_CG_ROWS and affordable(cg):
            return cg
    count = min(n, centres or MAX_CENTRES)
    while centres is None and count > MIN_CENTRES and not affordable(Method("nystrom", count)):
        count = max(MIN_CENTRES, int(float(f"{0.9 * count:.2g}")))
    nystrom = Method("nystrom", count)
    return _if_it_fits(nystrom, f"A solve on {count:,} centres", nystrom.memory(problem, candidate), memory)


def _if_it_fits(method: Method, subject: str, needed: float, memory: float) -> Method:
    if needed > memory:
        raise ValueError(
            f"{subject} needs {readable_size(needed)}, and the memory limit is {readable_size(memory)}; "
            "raise memory_limit, or leave solver and n_centers at their defaults."
        )
    return method


def _outputs(problem: Problem) -> int:
    count = problem.targets.shape[1]
    return 1 if problem.is_classification and count == 2 else count


def _pass_work(problem: Problem, candidate: Candidate, centres: int) -> float:
    per_row = centres * pair_cost(candidate.kernel, problem.inputs.statistics) + 2 * centres**2 / 1e9
    return (len(problem) + centres) * per_row
