"""The values that each column of an experiment may take, from the user's bounds or else from the runs so far."""

from collections.abc import Container, Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from evokern._runtime.warning import warn
from evokern._suggesting.box import Axis, Box
from evokern._tables import cells
from evokern._tables.bookkeeping import is_block
from evokern._tables.decoding import column_labels
from evokern._tables.levels import UNSEEN
from evokern._tables.names import find_column
from evokern._tables.schema import Schema
from evokern._tables.table import LEFT_OUT, ORDERED, Kind, Table
from evokern._typing import Array, Floats, Indices

SCALES = ("linear", "log")

_FORMS = "(low, high), (low, high, step), (low, high, 'log'), a list of levels or one value"
_THREE_DECADES = 1000 * (1 - 1e-9)


def read_axes(bounds: Any, schema: Schema, runs: Table | None) -> tuple[Box, Indices]:
    """An axis for each column, and the positions of those that `bounds` names. `runs` supply the others."""
    labels = column_labels(schema)
    given = {position_of(key, labels, "bounds"): value for key, value in checked_bounds(bounds).items()}
    axes = [
        _given_axis(given[position], schema, position, runs)
        if position in given
        else _usual_axis(schema, position, runs)
        for position in range(len(labels))
    ]
    return Box(tuple(axes)), np.array(sorted(given), dtype=np.intp)


def checked_bounds(bounds: Any) -> Mapping[Any, Any]:
    if not isinstance(bounds, Mapping | None):
        raise TypeError(f"bounds must map each column to {_FORMS}; got {bounds!r}.")
    return bounds or {}


def schema_for(bounds: Mapping[Any, Any], categories: Container[Any]) -> Schema:
    """For a first design, which has only its bounds to go by."""

    def kind_of(value: Any) -> Kind:
        held = pd.Series(_listed(value)[:2] if isinstance(value, tuple) else _listed(value)).dtype.kind  # not the step
        return "number" if held in "iuf" else "date" if held == "M" else "category"

    kinds: list[Kind] = ["category" if key in categories else kind_of(value) for key, value in bounds.items()]
    levels = tuple(
        tuple(sorted(set(cells.to_levels(pd.Series(_listed(value)))))) if kind == "category" else ()
        for value, kind in zip(bounds.values(), kinds, strict=True)
    )
    is_named = all(isinstance(label, str) for label in bounds)
    return Schema(tuple(bounds) if is_named else None, tuple(kinds), levels, () if is_named else tuple(bounds))


def encoded_labels(labels: Array, schema: Schema, position: int) -> Table:
    """A table of that one column."""
    column = Schema(None, (schema.kinds[position],), (schema.levels[position],))
    return column.encode(pd.DataFrame({0: pd.Series(labels, dtype=object)}))


def position_of(key: Any, labels: list[str | int], argument: str) -> int:
    try:
        return labels.index(key) if key in labels else find_column(key, labels)
    except ValueError as error:
        raise ValueError(f"{argument} names an unknown column. {error}") from None


def _listed(value: Any) -> list[Any]:
    return list(value) if pd.api.types.is_list_like(value) else [value]


def _given_axis(value: Any, schema: Schema, position: int, runs: Table | None) -> Axis:
    kind, label, values = schema.kinds[position], column_labels(schema)[position], _listed(value)
    if not values:
        raise ValueError(f"The bounds of {label!r} allow no value.")
    if kind in LEFT_OUT:
        kind = "number" if all(isinstance(each, Real) for each in values) else kind
    if kind not in ORDERED:
        axis = Axis.of_labels(dict.fromkeys(values))
        assert axis.labels is not None
        if len(new := axis.labels[encoded_labels(axis.labels, schema, position).values[:, 0] == UNSEEN]):
            warn(f"The bounds of {label!r} have the level {new[0]!r}, which no run has had.")
        return axis
    if not isinstance(value, tuple):
        marks = np.unique(_quantities(values, kind, label))
        return _with_usual_scale(Axis(marks[0], marks[-1], marks=marks), marks, kind)
    scale = values.pop() if len(values) > 2 and isinstance(values[-1], str) and values[-1].isalpha() else None
    if len(values) not in (2, 3) or scale not in (None, *SCALES):
        raise ValueError(f"The bounds of {label!r} must be {_FORMS}; got {value!r}.")
    axis = _range(values, kind, schema, position, runs)
    if scale == "log" and (axis.low <= 0 or kind == "date"):
        raise ValueError(f"The bounds of {label!r} can be logarithmic only between positive numbers; got {value!r}.")
    return replace(axis, is_log=scale == "log" if scale else _spans_decades(axis, kind))


def _range(values: list[Any], kind: Kind, schema: Schema, position: int, runs: Table | None) -> Axis:
    label = column_labels(schema)[position]
    (low, high), steps = _quantities(values[:2], kind, label), _quantities(values[2:], "number", label)
    if low > high:
        raise ValueError(
            f"The bounds of {label!r} are empty: the low end, {values[0]}, is above the high, {values[1]}."
        )
    if len(steps):
        if not (step := steps[0]) > 0:
            raise ValueError(f"The step of {label!r} must be positive; got {values[2]}.")
        return Axis(low, min(low + step * np.floor((high - low) / step + 1e-9), high), step)
    has_whole_ends = all(isinstance(end, Integral) for end in values) or (
        kind == "date" and _are_whole(np.array([low, high]))
    )
    is_counted = runs is not None and schema.kinds[position] in ORDERED and _are_whole(runs.values[:, position])
    return Axis(low, high, float(has_whole_ends and is_counted))


def _spans_decades(axis: Axis, kind: Kind) -> bool:
    return kind == "number" and 0 < _THREE_DECADES * axis.low <= axis.high


def _with_usual_scale(axis: Axis, values: Floats, kind: Kind) -> Axis:
    """Evenly spread values span decades too, if one happens to lie near 0."""
    return replace(axis, is_log=_spans_decades(axis, kind) and bool(np.nanmedian(values) <= axis.high / 10))


def _quantities(values: list[Any], kind: Kind, label: str | int) -> Floats:
    column = pd.Series(values, dtype=object, name=label)
    try:
        numbers = cells.to_days(column) if kind == "date" else cells.to_numbers(column)
    except ValueError:
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all():
        raise ValueError(f"The bounds of {label!r} must be finite {kind}s; got {', '.join(map(repr, values))}.")
    return numbers


def _usual_axis(schema: Schema, position: int, runs: Table | None) -> Axis:
    assert runs is not None
    kind, values = schema.kinds[position], runs.values[:, position]
    if position in runs.strings:
        return Axis.of_labels(sorted(set(runs.strings[position]) - {""}) or [None])
    if _is_past(schema, position, values):
        if kind == "category":  # Block 10 follows Block 9.
            return Axis.of_labels([max(schema.levels[position], key=lambda level: (len(level), level))])
        return Axis(np.nanmax(values), np.nanmax(values), float(_are_whole(values)))
    if kind == "category":
        levels = pd.Series([level or None for level in schema.levels[position]], dtype=object)
        is_numeric = schema.forms and schema.forms[position] == "numbers" and levels.notna().all()
        numbers = pd.to_numeric(levels, errors="coerce") if is_numeric else levels
        return Axis.of_labels(numbers if (cells.to_levels(numbers) == cells.to_levels(levels)).all() else levels)
    if np.isnan(values).all() or (kind in LEFT_OUT and len(np.unique(values)) > 1):
        return Axis.of_labels([None])
    return _with_usual_scale(Axis(np.nanmin(values), np.nanmax(values), float(_are_whole(values))), values, kind)


def _is_past(schema: Schema, position: int, values: Floats) -> bool:
    """No run can be made on a day or in a block that is over, so beside other inputs these stay at their latest."""
    kind = schema.kinds[position]
    if kind in LEFT_OUT or np.isnan(values).all() or sum(each not in LEFT_OUT for each in schema.kinds) == 1:
        return False
    return kind == "date" or is_block(column_labels(schema)[position], pd.Series(values))


def _are_whole(values: Floats) -> bool:
    return bool((values == values.round())[~np.isnan(values)].all())
