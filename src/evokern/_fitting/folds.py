"""From `cv` and `groups` to the folds of a problem."""

from collections.abc import Iterator
from copy import copy
from numbers import Integral
from types import NoneType
from typing import Any

import numpy as np
from sklearn import model_selection

from evokern._gp.validation import Split, Validation
from evokern._typing import Array, Indices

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


def splitter_for(cv: Any, folds: int | None, seed: int, n_rows: int, groups: Indices | None) -> Any:
    """The user's, or else a search's own number of `folds`. Shuffles are seeded, so that a search can resume."""
    if cv is None and folds is not None:
        shuffled = model_selection.KFold(max(2, min(folds, n_rows)), shuffle=True, random_state=seed)
        return shuffled if groups is None else folds
    if getattr(cv, "random_state", 0) is None and getattr(cv, "shuffle", True):
        cv = copy(cv)
        cv.random_state = seed
    return cv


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
