"""A classifier's forms of prediction."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from evokern._estimators.base import KernelEstimator
from evokern._fitting.training import Data
from evokern._model import slopes
from evokern._typing import Array, Floats


class Classifier(ClassifierMixin, KernelEstimator):
    _is_classifier = True

    def predict(self, X: Any) -> Array:
        """The most probable class, with the labels as they were given."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities calibrated on out-of-sample outputs, one column for each of `classes_`."""
        table = self._encode(X)
        return self._model.predict(table)

    def predict_gradient(self, X: Any) -> Floats:
        """The slope of `predict_proba` in each column's own units, shape (rows, classes, columns).

        A date's is per day. It is NaN at a gap, and in a column that is not a number or a date.
        """
        table = self._encode(X)
        return slopes.gradient(self._model, table)

    def decision_function(self, X: Any) -> Floats:
        """Log probabilities; for two classes, the log odds of the second."""
        logs = np.log(np.maximum(self.predict_proba(X), np.finfo(float).tiny))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def update(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Add rows, as if the same formulas, ridges and blend had been fitted to the old and the new together.

        Nothing is searched for or tuned, so fit again once the rows have grown by much. `groups` are taken to be new,
        and a new label joins `classes_`.
        """
        return self._update(Data(X, y, sample_weight, groups))
