"""Decisions between two classes: which is the positive one, and how well a threshold finds it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import average_precision_score

_YES = {"1", "1.0", "+1", "+", "true", "yes", "y", "pos", "positive"}
_NO = {"0", "0.0", "-1", "-1.0", "-", "false", "no", "n", "neg", "negative"}


def class_index(classes: Any, label: str) -> int:
    """The position of the class that a typed label names: exactly, or else whatever its case."""
    names = [str(name) for name in classes]
    if label in names:
        return names.index(label)
    alike = [index for index, name in enumerate(names) if name.casefold() == label.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    listed = ", ".join(map(repr, names[:12])) + (", ..." if len(names) > 12 else ".")
    raise ValueError(f"There is no class {label!r}. The classes are {listed}")


def positive_index(classes: Any, label: str | None, counts: ArrayLike | None = None) -> int:
    """Which of two classes is the positive one.

    Without a `label` it is the "yes" of a pair such as 0 and 1, else the rarer by `counts`, else the second.
    """
    if len(classes) != 2:
        raise ValueError(f"A positive class and a threshold need two classes, and there are {len(classes)}.")
    if label is not None:
        return class_index(classes, label)
    names = [str(name).casefold() for name in classes]
    for index in (1, 0):
        if names[index] in _YES and names[1 - index] in _NO:
            return index
    if counts is None:
        return 1
    first, second = np.asarray(counts)
    return int(second <= first)


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise ValueError(f"The threshold is a probability, from 0 to 1; got {threshold}.")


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
