"""A regression's noise, and the rows that it cannot explain."""

from typing import Any

import numpy as np

from evokern._explaining.importance import importances
from evokern._explaining.naming import amount, column_names, target_names, value_name
from evokern._model import distribution
from evokern._model.model import Model
from evokern._model.rows import outlier_threshold
from evokern._model.runs import observed
from evokern._tables.table import ORDERED

_MOST_SUSPECTS, _MOST_SETTINGS, _MOST_INTERVALS = 20, 8, 200


def widths(model: Model) -> list[str]:
    """For each target, a sentence on the size of its intervals."""
    table = model.whole.inputs.table
    ends = distribution.interval(model, table.take(slice(None, None, -(-len(table) // _MOST_INTERVALS))), 0.9)
    sentences = []
    for name, own in zip(target_names(model), np.diff(ends)[..., 0].T, strict=True):
        least, most = map(amount, np.quantile(own, [0.1, 0.9]))
        size = f"about {least}" if least == most else f"from {least} to {most}"
        sentences.append(f"At most of the runs' settings, the 90% interval for a new value of {name} is {size} wide.")
    return sentences


def suspect_rows(model: Model) -> dict[str, Any]:
    """The outliers, worst first."""
    rows, names = model.rows, target_names(model)
    found = sorted(np.argwhere(rows.is_outlier).tolist(), key=lambda cell: -abs(rows.z_scores[*cell]))
    judged = int(np.count_nonzero(~np.isnan(rows.z_scores).all(axis=1)))
    listed = [
        {"place": _place(model, row), "target": names[target], "settings": _settings(model, row, target)}
        | {name: getattr(rows, name)[row, target] for name in ("actual", "predicted", "z_scores")}
        for row, target in found[:_MOST_SUSPECTS]
    ]
    return {"rows": listed, "count": len(found), "judged": judged, "threshold": outlier_threshold(max(judged, 1))}


def _place(model: Model, row: int) -> str:
    rows, lines = model.rows, model.file_format.get("lines", ())
    if rows.is_sample:
        return "not known"
    if row < len(lines):
        return f"line {lines[row]} of the file"
    return f"row {row}, counted from 0" if rows.labels is None or lines else f"label {rows.labels[row]}"


def _settings(model: Model, row: int, target: int) -> str:
    """Where copies of rows were merged, the row is found by its target, unless other settings gave the same."""
    runs, actual = observed(model, target), model.rows.actual[:, target]
    is_known = ~np.isnan(actual)
    is_in_order = np.array_equal(actual[is_known], runs.values)
    matches = [np.count_nonzero(is_known[:row])] if is_in_order else np.flatnonzero(runs.values == actual[row])
    usable = np.flatnonzero(np.isin(runs.table.kinds, (*ORDERED, "category")))
    settings = runs.table.values[matches]
    if not len(settings) or not np.array_equal(settings[:, usable], settings[[0] * len(settings)][:, usable], True):
        return "not known"
    if len(usable) > _MOST_SETTINGS:
        usable = np.sort(usable[np.argsort(-importances(model.blend)[usable], kind="stable")[:_MOST_SETTINGS]])
    names = column_names(model)
    return ", ".join(f"{names[j]} {_in_full(model, j, settings[0, j])}" for j in usable.tolist())


def _in_full(model: Model, position: int, value: float) -> str:
    is_number = model.schema.kinds[position] == "number" and not np.isnan(value)
    return f"{value:.10g}" if is_number else value_name(model, position, value, span=10.0 * (value == value // 1))
