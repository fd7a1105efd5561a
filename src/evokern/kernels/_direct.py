"""Calling a kernel on arrays, with no training rows behind it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from evokern._tables import cells
from evokern._tables.table import Kind, Table
from evokern.kernels._base import Kernel, called
from evokern.kernels._columns import Transform, label_of
from evokern.kernels._gram import cross_gram
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import Leaf
from evokern.kernels._leaves.discrete import Overlap
from evokern.kernels._leaves.periodic import Periodic
from evokern.kernels._leaves.strings import Positional, Spectrum
from evokern.kernels._statistics import Statistics

_NUMBERS = "biufm"  # kinds of dtype, with durations
_USE_A_NETWORK = "which is learned from training rows; fit a KernelNetworkRegressor or KernelNetworkClassifier"


@called.register(Kernel)
def call(kernel: Kernel, A: Any, B: Any) -> Any:
    for leaf in kernel.leaves():
        _check_needs_no_training(leaf)
    first, second = _as_frame(A), _as_frame(B)
    if first.shape[1] != second.shape[1]:
        raise ValueError(f"A and B must have the same columns; they have {first.shape[1]} and {second.shape[1]}.")
    for ours, theirs in zip(first.columns, second.columns, strict=True):
        if ours != theirs:
            raise ValueError(f"A and B must have the same columns; A has {ours!r} where B has {theirs!r}.")
    table = _as_table(pd.concat([first, second], ignore_index=True), kernel)
    statistics = Statistics.neutral(table)
    resolved = kernel._resolve(statistics)
    for leaf in resolved.leaves():
        if not np.isfinite(table.values[:, leaf._select(statistics).positions]).all():
            raise ValueError(f"A missing or infinite value needs a fill value, {_USE_A_NETWORK}.")
    inputs = Inputs(table, statistics)
    gram = cross_gram(resolved, inputs.take(slice(len(first))), inputs.take(slice(len(first), None)))
    return float(gram[0, 0]) if np.ndim(A) == np.ndim(B) == 1 else gram


def _check_needs_no_training(leaf: Leaf) -> None:
    name = type(leaf).__name__
    for column in leaf.columns or ():
        if isinstance(column, Transform):
            raise ValueError(f"{name} uses {column!r}, {_USE_A_NETWORK}.")
    if getattr(leaf, "centered", False):
        raise ValueError(f"A centered {name} needs each column's mean, {_USE_A_NETWORK}.")
    for field in ("period",) if isinstance(leaf, Periodic) else leaf.tunable:
        if getattr(leaf, field) is None:
            raise ValueError(f"{name} leaves out its {field}, {_USE_A_NETWORK}, or give a {field}.")


def _as_frame(rows: Any) -> pd.DataFrame:
    if sparse.issparse(rows):
        raise TypeError("A kernel cannot be called on a sparse matrix; convert it with .toarray().")
    if isinstance(rows, pd.DataFrame):
        return rows
    if hasattr(rows, "columns"):
        return pd.DataFrame({name: np.asarray(rows[name]) for name in rows.columns})
    return pd.DataFrame(np.atleast_2d(rows)).infer_objects()


def _as_table(frame: pd.DataFrame, kernel: Kernel) -> Table:
    """With no training rows to infer from, the leaves that read a column say what kind it is."""
    names = tuple(frame.columns) if all(isinstance(name, str) for name in frame.columns) else None

    def read_by(types: tuple[type[Leaf], ...], position: int, by_default: bool) -> bool:
        labels = {position, names[position]} if names else {position}
        return any(
            by_default if leaf.columns is None else labels.intersection(map(label_of, leaf.columns))
            for leaf in kernel.leaves()
            if isinstance(leaf, types)
        )

    kinds: list[Kind] = []
    values, strings = np.zeros(frame.shape), {}
    columns = [
        column if column.dtype == "category" else cells.unboxed(column).infer_objects() for _, column in frame.items()
    ]
    all_numbers = all(column.dtype.kind in _NUMBERS for column in columns)
    for position, column in enumerate(columns):
        is_number = column.dtype.kind in _NUMBERS
        if column.dtype.kind == "M":
            kinds.append("date")
            values[:, position] = cells.to_days(column)
        elif not is_number and read_by((Spectrum, Positional), position, by_default=True):
            kinds.append("text")
            strings[position] = cells.to_strings(column)
        elif not is_number or read_by((Overlap,), position, by_default=all_numbers):
            kinds.append("category")
            values[:, position] = pd.factorize(column, use_na_sentinel=False)[0]
        else:
            kinds.append("number")
            values[:, position] = cells.to_numbers(column)
    return Table(names, tuple(kinds), values, strings)
