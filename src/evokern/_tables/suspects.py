"""Values that are read as they stand, but probably mean something else, such as that there is no value."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from evokern._tables import cells
from evokern._tables.spellings import BOUND, FEWEST_AMOUNTS
from evokern._typing import Array, Floats

# What instruments, surveys and file formats write: runs of one digit, the ends of integer types, and LAS's null.
_RUNS = [float(digit * length) for digit in "789" for length in range(3 if digit != "9" else 2, 10)]
_NINES = [float(f"{'9' * length}.{tail}") for length in range(1, 8) for tail in ("9", "99", "999", "9999")]
CUSTOMARY = np.array([*_RUNS, *_NINES, 999.25, 2**15 - 1, 2**15, 2**16 - 1, 2**31 - 1, 2**31, 2**32 - 1], np.float32)
FILL = 1e20  # From here up lie the fill values of netCDF, GRIB and GIS rasters.
FEWEST_OTHERS = 4  # Distinct values, to judge a gap by.
ADVICE = "If that stands for no value, read the file with missing= (--missing), or replace it with NaN."


def missing_codes(numbers: Floats) -> Iterator[tuple[int, float]]:
    """The position and the value of each likely code, for a block of columns."""
    low, high = np.fmin.reduce(numbers, axis=0), np.fmax.reduce(numbers, axis=0)
    for position in np.flatnonzero(_is_customary(low) | _is_customary(high) | _is_round_negative(low)):
        column = numbers[:, position]
        for code in _codes_among(*np.unique(column[~np.isnan(column)], return_counts=True)):
            yield int(position), float(code)


def code_note(name: object, code: float) -> str:
    digits = 10 if code.is_integer() else 7  # So that a 32-bit -999.9 reads as it was written.
    return f"Column {name!r} has {code:.{digits}g}, apart from its other values. {ADVICE}"


def word_note(column: pd.Series) -> str | None:
    """For measurements that are taken for labels, because a word such as ND, or a limit, fills many of their cells."""
    text = cells.present_text(column).drop_duplicates()
    is_limit, is_number = (text.str.fullmatch(f"(?i){bound}{cells.NUMERAL}") for bound in (BOUND, ""))
    words, numbers = text[~is_limit & ~is_number], text[is_limit | is_number]
    is_measured = len(numbers) >= FEWEST_AMOUNTS / (2 if is_limit.any() or numbers.str.contains(r"\.").any() else 1)
    if not is_measured or len(words) > 3 or is_number.all():
        return None
    if words.empty:
        return (
            f"Column {column.name!r} is not read as numbers, because of limits such as {text[is_limit].iloc[0]!r}. To"
            f" count each as the limit itself, set {cells.kind_override(column.name, 'number')}."
        )
    return f"Column {column.name!r} is not read as numbers, because it also has {words.iloc[0][:60]!r}. {ADVICE}"


def padding_note(column: pd.Series) -> str | None:
    """For levels that differ only in the spaces around them. A file's cells are stripped, and a frame's are not."""
    seen: dict[str, str] = {}
    for level in pd.unique(cells.to_strings(column)):
        if (first := seen.setdefault(level.strip(), level)) != level:
            return (
                f"Column {column.name!r} has both {first!r} and {level!r}, which count as different levels. If they are"
                " one, strip the spaces."
            )
    return None


def _codes_among(values: Floats, counts: Array) -> Floats:
    """A code looks like one, and lies further from the other values than they span, or alone below zero."""
    is_customary = _is_customary(values)
    is_round = np.zeros(len(values), dtype=bool)
    lowest = np.argmin(is_customary)
    is_round[lowest] = _is_round_negative(values[lowest]) and counts[lowest] > 2 and len(values) > FEWEST_AMOUNTS
    others = values[~is_customary & ~is_round] / 2  # Halved, so that no difference overflows.
    if len(others) < FEWEST_OTHERS:
        return values[:0]
    gaps = np.maximum(others[0] - values / 2, values / 2 - others[-1])
    is_alone_below_zero = (values < 0) & (others[0] >= 0) & (gaps / 3 > np.median(np.diff(others)))
    is_apart = (gaps > others[-1] - others[0]) | is_alone_below_zero
    is_repeated = (counts > 1) | (np.abs(values) > 900)
    is_code = (is_customary | is_round) & is_apart & is_repeated
    return values[is_code] if is_code.sum() <= 3 else values[:0]  # More would be a tail of real values.


def _is_customary(values: Floats) -> Array:
    size = np.abs(values)
    return (size >= FILL) | np.isin(np.fmin(size, FILL).astype(np.float32), CUSTOMARY)


def _is_round_negative(values: Floats) -> Array:
    """As -1, -9, -200 and -1000 are."""
    return np.isin(-values, np.outer(np.arange(1, 10), 10.0 ** np.arange(10)))
