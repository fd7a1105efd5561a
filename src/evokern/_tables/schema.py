"""What is learned about the columns in `fit`, and how it turns any later input into a `Table`."""

import re
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evokern._runtime.warning import warn
from evokern._tables import cells, suspects
from evokern._tables.bookkeeping import follows_the_design
from evokern._tables.forms import Form, change_note, form_of, is_spelled_as
from evokern._tables.inputs import RawInput
from evokern._tables.kinds import is_named_id, is_row_label, kind_of, numeric_kinds
from evokern._tables.levels import UNSEEN, Levels
from evokern._tables.names import KindOverrides, resolve_kinds, unnamed
from evokern._tables.spellings import limits_note
from evokern._tables.table import LEFT_OUT, ORDERED, STRINGS, Kind, Table
from evokern._typing import Floats

MOST_WARNINGS = 20


@dataclass(frozen=True)
class Schema:
    """Each column's name, kind and levels.

    `names` is None unless every column label is a string. `levels[i]` is empty unless column i is a category; then it
    holds the levels as text in the order of their codes, with "" for missing. `labels` are those of a frame that has
    no names, kept only to notice when its columns come back in another order. `forms` are kept only to notice when
    a column comes back as another type; a model saved without them notices nothing.
    """

    names: tuple[str, ...] | None
    kinds: tuple[Kind, ...]
    levels: tuple[tuple[str, ...], ...]
    labels: tuple[str | int, ...] = ()
    forms: tuple[Form, ...] = ()

    @classmethod
    def infer(cls, X: Any, kinds: KindOverrides | None = None) -> "Schema":
        """Learn the schema of an array, a list of rows or a frame. `kinds` overrides by name or position."""
        data = RawInput.of(X)
        if len(data.frame) == 0:
            shape = data.frame.shape
            raise ValueError(f"Found a table with 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
        _refuse_infinities(data, data.numbers)
        overrides = resolve_kinds(kinds, data.names or range(data.frame.shape[1]))
        found = _infer_kinds(data, overrides)
        _point_out_suspects(data, found, overrides)
        levels = (_levels(data.column(position)) if kind == "category" else () for position, kind in enumerate(found))
        forms = (_form(data, position) if kind in (*ORDERED, "category") else "" for position, kind in enumerate(found))
        return cls(data.names, tuple(found), tuple(levels), data.labels, tuple(forms))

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
            position for position, is_plain in enumerate(self._plain) if not (is_plain and data.is_numeric[position])
        ]
        values = data.numbers.copy() if pending else data.numbers
        strings = {}
        for position in pending:
            values[:, position] = self._values(position, data)
            if self.kinds[position] in STRINGS:
                strings[position] = cells.to_strings(data.column(position))
        _refuse_infinities(data, values)
        return Table(self.names, self.kinds, values, strings)

    def to_data(self) -> dict[str, Any]:
        names = None if self.names is None else list(self.names)
        data = {"names": names, "kinds": list(self.kinds), "levels": [list(levels) for levels in self.levels]}
        return data | {name: list(value) for name, value in (("labels", self.labels), ("forms", self.forms)) if value}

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
        forms = tuple(data.get("forms", ()))
        if len(forms) not in (0, len(kinds)) or any(form not in get_args(Form) for form in forms):
            raise ValueError("The stored forms do not match the columns.")
        return cls(names, kinds, levels, labels, forms)

    @cached_property
    def _plain(self) -> list[bool]:
        """For each column, whether numbers are taken as they stand."""
        pairs = zip(self.kinds, self.forms or [""] * len(self.kinds), strict=True)
        return [kind in ("number", *LEFT_OUT) and form in ("", "numbers") for kind, form in pairs]

    @cached_property
    def _matchers(self) -> dict[int, Levels]:
        return {
            position: Levels(self.levels[position]) for position, kind in enumerate(self.kinds) if kind == "category"
        }

    def _values(self, position: int, data: RawInput) -> ArrayLike:
        kind = self.kinds[position]
        if kind in STRINGS:
            return 0.0
        if kind == "category":
            return self._codes(position, data)
        if kind in LEFT_OUT:
            return _numbers_if_any(data, position)
        column = data.column(position)
        values = cells.to_days(column) if kind == "date" else cells.to_numbers(column)
        self._point_out_change(position, column)
        if kind == "number" and column.dtype.kind in "OU" and (note := limits_note(cells.present_text(column))):
            warn(note)
        return values

    def _codes(self, position: int, data: RawInput) -> ArrayLike:
        levels = self._matchers[position]
        known = None if (few := data.few_cells(position)) is None else levels.known_codes(few)
        if known is not None:
            return known
        column = data.column(position)
        codes = levels.codes(column)
        unseen = column[(codes == UNSEEN) & column.notna()]
        if len(unseen) and not self._is_still_text(position, column, unseen):
            self._point_out_change(position, unseen)
        return codes

    def _is_still_text(self, position: int, column: pd.Series, unseen: pd.Series) -> bool:
        """Among levels of text, a new "3" is only a new level if known ones come with it, or if "2" is one."""
        if not self.forms or self.forms[position] != "text" or cells.unboxed(column).dtype.kind not in "OU":
            return False
        return len(unseen) < column.count() or is_spelled_as(form_of(unseen), self.levels[position])

    def _point_out_change(self, position: int, column: pd.Series) -> None:
        is_category = self.kinds[position] == "category"
        if self.forms and (note := change_note(column.name, self.forms[position], form_of(column), is_category)):
            warn(note)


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
            partial(data.column, position),
        )
    }
    for position in (position for position, kind in enumerate(kinds) if kind == "date" and position not in overrides):
        factors = (other for other, kind in enumerate(kinds) if kind in ("number", "category"))
        others = {names[other]: data.column(other) for other in factors if other not in row_labels}
        if follows_the_design(cells.to_days(data.column(position)), others):
            row_labels.add(position)
    without: list[Kind] = ["id" if position in row_labels else kind for position, kind in enumerate(kinds)]
    # A counter with nothing beside it is the axis of a series.
    return kinds if all(kind in LEFT_OUT for kind in without) else without


def _numbers_if_any(data: RawInput, position: int) -> Floats | float:
    """A column that is left out may hold anything."""
    few = data.few_cells(position) or ()
    if any(isinstance(cell, str) and re.match(r"[A-Za-z]+[-_ ]?\d", cell) for cell in few):  # As most ids are.
        return np.nan
    try:
        return cells.to_numbers(data.column(position), numerals_only=True)
    except ValueError:
        return np.nan


def _form(data: RawInput, position: int) -> Form:
    return "numbers" if data.is_numeric[position] else form_of(data.column(position))


def _point_out_suspects(data: RawInput, kinds: list[Kind], overrides: dict[int, Kind]) -> None:
    """These warnings count no rows, so that a repeat from another fold is the same warning."""
    numbers = data.numbers if all(data.is_numeric) else data.numbers.copy()
    for position in (position for position, is_numeric in enumerate(data.is_numeric) if not is_numeric):
        column = data.column(position)
        if kinds[position] == "number":
            numbers[:, position] = cells.to_numbers(column)
            continue
        is_guessed = position not in overrides and column.dtype != "category" and not is_named_id(column.name)
        if is_guessed and kinds[position] in ("category", "id") and (note := suspects.word_note(column)):
            warn(note)
        if kinds[position] == "category" and (note := suspects.padding_note(column)):
            warn(note)
    found = ((position, code) for position, code in suspects.missing_codes(numbers) if kinds[position] == "number")
    for position, code in islice(found, MOST_WARNINGS):
        warn(suspects.code_note(data.column(position).name, code))


def _levels(column: pd.Series) -> tuple[str, ...]:
    return tuple(sorted(set(cells.to_levels(column))))


def _refuse_infinities(data: RawInput, values: Floats) -> None:
    is_infinite = np.isinf(values)
    if is_infinite.any():
        row, position = map(int, np.argwhere(is_infinite)[0])
        name = data.column(position).name
        raise ValueError(f"Column {name!r} contains infinity in row {row}. Use a finite number, or leave it missing.")


def input_names(schema: Schema) -> list[str]:
    """As a law or a constraint spells the columns."""
    return list(schema.names or (f"x{position}" for position in range(len(schema.kinds))))
