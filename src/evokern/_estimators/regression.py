"""A regressor's forms of prediction."""

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from evokern._estimators.base import KernelEstimator, as_table_like
from evokern._fitting.preparation import check_weights
from evokern._fitting.targets import as_array, read_amounts
from evokern._fitting.training import Data
from evokern._model import distribution, posterior, slopes
from evokern._model.describing import describe_rows
from evokern._suggesting.request import read_specification
from evokern._typing import Floats


class Regressor(RegressorMixin, KernelEstimator):
    _is_classifier = False
    if TYPE_CHECKING:

        def _fit(self, data: Data) -> Self: ...

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, y_std: Any = None) -> Self:
        """Fit the model to one target or to several, and return it.

        Parameters
        ----------
        X : table of shape (rows, columns)
            An array, a list of rows, or a pandas or Polars frame. Every other method takes its X in the same form.
        y : array of shape (rows,) or (rows, targets)
            The results. Several targets may have gaps, written as NaN.
        sample_weight : array of shape (rows,) or None
            How much each row counts. A weight of 2 is like a repeated row, and 0 removes the row.
        groups : array of shape (rows,) or None
            A label for each row, such as its batch. The fit then checks itself by leaving out whole groups.
        y_std : float, array of shape (rows,) or like y, or None
            Each result's known error, as a standard deviation in the target's units. Any further noise is learned.
        """
        return self._fit(Data(as_table_like(X), y, sample_weight, groups, y_std))

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predicted targets, of shape (rows,) or (rows, targets), as `y` had in `fit`.

        With `return_std`, it returns a pair. The second array is the standard deviation of a new observation.
        """
        table = self._encode(X)
        if return_std:
            return tuple(map(self._like_y, distribution.mean_and_deviation(self._model, table)))
        return self._like_y(self._model.predict(table))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Bounds that hold the share `coverage` of new observations, of shape (rows, 2) or (rows, targets, 2).

        They are calibrated on out-of-sample residuals, and widen away from the training rows.
        """
        if not isinstance(coverage, Real) or not 0 < coverage < 1:
            raise ValueError(f"coverage must be between 0 and 1, such as 0.9; got {coverage!r}.")
        table = self._encode(X)
        bounds = distribution.interval(self._model, table, coverage)
        return bounds[:, 0] if self._model.is_flat else bounds

    def predict_quantiles(self, X: Any, quantiles: Any) -> Floats:
        """The values below which a new observation falls with the probabilities `quantiles`, such as [0.1, 0.5, 0.9].

        The shape is (rows, quantiles) or (rows, targets, quantiles).
        """
        levels = np.atleast_1d(quantiles)
        if levels.ndim > 1 or not levels.size or levels.dtype.kind != "f" or not ((levels > 0) & (levels < 1)).all():
            raise ValueError(f"quantiles must be numbers between 0 and 1, such as [0.1, 0.5, 0.9]; got {quantiles!r}.")
        table = self._encode(X)
        found = distribution.quantiles(self._model, table, levels.astype(float))
        return found[:, 0] if self._model.is_flat else found

    def log_density(self, X: Any, y: Any) -> Floats:
        """The log of the predicted density at each row's `y`, in the target's units, of shape (rows,).

        Several targets give the sum of theirs. A count, or a value at a bound that training rows reach, has a log
        probability instead.
        """
        table = self._encode(X)
        targets = read_amounts(as_array(y, len(table)), gaps=True) if len(table) else np.empty((0, self._model.width))
        if targets.shape[1] != self._model.width:
            raise ValueError(f"y has {targets.shape[1]} targets, but the model was fitted to {self._model.width}.")
        found = distribution.log_density(self._model, table, np.nan_to_num(targets))
        return np.where(np.isnan(targets), 0.0, found).sum(axis=1)

    def describe_rows(self) -> pd.DataFrame:
        """Each training row's `actual` target, what is `predicted` without it, its `z`, and if it is an `outlier`.

        An outlier was left out of the fit, or has a `z` that normal noise reaches in 1 table of 250. Any other row that
        was never held out, as most are under the solvers "cg" and "nystrom", has NaN. With several targets, a column
        `target` tells a row's entries apart.
        """
        check_is_fitted(self)
        return describe_rows(self._model)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The R^2 of the predictions against `y`, with the rows weighted by `sample_weight`.

        Several targets give their mean, each on the rows where it is known.
        """
        predicted = self.predict(X)
        targets = read_amounts(as_array(y, len(predicted)), gaps=True)
        if targets.size == predicted.size:  # in units whose squares neither overflow nor vanish
            units = np.exp2(np.frexp(np.abs(np.nan_to_num(targets)).max(axis=0))[1] - 1)
            targets, predicted = targets / units, predicted.reshape(targets.shape) / units
        if not np.isnan(targets).any() or targets.shape != predicted.shape:
            return float(r2_score(targets, predicted, sample_weight=sample_weight))
        weights = check_weights(sample_weight, len(targets))[:, None] * ~np.isnan(targets)
        columns = zip(np.nan_to_num(targets).T, predicted.T, weights.T, strict=True)
        scores = [
            r2_score(own, guess, sample_weight=known) for own, guess, known in columns if np.count_nonzero(known) > 1
        ]
        return float(np.mean(scores)) if scores else np.nan

    def posterior(self, X: Any) -> tuple[Floats, Floats]:
        """The mean and the covariance of the function without its noise.

        The mean has the shape of `predict`, and the covariance has the shape (rows, rows) or (rows, rows, targets).
        """
        table = self._encode(X)
        return self._like_y(self._model.predict(table)), self._like_y(posterior.covariance(self._model, table))

    def predict_gradient(self, X: Any) -> Floats:
        """The slope of `predict` in each column's own units, shape (rows, columns) or (rows, targets, columns).

        A date's is per day. It is NaN at a gap, and in a column that is not a number or a date.
        """
        table = self._encode(X)
        gradient = slopes.gradient(self._model, table)
        return gradient[:, 0] if self._model.is_flat else gradient

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Joint draws of the function without its noise, of shape (rows, n_samples) or (rows, targets, n_samples).

        `random_state` is a seed, a NumPy generator or None.
        """
        if not isinstance(n_samples, Integral) or int(n_samples) < 1:
            raise ValueError(f"n_samples must be a whole number from 1 up; got {n_samples!r}.")
        table = self._encode(X)
        draws = posterior.draws(self._model, table, n_samples, np.random.default_rng(random_state))
        return draws[:, 0] if self._model.width == 1 else draws

    def predict_passing(self, X: Any, limits: Any, tolerances: Any = None) -> Floats:
        """For each row, the probability that a new observation meets all the limits, shape (rows,).

        Parameters
        ----------
        X : table of shape (rows, columns)
            The settings.
        limits : str or list of str
            Such as ["yield >= 80", "6.8 <= ph <= 7.2"]. Targets without names are y, or y0, y1, ...
        tolerances : dict or None
            The standard deviation with which a column can be set. The settings then scatter normally around each row.
        """
        table = self._encode(X)
        return read_specification(self._model, limits, tolerances).probability(table)

    def update(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, y_std: Any = None) -> Self:
        """Add rows, as if the same formulas, ridges and blend had been fitted to the old and the new together.

        `X`, `y`, `sample_weight`, `groups` and `y_std` are as in `fit`, for the new rows alone. The groups are taken to
        be new ones. Nothing is searched for or tuned, so fit again once the rows have grown by much.

        No new row is left out as an outlier unless `noise` is "robust": it may be a discovery.
        """
        return self._update(Data(X, y, sample_weight, groups, y_std))

    def _like_y(self, values: Floats) -> Floats:
        return values[..., 0] if self._model.is_flat else values
