"""What the two estimators that search have in common."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from evokern._estimators.base import KernelEstimator
from evokern._estimators.networks import KernelNetwork
from evokern._fitting.evolving import Evolution, fit_evolved
from evokern._fitting.given import fit_candidate
from evokern._fitting.linked_targets import fit_targets
from evokern._fitting.searching.starting import Start
from evokern._fitting.settings import SearchSettings, Settings
from evokern._fitting.training import Data, Training
from evokern._fitting.with_law import less_law
from evokern._model.linked import Linked
from evokern._model.model import Model
from evokern._storage.archive import FilePath
from evokern._storage.checkpoints import Checkpoint
from evokern.search import Progress, Search


@dataclass(kw_only=True, repr=False, eq=False)
class EvolvedKernel(KernelEstimator):
    search: str | Search = "auto"
    time_budget: float | None = None
    callback: Callable[[Progress], bool | None] | None = None
    checkpoint: FilePath | None = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0
    warm_start: bool = False
    ensemble_size: int | str = "auto"
    scoring: Any = None

    _network_type: ClassVar[type[KernelNetwork]]
    if TYPE_CHECKING:
        _evolutions: dict[str, Evolution] = field(init=False)  # linked targets take several searches

    def _fit(self, data: Data) -> Self:
        settings, search = self._settings(), SearchSettings.of(self)
        earlier, evolutions = getattr(self, "_evolutions", {}) if self.warm_start else {}, dict[str, Evolution]()
        if earlier and not self.kinds and np.shape(data.X)[1:] == (self.n_features_in_,):  # read as they were then
            settings = replace(settings, kinds=dict(enumerate(self._model.schema.kinds)))

        def fit_one(own: Data, its_settings: Settings, name: str, seconds: float) -> Model:
            checkpoint = None if self.checkpoint is None else Checkpoint(self.checkpoint, name)
            start = Start.of(self.random_state, checkpoint, earlier[name].session if name in earlier else None)
            model, evolutions[name] = fit_evolved(own, its_settings, replace(search, seconds=seconds), start)
            return model

        conventions = search.strategy._conventions
        self._hold(fit_targets(data, settings, conventions, search.seconds, fit_one))
        self._hold_evolutions(evolutions)
        self._learn_names(data.X)
        scaling = conventions.scaling if self.scaling == "auto" else self.scaling
        self._hold_networks(search.arguments | {"scaling": scaling})
        return self

    def get_network(self, row: int) -> KernelNetwork:
        """The network in one row of `leaderboard_`, fitted on the training rows.

        Of a table with more than 8,000 rows the model keeps a subsample of that size. A network that is neither the
        best nor in `ensemble_` is then fitted on those rows; to use them all, fit a clone of it.
        """
        check_is_fitted(self)
        if not isinstance(row, Integral) or not 0 <= row < len(self._evolution.finalists):
            raise IndexError(f"The leaderboard has rows 0 to {len(self._evolution.finalists) - 1}; got {row!r}.")
        members = zip(np.flatnonzero(self.leaderboard_["weight"]), self.ensemble_, strict=True)
        fitted = {0: self.best_estimator_} | {place: network for place, (_, network) in members}
        if row in fitted:
            return copy(fitted[row])
        training, candidate = Training.of(self._searched), self._evolution.finalists[row]
        training = less_law(training, law) if (law := self._model.law) else training
        fitted_now = fit_candidate(training, candidate, self._settings(), self.n_jobs)
        network = self._network(fitted_now, self.best_estimator_.get_params(deep=False))
        return network.set_params(solver=self.solver, n_centers=self.n_centers)  # a clone may see more rows

    @property
    def _evolution(self) -> Evolution:
        return self._evolutions[""]

    @property
    def _searched(self) -> Model:
        """What the attributes that describe a search are about. Of linked targets, that is the best known."""
        return self._model.parts[self._model.first] if isinstance(self._model, Linked) else self._model

    def _hold_networks(self, arguments: dict[str, Any]) -> None:
        model = self._searched
        networks = {each: self._network(model.alone(each), arguments) for each in (model.best, *model.networks)}
        self.best_estimator_ = networks[model.best]
        self.ensemble_ = list(zip(model.blend.weights.tolist(), map(networks.__getitem__, model.networks), strict=True))

    def _hold_evolutions(self, evolutions: dict[str, Evolution]) -> None:
        self._evolutions, first = evolutions, evolutions[""]
        self.leaderboard_, self.history_, self.stop_reason_ = first.leaderboard, first.history, first.stop_reason

    def _network(self, model: Model, arguments: dict[str, Any]) -> KernelNetwork:
        """With the arguments that the search settled, so that its clone refits to the same predictions."""
        best, noise = model.best, model.noise
        settled: dict[str, Any] = (
            arguments | vars(best.candidate) | {"cv": self._evolution.cv, "fit_intercept": model.problem.fit_intercept}
        )
        is_learned = noise.kind != "auto" or any(each.varies for each in model.blend.likelihoods)
        has_learned = noise.trust is not None or (is_learned and best.candidate.kernel.is_positive_semidefinite)
        settled["noise"] = noise if has_learned and noise.kind != "constant" else "constant"
        if model.law:
            settled["target_transform"] = "log" if model.law.is_logged else None
        if best.centres is not None:
            settled |= {"solver": best.solver, "n_centers": best.centres}
        names = self._network_type._get_param_names()
        network = self._network_type(**{name: settled[name] for name in names if name in settled})
        network._hold(model)
        if hasattr(self, "feature_names_in_"):
            network.feature_names_in_ = self.feature_names_in_
        return network
