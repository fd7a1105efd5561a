"""Running a search for an estimator: where it starts, what it shows, and when it ends."""

import math
import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from evokern._estimators.base import KernelEstimator
from evokern._estimators.networks import default_kernel
from evokern._estimators.progress import ProgressDisplay
from evokern._network.candidate import Candidate, Result
from evokern._network.problem import Problem
from evokern._network.scoring import Scorer
from evokern.search import Progress, Search, Survey
from evokern.search._driver import Driver, Limits, Run
from evokern.search._survey import survey
from evokern.search._workers import start_workers


@dataclass(kw_only=True, repr=False, eq=False)
class Searching(KernelEstimator):
    search: str | Search = "auto"
    time_budget: float | None = None
    callback: Callable[[Progress], bool | None] | None = None
    checkpoint: Any = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0
    warm_start: bool = False

    def _choose_seed(self) -> int:
        """The seed of everything random in this fit."""
        if not (self.warm_start and hasattr(self, "_run")):
            is_generator = isinstance(self.random_state, np.random.Generator)
            draw = self.random_state.integers if is_generator else check_random_state(self.random_state).randint
            self._seed = int(draw(2**31 - 1))
        return self._seed

    def _search(self, search: Search, problem: Problem, deadline: float, most_local: int) -> list[Result]:
        """The finalists, winner first. `most_local` is how many candidates fit in this machine's memory at once."""
        overview = survey(problem, *self._objective())
        if not (self.warm_start and hasattr(self, "_run")):
            self._run = Run.start(search, overview, self._seed)
        run = self._run
        limits = Limits.of(search, overview, len(run.history), run.work, timed=self.time_budget is not None)
        scorer = Scorer(problem, self._ridge(), deadline)
        with (
            closing(start_workers(scorer, self.n_jobs, most_local)) as workers,
            ProgressDisplay(run, limits, deadline, self.verbose) as display,
        ):

            def on_generation(progress: Progress) -> bool:
                display.show_generation()
                return bool(self.callback and self.callback(progress))

            driver = Driver(search, overview, run, workers, display.show_result, on_generation)
            self.stop_reason_ = driver.advance(limits)
        self.history_ = pd.DataFrame(run.history)
        if self.stop_reason_ == "interrupted":
            warnings.warn("The search was interrupted; the best networks so far are kept.", stacklevel=3)
        elif self.stop_reason_ == "time_budget" and run.gained_within(2):
            message = "The time budget ended while the search was still improving; more time may give a better model."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self._finalists_of(search, overview, problem)

    def _finalists_of(self, search: Search, overview: Survey, problem: Problem) -> list[Result]:
        run = self._run
        winner = search.conclude(run.state) if run.history else None
        if winner is None and not run.leaders:
            kernel = default_kernel(problem.inputs.statistics)
            winner = Candidate(kernel, None, overview.losses[0], overview.target_transforms[0])
        if winner is None:
            return run.leaders
        concluded = Scorer(problem, self._ridge())(winner)
        assert concluded is not None
        formula = concluded.candidate.kernel.simplify()
        others = [result for result in run.leaders if result.candidate.kernel != formula]
        return [concluded, *others] if math.isfinite(concluded.score) or not others else others
