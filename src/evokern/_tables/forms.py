"""Noticing that a column comes back in another form than it had in `fit`, so that its values may mean other things."""

import re
from collections.abc import Iterable
from typing import Literal

import pandas as pd

from evokern._tables import cells
from evokern._tables.spellings import BOUND, CLOCK

Form = Literal["", "numbers", "durations", "dates", "zoned dates", "text"]  # "" if there is nothing to go by.

SAMPLE_CELLS = 1000

_SPELLINGS: dict[Form, re.Pattern[str]] = {
    "dates": re.compile(cells.ISO_DATE),
    "durations": re.compile(rf"{CLOCK}|-?\d+ days?"),
    "numbers": re.compile(rf"(?i)(?:{BOUND})?{cells.NUMERAL}|true|false"),
}
_NAMES = {"dates": "dates with no time zone", "zoned dates": "dates with a time zone"}
_COUNTING = {
    frozenset({"dates", "zoned dates"}): "A time with no zone is taken as UTC",
    frozenset({"numbers", "durations"}): "A duration counts in days",
}


def form_of(column: pd.Series) -> Form:
    """What a column's cells are, whether it holds them as they are or as their text."""
    column = cells.unboxed(column)
    present = column.array[~column.array.isna()]
    if not len(present):
        return ""
    if column.dtype.kind == "M":
        return "dates" if pd.Timestamp(present[0]).tz is None else "zoned dates"
    if column.dtype.kind in "biufm":
        return "durations" if column.dtype.kind == "m" else "numbers"
    sample = {cells.cell_text(cell).strip() for cell in present[:SAMPLE_CELLS]}
    sample = {cell for cell in sample if cell.lower() not in cells.MISSING_NUMBER}
    if not sample:
        return ""
    form: Form = next((form for form, pattern in _SPELLINGS.items() if all(map(pattern.fullmatch, sample))), "text")
    return "zoned dates" if form == "dates" and any(re.search(cells.ZONE, cell) for cell in sample) else form


def is_spelled_as(form: Form, levels: Iterable[str]) -> bool:
    """Whether any of the levels has that form."""
    return form in _SPELLINGS and any(map(_SPELLINGS[form].fullmatch, levels))


def change_note(name: object, before: Form, now: Form, is_category: bool) -> str | None:
    """For a category, `now` is the form of the cells that match no level."""
    if not before or not now or before == now:
        return None
    counting = _COUNTING.get(frozenset({before, now}), "A date counts in days since 1970")
    return (
        f"Column {name!r} held {_NAMES.get(before, before)} in fit, and now holds {_NAMES.get(now, now)}."
        f" {'These match none of its levels' if is_category else counting}, so the predictions may be wrong."
    )
