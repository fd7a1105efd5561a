"""One column of a frame as numbers, days, level names or strings.

Columns arrive as series whose name and index are the column and the rows that an error should point to.
"""

import datetime
import re
import shlex
from collections.abc import Hashable
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from evokern._tables.spellings import parse_durations, without_bounds
from evokern._typing import Array, Floats

# What people write for "no value". "None" and "-" are ordinary labels, so they count only among numbers and dates.
MISSING = frozenset(
    {"", "?", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "NaT", r"\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#NV", "#WERT!"}
)
MISSING_NUMBER = frozenset(
    {marker.lower() for marker in MISSING} | {"none", "missing", "-", "--", "---", ".", "\N{EN DASH}", "\N{EM DASH}"}
)
ISO_DATE = r"\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d.*)?)?"
NUMERAL = r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)"
ZONE = r":\d\d(?:[.,]\d+)? ?(?:[AaPp][Mm] )?(?:Z|UTC|GMT|[-+]\d\d)"
TRUTH = {"false": 0, "true": 1}
SECONDS_PER_DAY = 86_400
MOST_DAYS = 3_000_000  # From 1970 to past the year 9999.


def cell_text(cell: Any) -> str:
    """One spelling for equal values, so that 1, 1.0 and "1" are the same level."""
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, np.timedelta64):  # NumPy counts it as an integer.
        return str(pd.Timedelta(cell))
    if isinstance(cell, Integral | np.bool_) or (isinstance(cell, Decimal) and cell.is_finite() and cell == int(cell)):
        return str(int(cell))
    if isinstance(cell, Real | Decimal):
        number = float(cell)
        return str(int(number)) if number.is_integer() and abs(number) < 1e18 else repr(number)
    if isinstance(cell, datetime.date | np.datetime64):
        return pd.Timestamp(cell).isoformat().removesuffix("T00:00:00")
    return str(cell)


def to_strings(column: pd.Series) -> Array:
    """An object array of strings, with "" where a cell is missing."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.to_numpy(dtype=object, na_value="")
    cells = zip(column.astype(object), column.isna(), strict=True)
    return np.array(["" if missing else cell_text(cell) for cell, missing in cells], dtype=object)


def to_levels(column: pd.Series) -> Array:
    """Like `to_strings`, but the text "1.0" is the level 1 too, as another export of the same table may write it."""
    codes, distinct = pd.factorize(to_strings(column))
    return np.array([re.sub(r"^(-?\d+)\.0*$", r"\1", level) for level in distinct], dtype=object)[codes]


def present_text(column: pd.Series) -> pd.Series:
    """The cells that could hold a number or a date, as stripped text."""
    if not isinstance(column.dtype, pd.StringDtype):
        column = pd.Series(to_strings(column), index=column.index, name=column.name)
    text = column.astype("string[pyarrow]").fillna("").str.strip()
    return text[~text.str.lower().isin(MISSING_NUMBER)]


def to_numbers(column: pd.Series, *, numerals_only: bool = False) -> Floats:
    """Numbers, with NaN where missing. Dates and durations count in days, and so does the text of a duration."""
    column = unboxed(column)
    if column.dtype.kind == "M":
        return to_days(column)
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(dtype=np.float64, na_value=np.nan) / SECONDS_PER_DAY
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    text = present_text(column)
    numbers = parse_numbers(text) if numerals_only else parse_readings(text)
    if len(text) and numbers.isna().all() and not numerals_only:
        numbers = parse_durations(text).dt.total_seconds() / SECONDS_PER_DAY
    if numbers.isna().any():
        refuse_stray(text[numbers.isna()], "numbers")
    return numbers.reindex(column.index).to_numpy()


def to_days(column: pd.Series) -> Floats:
    """Days since 1970-01-01 in UTC, with NaN where missing. Numbers are taken to be days already."""
    column = unboxed(column)
    if column.dtype.kind in "biuf":
        if (np.abs(days := to_numbers(column)) > MOST_DAYS).any():
            raise ValueError(f"Column {column.name!r} should hold dates, and its numbers are too large to be days.")
        return days
    if column.dtype.kind != "M":
        text = present_text(column)
        dates = parse_iso_dates(text)
        if dates.isna().any():
            refuse_stray(text[dates.isna()], "dates like 2024-12-31")
        column = dates.reindex(column.index)
    if not isinstance(column.dtype, np.dtype):
        column = pd.to_datetime(column, utc=True).dt.tz_localize(None)
    return (column.to_numpy(dtype="datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def from_days(days: Floats) -> Array:
    """Dates, to the second."""
    return np.round(days * SECONDS_PER_DAY).astype("datetime64[s]")


def parse_numbers(text: pd.Series) -> pd.Series:
    """Correctly rounded floats, with NaN for any cell that is not a number."""
    is_number = text.str.fullmatch(f"(?i){NUMERAL}")
    return text.where(is_number).astype("float64[pyarrow]").astype(np.float64)


def parse_readings(text: pd.Series) -> pd.Series:
    """Like `parse_numbers`, with true and false as 1 and 0, and a reading beyond a limit as that limit."""
    numbers = parse_numbers(text)
    if numbers.notna().all():
        return numbers
    return parse_numbers(without_bounds(text)).fillna(text.str.lower().astype(object).map(TRUTH).astype(np.float64))


def parse_iso_dates(text: pd.Series) -> pd.Series:
    return to_utc(text.where(text.str.fullmatch(ISO_DATE)))


def to_utc(text: pd.Series) -> pd.Series:
    """From ISO text. Times with no zone are parsed apart, since pandas 2 gives them that of the row before."""
    is_zoned = text.str.contains(ZONE, na=False)
    zoned, naive = (
        pd.to_datetime(text.where(rows), format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
        for rows in (is_zoned, ~is_zoned)
    )
    return zoned.fillna(naive)


def unboxed(column: pd.Series) -> pd.Series:
    """A column of Python objects in the dtype that they share, if they share one."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if isinstance(column.dtype, pd.StringDtype) or column.dtype.kind in "biufmM":
        return column
    column = column.astype(object)
    held = pd.api.types.infer_dtype(column.dropna())
    if held in ("boolean", "floating", "mixed-integer-float", "decimal"):
        return column.where(column.notna(), np.nan).astype(np.float64)
    if held in ("timedelta", "timedelta64"):
        return pd.to_timedelta(column)
    if held == "time":
        return pd.to_timedelta(column.map(str, na_action="ignore"))
    if held == "complex":
        raise ValueError(f"Complex data not supported, in column {column.name!r}.")
    return column


def has_strays(text: pd.Series, parsed: pd.Series) -> bool:
    """Whether the few cells that failed to parse are mistakes, rather than levels such as "5 or more"."""
    failed = int(parsed.isna().sum())
    if failed == 0 or 2 * failed >= len(text):
        return False
    if failed <= max(1, len(text) // 100):
        return len(text) > 3
    if failed <= len(text) // 20 and parsed.nunique() > 5:
        return True
    is_measurement = parsed.nunique() > min(15, max(len(text) // 2, 4))
    return is_measurement and (text[parsed.isna()].nunique() <= 3 or failed <= len(text) // 10)


def refuse_stray(strays: pd.Series, expected: str) -> NoReturn:
    others = f" (and {len(strays) - 1} more)" if len(strays) > 1 else ""
    raise ValueError(
        f"Column {strays.name!r} should hold {expected}, but row {strays.index[0]} has {strays.iloc[0][:60]!r}{others}."
        " Correct the cell, name it in missing= (--missing) if it stands for no value, or fit with"
        f" {kind_override(strays.name, 'category')}."
    )


def kind_override(name: Hashable, kind: str) -> str:
    """How to set a column's kind, in Python and in a shell."""
    return f"kinds={{{name!r}: {kind!r}}} (--kind {shlex.quote(f'{name}={kind}')})"
