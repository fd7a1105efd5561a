"""Running a search for an estimator: where it starts, what it shows, and when it ends."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass
from functools import wraps
from numbers import Integral
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from evokern._archive import FilePath
from evokern._estimators.base import KernelEstimator
from evokern._estimators.networks import default_kernel
from evokern._fitting.checkpoints import Checkpoint
from evokern._fitting.interruption import INTERRUPTED
from evokern._fitting.progress import ProgressDisplay
from evokern._fitting.resuming import Origin, Session, thin_history
from evokern._inference.candidate import Candidate, Result
from evokern._inference.problem import Problem
from evokern._inference.scoring import Scorer
from evokern._runtime.warning import warn
from evokern.search import Progress, Search, Survey
from evokern.search._driver import Driver, Run, StopReason
from evokern.search._survey import survey
from evokern.search._workers import start_workers

Method = TypeVar("Method", bound=Callable[..., Any])


def undoing_failed_warm_starts(fit: Method) -> Method:
    """A warm start that is refused, or fails, leaves the fitted model as it was."""

    @wraps(fit)
    def guarded(self: "Searching", *arguments: Any, **keywords: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *arguments, **keywords)
        except BaseException:
            if self.warm_start:
                self.__dict__ = before
            raise

    return cast(Method, guarded)


@dataclass(kw_only=True, repr=False, eq=False)
class Searching(KernelEstimator):
    search: str | Search = "auto"
    time_budget: float | None = None
    callback: Callable[[Progress], bool | None] | None = None
    checkpoint: FilePath | None = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0
    warm_start: bool = False

    def _choose_seed(self, saved: Session | None) -> int:
        """The seed of everything random in this fit. A search that carries on keeps the one that it began with."""
        if warm := self._warm_session():
            self._seed = warm.seed
        else:
            is_generator = isinstance(self.random_state, np.random.Generator)
            draw = self.random_state.integers if is_generator else check_random_state(self.random_state).randint
            self._seed = int(draw(2**31 - 1))
        if saved and saved.seed != self._seed:
            if warm or isinstance(self.random_state, Integral):
                raise self._foreign_checkpoint("another random_state")
            self._seed = saved.seed
        return self._seed

    def _search(
        self, search: Search, problem: Problem, whole: Problem, deadline: float, most_local: int, saved: Session | None
    ) -> list[Result]:
        """The finalists on `problem`, which is all or some rows of `whole`, winner first.

        `most_local` is how many candidates fit in this machine's memory at once, and `saved` is the checkpoint's.
        """
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be a function of one argument, or None; got {self.callback!r}.")
        overview = survey(problem, *self._objective())
        settings = self.get_params(deep=False) | {"search_rows": len(problem)}
        session = self._open_session(search, overview, Origin.of(whole, search, settings), saved)
        if session.stop_reason is None:
            scorer = Scorer(problem, self._ridge(), deadline - session.seconds)
            session.stop_reason = self._advance(session, search, overview, scorer, most_local)
        self._session, self.stop_reason_ = session, session.stop_reason
        self.history_ = pd.DataFrame(session.run.history)
        _warn_if_cut_short(session)
        return self._finalists_of(session.run, search, overview, problem)

    def _rows_searched_before(self, saved: Session | None) -> int:
        """By the search that is to carry on, whose scores hold only on the same rows; 0 if there is none."""
        session = self._warm_session() or saved
        return int(session.origin.settings.get("search_rows", 0)) if session else 0

    def _warm_session(self) -> Session | None:
        return getattr(self, "_session", None) if self.warm_start else None

    def _saved_session(self) -> Session | None:
        return None if self.checkpoint is None else Checkpoint(self.checkpoint).read()

    def _foreign_checkpoint(self, difference: str) -> ValueError:
        return ValueError(f"The checkpoint {self.checkpoint} was made with {difference}; delete it or name another.")

    def _open_session(self, search: Search, overview: Survey, origin: Origin, saved: Session | None) -> Session:
        """The checkpoint's session if it is this call's, or else a new one, on the fitted model's run if it is warm."""
        run = Run.start(search, overview, self._seed)  # which also checks the search's settings
        warm = self._warm_session()
        if warm and (difference := warm.origin.difference_from(origin)):
            raise ValueError(f"warm_start cannot continue a search made with {difference}; set warm_start=False.")
        if saved and (difference := saved.origin.difference_from(origin)):
            raise self._foreign_checkpoint(difference)
        length = getattr(search, "generations", None), self.time_budget
        if saved and (not warm or saved.generations_before == warm.run.generation < saved.run.generation):
            if (saved.generations, saved.time_budget) != length or self._callback_relents(saved):
                saved.generations, saved.time_budget, saved.stop_reason = *length, None
            if (saved.limits(search, overview).generations or math.inf) < saved.run.generation:
                raise self._foreign_checkpoint(f"{saved.run.generation} generations, more than are now asked for")
            return saved
        run = deepcopy(warm.run) if warm else run
        return Session(run, origin, self._seed, *length, generations_before=run.generation, work_before=run.work)

    def _callback_relents(self, session: Session) -> bool:
        """A search that its callback stopped stays finished only while the callback still says so."""
        return session.stop_reason == "callback" and not (self.callback and self.callback(_latest(session.run)))

    def _advance(
        self, session: Session, search: Search, overview: Survey, scorer: Scorer, most_local: int
    ) -> StopReason:
        checkpoint = None if self.checkpoint is None else Checkpoint(self.checkpoint)
        limits, began = session.limits(search, overview), time.monotonic() - session.seconds
        with (
            closing(start_workers(scorer, self.n_jobs, most_local)) as workers,
            ProgressDisplay(session.run, limits, scorer.deadline, self.verbose) as display,
        ):

            def on_generation(progress: Progress) -> bool:
                thin_history(session.run.history)
                session.seconds = time.monotonic() - began
                if checkpoint:
                    checkpoint.write_if_due(session)
                display.show_generation()
                return bool(self.callback and self.callback(progress))

            driver = Driver(search, overview, session.run, workers, display.show_result, on_generation)
            reason = session.stop_reason = driver.advance(limits)
        session.seconds = time.monotonic() - began
        if checkpoint and reason != "interrupted":  # Ctrl-C can land in the middle of a step, so the last file stays
            checkpoint.write(session)
        return reason

    def _finalists_of(self, run: Run, search: Search, overview: Survey, problem: Problem) -> list[Result]:
        winner = search.conclude(run.state) if run.history else None
        if winner is None and not run.leaders:
            winner = Candidate(default_kernel(problem.inputs.statistics))
        if winner is None:
            return run.leaders
        concluded = Scorer(problem, self._ridge())(overview._permitted(winner))
        assert concluded is not None
        formula = concluded.candidate.kernel.simplify()
        others = [result for result in run.leaders if result.candidate.kernel != formula]
        return [concluded, *others] if math.isfinite(concluded.score) or not others else others


def _latest(run: Run) -> Progress:
    row, kernel = run.history[-1], run.leaders[0].candidate.kernel if run.leaders else None
    return Progress(run.generation, run.evaluations, row["seconds"], kernel, row["best_score"])


def _warn_if_cut_short(session: Session) -> None:
    if session.stop_reason == "interrupted":
        warn(INTERRUPTED)
    elif session.stop_reason == "time_budget" and session.run.gained_within(2):
        message = "The time budget ended while the search was still improving; more time may give a better model."
        warn(message, ConvergenceWarning)
