"""What all four estimators share: the settings, and reading X."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from evokern._fitting.settings import Settings
from evokern._fitting.training import Data
from evokern._model.model import Model
from evokern._runtime.warning import warn
from evokern._tables.table import Table
from evokern._typing import Array
from evokern._updating import updated
from evokern.kernels._columns import Label
from evokern.kernels._extent import Extent
from evokern.kernels._statistics import Scaling


@dataclass(kw_only=True, repr=False, eq=False)
class KernelEstimator(BaseEstimator):
    """A dataclass, so that each argument is declared once and inherited."""

    alpha: Any = "auto"
    cv: Any = None
    scaling: Scaling | Literal["auto"] = "auto"
    fit_intercept: bool | str = "auto"
    kinds: Mapping[Label, str] | None = None
    descriptors: Mapping[Label, pd.DataFrame] | None = None
    solver: str = "auto"
    n_centers: int | None = None
    memory_limit: float | str | None = None

    _is_classifier: ClassVar[bool]
    if TYPE_CHECKING:
        _model: Model = field(init=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _settings(self) -> Settings:
        return Settings.of(self, self._is_classifier)

    def _learn_names(self, X: Any) -> None:
        validate_data(self, _header(X), skip_check_array=True)

    def _hold(self, model: Model) -> None:
        """Nothing else sets what is fitted, so a fit that fails leaves the estimator as it was."""
        self._model, best, statistics = model, model.best, model.statistics
        self._extent = Extent([member.network.kernel for member in model.blend.members], statistics)
        self.kernel_, self.solver_ = best.candidate.kernel, best.solver
        self.alpha_ = cast(float, best.candidate.alpha)
        self.kinds_ = dict(zip(statistics.labels, statistics.kinds, strict=True))
        self.n_features_in_ = len(statistics.kinds)
        if model.classes is not None:
            self.classes_ = model.classes

    def _update(self, new: Data) -> Self:
        new = new._replace(X=as_table_like(new.X))
        table = self._encode(new.X, to_predict=False)
        network: Any = getattr(self, "best_estimator_", self)  # its arguments say what a search settled
        self._hold(updated(self._model, new, table, network._settings()))
        if hasattr(self, "_hold_networks"):
            self._hold_networks(network.get_params(deep=False))
        return self

    def _encode(self, X: Any, to_predict: bool = True) -> Table:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        X, schema = as_table_like(X), self._model.schema
        # scikit-learn's check of the names takes longer than a prediction, so it only words the complaints.
        is_as_in_fit = isinstance(X, pd.DataFrame) and tuple(X.columns.tolist()) == schema.names
        if not is_as_in_fit and hasattr(X, "shape") and len(X.shape) == 2:
            validate_data(self, _header(X), reset=False, skip_check_array=True)
        table = schema.encode(X)
        if to_predict and (law := self._model.law):
            law.check(table.values)
        if far := self._extent.far_values(table.values):
            warn(f"Predictions far outside the training range are unreliable: {far}.")
        return table


def as_table_like(X: Any) -> Any:
    """Lists keep their mixed cells, and anything else that only offers `__array__` becomes one."""
    is_known = hasattr(X, "columns") or hasattr(X, "shape") or isinstance(X, list | tuple)
    return X if is_known else np.asarray(X)


def _header(X: Any) -> Array:
    """What scikit-learn records names from. It refuses labels of mixed types, which here mean positions."""
    labels = list(getattr(X, "columns", ()))
    is_mixed = len({isinstance(label, str) for label in labels}) > 1
    return np.empty((1, len(labels))) if is_mixed else X
