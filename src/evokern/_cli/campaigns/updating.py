"""`evokern update`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.base import is_classifier

from evokern._cli.campaigns.known_runs import compare_runs
from evokern._cli.files import check_destination, read
from evokern._cli.messages import counted, tell
from evokern._cli.options import FileOptions
from evokern._cli.saving import save_model
from evokern._cli.stored import inputs_for, with_columns, with_targets
from evokern._estimators.saving import load
from evokern._tables.cells import to_numbers
from evokern._tables.table import Kind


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
    if is_classifier(model := load(model_path)):
        raise ValueError("update is for regression, and this model is a classifier. Fit it again on all the rows.")
    like = with_targets(model, targets)
    if not like.targets:
        raise ValueError("This model does not know its target's name. Give it with --target.")
    roles: dict[str | None, Kind] = {**dict.fromkeys([*like.targets, weight, std], "number"), group: "category"}
    added = {name: kind for name, kind in roles.items() if name is not None}
    whole = replace(with_columns(like, added), inputs=tuple(dict.fromkeys([*like.inputs, *added])))
    file = read(path, reading, like=whole)

    X = inputs_for(model, replace(file, frame=file.frame[list(like.inputs)], format=like))
    y = np.column_stack([to_numbers(file.frame[name]) for name in like.targets])
    rows = np.flatnonzero(~np.isnan(y).any(axis=1))
    if len(rows) < len(y):
        tell(f"Warning: Left out {counted(len(y) - len(rows), 'row')} with no target.")
    is_held, is_changed = compare_runs(model._model, model._model.schema.encode(X.iloc[rows]), y[rows])
    if is_changed.any():
        raise ValueError(
            f"Row {rows[is_changed][0] + 1} of {path} differs in one cell from a run that the model already has."
            " update can only add runs, so fit the whole file again to use the correction."
        )
    if is_held.any():
        tell(f"The model already has {counted(int(is_held.sum()), 'row')} of this file.")
        rows = rows[~is_held]
    if not len(rows):
        raise ValueError(f"{path} has no new rows with a target.")
    weights, errors, groups = (
        None if name is None else file.frame[name].iloc[rows].to_numpy() for name in (weight, std, group)
    )
    model.update(X.iloc[rows], y[rows], sample_weight=weights, groups=groups, y_std=errors)
    tell(f"Added {counted(len(rows), 'row')}.")
    save_model(model, output)
