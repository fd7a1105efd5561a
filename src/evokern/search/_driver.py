"""The one loop that runs every strategy: caching, workers, the budget and the history."""

import math
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from evokern._gp.candidate import Candidate, Result
from evokern._gp.work import pair_cost
from evokern._likelihoods.losses import LOSSES
from evokern.kernels import Kernel
from evokern.search._base import Effort, Search, State, Survey
from evokern.search._leaders import updated_leaders
from evokern.search._workers import Workers

StopReason = Literal["generations", "converged", "work", "time_budget", "callback", "interrupted"]

ENDINGS: dict[StopReason, str] = {  # each follows "The search"
    "generations": "ended as planned",
    "converged": "ended when it stopped gaining",
    "work": "ended after its usual amount of work",
    "time_budget": "ended when the time budget ran out",
    "callback": "was ended by a callback",
    "interrupted": "was interrupted",
}

MAX_CACHED = 8192
MAX_CACHED_TUNED = 64  # these hold their validation predictions
ORDINARY_POPULATION = 24

_TIMED_PATIENCE = 3  # times the usual, where a time budget says that there is time


@dataclass(frozen=True)
class Progress:
    """What a callback is told after each generation.

    Attributes
    ----------
    generation, evaluations, seconds
        How many generations have run, how many candidates have been scored, and how long that has taken.
    best_kernel, best_score
        The best so far. Its score is optimistic, as it is the best of many.
    """

    generation: int
    evaluations: int
    seconds: float
    best_kernel: Kernel | None
    best_score: float


@dataclass
class Run:
    """Everything that a search has done so far, as plain data from which it can carry on."""

    state: State
    random_state: dict[str, Any]
    pending: list[Candidate] | None = None  # asked for, and not yet told
    leaders: list[Result] = field(default_factory=list)
    history: list[dict[str, float]] = field(default_factory=list)
    evaluations: int = 0
    work: float = 0.0

    @classmethod
    def start(cls, search: Search, survey: Survey, seed: int) -> "Run":
        if getattr(search, "generations", None) is not None:
            search._check_count("generations", 1)
        rng = np.random.default_rng(seed)
        return cls(search.start(survey, rng), dict(rng.bit_generator.state))

    @property
    def generation(self) -> int:
        """How many generations are done. A long history is thinned, so its length does not tell."""
        return int(self.history[-1]["generation"]) if self.history else 0

    def gained_within(self, generations: int, clear_gain: float = Effort(0).clear_gain) -> bool:
        """Whether the best score fell clearly over the latest generations; true until that many have passed."""
        if len(self.history) <= generations:
            return True
        before, now = self.history[-1 - generations]["best_score"], self.history[-1]["best_score"]
        return now < before and not before - now <= clear_gain * abs(now)


_UNLIMITED = Effort(math.inf)


@dataclass(frozen=True)
class Limits:
    """When to stop. With no count of generations, the run ends as `effort` says."""

    generations: int | None
    effort: Effort = _UNLIMITED
    min_generations: int = 1

    @classmethod
    def of(cls, search: Search, survey: Survey, done: int, work_done: float, *, timed: bool) -> "Limits":
        """For a fit that begins after `done` generations: up to the search's count, or as many again once there."""
        wanted = getattr(search, "generations", None)
        if wanted is not None:
            return cls(wanted if wanted > done else done + wanted)
        effort = search._effort(survey)
        if timed:
            return cls(None, effort._replace(work=math.inf, patience=_TIMED_PATIENCE * effort.patience), done + 1)
        # A population that is made for a cluster gets work in proportion, or it would end after one generation.
        breadth = max((getattr(search, "population_size", None) or 0) / ORDINARY_POPULATION, 1.0)
        return cls(None, effort._replace(work=work_done + breadth * effort.work), done + 1)

    def reached_by(self, run: Run) -> StopReason | None:
        if self.generations is not None:
            return "generations" if run.generation >= self.generations else None
        if run.generation < self.min_generations:
            return None
        if run.work >= self.effort.work:
            return "work"
        patience = max(self.effort.patience, 2 * run.generation // 5)  # a search that has long gained earns more
        return None if run.gained_within(patience, self.effort.clear_gain) else "converged"


class Driver:
    """`on_result` is called as results arrive. `on_generation` follows each generation, and ends the run if true."""

    def __init__(
        self,
        search: Search,
        survey: Survey,
        run: Run,
        workers: Workers,
        on_result: Callable[[Result], None] = lambda result: None,
        on_generation: Callable[[Progress], bool | None] = lambda progress: None,
    ) -> None:
        self.search, self.survey, self.run, self.workers = search, survey, run, workers
        self.on_result, self.on_generation = on_result, on_generation
        self._cache: OrderedDict[Candidate, Result] = OrderedDict()
        self._fresh: list[Result] = []
        self._started = time.monotonic() - (run.history[-1]["seconds"] if run.history else 0.0)

    def advance(self, limits: Limits) -> StopReason:
        """Run generations until a limit, the scorer's deadline, the callback or Ctrl-C ends the search."""
        try:
            while (reason := limits.reached_by(self.run) or self._step()) is None:
                pass
        except KeyboardInterrupt:
            reason = "interrupted"
        self._record_fresh()  # a generation that was cut short may still hold the best result
        return reason

    def _step(self) -> StopReason | None:
        run = self.run
        if run.pending is None:
            rng = np.random.default_rng()
            rng.bit_generator.state = run.random_state
            run.pending = list(map(self.survey._permitted, self.search.ask(run.state, self.survey, rng)))
            run.random_state = dict(rng.bit_generator.state)
        if not run.pending:
            run.pending = None
            return "converged"
        results = self._score(run.pending)
        if results is None:
            return "time_budget"
        is_preparing = self.search._is_preparing(run.state)
        extra = self.search.tell(run.state, results) or {}
        run.pending = None
        run.evaluations += len(results)
        run.work += sum(result.work for result in results)
        if is_preparing:
            self._fresh.clear()
            return None
        self._fresh = list({id(result): result for result in results}.values())
        self._record_fresh()
        best = run.leaders[0] if run.leaders else None
        scores = [result.score for result in results if math.isfinite(result.score)]
        progress = Progress(
            generation=run.generation + 1,
            evaluations=run.evaluations,
            seconds=time.monotonic() - self._started,
            best_kernel=best.candidate.kernel if best else None,
            best_score=best.score if best else math.inf,
        )
        counts = {"generation": progress.generation, "evaluations": run.evaluations, "seconds": progress.seconds}
        median = float(np.median(scores)) if scores else math.inf
        run.history.append({**counts, "best_score": progress.best_score, "median_score": median, **extra})
        return "callback" if self.on_generation(progress) else None

    def _score(self, batch: list[Candidate]) -> list[Result] | None:
        """Results in the batch's order, computing each distinct candidate once; None if time ran out."""
        keys = {candidate: candidate for candidate in batch}
        known: dict[Candidate, Result] = {}
        for candidate in keys:
            if candidate not in self._cache:
                keys[candidate] = _canonical(candidate)
            if (cached := self._cache.get(keys[candidate])) is not None:
                known[keys[candidate]] = cached
        missing = [key for key in dict.fromkeys(keys.values()) if key not in known]
        if batch[0].tuning_steps and self.workers.scorer.deadline == math.inf:
            missing.sort(key=self._likely_cost, reverse=True)  # so that no worker starts a long one as the others end
        for key, result in zip(missing, self.workers.map(missing), strict=True):
            if result is not None:
                known[key] = result
                self._fresh.append(result)
                self.on_result(result)
        if self.workers.scorer.out_of_time():
            return None
        for candidate, key in keys.items():
            self._cache[candidate] = self._cache[key] = known[key]
        while len(self._cache) > (MAX_CACHED_TUNED if batch[0].tuning_steps else MAX_CACHED):
            self._cache.popitem(last=False)
        return [known[keys[candidate]] for candidate in batch]

    def _likely_cost(self, candidate: Candidate) -> tuple[bool, float]:
        return not LOSSES[candidate.loss].is_quadratic, pair_cost(candidate.kernel, self.survey._statistics)

    def _record_fresh(self) -> None:
        self.run.leaders, self._fresh = updated_leaders(self.run.leaders, self._fresh), []


def _canonical(candidate: Candidate) -> Candidate:
    """A tuned candidate keeps its form, because that decides which constants are free."""
    if candidate.tuning_steps:
        return candidate
    try:
        return replace(candidate, kernel=candidate.kernel.simplify())
    except (ValueError, OverflowError):  # merging constants overflowed
        return candidate
