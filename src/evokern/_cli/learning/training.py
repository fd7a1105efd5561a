"""From a file and the column options to the arguments of `fit`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evokern._cli.files import descriptor_files, parse_kinds, point_out_lookalikes, read, read_descriptors
from evokern._cli.messages import counted, tell
from evokern._cli.options import ColumnOptions, FileOptions
from evokern._evaluation import Dataset
from evokern._fitting.with_law import schema_for_law
from evokern._tables.files.file_format import FileFormat
from evokern._tables.files.reading import TableFile
from evokern._tables.kinds import is_named_id, may_be_key
from evokern._tables.names import find_column, first_few
from evokern._tables.schema import Schema
from evokern._tables.table import LEFT_OUT, Kind
from evokern._tables.targets import Targets, Task, select_targets
from evokern._typing import Array, Floats, Indices

_MOST_LINES = 50_000  # that a model keeps, to say where a suspect row stands


@dataclass(frozen=True, eq=False)
class Training:
    data: Dataset
    task: Task
    kinds: dict[str, Kind]  # For the estimator: settled on the whole file, as a fold would not show a row counter.
    format: FileFormat
    times: Array | None  # Increasing, if validation is to follow time.
    descriptors: dict[str, pd.DataFrame] | None


def read_training(
    path: str, reading: FileOptions, columns: ColumnOptions, law: str | None = None, *, gaps: bool = True
) -> Training:
    """Read the file, and tell the user what will be predicted from what."""
    if (columns.time_order or columns.order_by is not None) and columns.group is not None:
        raise ValueError("Validation is either by --group or in time order, not both.")
    return training_in(read(path, reading, declared_kinds(columns)), columns, law, gaps=gaps)


def training_in(file: TableFile, columns: ColumnOptions, law: str | None = None, *, gaps: bool = True) -> Training:
    task = columns.task or (None if law is None else "regression")
    targets = select_targets(file.frame, columns.target, task, file.written, gaps=gaps)
    inputs = _inputs(file, targets, columns)
    declared = {name: kind for name, kind in file.overrides.items() if name in inputs}
    schema = Schema.infer(file.frame[inputs], declared)
    kinds = dict(zip(inputs, (schema if law is None else schema_for_law(law, schema)).kinds, strict=True))
    data = Dataset(
        X=file.frame[inputs].iloc[targets.rows],
        y=targets.values,
        weights=None if columns.weight is None else _weights(_column(file, columns.weight, targets, "--weight")),
        groups=None if columns.group is None else _column(file, columns.group, targets, "--group").to_numpy(object),
        target_names=targets.names,
        errors=_errors(file, columns.std, targets) if columns.std else None,
    )
    settled = declared | {name: kind for name, kind in kinds.items() if kind != "number"}
    times = np.arange(len(data)) if columns.time_order else None
    if columns.order_by is not None:
        column = _column(file, columns.order_by, targets, "--order-by")
        order = _chronology(column)
        data, times = data.take(order), pd.factorize(column.iloc[order])[0]
        if column.name in kinds:  # once sorted, it could pass for a row counter
            settled[str(column.name)] = kinds[str(column.name)]
    _announce(file, targets, kinds)
    file_format = _format_for_prediction(file.format, kinds, targets)
    if targets.task == "regression" and len(data) <= _MOST_LINES:
        file_format = replace(file_format, lines=tuple(map(str, file.place.lines[data.X.index])))
    return Training(data, targets.task, settled, file_format, times, read_descriptors(columns.descriptors))


def declared_kinds(columns: ColumnOptions) -> dict[str, str]:
    """Labels, and columns that are no inputs, may hold anything, so they get kinds that refuse nothing."""
    kinds = {key: "id" if is_named_id(key) else "constant" for key in columns.drop or ()}
    kinds |= dict.fromkeys(descriptor_files(columns.descriptors), "category")
    if columns.group is not None:
        kinds[columns.group] = "category"
    if columns.task == "classification":
        kinds |= dict.fromkeys(columns.target, "category")
    if columns.order_by is not None:
        kinds.pop(columns.order_by, None)  # it must be read to be sorted, even if it is then dropped
    return kinds | parse_kinds(columns.kind)


def _name(file: TableFile, key: str) -> str:
    return file.format.names[find_column(key, file.format.names)]


def _inputs(file: TableFile, targets: Targets, columns: ColumnOptions) -> list[str]:
    roles = [("--group", columns.group), ("--weight", columns.weight), *(("--drop", key) for key in columns.drop or ())]
    roles += [("--std", key) for key in columns.std or ()]
    flags = {_name(file, key): flag for flag, key in roles if key is not None}
    for name in targets.names:
        if name in flags:
            raise ValueError(f"The target {name!r} cannot also be given to {flags[name]}.")
    inputs = [name for name in file.format.names if name not in flags and name not in targets.names]
    if not inputs:
        raise ValueError("No column is left to predict from.")
    return inputs


def _column(file: TableFile, key: str, targets: Targets, flag: str) -> pd.Series:
    column = file.frame[_name(file, key)].iloc[targets.rows]
    if column.isna().any():
        row = column.index[column.isna()][0] + 1
        raise ValueError(f"{flag} needs a value in every row, but {column.name!r} has none in data row {row}.")
    return column


def _weights(column: pd.Series) -> Floats:
    if column.dtype.kind not in "biuf" or (column < 0).any():
        raise ValueError(f"--weight needs numbers from 0 up, and {column.name!r} holds other values.")
    return column.to_numpy(dtype=float)


def _errors(file: TableFile, keys: list[str], targets: Targets) -> Floats:
    if len(keys) != len(targets.names):
        raise ValueError(
            f"Give --std once for each target, in the same order; got {len(keys)} for {len(targets.names)}."
        )
    columns = [file.frame[_name(file, key)].iloc[targets.rows] for key in keys]
    for column, values in zip(columns, targets.values.reshape(len(targets.rows), -1).T, strict=True):
        if column.dtype.kind not in "iuf" or (column < 0).any():
            raise ValueError(f"--std needs numbers from 0 up, and {column.name!r} holds other values.")
        if len(lacking := column.index[column.isna() & pd.notna(values)]):
            raise ValueError(
                f"--std needs a value in every row, but {column.name!r} has none in data row {lacking[0] + 1}."
            )
    return np.column_stack([column.to_numpy(dtype=float, na_value=np.nan) for column in columns])


def _chronology(column: pd.Series) -> Indices:
    if column.dtype.kind not in "iufmM":
        raise ValueError(f"--order-by needs dates or numbers, and {column.name!r} holds other values.")
    return np.asarray(column.argsort(kind="stable"))


def _format_for_prediction(file_format: FileFormat, kinds: dict[str, Kind], targets: Targets) -> FileFormat:
    merged = dict(zip(file_format.names, file_format.kinds, strict=True)) | kinds
    return replace(file_format, kinds=tuple(merged.values()), inputs=tuple(kinds), targets=targets.names)


def _announce(file: TableFile, targets: Targets, kinds: dict[str, Kind]) -> None:
    for note in targets.notes:
        tell(f"Warning: {note}")
    point_out_lookalikes(file.frame, kinds)
    left_out = [f"{name!r} ({kind})" for name, kind in kinds.items() if kind in LEFT_OUT]
    if left_out:
        tell(f"Warning: Left out {first_few(left_out)}. To use one, set its --kind.")
    first = file.format.names[0]
    if kinds.get(first) == "number" and first not in file.overrides and may_be_key(file.frame[first]):
        tell(f"Warning: {first!r} holds whole numbers that never repeat. If it is an id, say --kind 0=id.")
    size = f"{counted(len(targets.rows), 'row')} and {counted(len(kinds) - len(left_out), 'input')}"
    names = ", ".join(map(repr, targets.names))
    tell(f"{targets.task.capitalize()} of {names}{_outcomes(targets.values, targets.task)}, from {size}.")


def _outcomes(values: Array, task: Task) -> str:
    """How many classes there are; or, where a regression's numbers could be class codes, how to say that they are."""
    count = len(pd.unique(values.ravel()))
    if task == "classification":
        return f" ({count} classes)"
    could_be_codes = values.ndim == 1 and 2 < count <= 12 and (values == values.round()).all()
    return f" ({count} values; for classes, use --task classification)" if could_be_codes else ""
