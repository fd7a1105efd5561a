"""Spelling new rows as a file spells its own, so that they can be pasted under it."""

import re
import unicodedata
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from evokern._tables import cells
from evokern._tables.files.notation import CURRENCY
from evokern._tables.files.reading import TableFile
from evokern._tables.spellings import duration_text

INEXACT = r"[<>≤≥±~≈]|\+/?-"  # A limit or a value with its error is no way to write a setting.
DAYS = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    *(mark.join((*order, year)) for order in (("%d", "%m"), ("%m", "%d")) for mark in "/.-" for year in ("%Y", "%y")),
    *(mark.join(("%d", month, year)) for month in ("%b", "%B") for mark in " -" for year in ("%Y", "%y")),
    "%b %d, %Y",
    "%B %d, %Y",
)


def like_file(rows: pd.DataFrame, file: TableFile, typed: bool = False) -> pd.DataFrame:
    """`rows` as text with the file's units, decimal mark, dates and levels. Durations may come as days.

    With `typed` the cells are for a workbook, where plain numbers, truth values, dates and durations keep their type.
    """
    spelled = {name: _spelled(rows[name], file, typed) for name in rows.columns}
    return pd.DataFrame(spelled, index=rows.index, dtype=object)


def _spelled(column: pd.Series, file: TableFile, typed: bool) -> list[Any]:
    name = column.name
    values = file.frame[name] if name in file.frame else pd.Series(dtype=float)
    written = file.written[name] if name in file.frame and name in file.written else values
    unit = dict(zip(file.format.names, file.format.units, strict=False)).get(name, "")
    examples = _examples(values, written)
    new = _speller(values.dtype.kind, examples, unit, file)

    def spell(cell: Any) -> Any:
        if pd.isna(cell):
            return None
        value = _as_held(cell, values.dtype.kind)
        if typed and not unit and not isinstance(value, str):
            return value
        text = examples.get(value) or new(value)
        return _number_if_plain(text) if typed else text

    return [spell(cell) for cell in column.astype(object)]


def _examples(values: pd.Series, written: pd.Series) -> dict[Any, str]:
    """The last spelling of each value that the file holds."""
    if not isinstance(written.dtype, pd.StringDtype):
        return {}
    text = written.str.strip()
    is_example = values.notna() & ~text.str.contains(INEXACT)
    return dict(zip(values[is_example].astype(object), text[is_example], strict=True))


def _as_held(cell: Any, kind: str) -> Any:
    """A model knows truth values and durations only as numbers."""
    if not isinstance(cell, Real):
        return cell
    if kind == "m":
        return pd.Timedelta(days=float(cell)).round("s")
    return bool(cell) if kind == "b" else cell


def _speller(kind: str, examples: dict[Any, str], unit: str, file: TableFile) -> Callable[[Any], str]:
    """How to write a value that the file does not hold."""
    mark = file.format.decimal or ("," if file.format.separator == ";" else ".")
    before, after = _around_number(list(examples.values()), unit)
    day_format = _day_format(examples, file.format.dayfirst) if kind == "M" else DAYS[0]

    def spell(value: Any) -> str:
        if isinstance(value, bool | np.bool_):
            return str(value).upper() if any(map(str.isupper, examples.values())) else str(value)
        if isinstance(value, pd.Timedelta):
            return duration_text(value.to_pytimedelta())
        if isinstance(value, pd.Timestamp):
            if value.tz is not None or any(each.tz is not None for each in examples if kind == "M"):
                return (value if value.tz else value.tz_localize("UTC")).isoformat()
            return value.strftime(day_format + " %H:%M:%S" * (value != value.normalize()))
        if isinstance(value, Real):
            return before + cells.cell_text(value).replace(".", mark) + after
        return str(value)

    return spell


def _around_number(examples: list[str], unit: str) -> tuple[str, str]:
    """The text before and after a number, with the spaces that the file puts there."""
    for example in examples if unit else ():
        match = re.fullmatch(r"-?([^\d(+-]*)[\d.,' ]*\d(\D*)", example)
        if match and unit == unicodedata.normalize("NFKC", match[1] + match[2]).replace(" ", ""):
            return match[1], match[2]
    if re.fullmatch(CURRENCY, unit):
        return unit, ""
    return "", unit if unit in ("", "%") else f" {unit}"


def _day_format(examples: dict[Any, str], dayfirst: bool | None) -> str:
    """The first format that writes the file's dates as it does, give or take leading zeros."""

    def bare(text: str) -> str:
        return re.sub(r"(?<!\d)0|(?:,? |T)\d\d?:.*", "", text).casefold()

    formats = (each for each in DAYS if not (dayfirst is False and each[:2] == "%d" and "%m" in each))
    fitting = (
        each for each in formats if all(bare(day.strftime(each)) == bare(text) for day, text in examples.items())
    )
    return next(fitting, DAYS[0])


def _number_if_plain(text: str) -> Any:
    """The level 2 is a number in a workbook, and the level 02 is text."""
    is_plain = re.fullmatch(r"-?\d{1,15}(\.\d+)?", text) and cells.cell_text(float(text)) == text
    return float(text) if is_plain else text
