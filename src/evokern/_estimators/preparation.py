"""From what the user passes to `fit` to the problem that the solvers see."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, check_cv

from evokern._network.validation import Split, Validation
from evokern._tables.table import LEFT_OUT, Table
from evokern._typing import Array, Floats, Indices

GROUP_FOLDS = 10

# With at least this many rows for every possible combination of values, repeats are real observations.
_ROWS_PER_CELL = 3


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


def merge_copies(table: Table, targets: Floats, groups: Indices | None, also: Iterable[int] = ()) -> Indices:
    """For each row, the merged row that it joins, numbered by first appearance.

    Validating a row against its own copy rewards a kernel that merely memorises, so rows with the same inputs are
    merged wherever one is an exact copy of another. A designed experiment, whose few settings must repeat, is left
    as it is. `also` lists columns that a formula names although their kind leaves them out.
    """
    columns = sorted({*also, *(j for j, kind in enumerate(table.kinds) if kind not in LEFT_OUT)})
    extra = [pd.factorize(strings)[0] for strings in table.strings.values()] + ([] if groups is None else [groups])
    parts = [*(table.values[:, j] for j in columns), *extra]
    inputs = _fingerprints(parts, len(table))
    is_copy = pd.Index(_fingerprints([inputs, *targets.T], len(table))).duplicated()
    if not is_copy.any():
        return np.arange(len(table))
    if sum(np.log(len(pd.unique(part))) for part in parts) <= np.log(len(table) / _ROWS_PER_CELL):
        return np.arange(len(table))
    merged = pd.factorize(inputs)[0]
    return pd.factorize(np.where(np.isin(merged, merged[is_copy]), merged, -1 - np.arange(len(table))))[0]


def validation_for(
    cv: Any, X: Any, y: Array, groups: Indices | None, first_rows: Indices, classify: bool
) -> Validation:
    """Split the user's rows. A merged row goes where the first of its copies, listed in `first_rows`, goes."""
    if cv is None and groups is None:
        return Validation(len(first_rows))
    if isinstance(cv, str | float | bool) or (isinstance(cv, Integral) and int(cv) < 2):
        raise ValueError(f"cv must be None, a number of folds from 2 up, or a splitter; got {cv!r}.")
    if groups is not None and (cv is None or isinstance(cv, Integral)):
        cv = GroupKFold(min(int(cv or GROUP_FOLDS), groups.max() + 1))
    splits: Iterable[Split] = check_cv(cv, y, classifier=classify).split(X, y, groups)
    merged = np.full(len(y), -1)
    merged[first_rows] = np.arange(len(first_rows))
    mapped = ((merged[train], merged[test]) for train, test in splits)
    return Validation.of(len(first_rows), ((train[train >= 0], test[test >= 0]) for train, test in mapped))


def _fingerprints(columns: list[Array], n_rows: int) -> Array:
    combined = np.zeros(n_rows, dtype=np.uint64)
    for column in columns:
        hashed = pd.util.hash_array(column + 0)  # adding 0 turns -0.0 into 0.0
        combined = pd.util.hash_array(combined) * np.uint64(0x9E3779B97F4A7C15) + hashed
    return combined
