"""What the two estimators that search have in common."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from evokern._estimators.base import KernelEstimator, as_table_like
from evokern._estimators.networks import KernelNetwork
from evokern._fitting.evolving import Evolution, fit_evolved
from evokern._fitting.given import fit_candidate
from evokern._fitting.linked_targets import Links
from evokern._fitting.searching.starting import Start
from evokern._fitting.settings import SearchSettings, strategy_for
from evokern._fitting.training import Data, Training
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
        _evolution: Evolution = field(init=False)
        _links: Links = field(init=False)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for kernels, fit the best of them, and blend those.

        With `groups`, every validation inside holds the rows of one group out together.
        """
        return self._fit(Data(as_table_like(X), y, sample_weight, groups))

    def _fit(self, data: Data) -> Self:
        settings, search = self._settings(), SearchSettings.of(self)
        warm = self._evolution.session if self.warm_start and hasattr(self, "_evolution") else None
        start = Start.of(self.random_state, None if self.checkpoint is None else Checkpoint(self.checkpoint), warm)
        model, evolution = fit_evolved(data, settings, search, start)
        self._hold(model)
        self._hold_evolution(evolution)
        self._learn_names(data.X)
        self._hold_networks()
        return self

    def get_network(self, row: int) -> KernelNetwork:
        """The network in one row of `leaderboard_`, fitted on the training rows.

        Of a table with more than 8,000 rows the model keeps a subsample of that size. A network that is neither the
        best nor in `ensemble_` is then fitted on those rows; to use them all, fit a clone of it.
        """
        check_is_fitted(self)
        if not isinstance(row, Integral) or not 0 <= row < len(self._evolution.finalists):
            raise IndexError(f"The leaderboard has rows 0 to {len(self._evolution.finalists) - 1}; got {row!r}.")
        if self._model.parts:
            return self._links.estimators[self._links.first].get_network(row)
        members = zip(np.flatnonzero(self.leaderboard_["weight"]), self.ensemble_, strict=True)
        fitted = {0: self.best_estimator_} | {place: network for place, (_, network) in members}
        if row in fitted:
            return copy(fitted[row])
        model, candidate = self._model, self._evolution.finalists[row]
        assert model.problem is not None
        training = Training.of(model, model.problem)
        network = self._network(fit_candidate(training, candidate, self._settings(), self.n_jobs))
        return network.set_params(solver=self.solver, n_centers=self.n_centers)  # a clone may see more rows

    def _hold_networks(self) -> None:
        model = self._model
        networks = {network: self._network(model.alone(network)) for network in (model.best, *model.networks)}
        self.best_estimator_ = networks[model.best]
        self.ensemble_ = list(zip(model.blend.weights.tolist(), map(networks.__getitem__, model.networks), strict=True))

    def _hold_evolution(self, evolution: Evolution) -> None:
        self._evolution, self.stop_reason_ = evolution, evolution.stop_reason
        self.leaderboard_, self.history_ = evolution.leaderboard, evolution.history

    def _network(self, model: Model) -> KernelNetwork:
        """A network whose own arguments describe it fully, so that its clone refits to the same predictions."""
        assert model.problem is not None
        best, names = model.best, self._network_type._get_param_names()
        settled: dict[str, Any] = vars(best.candidate).copy()
        settled |= {"cv": self._evolution.cv, "fit_intercept": model.problem.fit_intercept}
        can_learn = best.candidate.kernel.is_positive_semidefinite
        has_learned = model.noise.trust is not None or (
            can_learn and (model.blend.formulas or model.noise.kind != "auto")
        )
        settled["noise"] = model.noise if has_learned and model.noise.kind != "constant" else "constant"
        if self.scaling == "auto":
            settled["scaling"] = strategy_for(self.search)._conventions.scaling
        if best.centres is not None:
            settled |= {"solver": best.solver, "n_centers": best.centres}
        network = self._network_type(
            **{name: settled[name] if name in settled else getattr(self, name) for name in names}
        )
        network._hold(model)
        if hasattr(self, "feature_names_in_"):
            network.feature_names_in_ = self.feature_names_in_
        return network
