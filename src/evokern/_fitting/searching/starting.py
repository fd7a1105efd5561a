"""Where a search starts: afresh, from a checkpoint, or from the search of a fitted model."""

import math
import os
from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Protocol

import numpy as np
from sklearn.utils import check_random_state

from evokern._fitting.searching.resuming import Origin, Session, digests_of
from evokern._fitting.settings import SearchSettings
from evokern._gp.problem import Problem
from evokern._runtime.warning import warn
from evokern.search import AutoSearch, Progress, Survey
from evokern.search._auto.adopting import adopted
from evokern.search._driver import Run


class SessionFile(Protocol):
    path: str | os.PathLike[str]

    def read(self) -> Session | None: ...

    def write(self, session: Session) -> None: ...

    def write_if_due(self, session: Session) -> None: ...


@dataclass(frozen=True, eq=False)
class Start:
    """`seed` is that of everything random in the fit. `saved` is the checkpoint's session, and `warm` the model's."""

    seed: int
    checkpoint: SessionFile | None = None
    saved: Session | None = None
    warm: Session | None = None
    is_reread: bool = False  # the search to carry on saw the table otherwise, so only its formulas still hold

    @classmethod
    def of(cls, random_state: Any, checkpoint: SessionFile | None, warm: Session | None) -> "Start":
        """A search that carries on keeps the seed that it began with."""
        saved, seed = checkpoint.read() if checkpoint else None, warm.seed if warm else _draw_seed(random_state)
        start = cls(saved.seed if saved else seed, checkpoint, saved, warm)
        if start.seed != seed and (warm or isinstance(random_state, Integral)):
            raise start._foreign_checkpoint("another random_state")
        return start

    def on(self, problem: Problem) -> "Start":
        session = self.warm or self.saved
        return replace(self, is_reread=session is not None and session.origin.may_be_reread_as(problem))

    @property
    def rows(self) -> int:
        """Of the search that is to carry on, whose scores hold only on the same rows; 0 if there is none."""
        session = self.warm or self.saved
        return int(session.origin.settings.get("search_rows", 0)) if session and not self.is_reread else 0

    def kept_all_of(self, problem: Problem) -> bool:
        """Whether there is a search to carry on, and it left none of these rows out."""
        session = self.warm or self.saved
        return session is not None and session.origin.data == digests_of(problem)

    def session(self, search: SearchSettings, survey: Survey, origin: Origin) -> Session:
        """The checkpoint's session if it is this call's, or else a new one, on the fitted model's run if it is warm."""
        run = Run.start(search.strategy, survey, self.seed)  # which also checks the search's settings
        warm, saved = (self._carried_over(each, run, search, survey, origin) for each in (self.warm, self.saved))
        if warm and (difference := warm.origin.difference_from(origin)):
            raise ValueError(f"warm_start cannot continue a search made with {difference}; set warm_start=False.")
        if saved and (difference := saved.origin.difference_from(origin)):
            raise self._foreign_checkpoint(difference)
        length = getattr(search.strategy, "generations", None), search.time_budget
        if saved and (not warm or saved.generations_before == warm.run.generation < saved.run.generation):
            if (saved.generations, saved.time_budget) != length or _callback_relents(search, saved):
                saved.generations, saved.time_budget, saved.stop_reason = *length, None
            if (saved.limits(search.strategy, survey).generations or math.inf) < saved.run.generation:
                raise self._foreign_checkpoint(f"{saved.run.generation} generations, more than are now asked for")
            return replace(saved, origin=origin)
        run = deepcopy(warm.run) if warm else run
        return Session(run, origin, self.seed, *length, generations_before=run.generation, work_before=run.work)

    def _carried_over(
        self, session: Session | None, fresh: Run, search: SearchSettings, survey: Survey, origin: Origin
    ) -> Session | None:
        """If its scores no longer hold, the default search scores its formulas again, and any other starts afresh."""
        if session is None or not (self.is_reread and session.origin.is_other_reading):
            return session
        old, run = session.run, deepcopy(fresh)
        formulas = [result.candidate for result in old.leaders] or old.pending or []
        if {label for each in formulas for label in each.kernel.used_columns or ()} - set(survey._statistics.labels):
            return session  # of another table, and so refused
        if isinstance(search.strategy, AutoSearch) and (batch := adopted(formulas, survey)):
            # In a checkpoint, which may be finished, scoring them again takes the last generation's place.
            done = old.history[:-1] if session is self.saved and old.leaders else old.history
            run.history = [row | {"best_score": math.inf, "median_score": math.inf} for row in done]
            run.pending, run.evaluations, run.work = batch, old.evaluations, old.work
        warn(
            "The saved search had other rows or kinds of column than this table has now, so "
            + ("its formulas are scored again." if run.pending else "it starts again.")
        )
        settings = session.origin.settings | {"search_rows": origin.settings["search_rows"]}
        return replace(session, run=run, origin=Origin(origin.data, settings), seconds=0.0, stop_reason=None)

    def _foreign_checkpoint(self, difference: str) -> ValueError:
        path = self.checkpoint and self.checkpoint.path
        return ValueError(f"The checkpoint {path} was made with {difference}; delete it or name another.")


def _draw_seed(random_state: Any) -> int:
    is_generator = isinstance(random_state, np.random.Generator)
    return int((random_state.integers if is_generator else check_random_state(random_state).randint)(2**31 - 1))


def _callback_relents(search: SearchSettings, session: Session) -> bool:
    """A search that its callback stopped stays finished only while the callback still says so."""
    return session.stop_reason == "callback" and not (search.callback and search.callback(_latest(session.run)))


def _latest(run: Run) -> Progress:
    row, kernel = run.history[-1], run.leaders[0].candidate.kernel if run.leaders else None
    return Progress(run.generation, run.evaluations, row["seconds"], kernel, row["best_score"])
