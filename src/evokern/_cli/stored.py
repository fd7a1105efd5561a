"""What the commands need to know about a saved model, whether it was fitted from a file or in Python."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evokern._cli.messages import counted, tell
from evokern._explaining.importance import read_positions
from evokern._tables.cells import to_levels
from evokern._tables.files.file_format import FileFormat
from evokern._tables.files.reading import Place, TableFile
from evokern._tables.levels import UNSEEN, Levels
from evokern._tables.names import unnamed
from evokern._tables.schema import Schema
from evokern._tables.table import Kind


def file_format(model: Any) -> FileFormat:
    """How to read a file for this model."""
    if stored := model._model.file_format:
        return FileFormat.from_data(stored)
    schema = model._model.schema
    names = schema.names or tuple(map(unnamed, range(len(schema.kinds))))
    return FileFormat(names=names, kinds=schema.kinds, inputs=names, header=schema.names is not None)


def remembered_file(model: Any) -> TableFile:
    """The training file without its rows, from which new rows can still take their separator, units and durations."""
    like = file_format(model)
    durations = [
        name for name, form in zip(like.inputs, model._model.schema.forms, strict=False) if form == "durations"
    ]
    empty = pd.DataFrame(columns=durations, dtype="timedelta64[s]")
    return TableFile(empty, empty, like, (), Place("", None, None, np.empty(0, np.intp), ()))


def with_targets(model: Any, given: list[str]) -> FileFormat:
    """The model's format, with the names of its targets. The user may give those of a model from Python."""
    like = file_format(model)
    if like.targets:
        if given and sorted(given) != sorted(like.targets):
            raise ValueError(f"This model predicts {', '.join(map(repr, like.targets))}, so leave out --target.")
        return like
    names = tuple(given) or model._model.target_names
    count = model._model.width if model._model.classes is None else 1
    if names and (len(set(names)) != count or set(names) & set(like.names)):
        raise ValueError(f"--target must name the model's {counted(count, 'target')}, and no input.")
    return replace(with_columns(like, dict.fromkeys(names, "number")), targets=names)


def with_columns(like: FileFormat, added: dict[str, Kind]) -> FileFormat:
    kinds = dict(zip(like.names, like.kinds, strict=True)) | added
    units = like.units and (*like.units, *[""] * (len(kinds) - len(like.names)))
    return replace(like, names=tuple(kinds), kinds=tuple(kinds.values()), units=units)


def inputs_for(model: Any, file: TableFile) -> pd.DataFrame:
    """The X in a file that was read in the model's format."""
    _require_used_ids(model, file)
    X = _with_known_levels(model._model.schema, file)
    _point_out_new_levels(model._model.schema, X)
    if model._model.schema.names is not None:
        return X
    labels = model._model.schema.labels
    return X.set_axis(list(labels if set(labels) == set(range(X.shape[1])) else range(X.shape[1])), axis=1)


def _require_used_ids(model: Any, file: TableFile) -> None:
    """An id may be absent from the file, unless a formula names it."""
    for position in read_positions(model._model.blend):
        name = file.format.inputs[position]
        if model._model.schema.kinds[position] == "id" and name not in file.written:
            raise ValueError(f"The model needs a column that is missing from the file: {name!r}.")


def _with_known_levels(schema: Schema, file: TableFile) -> pd.DataFrame:
    """A model fitted in Python may know a level that a file marks gaps with, such as NA."""
    frame = file.frame.copy(deep=False)
    for name, known in zip(file.format.inputs, schema.levels, strict=True):
        if known and isinstance((written := file.written[name]).dtype, pd.StringDtype):
            text, column = written.str.strip(), frame[name].astype(object)
            column = column.mask(column.isna() & text.isin(set(known) - {""}), text)
            frame[name] = column
    return frame


def _point_out_new_levels(schema: Schema, frame: pd.DataFrame) -> None:
    """They are predicted like any others, but are often misspellings."""
    for (name, column), known in zip(frame.items(), schema.levels, strict=True):
        if known and len(new := to_levels(column[(Levels(known).codes(column) == UNSEEN) & column.notna()])):
            rows = counted(len(new), "row")
            tell(f"Warning: Column {name!r} has a level not seen in training in {rows}, such as {new[0]!r}.")
