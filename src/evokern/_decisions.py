"""Decisions between classes: what a threshold decides, and how well."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.metrics import average_precision_score, roc_auc_score

from evokern._model.blend import Blend
from evokern._tables.classes import positive_index
from evokern._typing import Array, Floats, Indices


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise ValueError(f"The threshold is a probability, from 0 to 1; got {threshold}.")


def positive_class(model: Any, label: object) -> int:
    """The position in a fitted model's `classes_` of the class that a threshold applies to."""
    if not is_classifier(model):
        raise ValueError("A positive class and a threshold need two classes, and this model is a regression.")
    return positive_index(model.classes_, None if label is None else str(label), model._model.blend.actual.sum(axis=0))


def decisions(model: Any, positive: object, threshold: float) -> Indices:
    """The class that each row is given out of sample."""
    check_threshold(threshold)
    probabilities = model._model.blend.predicted
    if len(model.classes_) > 2 and positive is None and threshold == 0.5:
        return probabilities.argmax(axis=1)
    index = positive_class(model, positive)
    return np.where(probabilities[:, index] >= threshold, index, 1 - index)


def confusion(blend: Blend, decided: Indices) -> Floats:
    """The weight of rows by actual and by predicted class."""
    return (blend.actual.T * blend.row_weights) @ np.eye(blend.actual.shape[1])[decided]


def roc_auc(is_actual: Array, probabilities: Floats, weights: Floats | None = None) -> float:
    """The chance that a row of a class gets more of its probability than a row of another, averaged over the classes.

    Both arrays have a column for each class. A class with no rows, or with all of them, is left out; NaN if all are.
    """
    counted = is_actual if weights is None else is_actual[weights > 0]
    areas = [
        roc_auc_score(is_actual[:, index], probabilities[:, index], sample_weight=weights)
        for index in np.flatnonzero(counted.any(axis=0) & ~counted.all(axis=0))
    ]
    return float(np.mean(areas)) if areas else np.nan


def binary_measures(
    is_positive: ArrayLike, probability: ArrayLike, threshold: float = 0.5, weights: ArrayLike | None = None
) -> dict[str, float]:
    """`precision`, `recall` and `average_precision`, where a probability of at least `threshold` is called positive.

    A measure with nothing to count, such as the precision when no row is called positive, is NaN.
    """
    check_threshold(threshold)
    actual, probability = np.asarray(is_positive, dtype=bool), np.asarray(probability, dtype=float)
    weights = np.ones(len(actual)) if weights is None else np.asarray(weights, dtype=float)
    called = probability >= threshold
    found, claimed, present = (float(weights[rows].sum()) for rows in (actual & called, called, actual))
    average = float(average_precision_score(actual, probability, sample_weight=weights)) if present else np.nan
    return {
        "precision": found / claimed if claimed else np.nan,
        "recall": found / present if present else np.nan,
        "average_precision": average,
    }
