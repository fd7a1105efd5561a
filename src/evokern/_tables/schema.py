"""What is learned about the columns in `fit`, and how it turns any later input into a `Table`."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd

from evokern._tables import cells
from evokern._tables.inputs import RawInput
from evokern._tables.kinds import is_row_label, kind_of, numeric_kinds
from evokern._tables.names import KindOverrides, resolve_kinds, unnamed
from evokern._tables.table import LEFT_OUT, STRINGS, Kind, Table
from evokern._typing import Floats


@dataclass(frozen=True)
class Schema:
    """Each column's name, kind and levels.

    `names` is None unless every column label is a string. `levels[i]` is empty unless column i is a category; then it
    holds the levels as text in the order of their codes, with "" for missing. `labels` are those of a frame that has
    no names, kept only to notice when its columns come back in another order.
    """

    names: tuple[str, ...] | None
    kinds: tuple[Kind, ...]
    levels: tuple[tuple[str, ...], ...]
    labels: tuple[str | int, ...] = ()

    @classmethod
    def infer(cls, X: Any, kinds: KindOverrides | None = None) -> "Schema":
        """Learn the schema of an array, a list of rows or a frame. `kinds` overrides by name or position."""
        data = RawInput.of(X)
        if len(data.frame) == 0:
            shape = data.frame.shape
            raise ValueError(f"Found a table with 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
        _refuse_infinities(data, data.numbers)
        found = _infer_kinds(data, resolve_kinds(kinds, data.names or range(data.frame.shape[1])))
        levels = (_levels(data.column(position)) if kind == "category" else () for position, kind in enumerate(found))
        return cls(data.names, tuple(found), tuple(levels), data.labels)

    def encode(self, X: Any) -> Table:
        """Convert X, matching columns by position. The values of a plain float array are shared, not copied."""
        data = RawInput.of(X)
        if data.frame.shape[1] != len(self.kinds):
            raise ValueError(f"X has {data.frame.shape[1]} features, but {len(self.kinds)} are expected.")
        if self.labels and data.labels != self.labels and set(data.labels) == set(self.labels):
            raise ValueError(
                "The columns of X are in another order than in fit. Labels that are not all text are matched by"
                " position, so put the columns back in that order."
            )
        pending = [
            position
            for position, kind in enumerate(self.kinds)
            if not data.is_numeric[position] or kind in ("category", "date", *STRINGS)
        ]
        values = data.numbers.copy() if pending else data.numbers
        strings = {}
        for position in pending:
            column = data.column(position)
            values[:, position] = self._values(position, column)
            if self.kinds[position] in STRINGS:
                strings[position] = cells.to_strings(column)
        _refuse_infinities(data, values)
        return Table(self.names, self.kinds, values, strings)

    def to_data(self) -> dict[str, Any]:
        names = None if self.names is None else list(self.names)
        data = {"names": names, "kinds": list(self.kinds), "levels": [list(levels) for levels in self.levels]}
        return data | {"labels": list(self.labels)} if self.labels else data

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Schema":
        names = None if data["names"] is None else tuple(map(str, data["names"]))
        kinds = tuple(data["kinds"])
        levels = tuple(tuple(map(str, column)) for column in data["levels"])
        if not len(kinds) == len(levels) == len(kinds if names is None else names):
            raise ValueError("The stored names, kinds and levels of the columns differ in number.")
        if any(kind not in get_args(Kind) for kind in kinds) or any(len(set(each)) < len(each) for each in levels):
            raise ValueError("The stored columns have an unknown kind or a repeated level.")
        labels = tuple(data.get("labels", ()))
        if len(labels) not in (0, len(kinds)) or not all(isinstance(label, str | int) for label in labels):
            raise ValueError("The stored labels do not match the columns.")
        return cls(names, kinds, levels, labels)

    def _values(self, position: int, column: pd.Series) -> Floats | float:
        kind = self.kinds[position]
        if kind == "number":
            return cells.to_numbers(column)
        if kind == "date":
            return cells.to_days(column)
        if kind == "category":
            return pd.Index(self.levels[position], dtype=object).get_indexer(cells.to_levels(column)).astype(float)
        if kind in STRINGS:
            return 0.0
        try:
            return cells.to_numbers(column)
        except ValueError:  # A column that is left out may hold anything.
            return np.nan


def _infer_kinds(data: RawInput, overrides: dict[int, Kind]) -> list[Kind]:
    kinds = numeric_kinds(data.numbers)
    for position, is_numeric in enumerate(data.is_numeric):
        if position in overrides:
            kinds[position] = overrides[position]
        elif not is_numeric:
            kinds[position] = kind_of(data.column(position))
    if not data.is_frame:
        return kinds
    names = data.names or [unnamed(position) for position in range(len(kinds))]
    row_labels = {
        position
        for position, kind in enumerate(kinds)
        if kind == "number"
        and position not in overrides
        and is_row_label(
            names[position],
            data.numbers[:, position] if data.is_numeric[position] else cells.to_numbers(data.column(position)),
        )
    }
    without: list[Kind] = ["id" if position in row_labels else kind for position, kind in enumerate(kinds)]
    # A counter with nothing beside it is the axis of a series.
    return kinds if all(kind in LEFT_OUT for kind in without) else without


def _levels(column: pd.Series) -> tuple[str, ...]:
    return tuple(sorted(set(cells.to_levels(column))))


def _refuse_infinities(data: RawInput, values: Floats) -> None:
    is_infinite = np.isinf(values)
    if is_infinite.any():
        row, position = map(int, np.argwhere(is_infinite)[0])
        name = data.column(position).name
        raise ValueError(f"Column {name!r} contains infinity in row {row}. Use a finite number, or leave it missing.")
