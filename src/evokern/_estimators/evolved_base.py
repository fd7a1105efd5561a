"""The course of a fit that searches: search on some rows, promote to more, fit on all, and blend."""

import math
import sys
import time
from contextlib import closing
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import KFold
from sklearn.utils.validation import check_is_fitted

from evokern._estimators.networks import KernelNetwork, default_kernel
from evokern._estimators.searching import Searching, undoing_failed_warm_starts
from evokern._fitting.budget import FINAL_WORK, PROMOTION_WORK, Budget, search_rows
from evokern._fitting.finishing import Finisher, Fit
from evokern._fitting.interruption import Interruption
from evokern._fitting.leaderboard import leaderboard, presentable
from evokern._fitting.metrics import metric_for
from evokern._fitting.promotion import MAX_PROMOTED, RUNGS, promote, tuning_work
from evokern._fitting.resuming import seeded
from evokern._fitting.series import SeriesSplit, is_series
from evokern._fitting.stacking import stack_weights
from evokern._fitting.standings import Standings
from evokern._inference.candidate import Candidate, Result
from evokern._inference.poles import steadied
from evokern._inference.problem import Problem
from evokern._inference.sampling import subsample
from evokern._inference.scoring import Scorer
from evokern._inference.solvers.exact import validate
from evokern._inference.solvers.fitting import planned_work
from evokern._inference.solvers.methods import MAX_EXACT_ROWS, Method, choose_method
from evokern._inference.validation import Validation
from evokern._inference.work import candidate_bytes, cholesky_work
from evokern._model.blend import Blend
from evokern._runtime.cores import Crew
from evokern._runtime.resources import Resources
from evokern._typing import Floats
from evokern.search import _BY_NAME, AutoSearch, Search
from evokern.search._auto.polishing import polished, representative
from evokern.search._workers import one_blas_thread, start_workers, thread_count

# Shares of the time that is left: before the search, and after it.
_MOST_RESERVED, _MOST_POLISHING, _MOST_PROMOTING = 0.75, 0.3, 0.35
_CONCLUDING = 60  # factorisations' worth of work, to polish the winner or settle its ridge


@dataclass(kw_only=True, repr=False, eq=False)
class EvolvedKernel(Searching):
    ensemble_size: int | str = "auto"
    scoring: Any = None

    _network_type: ClassVar[type[KernelNetwork]]

    @undoing_failed_warm_starts
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for kernels, fit the best of them, and blend those.

        With `groups`, every validation inside holds the rows of one group out together.
        """
        seconds, search, max_members = self._check_budget(), self._strategy(), self._ensemble_limit()
        resources = Resources(self._memory(), thread_count(self.n_jobs), time.time() + seconds)
        saved = self._saved_session()
        self._cv = self._splitter(search, self._choose_seed(saved), X, groups)
        problem = self._prepare(X, y, sample_weight, groups, self._cv, search._conventions)
        problem = replace(problem, metric=self._metric(search, problem))
        is_tuned = isinstance(search, AutoSearch)
        if is_tuned and self._cv is None and groups is None and is_series(problem):
            self._cv = SeriesSplit()
            problem = replace(problem, validation=Validation.of(len(problem), self._cv.split(problem.targets)))
        rows = self._rows_searched_before(saved) or search_rows(len(problem), is_tuned, seconds, resources.memory)
        sample = subsample(problem, rows)
        with one_blas_thread():
            budget = Budget.of(resources)
            later = self._work_after_search(problem, sample, resources, max_members)
            deadline = budget.deadline_that_leaves(later, _MOST_RESERVED if rows < len(problem) else 0.4)
            most_local = resources.room_for(candidate_bytes(rows))
            finalists = self._search(search, sample, problem, deadline, most_local, saved)
            interruption = Interruption(self.stop_reason_ == "interrupted")
            standings = self._rank_finalists(finalists, sample, problem, budget, max_members, interruption)
            if interruption.happened and rows < len(problem):
                max_members = 1
            settings = self._ridge(), self.solver, self.n_centers
            finisher = Finisher(problem, budget, *settings, max_members, self._announce, interruption)
            standings, fits = finisher.finish(standings)
            self._keep(problem, standings, fits)
        if interruption.happened:
            self.stop_reason_ = "interrupted"
        if rows < len(problem):
            self.leaderboard_["rows"] = standings.rows
        return self

    def get_network(self, row: int) -> KernelNetwork:
        """The network in one row of `leaderboard_`, fitted on the training rows.

        Of a table with more than 8,000 rows the model keeps a subsample of that size. A network that is neither the
        best nor in `ensemble_` is then fitted on those rows; to use them all, fit a clone of it.
        """
        check_is_fitted(self)
        if not isinstance(row, Integral) or not 0 <= row < len(self._finalists):
            raise IndexError(f"The leaderboard has rows 0 to {len(self._finalists) - 1}; got {row!r}.")
        members = zip(np.flatnonzero(self.leaderboard_["weight"]), self.ensemble_, strict=True)
        fitted = {0: self.best_estimator_} | {place: network for place, (_, network) in members}
        if row in fitted:
            return copy(fitted[row])
        network = self._network(self._finalists[row], self._problem)
        network._solve(self._problem, self._finalists[row], Resources(self._memory(), thread_count(self.n_jobs)))
        return network

    def _check_budget(self) -> float:
        if self.time_budget is not None and not (isinstance(self.time_budget, Real) and self.time_budget > 0):
            raise ValueError(f"time_budget must be a positive number of seconds or None; got {self.time_budget!r}.")
        return self.time_budget or math.inf

    def _strategy(self) -> Search:
        if isinstance(self.search, Search):
            return self.search
        if not isinstance(self.search, str) or self.search not in _BY_NAME:
            raise ValueError(f"search must be one of {list(_BY_NAME)} or a search object; got {self.search!r}.")
        return _BY_NAME[self.search]()

    def _ensemble_limit(self) -> int:
        if self.ensemble_size == "auto":
            return self._strategy()._conventions.ensemble_size
        if not isinstance(self.ensemble_size, Integral) or int(self.ensemble_size) < 1:
            raise ValueError(f"ensemble_size must be 'auto' or a whole number from 1 up; got {self.ensemble_size!r}.")
        return int(self.ensemble_size)

    def _splitter(self, search: Search, seed: int, X: Any, groups: Any) -> Any:
        folds = search._conventions.folds
        if self.cv is not None or folds is None:
            return seeded(self.cv, seed)
        return (
            folds if groups is not None else KFold(max(2, min(folds, np.shape(X)[0])), shuffle=True, random_state=seed)
        )

    def _metric(self, search: Search, problem: Problem) -> Any:
        if self.scoring is not None:
            return metric_for(self.scoring, getattr(self, "classes_", None), problem.targets.sum(axis=0))
        conventions = search._conventions
        return conventions.classification_metric if self._is_classifier else conventions.regression_metric

    def _work_after_search(self, problem: Problem, sample: Problem, resources: Resources, max_members: int) -> float:
        """An estimate for a kernel of ordinary size. A solver that cannot fit in memory is refused here, at once."""
        statistics, loss = problem.inputs.statistics, self._objective()[0].replace("auto", "squared")
        kernel = default_kernel(statistics)._resolve(statistics)
        typical = Candidate(kernel + kernel + kernel, 1.0, loss, tuning_steps=RUNGS[0][1])
        method = choose_method(problem, typical, self.solver, self.n_centers, resources)
        concluding = _CONCLUDING * cholesky_work(len(sample))
        if len(sample) == len(problem):
            return concluding + (max_members + 1) * planned_work(problem, typical, method)
        one_fit = planned_work(problem, replace(typical, alpha=None), method)
        promoting = min(MAX_PROMOTED * tuning_work(typical, problem), PROMOTION_WORK)
        return concluding + promoting + min(max_members * one_fit, max(FINAL_WORK, one_fit))

    def _rank_finalists(
        self,
        finalists: list[Result],
        sample: Problem,
        problem: Problem,
        budget: Budget,
        max_members: int,
        interruption: Interruption,
    ) -> Standings:
        """Stack the finalists, settle the winner, promote those tuned on a subsample, and round their constants."""
        search, is_tuned = self._strategy(), finalists[0].held_out is not None
        if search._conventions.evolves_ridge and self._ridge() is None:
            winner, *others = finalists
            if max_members > 1:
                others = sorted((steadied(result, sample) for result in others), key=lambda result: result.score)
            finalists = [steadied(winner, sample), *others]
        is_promoted = is_tuned and len(sample) < len(problem)
        weights = self._stack(finalists, sample, budget, MAX_PROMOTED if is_promoted else max_members)
        standings = Standings(finalists, [len(sample)] * len(finalists), weights)
        if is_tuned and isinstance(search, AutoSearch) and not interruption.happened:
            standings = self._choose_winner(search, standings, sample, budget, interruption)
            if max_members == 1 and not is_promoted:
                standings = replace(standings, weights=np.eye(len(standings.results))[0])
        if is_promoted and not interruption.happened:
            work = min(PROMOTION_WORK, _MOST_PROMOTING * budget.work_left())
            deadline = budget.deadline_that_leaves(math.inf, 1 - _MOST_PROMOTING)
            with interruption.survived():
                score = partial(self._score_promoted, replace(budget.resources, deadline=deadline))
                standings = promote(standings, problem, work, budget.resources.memory, score)
        statistics, keep_alpha = problem.inputs.statistics, self._ridge() is not None
        rounded = [
            replace(r, candidate=presentable(r.candidate, statistics, keep_alpha=keep_alpha)) for r in standings.results
        ]
        return replace(standings, results=rounded)

    def _stack(self, finalists: list[Result], sample: Problem, budget: Budget, max_members: int) -> Floats:
        weights = np.eye(len(finalists))[0]
        if max_members > 1 and len(finalists) > 1:
            held_out = budget.resources.map(partial(_held_out, sample, budget), finalists, candidate_bytes(len(sample)))
            if known := {index: predictions for index, predictions in enumerate(held_out) if predictions is not None}:
                baselines = [finalists[index].candidate.is_baseline for index in known]
                weights[0] = 0.0
                weights[list(known)] = stack_weights(
                    sample,
                    list(known.values()),
                    max_members,
                    baselines=baselines,
                    n_tried=self._session.run.evaluations,
                )
        return weights

    def _choose_winner(
        self, search: AutoSearch, standings: Standings, sample: Problem, budget: Budget, interruption: Interruption
    ) -> Standings:
        """The winner is the same for every `ensemble_size`, so it is judged against a stack of the default size."""
        stack = self._stack(standings.results, sample, budget, search._conventions.ensemble_size)
        index = representative(sample, standings.results, stack)
        resources = replace(budget.resources, deadline=budget.deadline_that_leaves(math.inf, 1 - _MOST_POLISHING))
        winner, scorer = standings.results[index], Scorer(sample, self._ridge(), resources.deadline)
        with interruption.survived(), closing(Crew(resources.threads)) as crew, crew.working():
            winner = polished(winner, scorer, partial(self._score_all, resources, sample), search._allows)
        return standings.led_by(index, winner)

    def _score_promoted(self, resources: Resources, problem: Problem, batch: list[Candidate]) -> list[Result | None]:
        self._announce(f"tuning the best kernels on {len(problem):,} rows")
        return self._score_all(resources, problem, batch)

    def _score_all(self, resources: Resources, problem: Problem, candidates: list[Candidate]) -> list[Result | None]:
        scorer = Scorer(problem, self._ridge(), resources.deadline)
        room = resources.room_for(candidate_bytes(len(problem)))
        with closing(start_workers(scorer, self.n_jobs, room)) as workers:
            return list(workers.map(candidates))

    def _announce(self, news: str) -> None:
        if self.verbose:
            print(news, file=sys.stderr)

    def _keep(self, problem: Problem, standings: Standings, fits: dict[int, Fit]) -> None:
        finalists, weights, chosen = standings.results, standings.weights, np.flatnonzero(standings.weights).tolist()
        networks = {}
        for index in {0, *chosen}:
            solved, method = fits[index]
            networks[index] = self._network(finalists[index].candidate, problem, method)
            networks[index]._keep(solved, method, problem)
        self._problem = subsample(problem, MAX_EXACT_ROWS)
        self._finalists = [result.candidate for result in finalists]
        self.leaderboard_ = leaderboard(finalists, weights, self._is_classifier)
        best = self.best_estimator_ = networks[0]
        self.kernel_, self.alpha_, self.solver_ = best.kernel_, best.alpha_, best.solver_
        self.ensemble_ = [(float(weights[index]), networks[index]) for index in chosen]
        optimism = float(weights @ [result.optimism for result in finalists])
        self._blend = Blend.of(weights[chosen], [fits[index].solved for index in chosen], problem, optimism)

    def _network(self, candidate: Candidate, problem: Problem, method: Method | None = None) -> KernelNetwork:
        """A network whose own arguments describe it fully, so that its clone refits to the same predictions."""
        shared = {name: getattr(self, name) for name in self._network_type._get_param_names() if name != "kernel"}
        objective = (
            {"loss": candidate.loss} if self._is_classifier else {"target_transform": candidate.target_transform}
        )
        scaling = self._strategy()._conventions.scaling if self.scaling == "auto" else self.scaling
        settled = {"alpha": candidate.alpha, "cv": self._cv, "scaling": scaling, "fit_intercept": problem.fit_intercept}
        if method is not None and method.solver != "exact":
            settled |= {"solver": method.solver, "n_centers": method.centres}
        network = self._network_type(candidate.kernel, **(shared | objective | settled))
        for name in ("_schema", "kinds_", "n_features_in_", "feature_names_in_", "classes_", "_y_is_flat"):
            if hasattr(self, name):
                setattr(network, name, getattr(self, name))
        return network


def _held_out(problem: Problem, budget: Budget, result: Result) -> Floats | None:
    """Only tuned results come with their predictions. None if there is no time to compute them."""
    if result.held_out is not None or not math.isfinite(result.score) or not budget.resources.seconds_left():
        return result.held_out
    return problem.predictions(validate(problem, result.candidate)[1], result.candidate.target_transform)
