"""`evokern update`."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from evokern._cli.files import check_destination, read
from evokern._cli.messages import counted, tell
from evokern._cli.options import FileOptions
from evokern._cli.saving import save_model
from evokern._cli.stored import inputs_for, with_columns, with_targets
from evokern._estimators.saving import load
from evokern._model.runs import training_problem
from evokern._tables.cells import to_numbers
from evokern._tables.decoding import stacked
from evokern._tables.table import LEFT_OUT, Kind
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
    if len(rows) and (is_held := _are_held(model, X.iloc[rows], y[rows])).any():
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


def _are_held(model: Any, X: pd.DataFrame, y: Floats) -> Array:
    """The model's own rows, in its own sheet that has grown or a file that was added before. Else they are repeats."""
    problem = model._model.whole or training_problem(model._model)
    seen = problem.observations(np.arange(len(problem)))
    table = stacked(problem.inputs.table.take(seen.rows), model._model.schema.encode(X))
    numbers = np.hstack([table.values[:, ~np.isin(table.kinds, LEFT_OUT)], np.vstack([seen.targets, y])])
    keys = [(*map("{:.12g}".format, row), *texts) for row, *texts in zip(numbers, *table.strings.values(), strict=True)]
    unmatched, is_held = Counter(keys[: len(seen.rows)]), np.zeros(len(y), dtype=bool)
    for row, key in enumerate(keys[len(seen.rows) :]):
        is_held[row] = unmatched[key] > 0
        unmatched[key] -= int(is_held[row])
    return is_held if is_held.all() or not unmatched.total() else np.zeros(len(y), dtype=bool)
