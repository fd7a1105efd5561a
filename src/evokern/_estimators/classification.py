"""A classifier's forms of prediction."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from evokern._estimators.base import KernelEstimator, as_table_like
from evokern._fitting.training import Data
from evokern._model import slopes
from evokern._typing import Array, Floats


class Classifier(ClassifierMixin, KernelEstimator):
    _is_classifier = True
    if TYPE_CHECKING:

        def _fit(self, data: Data) -> Self: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the model to labelled rows, and return it.

        Parameters
        ----------
        X : table of shape (rows, columns)
            An array, a list of rows, or a pandas or Polars frame. Every other method takes its X in the same form.
        y : array of shape (rows,)
            The labels, which may be numbers, text or booleans.
        sample_weight : array of shape (rows,) or None
            How much each row counts. A weight of 2 is like a repeated row, and 0 removes the row.
        groups : array of shape (rows,) or None
            A label for each row, such as its batch. The fit then checks itself by leaving out whole groups.
        """
        return self._fit(Data(as_table_like(X), y, sample_weight, groups))

    def predict(self, X: Any) -> Array:
        """The most probable class of each row, with the labels as they were given, of shape (rows,)."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated probabilities of shape (rows, classes), with the columns in the order of `classes_`."""
        table = self._encode(X)
        return self._model.predict(table)

    def predict_gradient(self, X: Any) -> Floats:
        """The slope of `predict_proba` in each column's own units, shape (rows, classes, columns).

        A date's is per day. It is NaN at a gap, and in a column that is not a number or a date.
        """
        table = self._encode(X)
        return slopes.gradient(self._model, table)

    def decision_function(self, X: Any) -> Floats:
        """The log probabilities, of shape (rows, classes). Two classes give the second's log odds, of shape (rows,)."""
        logs = np.log(np.maximum(self.predict_proba(X), np.finfo(float).tiny))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def update(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Add rows, as if the same formulas, ridges and blend had been fitted to the old and the new together.

        `X`, `y`, `sample_weight` and `groups` are as in `fit`, for the new rows alone. The groups are taken to be new
        ones, and a new label joins `classes_`. Nothing is searched for or tuned, so fit again once the rows have grown
        by much.
        """
        return self._update(Data(X, y, sample_weight, groups))
