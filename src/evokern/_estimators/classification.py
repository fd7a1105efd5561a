"""A classifier's forms of prediction."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from evokern._estimators.base import KernelEstimator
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

    def decision_function(self, X: Any) -> Floats:
        """Log probabilities; for two classes, the log odds of the second."""
        logs = np.log(np.maximum(self.predict_proba(X), np.finfo(float).tiny))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs
