"""`evokern update`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from evokern._cli.campaigns.known_runs import compare_runs
from evokern._cli.files import check_destination, check_name, read
from evokern._cli.messages import counted, tell
from evokern._cli.options import FileOptions
from evokern._cli.saving import save_model
from evokern._cli.stored import inputs_for, with_columns, with_targets
from evokern._estimators.saving import load
from evokern._model.linked import Linked
from evokern._tables.cells import to_levels, to_numbers
from evokern._tables.classes import class_index
from evokern._tables.table import Kind
from evokern._typing import Array, Floats


def run_update(
    model_path: Path,
    path: str,
    reading: FileOptions,
    *,
    output: Path | None,
    targets: list[str],
    weight: str | None,
    std: str | None,
    group: str | None,
) -> None:
    output = output or model_path
    check_destination(output, path)
    check_name(None if output == model_path else output, "model")
    if is_classifier(model := load(model_path)) and std is not None:
        raise ValueError("--std is for regression, and this model is a classifier.")
    like = with_targets(model, targets)
    if not like.targets:
        raise ValueError("This model does not know its target's name. Give it with --target.")
    roles: dict[str | None, Kind] = {**dict.fromkeys([*like.targets, weight, std], "number"), group: "category"}
    if is_classifier(model):
        roles[like.targets[0]] = "category"
    added = {name: kind for name, kind in roles.items() if name is not None}
    whole = replace(with_columns(like, added), inputs=tuple(dict.fromkeys([*like.inputs, *added])))
    file = read(path, reading, like=whole)

    X = inputs_for(model, replace(file, frame=file.frame[list(like.inputs)], format=like))
    if is_classifier(model):
        y = _class_shares(file.frame[like.targets[0]], model.classes_)
    else:
        y = np.column_stack([to_numbers(file.frame[name]) for name in like.targets])
    rows = np.flatnonzero(~(np.all if isinstance(model._model, Linked) else np.any)(np.isnan(y), axis=1))
    if len(rows) < len(y):
        tell(f"Warning: Left out {counted(len(y) - len(rows), 'row')} with no target.")
    is_held, is_changed = compare_runs(model._model, model._model.schema.encode(X.iloc[rows]), y[rows])
    if is_changed.any():
        row = rows[is_changed.any(axis=1)][0] + 1
        raise ValueError(
            f"Row {row} of {path} differs in one cell from a run that the model already has."
            " update can only add runs, so fit the whole file again to use the correction."
        )
    y[rows] = np.where(is_held, np.nan, y[rows])
    if (is_old := np.isnan(y[rows]).all(axis=1)).any():
        tell(f"The model already has {counted(int(is_old.sum()), 'row')} of this file.")
        rows = rows[~is_old]
    if not len(rows):
        raise ValueError(f"{path} has no new rows with a target.")
    weights, errors, groups = (
        None if name is None else file.frame[name].iloc[rows].to_numpy() for name in (weight, std, group)
    )
    if is_classifier(model):
        model.update(X.iloc[rows], model.classes_[y[rows].argmax(axis=1)], weights, groups)
    else:
        model.update(X.iloc[rows], y[rows], weights, groups, y_std=errors)
    tell(f"Added {counted(len(rows), 'row')}.")
    save_model(model, output)


def _class_shares(column: pd.Series, classes: Array) -> Floats:
    """NaN for a row with no label. An unknown label is refused, since in a file it is most often a slip."""
    shares, is_labelled = np.full((len(column), len(classes)), np.nan), column.notna().to_numpy()
    names = to_levels(pd.Series(classes))
    shares[is_labelled] = np.eye(len(classes))[[class_index(names, label) for label in to_levels(column[is_labelled])]]
    return shares
