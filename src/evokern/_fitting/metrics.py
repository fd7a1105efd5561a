"""The user's `scoring` as a metric on held-out predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from evokern._inference.problem import Metric
from evokern._tables.classes import positive_index
from evokern._typing import Array, Floats

_MOST_REPEATS = 8  # of an average row


def metric_for(scoring: Any, classes: Array | None, counts: Floats | None = None) -> str | Metric:
    """A scikit-learn scorer or its name, negated so that lower is better. Two common ones have a fast path.

    A named scorer takes the label 1 for the positive class, so two other labels are recoded, with `counts` as a guide.
    """
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        raise ValueError(f"scoring={scoring!r} is unknown; see sklearn.metrics.get_scorer_names().")
    if not isinstance(scoring, str) and not callable(scoring):
        raise TypeError(f"scoring must be a scikit-learn scorer, its name, or None; got {scoring!r}.")
    if scoring == ("neg_mean_squared_error" if classes is None else "accuracy"):
        return "mse" if classes is None else "error_rate"
    is_swapped = False
    if isinstance(scoring, str) and classes is not None and len(classes) == 2 and 1 not in classes.tolist():
        is_swapped, classes = positive_index(classes, None, counts) == 0, np.arange(2)
    metric = _ScorerMetric(get_scorer(scoring), classes, is_swapped)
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
    is_swapped: bool = False

    def __call__(self, predictions: Floats, targets: Floats, weights: Floats) -> float:
        if self.is_swapped:
            predictions, targets = predictions[:, ::-1], targets[:, ::-1]
        try:
            return self._error(predictions, targets, weights)
        except ValueError:
            # A log or a deviance refuses some predictions, which rules out one candidate. If the scorer refuses the
            # mean as well, it does not suit these targets, and that is raised.
            self._error(np.broadcast_to(np.average(targets, 0, weights), targets.shape), targets, weights)
            return np.inf

    def _error(self, predictions: Floats, targets: Floats, weights: Floats) -> float:
        if not np.ptp(weights):
            return self._negated_score(predictions, targets)
        try:
            return self._negated_score(predictions, targets, sample_weight=weights)
        except TypeError as error:
            if "sample_weight" not in str(error):
                raise
        # This scorer takes no weights, so rows are repeated instead.
        repeats = np.maximum(np.round(weights / max(weights.min(), weights.mean() / _MOST_REPEATS)), 1).astype(int)
        return self._negated_score(predictions.repeat(repeats, axis=0), targets.repeat(repeats, axis=0))

    def _negated_score(self, predictions: Floats, targets: Floats, **options: Floats) -> float:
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
