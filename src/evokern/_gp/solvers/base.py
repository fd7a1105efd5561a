"""What a fit asks of a solver, and what it gets back."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from evokern._gp.candidate import Candidate
from evokern._gp.network import Network
from evokern._gp.problem import Problem, Response
from evokern._gp.solving import HeldOut
from evokern._likelihoods.losses import LOSSES
from evokern._runtime.resources import Resources
from evokern._typing import Indices

CLEAR_GAIN = 1e-4  # of one costly trial of a ridge over another

_MAX_TRIALS = 10
_NEWTON_ROUNDS = 5  # typically


@dataclass(frozen=True, eq=False)
class Solved:
    """A fitted network, with out-of-sample outputs on `rows` of its problem. Regressions have their variances too."""

    network: Network
    alpha: float
    jitter: float
    response: Response
    rows: Indices
    held_out: HeldOut


@dataclass(frozen=True)
class Solver(ABC):
    """A way to fit a network, with estimates of its memory in bytes and of its work."""

    centres: int | None = None
    ridge_work: float = field(default=1000.0, kw_only=True)  # for the trials of a free ridge after the first

    name: ClassVar[str]
    most_rows: ClassVar[float] = math.inf  # past this the next solver is far cheaper, however much memory there is
    # An exact solver runs on one thread, and validates on the problem's own folds. The others hold out one split.
    is_exact: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def options(cls, problem: Problem, candidate: Candidate, centres: int | None, memory: float) -> list[Self]:
        """From the most accurate to the cheapest; none if it cannot fit this candidate. `centres` is the user's."""

    @abstractmethod
    def fit(self, problem: Problem, candidate: Candidate, resources: Resources, guess: float | None = None) -> Solved:
        """A free ridge is looked for around `guess`, by default the best ridge for a subsample."""

    @abstractmethod
    def describe(self, problem: Problem) -> str:
        """What it is that needs the memory, to begin an error message."""

    @abstractmethod
    def memory(self, problem: Problem, candidate: Candidate) -> float:
        """At full speed."""

    @abstractmethod
    def work(self, problem: Problem, candidate: Candidate) -> float:
        """Of a fit with a known ridge."""

    @abstractmethod
    def trial_work(self, problem: Problem, candidate: Candidate) -> float:
        """Of trying one more ridge."""

    def least_memory(self, problem: Problem, candidate: Candidate) -> float:
        return self.memory(problem, candidate)

    @property
    def is_last_resort(self) -> bool:
        """Whether it is used even if there is no time for it."""
        return False

    def most_trials(self, problem: Problem, candidate: Candidate) -> int:
        return min(1 + int(self.ridge_work / self.trial_work(problem, candidate)), _MAX_TRIALS)

    def planned_work(self, problem: Problem, candidate: Candidate) -> float:
        """Of `fit`, where a free ridge seldom takes more than three trials."""
        trials = min(self.most_trials(problem, candidate), 3) if candidate.alpha is None else np.size(candidate.alpha)
        return self.work(problem, candidate) + (trials - 1) * self.trial_work(problem, candidate)


def newton_solves(problem: Problem, candidate: Candidate) -> int:
    """How many a fit takes, each on the half or so of the rows that are active; 0 under a quadratic loss."""
    return 0 if LOSSES[candidate.loss].is_quadratic else _NEWTON_ROUNDS * problem.n_outputs
