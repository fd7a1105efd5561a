"""The user's `scoring` as a metric on held-out predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from evokern._network.problem import Metric
from evokern._typing import Array, Floats


def metric_for(scoring: Any, classes: Array | None) -> str | Metric:
    """A scikit-learn scorer or its name, negated so that lower is better. Two common ones have a fast path."""
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        raise ValueError(f"scoring={scoring!r} is unknown; see sklearn.metrics.get_scorer_names().")
    if not isinstance(scoring, str) and not callable(scoring):
        raise TypeError(f"scoring must be a scikit-learn scorer, its name, or None; got {scoring!r}.")
    if scoring == ("neg_mean_squared_error" if classes is None else "accuracy"):
        return "mse" if classes is None else "error_rate"
    metric = _ScorerMetric(get_scorer(scoring), classes)
    if isinstance(scoring, str):
        perfect = np.array([[0.5], [1.5], [2.5]]) if classes is None else np.tile(np.eye(len(classes)), (2, 1))
        try:
            metric(perfect, perfect, np.ones(len(perfect)))
        except (ValueError, AttributeError) as error:
            raise ValueError(f"scoring={scoring!r} does not suit this kind of target: {error}") from None
    return metric


@dataclass(frozen=True, eq=False)
class _ScorerMetric:
    scorer: Any
    classes: Array | None

    def __call__(self, predictions: Floats, targets: Floats, weights: Floats) -> float:
        try:
            return self._error(predictions, targets, weights)
        except ValueError:
            # A log or a deviance refuses some predictions, which rules out one candidate. If the scorer refuses the
            # mean as well, it does not suit these targets, and that is raised.
            self._error(np.broadcast_to(np.average(targets, 0, weights), targets.shape), targets, weights)
            return np.inf

    def _error(self, predictions: Floats, targets: Floats, weights: Floats) -> float:
        options = {"sample_weight": weights} if np.ptp(weights) else {}
        if self.classes is not None:
            return -self.scorer(
                _ClassReplay(self.classes), predictions, self.classes[targets.argmax(axis=1)], **options
            )
        if targets.shape[1] == 1:
            predictions, targets = predictions[:, 0], targets[:, 0]
        return -self.scorer(_ValueReplay(), predictions, targets, **options)


class _ValueReplay(RegressorMixin, BaseEstimator):
    """Scorers want an estimator; these hand back the predictions that they are given as X."""

    def predict(self, X: Floats) -> Floats:
        return X


class _ClassReplay(ClassifierMixin, BaseEstimator):
    def __init__(self, classes: Array) -> None:
        self.classes = self.classes_ = classes

    def predict(self, X: Floats) -> Array:
        return self.classes_[X.argmax(axis=1)]

    def predict_proba(self, X: Floats) -> Floats:
        return X
