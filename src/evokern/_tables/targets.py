"""Choosing what to predict from a table, and telling which task that is."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, cast, get_args

import numpy as np
import pandas as pd

from evokern._tables import cells
from evokern._tables.names import ColumnKey, find_column
from evokern._typing import Array, Indices

Task = Literal["regression", "classification"]


@dataclass(frozen=True, eq=False)
class Targets:
    names: tuple[str, ...]
    task: Task
    rows: Indices  # The positions of the rows that are used.
    values: Array  # For those rows: shape (rows,) for one target, else (rows, targets).
    notes: tuple[str, ...]  # For the user: dropped rows and suspicious labels.


def select_targets(
    frame: pd.DataFrame,
    keys: Sequence[ColumnKey],
    task: str | None = None,
    written: pd.DataFrame | None = None,
    *,
    gaps: bool = False,
) -> Targets:
    """Pick targets by name or position. With `written`, the cells of the file, labels keep their spelling there.

    A row needs every target, or with `gaps` only one of several.
    """
    if task is not None and task not in get_args(Task):
        raise ValueError(f"The task must be 'regression' or 'classification', not {task!r}.")
    labels = frame.columns.tolist()
    names = [labels[find_column(key, labels)] for key in keys]
    if not names or len(set(names)) < len(names):
        raise ValueError("Give at least one target, and each only once.")
    if len(names) == len(labels):
        raise ValueError("The table has no columns to predict from, besides the target.")
    is_known = frame[names].notna()
    rows = np.flatnonzero(is_known.any(axis=1) if gaps else is_known.all(axis=1))
    if (empty := [name for name in names if not is_known[name].any()]) or len(rows) == 0:
        raise ValueError(f"No row has a value for the target {', '.join(map(repr, empty or names))}.")
    notes = [f"Dropped {len(frame) - len(rows)} of {len(frame)} rows with no target."] if len(rows) < len(frame) else []
    columns = [frame[name].iloc[rows] for name in names]
    chosen = cast(Task, task) if task else _infer_task(columns)
    if chosen == "regression":
        values = np.column_stack([_amounts(column) for column in columns])
        return Targets(tuple(names), chosen, rows, values if len(names) > 1 else values[:, 0], tuple(notes))
    if len(names) > 1:
        raise ValueError("Classification takes one target at a time. For numbers, use --task regression.")
    classes = _labels(columns[0], None if written is None else written[names[0]].iloc[rows])
    return Targets(tuple(names), chosen, rows, classes, (*notes, *_check_classes(names[0], classes)))


def _infer_task(columns: list[pd.Series]) -> Task:
    if any(column.dtype.kind == "M" for column in columns):
        raise ValueError("A date cannot be a target. Convert it to a number, such as days since a start.")
    are_numbers = all(cells.unboxed(column).dtype.kind in "biufm" and column.dtype != "category" for column in columns)
    return "regression" if are_numbers and (len(columns) > 1 or columns[0].nunique() > 2) else "classification"


def _amounts(column: pd.Series) -> Array:
    try:
        values = cells.to_numbers(column)
    except ValueError:
        values = np.full(len(column), np.nan)
    if (np.isnan(values) & column.notna().to_numpy()).any():
        raise ValueError(f"The target {column.name!r} holds labels, so it needs --task classification, on its own.")
    return values


def _labels(column: pd.Series, written: pd.Series | None) -> Array:
    """Whole numbers stay so, unless the file spells them otherwise, as in 01 or +1. Only 1 and 1.0 are one class."""
    if written is not None and isinstance(written.dtype, pd.StringDtype):
        text = written.str.strip().str.normalize("NFC")
        classes = column.to_numpy() if column.dtype.kind in "iuf" else cells.to_levels(text)
        spelling = text.groupby(classes, sort=False).transform("first").to_numpy(dtype=object)
        is_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in set(spelling))
        return spelling.astype(np.int64) if is_whole else spelling
    values = column.to_numpy(dtype=object)
    if pd.api.types.infer_dtype(values) == "boolean":
        return values.astype(bool)
    if all(isinstance(value, int | float) and abs(value) < 2**63 and value == int(value) for value in values):
        return values.astype(np.int64)
    return cells.to_strings(column)  # scikit-learn refuses labels such as 0.5 unless they are text.


def _check_classes(name: str, labels: Array) -> list[str]:
    classes = pd.unique(labels).tolist()
    if len(classes) == 1:
        raise ValueError(f"The target {name!r} has a single class, {classes[0]!r}; at least two are needed.")
    spellings = defaultdict(list)
    for label in classes:
        spellings[str(label).casefold()].append(repr(label))
    return [
        f"The labels {' and '.join(sorted(group))} differ only in case, and are kept as separate classes."
        for group in spellings.values()
        if len(group) > 1
    ]
