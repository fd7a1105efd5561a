"""Noticing that a column comes back in another form than it had in `fit`, so that its values may mean other things."""

from typing import Literal

import pandas as pd

from evokern._tables import cells
from evokern._tables.spellings import CLOCK

Form = Literal["", "numbers", "durations", "dates", "zoned dates", "text"]  # "" if there is nothing to go by.

_NAMES = {"dates": "dates with no time zone", "zoned dates": "dates with a time zone"}
_COUNTING = {
    frozenset({"dates", "zoned dates"}): "A time with no zone is taken as UTC",
    frozenset({"numbers", "durations"}): "A duration counts in days",
}


def form_of(column: pd.Series) -> Form:
    """What a column's cells are, whether it holds them as they are or as their text."""
    column = cells.unboxed(column)
    if not column.notna().any():
        return ""
    if column.dtype.kind == "M":
        return "dates" if pd.Timestamp(column.dropna().iloc[0]).tz is None else "zoned dates"
    if column.dtype.kind in "biufm":
        return "durations" if column.dtype.kind == "m" else "numbers"
    text = cells.present_text(column.dropna().head(1000))
    if text.empty:
        return ""
    if text.str.fullmatch(cells.ISO_DATE).all():
        return "zoned dates" if text.str.contains(cells.ZONE).any() else "dates"
    if text.str.fullmatch(rf"(?:{CLOCK}|-?\d+ days?)").all():
        return "durations"
    return "numbers" if cells.parse_readings(text).notna().all() else "text"


def change_note(name: object, before: Form, now: Form, is_category: bool) -> str | None:
    """For a category, `now` is the form of the cells that match no level."""
    if not before or not now or before == now:
        return None
    counting = _COUNTING.get(frozenset({before, now}), "A date counts in days since 1970")
    return (
        f"Column {name!r} held {_NAMES.get(before, before)} in fit, and now holds {_NAMES.get(now, now)}."
        f" {'These match none of its levels' if is_category else counting}, so the predictions may be wrong."
    )
