"""`evokern predict`."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from evokern._cli.files import check_destination, read
from evokern._cli.messages import counted, printable, tell
from evokern._cli.options import DecisionOptions, FileOptions
from evokern._cli.stored import file_format, inputs_for
from evokern._decisions import check_threshold, positive_class
from evokern._estimators.saving import load
from evokern._tables.files.reading import TableFile
from evokern._tables.files.writing import check_output, write_table
from evokern._tables.names import find_column
from evokern._tables.table import ORDERED
from evokern._typing import Array


def run_predict(
    model_path: Path,
    path: str,
    reading: FileOptions,
    decision: DecisionOptions,
    *,
    output: Path | None,
    keep: list[str],
    interval: float | None,
    quantiles: list[float],
    proba: bool,
    gradient: bool,
) -> None:
    output = None if str(output) == "-" else output
    check_output(output)
    check_destination(output, model_path, path)
    model = load(model_path)
    _check_request(model, interval, quantiles, proba)
    check_threshold(decision.cut)
    positive = positive_class(model, decision.positive) if decision.given else None
    file = read(path, reading, like=file_format(model))
    copied = _copied_columns(file, keep)
    X = inputs_for(model, file)
    sloped = file.format.inputs if gradient else ()
    if is_classifier(model):
        predicted = _classes(model, X, proba, positive, decision.cut) | _class_slopes(model, X, sloped)
    else:
        predicted = _amounts(model, X, file.format.targets, interval, quantiles, sloped)
    copied = copied.rename(columns={name: f"input_{name}" for name in predicted})
    table = pd.concat([copied, pd.DataFrame(predicted)], axis=1)

    write_rows(table, output)


def _check_request(model: Any, interval: float | None, quantiles: list[float], proba: bool) -> None:
    if is_classifier(model) and quantiles:
        raise ValueError("--quantile is for regression, and this model is a classifier. Use --proba.")
    if wrong := [level for level in quantiles if not 0 < level < 1]:
        raise ValueError(f"--quantile is a share between 0 and 1, such as 0.95; got {wrong[0]:g}.")
    if is_classifier(model) and interval is not None:
        raise ValueError("--interval is for regression, and this model is a classifier. Use --proba.")
    if not is_classifier(model) and proba:
        raise ValueError("--proba is for classification, and this model is a regression. Use --interval 0.9.")
    if interval is not None and not 0 < interval < 1:
        raise ValueError(f"--interval is a share between 0 and 1, such as 0.9; got {interval:g}.")


def _copied_columns(file: TableFile, keep: list[str]) -> pd.DataFrame:
    """The ids, then the columns asked for, as the file has them."""
    present = file.written.columns.tolist()
    kinds = zip(file.format.names, file.format.kinds, strict=True)
    ids = [name for name, kind in kinds if kind == "id" and name in present and name not in file.format.targets]
    return file.written[list(dict.fromkeys([*ids, *(present[find_column(key, present)] for key in keep)]))]


def _classes(model: Any, X: pd.DataFrame, proba: bool, positive: int | None, threshold: float) -> dict[str, Array]:
    classes = model.classes_
    probabilities = model.predict_proba(X) if len(X) else np.empty((0, len(classes)))
    chosen = probabilities.argmax(axis=1)
    if positive is not None:
        tell(f"Predicting {str(classes[positive])!r} where its probability is at least {threshold:g}.")
        chosen = np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
    columns = {"prediction": classes[chosen]}
    if proba:
        columns |= {f"proba_{label}": column for label, column in zip(classes, probabilities.T, strict=True)}
    return columns


def _class_slopes(model: Any, X: pd.DataFrame, sloped: tuple[str, ...]) -> dict[str, Array]:
    slopes = _slopes(model, X, sloped).items()
    return {f"{name}_{label}": own[:, index] for index, label in enumerate(model.classes_) for name, own in slopes}


def _slopes(model: Any, X: pd.DataFrame, sloped: tuple[str, ...]) -> dict[str, Array]:
    """`sloped` names the inputs if their slopes are wanted."""
    if not sloped:
        return {}
    slopes = model.predict_gradient(X) if len(X) else np.empty((0, model._model.width, len(sloped)))
    quantities = np.flatnonzero(np.isin(model._model.schema.kinds, ORDERED))
    return {f"gradient_{sloped[position]}": slopes[..., position] for position in quantities}


def _amounts(
    model: Any,
    X: pd.DataFrame,
    targets: tuple[str, ...],
    interval: float | None,
    quantiles: list[float],
    sloped: tuple[str, ...],
) -> dict[str, Array]:
    rows, count = len(X), model._model.width
    parts = {"prediction": model.predict(X) if rows else np.empty(0)}
    if interval is not None:
        bounds = model.predict_interval(X, interval) if rows else np.empty((0, 2))
        parts |= {"lower": bounds[..., 0], "upper": bounds[..., 1]}
    if quantiles:
        found = model.predict_quantiles(X, quantiles) if rows else np.empty((0, len(quantiles)))
        parts |= {f"quantile_{level}": found[..., position] for position, level in enumerate(quantiles)}
    parts |= _slopes(model, X, sloped)
    suffixes = [""] if count == 1 else [f"_{name}" for name in targets or range(count)]
    return {
        f"{part}{suffix}": values.reshape(rows, count)[:, position]
        for position, suffix in enumerate(suffixes)
        for part, values in parts.items()
    }


def write_rows(table: pd.DataFrame, output: Path | None, like: TableFile | None = None) -> None:
    write_table(_for_terminal(table) if output is None and sys.stdout.isatty() else table, output, like)
    if output is not None:
        tell(f"Wrote {counted(len(table), 'row')} to {output}.")


def _for_terminal(table: pd.DataFrame) -> pd.DataFrame:
    """Files and pipes get cells as they were written, but a screen must not obey control codes in them."""
    return table.map(lambda cell: printable(cell) if isinstance(cell, str) else cell).rename(columns=printable)
