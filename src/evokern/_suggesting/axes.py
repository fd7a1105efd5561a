"""The values that each column of an experiment may take, from the user's bounds or else from the runs so far."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from evokern._runtime.warning import warn
from evokern._tables import cells
from evokern._tables.bookkeeping import is_block
from evokern._tables.decoding import column_labels
from evokern._tables.levels import UNSEEN
from evokern._tables.names import find_column
from evokern._tables.schema import Schema
from evokern._tables.table import LEFT_OUT, ORDERED, Kind, Table
from evokern._typing import Array, Floats, Indices

_FORMS = "(low, high), (low, high, step), a list of levels or one value"


@dataclass(frozen=True, eq=False)
class Axis:
    """Coordinates from `low` to `high`: any, those a whole number of `step`s above `low`, or only the `marks`.

    A quantity is its own coordinate. Where there are `labels`, the coordinate is a place among them.
    """

    low: float
    high: float
    step: float = 0.0
    marks: Floats | None = None
    labels: Array | None = None

    @classmethod
    def of_labels(cls, labels: Any) -> "Axis":
        return cls(0, len(labels) - 1, 1, labels=pd.Series(list(labels), dtype=object).to_numpy())

    @property
    def is_continuous(self) -> bool:
        return not self.step and self.marks is None and self.low < self.high

    @property
    def is_whole(self) -> bool:
        values = np.array([self.low, self.step] if self.marks is None else self.marks)
        return not self.is_continuous and bool(((values == values.round()) & (np.abs(values) < 2**53)).all())

    def at(self, shares: Floats) -> Floats:
        """Shares from 0 up to 1 as coordinates, with an equal part for each that is allowed."""
        if self.marks is not None:
            return self.marks[(shares * len(self.marks)).astype(int).clip(max=len(self.marks) - 1)]
        return self.nearest(self.low - self.step / 2 + shares * (self.high - self.low + self.step))

    def nearest(self, values: Floats) -> Floats:
        if self.marks is not None:
            return self.marks[np.searchsorted((self.marks[1:] + self.marks[:-1]) / 2, values)]
        if self.step:
            values = self.low + self.step * np.round((values - self.low) / self.step)
        return values.clip(self.low, self.high)


def read_axes(bounds: Any, schema: Schema, runs: Table | None) -> tuple[list[Axis], Indices]:
    """An axis for each column, and the positions of those that `bounds` names. `runs` supply the others."""
    labels = column_labels(schema)
    given = {_position(key, labels): value for key, value in checked_bounds(bounds).items()}
    axes = [
        _given_axis(given[position], schema, position, runs)
        if position in given
        else _usual_axis(schema, position, runs)
        for position in range(len(labels))
    ]
    return axes, np.array(sorted(given), dtype=np.intp)


def checked_bounds(bounds: Any) -> Mapping[Any, Any]:
    if not isinstance(bounds, Mapping | None):
        raise TypeError(f"bounds must map each column to {_FORMS}; got {bounds!r}.")
    return bounds or {}


def schema_for(bounds: Mapping[Any, Any]) -> Schema:
    """For a first design, which has only its bounds to go by."""

    def kind_of(value: Any) -> Kind:
        held = pd.Series(_listed(value)[:2] if isinstance(value, tuple) else _listed(value)).dtype.kind  # not the step
        return "number" if held in "iuf" else "date" if held == "M" else "category"

    kinds = [kind_of(value) for value in bounds.values()]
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


def _position(key: Any, labels: list[str | int]) -> int:
    try:
        return labels.index(key) if key in labels else find_column(key, labels)
    except ValueError as error:
        raise ValueError(f"The bounds name an unknown column. {error}") from None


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
        return Axis(marks[0], marks[-1], marks=marks)
    if len(values) not in (2, 3):
        raise ValueError(f"The bounds of {label!r} must be {_FORMS}; got {value!r}.")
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
        levels = pd.Series(
            [level or None for level in schema.levels[position] if level or len(schema.levels[position]) == 1]
        )
        is_numeric = schema.forms and schema.forms[position] == "numbers" and levels.notna().all()
        numbers = pd.to_numeric(levels, errors="coerce") if is_numeric else levels
        return Axis.of_labels(numbers if (cells.to_levels(numbers) == cells.to_levels(levels)).all() else levels)
    if np.isnan(values).all() or (kind in LEFT_OUT and len(np.unique(values)) > 1):
        return Axis.of_labels([None])
    return Axis(np.nanmin(values), np.nanmax(values), float(_are_whole(values)))


def _is_past(schema: Schema, position: int, values: Floats) -> bool:
    """No run can be made on a day or in a block that is over, so beside other inputs these stay at their latest."""
    kind = schema.kinds[position]
    if kind in LEFT_OUT or np.isnan(values).all() or sum(each not in LEFT_OUT for each in schema.kinds) == 1:
        return False
    return kind == "date" or is_block(column_labels(schema)[position], pd.Series(values))


def _are_whole(values: Floats) -> bool:
    return bool((values == values.round())[~np.isnan(values)].all())
