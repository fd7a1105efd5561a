"""From a problem to the finalists of a search."""

import math
import time
from contextlib import closing
from dataclasses import replace

from sklearn.exceptions import ConvergenceWarning

from evokern._fitting.context import Context
from evokern._fitting.given import default_kernel
from evokern._fitting.searching.progress import ProgressDisplay
from evokern._fitting.searching.resuming import Origin, Session, thin_history
from evokern._fitting.searching.starting import SessionFile, Start
from evokern._gp.candidate import Candidate, Result
from evokern._gp.problem import Problem
from evokern._gp.scoring import Scorer, has_evidence
from evokern._gp.work import candidate_bytes
from evokern._runtime.warning import warn
from evokern.search import Progress, Search, Survey
from evokern.search._backends import start_workers
from evokern.search._driver import Driver, Run
from evokern.search._leaders import updated_leaders
from evokern.search._survey import survey


def run_search(
    sample: Problem, problem: Problem, context: Context, start: Start, deadline: float
) -> tuple[list[Result], Session]:
    """The finalists on `sample`, which is all or some rows of `problem`, winner first."""
    settings, search = context.settings, context.search
    overview = survey(sample, settings.loss, settings.target_transform, problem)
    origin = Origin.of(problem, search.strategy, search.arguments | {"search_rows": len(sample)})
    session = start.session(search, overview, origin)
    by_evidence = search.strategy._conventions.prefers_evidence and has_evidence(sample, settings.alpha)
    scorer = Scorer(sample, settings.alpha, by_evidence=by_evidence)
    if session.stop_reason is None:
        _advance(session, overview, replace(scorer, deadline=deadline - session.seconds), context, start.checkpoint)
    if session.stop_reason == "interrupted":
        context.interruption.note()
    elif session.stop_reason == "time_budget" and session.run.gained_within(2):
        message = "The time budget ended while the search was still improving; more time may give a better model."
        warn(message, ConvergenceWarning)
    return _finalists(session.run, search.strategy, overview, scorer, deadline), session


def _advance(
    session: Session, overview: Survey, scorer: Scorer, context: Context, checkpoint: SessionFile | None
) -> None:
    search, most_local = context.search, context.budget.resources.room_for(candidate_bytes(len(scorer.problem)))
    limits, began = session.limits(search.strategy, overview), time.monotonic() - session.seconds
    with (
        closing(start_workers(scorer, search.n_jobs, most_local)) as workers,
        ProgressDisplay(session.run, limits, scorer.deadline, search.verbose) as display,
    ):

        def on_generation(progress: Progress) -> bool:
            thin_history(session.run.history)
            session.seconds = time.monotonic() - began
            if checkpoint:
                checkpoint.write_if_due(session)
            display.show_generation()
            return bool(search.callback and search.callback(progress))

        driver = Driver(search.strategy, overview, session.run, workers, display.show_result, on_generation)
        reason = session.stop_reason = driver.advance(limits)
    session.seconds = time.monotonic() - began
    if checkpoint and reason != "interrupted":  # Ctrl-C can land in the middle of a step, so the last file stays
        checkpoint.write(session)


def _finalists(run: Run, search: Search, overview: Survey, scorer: Scorer, deadline: float) -> list[Result]:
    winner = search.conclude(run.state) if run.history else None
    if winner and winner.tuning_steps and run.leaders and time.time() >= deadline:
        winner = None  # tuning takes long
    if winner is None and not run.leaders:
        winner = Candidate(default_kernel(scorer.problem.inputs.statistics))
    if winner is None:
        return run.leaders
    concluded = scorer(overview._permitted(winner))
    assert concluded is not None
    formula = concluded.candidate.kernel.simplify()
    others = [result for result in run.leaders if result.candidate.kernel != formula]
    if concluded.candidate.tuning_steps and search._conventions.prefers_evidence:  # it wins only on its merits
        return updated_leaders(run.leaders, [concluded]) or [concluded]
    return [concluded, *others] if math.isfinite(concluded.score) or not others else others
