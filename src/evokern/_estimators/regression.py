"""A regressor's forms of prediction."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from evokern._estimators.acting import Acting
from evokern._fitting.targets import as_array, read_amounts
from evokern._model import distribution, posterior
from evokern._typing import Floats


class Regressor(RegressorMixin, Acting):
    _is_classifier = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predicted targets; with `return_std`, also the standard deviation of a new observation around each."""
        table = self._encode(X)
        if return_std:
            return tuple(map(self._like_y, distribution.mean_and_deviation(self._model, table)))
        return self._like_y(self._model.predict(table))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Bounds that hold this share of new observations, shape (rows, 2) or (rows, targets, 2).

        They are calibrated on out-of-sample residuals, and widen away from the training rows.
        """
        if not isinstance(coverage, Real) or not 0 < coverage < 1:
            raise ValueError(f"coverage must be between 0 and 1, such as 0.9; got {coverage!r}.")
        table = self._encode(X)
        bounds = distribution.interval(self._model, table, coverage)
        return bounds[:, 0] if self._model.is_flat else bounds

    def predict_quantiles(self, X: Any, quantiles: Any) -> Floats:
        """Of a new observation, shape (rows, quantiles) or (rows, targets, quantiles)."""
        levels = np.atleast_1d(quantiles)
        if levels.ndim > 1 or not levels.size or levels.dtype.kind != "f" or not ((levels > 0) & (levels < 1)).all():
            raise ValueError(f"quantiles must be numbers between 0 and 1, such as [0.1, 0.5, 0.9]; got {quantiles!r}.")
        table = self._encode(X)
        found = distribution.quantiles(self._model, table, levels.astype(float))
        return found[:, 0] if self._model.is_flat else found

    def log_density(self, X: Any, y: Any) -> Floats:
        """Each row's log predictive density at `y`, in the target's units; for several targets, the sum of theirs.

        A count, or a value at a bound that training rows reach, has a log probability instead.
        """
        table = self._encode(X)
        targets = read_amounts(as_array(y, len(table))) if len(table) else np.empty((0, self._model.width))
        if targets.shape[1] != self._model.width:
            raise ValueError(f"y has {targets.shape[1]} targets, but the model was fitted to {self._model.width}.")
        return distribution.log_density(self._model, table, targets).sum(axis=1)

    def posterior(self, X: Any) -> tuple[Floats, Floats]:
        """The noise-free function's mean, and its covariance of shape (rows, rows) or (rows, rows, targets)."""
        table = self._encode(X)
        return self._like_y(self._model.predict(table)), self._like_y(posterior.covariance(self._model, table))

    def _like_y(self, values: Floats) -> Floats:
        return values[..., 0] if self._model.is_flat else values
