"""Estimators that search for their kernel."""

import math
import time
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.model_selection import KFold
from sklearn.utils.validation import check_is_fitted

from evokern._estimators.blend import Blend
from evokern._estimators.leaderboard import leaderboard, presentable
from evokern._estimators.metrics import metric_for
from evokern._estimators.networks import KernelNetwork, KernelNetworkClassifier, KernelNetworkRegressor
from evokern._estimators.resuming import seeded
from evokern._estimators.searching import Searching, undoing_failed_warm_starts
from evokern._estimators.stacking import stack_weights
from evokern._estimators.tasks import Classifier, Regressor
from evokern._network.candidate import Candidate, Result
from evokern._network.exact import Solved
from evokern._network.problem import Problem
from evokern.search import _BY_NAME, Search
from evokern.search._workers import blas_threads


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
        deadline = time.time() + self._check_budget()
        search, most = self._strategy(), self._ensemble_limit()
        self._cv = self._splitter(search, self._choose_seed(), X, groups)
        problem = self._prepare(X, y, sample_weight, groups, self._cv, search._conventions)
        problem = replace(problem, metric=self._metric(search))
        with blas_threads(1):
            finalists = self._search(search, problem, deadline, most_local=1024)
            self._finish(problem, finalists, most)
        return self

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

    def _metric(self, search: Search) -> Any:
        if self.scoring is not None:
            return metric_for(self.scoring, getattr(self, "classes_", None))
        conventions = search._conventions
        return conventions.classification_metric if self._is_classifier else conventions.regression_metric

    def _finish(self, problem: Problem, finalists: list[Result], most: int) -> None:
        weights = np.eye(len(finalists))[0]
        if most > 1 and len(finalists) > 1:
            weights = stack_weights(problem, [self._held_out(problem, result) for result in finalists], most)
        statistics, keep_alpha = problem.inputs.statistics, self._ridge() is not None
        finalists = [
            replace(r, candidate=presentable(r.candidate, statistics, keep_alpha=keep_alpha)) for r in finalists
        ]
        chosen = np.flatnonzero(weights)
        fits = {index: self._member(problem, finalists[index].candidate) for index in {0, *chosen}}
        self._problem, self._finalists = problem, [result.candidate for result in finalists]
        self.leaderboard_ = leaderboard(finalists, weights, self._is_classifier)
        self.best_estimator_ = fits[0][0]
        self.kernel_, self.alpha_ = self.best_estimator_.kernel_, self.best_estimator_.alpha_
        self.ensemble_ = [(float(weights[index]), fits[index][0]) for index in chosen]
        optimism = float(weights @ [result.optimism for result in finalists])
        self._blend = Blend.of(weights[chosen], [fits[index][1] for index in chosen], problem, optimism)

    def _held_out(self, problem: Problem, result: Result) -> Any:
        if result.held_out is not None:
            return result.held_out
        solved = self._member(problem, result.candidate)[1]
        return solved.response.predict(solved.held_out.outputs)

    def _member(self, problem: Problem, candidate: Candidate) -> tuple[KernelNetwork, Solved]:
        """A fitted network whose own arguments describe it fully, so that its clone refits to the same predictions."""
        shared = {name: getattr(self, name) for name in self._network_type._get_param_names() if name != "kernel"}
        objective = (
            {"loss": candidate.loss} if self._is_classifier else {"target_transform": candidate.target_transform}
        )
        scaling = self._strategy()._conventions.scaling if self.scaling == "auto" else self.scaling
        settled = {"alpha": candidate.alpha, "cv": self._cv, "scaling": scaling, "fit_intercept": problem.fit_intercept}
        network = self._network_type(candidate.kernel, **(shared | objective | settled))
        for name in ("_schema", "kinds_", "n_features_in_", "feature_names_in_", "classes_", "_y_is_flat"):
            if hasattr(self, name):
                setattr(network, name, getattr(self, name))
        network._keep(solved := network._solve(problem, candidate), problem)
        return network, solved

    def get_network(self, row: int) -> KernelNetwork:
        """The network in one row of `leaderboard_`, fitted on the training rows."""
        check_is_fitted(self)
        if not isinstance(row, Integral) or not 0 <= row < len(self._finalists):
            raise IndexError(f"The leaderboard has rows 0 to {len(self._finalists) - 1}; got {row!r}.")
        return self._member(self._problem, self._finalists[row])[0]


@dataclass(kw_only=True, repr=False, eq=False)
class EvolvedKernelRegressor(Regressor, EvolvedKernel):
    """Finds kernels for a regression, and blends the best of them."""

    target_transform: str | None = "auto"

    _network_type = KernelNetworkRegressor


@dataclass(kw_only=True, repr=False, eq=False)
class EvolvedKernelClassifier(Classifier, EvolvedKernel):
    """Finds kernels for a classification, and blends the best of them."""

    loss: str = "auto"
    class_weight: Any = None

    _network_type = KernelNetworkClassifier
