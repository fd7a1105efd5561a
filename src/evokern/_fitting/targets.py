"""From the user's y to the targets of a problem."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from evokern._fitting.budget import check_classes
from evokern._typing import Array, Floats


def unmasked(values: Any) -> Array:
    """An array with NaN wherever `values`, or one of its rows, is masked."""
    has_masks = isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values))
    values = np.ma.stack(values) if has_masks else values
    if not (np.ma.isMaskedArray(values) and np.ma.is_masked(values)):
        return np.asarray(values)
    return np.ma.filled(values.astype(float if values.dtype.kind in "biuf" else object), np.nan)


def as_array(y: Any, n_rows: int | None) -> Array:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    y = unmasked(y)
    if n_rows is not None and (y.ndim == 0 or len(y) != n_rows):
        raise ValueError(f"X has {n_rows} rows, but y has {len(y) if y.ndim else 'none'}.")
    return y.astype(object) if y.dtype.kind == "T" else y  # NumPy's StringDType, which scikit-learn does not read


def names_of(y: Any) -> tuple[str, ...]:
    """Those of a frame's columns or of a series, if all are text."""
    names = tuple(getattr(y, "columns", [getattr(y, "name", None)]))
    return names if all(isinstance(name, str) and name for name in names) else ()


def labels_of(X: Any) -> Array | None:
    """A frame's index, if a file can hold it and it says more than the positions do."""
    index = getattr(X, "index", None)
    if not isinstance(index, pd.Index) or index.equals(pd.RangeIndex(len(index))) or index.hasnans:
        return None
    if index.inferred_type == "string":
        return index.to_numpy(dtype=object)
    labels = index.to_numpy(copy=True)
    return labels if labels.dtype.kind in "iufM" else None


def read_errors(y_std: Any, shape: tuple[int, ...], is_needed: Array) -> Floats | None:
    """With the targets' shape, (rows, targets). None if no error is known."""
    if y_std is None:
        return None
    given = unmasked(y_std)
    try:
        errors = np.where(pd.isna(given), np.nan, given).astype(float)
    except (TypeError, ValueError):
        raise ValueError("y_std must hold numbers, in the target's units.") from None
    if errors.shape not in ((), shape[:1], shape):
        raise ValueError(f"y_std has shape {errors.shape}, but needs one value, one for each row, or the shape of y.")
    errors = np.where(is_needed, np.broadcast_to(errors.reshape(-1, 1) if errors.ndim == 1 else errors, shape), 0.0)
    if len(bad := np.argwhere(~(np.isfinite(errors) & (errors >= 0)))):
        found = errors[tuple(bad[0])]
        raise ValueError(
            f"y_std must be a number from 0 up, but row {bad[0][0]} is {'missing' if np.isnan(found) else found}."
        )
    return errors if errors.any() else None


def read_amounts(y: Array, *, gaps: bool = False) -> Floats:
    """Shape (rows, targets). With `gaps`, one of several targets may be missing, and is NaN."""
    if gaps and y.ndim == 2 and y.shape[1] > 1 and y.dtype.kind not in "Mm" and (missing := pd.isna(y)).any():
        return np.where(missing, np.nan, read_amounts(np.where(missing, 0, y)))
    _refuse_missing(y)
    if y.dtype.kind in "Mm":
        raise ValueError("y holds dates or durations. Convert them to numbers, such as days.")
    try:
        targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    except ValueError as error:
        if y.dtype.kind in "OUS":
            raise ValueError(f"A regression needs numbers in y ({error}); for labels use a classifier.") from None
        raise
    return targets.reshape(len(targets), -1)


def read_classes(y: Array, weights: Floats, class_weight: Any) -> tuple[Array, Floats, Floats]:
    """The classes, each row's share of each, and the weights with those of the classes in them."""
    y = column_or_1d(y, warn=True)
    _refuse_missing(y)
    if y.dtype == object:
        if len({isinstance(label, str) for label in y}) > 1:
            raise ValueError("y mixes text with other labels; make them all one type.")
        check_classification_targets(np.array(y.tolist()))
    else:
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    check_classes(len(classes), len(y))
    weights = weights * class_factors(class_weight, classes, np.bincount(codes, weights)).take(codes)
    if len(np.unique(codes[weights > 0])) < 2:
        raise ValueError("y holds only one class with a non-zero weight, and a classifier needs at least 2 classes.")
    return classes, np.eye(len(classes))[codes], weights


def labels_in(y: Array, classes: Array) -> Array:
    """Further labels for a classifier that has these classes. Any that is not among them is a new class."""
    y = column_or_1d(y, warn=True)
    _refuse_missing(y)
    if {isinstance(label, str) for label in y} != {isinstance(classes[0], str)}:
        raise ValueError(
            f"y must hold labels of the same type as the model's classes, such as {classes.tolist()[0]!r}."
        )
    return y


def class_factors(class_weight: Any, classes: Array, totals: Array) -> Floats:
    if class_weight is None:
        return np.ones(len(totals))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, 1))
    if not isinstance(class_weight, dict):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict; got {class_weight!r}.")
    labels = classes.tolist()
    # A dict that covers every class present may also name classes that a fold lacks.
    if (unknown := set(class_weight) - set(labels)) and set(labels) - set(class_weight):
        raise ValueError(f"class_weight names {sorted(unknown, key=str)}, but the classes are {labels}.")
    factors = np.array([class_weight.get(label, 1.0) for label in labels], dtype=float)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError("class_weight must be finite and not negative.")
    return factors


def _refuse_missing(y: Array) -> None:
    if (missing := pd.isna(y)).any():
        raise ValueError(f"Input y contains NaN or a missing value, first in row {np.argwhere(missing)[0][0]}.")
