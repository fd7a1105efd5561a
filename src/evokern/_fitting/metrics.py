"""The user's `scoring` as a metric on held-out predictions."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from evokern._gp.problem import Metric
from evokern._tables.classes import positive_index
from evokern._typing import Array, Floats

_MOST_REPEATS = 8  # of an average row
_NO_WEIGHT = 1e-12  # of the lightest row
_FIELD = "held-out predictions"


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
            return self._with_every_class(predictions, targets, weights)
        except ValueError:
            # A log or a deviance refuses some predictions, which rules out one candidate. If the scorer refuses the
            # mean as well, it does not suit these targets, and that is raised.
            self._with_every_class(np.broadcast_to(np.average(targets, 0, weights), targets.shape), targets, weights)
            return np.inf

    def _with_every_class(self, predictions: Floats, targets: Floats, weights: Floats) -> float:
        """A scorer that cannot do without a class that no row has is given a weightless row of it."""
        absent = () if self.classes is None else np.setdiff1d(np.arange(len(self.classes)), targets.argmax(axis=1))
        if not len(absent):
            return self._error(predictions, targets, weights)
        with suppress(ValueError):
            if not np.isnan(error := self._error(predictions, targets, weights)):
                return error
        extra, weightless = np.eye(targets.shape[1])[absent], np.full(len(absent), _NO_WEIGHT * weights.min())
        return self._error(np.vstack([predictions, extra]), np.vstack([targets, extra]), np.append(weights, weightless))

    def _error(self, predictions: Floats, targets: Floats, weights: Floats) -> float:
        if not np.ptp(weights):
            return self._negated_score(predictions, targets)
        try:
            return self._negated_score(predictions, targets, sample_weight=weights)
        except (TypeError, ValueError) as error:
            if "sample_weight" not in str(error):
                raise
        # This scorer takes no weights, so rows are repeated instead.
        repeats = np.maximum(np.round(weights / max(weights.min(), weights.mean() / _MOST_REPEATS)), 1).astype(int)
        return self._negated_score(predictions.repeat(repeats, axis=0), targets.repeat(repeats, axis=0))

    def _negated_score(self, predictions: Floats, targets: Floats, **options: Floats) -> float:
        model: BaseEstimator
        if self.classes is not None:
            model, actual = _ClassReplay(self.classes), self.classes[targets.argmax(axis=1)]
        else:
            model, actual = _ValueReplay(), targets[:, 0] if targets.shape[1] == 1 else targets
        # Records, whose rows can be counted and chosen but which cannot be mistaken for the table's columns.
        rows = np.empty(len(predictions), [(_FIELD, float, predictions.shape[1:])])
        rows[_FIELD] = predictions
        try:
            return -self.scorer(model, rows, actual, **options)
        except (TypeError, ValueError, LookupError, AttributeError) as error:
            if "sample_weight" in str(error) or type(self.scorer).__module__.startswith("sklearn."):
                raise
            raise ValueError(
                f"The scorer failed with {error!r}. scoring judges held-out predictions, so a scorer can pass its X to "
                "predict, predict_proba or decision_function, but cannot read X's columns or the model. To weight "
                "rows, pass sample_weight to fit."
            ) from error


class _ValueReplay(RegressorMixin, BaseEstimator):
    """Scorers want an estimator; these hand back the predictions that they are given as X."""

    def predict(self, X: Array) -> Floats:
        return X[_FIELD][:, 0] if X[_FIELD].shape[1] == 1 else X[_FIELD]


class _ClassReplay(ClassifierMixin, BaseEstimator):
    def __init__(self, classes: Array) -> None:
        self.classes = self.classes_ = classes

    def predict(self, X: Array) -> Array:
        return self.classes_[X[_FIELD].argmax(axis=1)]

    def predict_proba(self, X: Array) -> Floats:
        return X[_FIELD]

    def decision_function(self, X: Array) -> Floats:
        logs = np.log(np.maximum(X[_FIELD], np.finfo(float).tiny))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs
