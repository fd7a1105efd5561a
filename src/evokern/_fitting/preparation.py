"""From what the user passes to `fit` to the problem that the solvers see."""

from collections.abc import Iterator
from numbers import Integral
from types import NoneType
from typing import Any

import numpy as np
import pandas as pd
from sklearn import model_selection

from evokern._inference.validation import Split, Validation
from evokern._typing import Array, Floats, Indices

GROUP_FOLDS = 10

# These give no meaning to which row falls in which fold.
_ARBITRARY_FOLDS = (
    NoneType,
    Integral,
    model_selection.KFold,
    model_selection.StratifiedKFold,
    model_selection.RepeatedKFold,
    model_selection.RepeatedStratifiedKFold,
    model_selection.ShuffleSplit,
    model_selection.StratifiedShuffleSplit,
    model_selection.LeaveOneOut,
    model_selection.LeavePOut,
)


def check_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = np.array(np.asarray(sample_weight), dtype=float)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one must be non-zero.")
    return weights


def check_groups(groups: Any, n_rows: int) -> Indices | None:
    if groups is None:
        return None
    labels = np.asarray(groups)
    if labels.shape != (n_rows,):
        raise ValueError(f"groups has shape {labels.shape}, but X has {n_rows} rows.")
    codes = pd.factorize(labels, sort=labels.dtype != object)[0]
    if codes.min() < 0:
        raise ValueError(f"groups has a missing value in row {codes.argmin()}.")
    if codes.max() == 0:
        raise ValueError("groups holds a single group, so none can be held out.")
    return codes


def split_rows(cv: Any, X: Any, y: Array, groups: Indices | None, classify: bool) -> list[Split] | None:
    """The folds of the user's rows, or None for leave-one-out."""
    if groups is None and (cv is None or type(cv) is model_selection.LeaveOneOut):  # whose folds take rows^2 of memory
        return None
    if isinstance(cv, str | float | bool) or (isinstance(cv, Integral) and int(cv) < 2):
        raise ValueError(f"cv must be None, a number of folds from 2 up, or a splitter; got {cv!r}.")
    if groups is not None and (cv is None or isinstance(cv, Integral)):
        cv = model_selection.GroupKFold(min(int(cv or GROUP_FOLDS), groups.max() + 1))
    return list(model_selection.check_cv(cv, y, classifier=classify).split(X, y, groups))


def kept_apart(cv: Any, splits: list[Split] | None, groups: Indices | None, n_rows: int) -> Iterator[Indices]:
    """Labels across which no copies may be merged: the groups, and each fold's sides if the user chose them."""
    if groups is not None:
        yield groups
    if splits and not isinstance(cv, _ARBITRARY_FOLDS):
        for train, test in splits:
            sides = np.zeros(n_rows, dtype=np.intp)
            sides[train], sides[test] = 1, 2
            yield sides


def validation_for(splits: list[Split] | None, first_rows: Indices, n_rows: int) -> Validation:
    """A merged row goes where the first of its copies, listed in `first_rows`, goes."""
    if splits is None:
        return Validation(len(first_rows))
    merged = np.full(n_rows, -1)
    merged[first_rows] = np.arange(len(first_rows))
    mapped = ((merged[train], merged[test]) for train, test in splits)
    return Validation.of(len(first_rows), ((train[train >= 0], test[test >= 0]) for train, test in mapped))
