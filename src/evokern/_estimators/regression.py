"""A regressor's forms of prediction."""

from numbers import Real
from typing import Any

from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from evokern._estimators.base import KernelEstimator
from evokern._model import distribution, posterior
from evokern._typing import Floats


class Regressor(RegressorMixin, KernelEstimator):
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

    def posterior(self, X: Any) -> tuple[Floats, Floats]:
        """The noise-free function's mean, and its covariance of shape (rows, rows) or (rows, rows, targets)."""
        table = self._encode(X)
        return self._like_y(self._model.predict(table)), self._like_y(posterior.covariance(self._model, table))

    def _like_y(self, values: Floats) -> Floats:
        return values[..., 0] if self._model.is_flat else values
