"""What makes an estimator a regressor or a classifier: reading y, and the forms of prediction."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from evokern._estimators.base import KernelEstimator, check_choice
from evokern._inference.targets import TRANSFORMS
from evokern._typing import Array, Floats

LOSSES = ("squared", "squared_hinge")


class Regressor(RegressorMixin, KernelEstimator):
    target_transform: str | None

    _is_classifier = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predicted targets; with `return_std`, also the standard deviation of a new observation around each."""
        table = self._encode(X)
        if return_std:
            return tuple(map(self._like_y, self._blend.predict_with_deviation(table)))
        return self._like_y(self._blend.predict(table))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Bounds that hold this share of new observations, shape (rows, 2) or (rows, targets, 2).

        They are calibrated on out-of-sample residuals, and widen away from the training rows.
        """
        if not isinstance(coverage, Real) or not 0 < coverage < 1:
            raise ValueError(f"coverage must be between 0 and 1, such as 0.9; got {coverage!r}.")
        table = self._encode(X)
        mean, deviation = self._blend.predict_with_deviation(table)
        bounds = mean[:, :, None] + deviation[:, :, None] * self._blend.interval_factors(coverage)
        if self.target_transform == "log":
            bounds = np.maximum(bounds, 0)
        return bounds[:, 0] if self._y_is_flat else bounds

    def posterior(self, X: Any) -> tuple[Floats, Floats]:
        """The noise-free function's mean, and its covariance of shape (rows, rows) or (rows, rows, targets)."""
        table = self._encode(X)
        return self._like_y(self._blend.predict(table)), self._like_y(self._blend.covariance(table))

    def _like_y(self, values: Floats) -> Floats:
        return values[..., 0] if self._y_is_flat else values

    def _read_targets(self, y: Array, weights: Floats) -> tuple[Floats, Floats]:
        _refuse_missing(y)
        if y.dtype.kind in "Mm":
            raise ValueError("y holds dates or durations. Convert them to numbers, such as days.")
        try:
            targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        except ValueError as error:
            if y.dtype.kind in "OUS":
                raise ValueError(f"A regression needs numbers in y ({error}); for labels use a classifier.") from None
            raise
        self._y_is_flat = targets.ndim == 1
        return targets.reshape(len(targets), -1), weights

    def _objective(self) -> tuple[str, str | None]:
        check_choice("target_transform", self.target_transform, (*TRANSFORMS, "auto"))
        return "squared", self.target_transform


class Classifier(ClassifierMixin, KernelEstimator):
    loss: str
    class_weight: Any

    _is_classifier = True

    def predict(self, X: Any) -> Array:
        """The most probable class, with the labels as they were given."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities calibrated on out-of-sample outputs, one column for each of `classes_`."""
        table = self._encode(X)
        return self._blend.predict(table)

    def decision_function(self, X: Any) -> Floats:
        """Log probabilities; for two classes, the log odds of the second."""
        logs = np.log(np.maximum(self.predict_proba(X), np.finfo(float).tiny))
        return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs

    def _read_targets(self, y: Array, weights: Floats) -> tuple[Floats, Floats]:
        y = column_or_1d(y, warn=True)
        _refuse_missing(y)
        if y.dtype == object:
            if len({isinstance(label, str) for label in y}) > 1:
                raise ValueError("y mixes text with other labels; make them all one type.")
            check_classification_targets(np.array(y.tolist()))
        else:
            assert_all_finite(y, input_name="y")
            check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = weights * self._class_weights(np.bincount(codes, weights)).take(codes)
        if len(np.unique(codes[weights > 0])) < 2:
            raise ValueError(
                "y holds only one class with a non-zero weight, and a classifier needs at least 2 classes."
            )
        return np.eye(len(self.classes_))[codes], weights

    def _class_weights(self, totals: Array) -> Floats:
        if self.class_weight is None:
            return np.ones(len(totals))
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            return totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, 1))
        if not isinstance(self.class_weight, dict):
            raise ValueError(f"class_weight must be None, 'balanced' or a dict; got {self.class_weight!r}.")
        labels = self.classes_.tolist()
        # A dict that covers every class present may also name classes that a fold lacks.
        if (unknown := set(self.class_weight) - set(labels)) and set(labels) - set(self.class_weight):
            raise ValueError(f"class_weight names {sorted(unknown, key=str)}, but the classes are {labels}.")
        factors = np.array([self.class_weight.get(label, 1.0) for label in labels], dtype=float)
        if not (np.isfinite(factors) & (factors >= 0)).all():
            raise ValueError("class_weight must be finite and not negative.")
        return factors

    def _objective(self) -> tuple[str, str | None]:
        check_choice("loss", self.loss, (*LOSSES, "auto"))
        return self.loss, None


def _refuse_missing(y: Array) -> None:
    if (missing := pd.isna(y)).any():
        raise ValueError(f"Input y contains NaN or a missing value, first in row {np.argwhere(missing)[0][0]}.")
