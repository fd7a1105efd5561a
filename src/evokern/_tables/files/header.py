"""Whether a row names the columns, judged against a sample of the rows below it."""

import re

import numpy as np

from evokern._tables.cells import MISSING_NUMBER
from evokern._tables.files.file_format import FileFormat
from evokern._tables.files.notation import looks_numeric
from evokern._tables.spellings import BOUND, CLOCK, NO_RESULT

Row = list[str]

_NO_RESULT = re.compile(NO_RESULT)
SPAN = re.compile(f"{BOUND}.*|{CLOCK}")
UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/%°$€£²³].*|[kMGcdmµμun]?(m|g|s|l|L|N|Pa|J|W|Wh|V|A|Hz|mol|bar|K)[23]?"
    r"|(?i:units?|h|min|sec|days?|years?|deg ?[CF]?|pp[mb]|rpm|psi|lbs?|ft|in|pcs|usd|eur|gbp)"
    r"|(?i:(?:yy|mm|dd|hh)[-ymdhs:. ]*|hours?|minutes?|seconds?)"
    r"|[kMm]?(Nm|eV|cal|M|S|Ohm|ohm|rad|B)|dB|cP|mmHg|atm|ha|NTU|PSU|ppt|a\.u\.|counts"
    r"|(?i:degrees?(?: \w+)?|celsius|kelvin|percent|met(?:er|re)s?)"
)


@np.errstate(over="ignore")
def is_header(first: Row, below: list[Row], like: FileFormat | None) -> bool:
    if like is not None:
        known = {name.casefold() for name in like.names}
        if 2 * sum(cell.casefold() in known for cell in first) > min(len(first), len(like.inputs)):
            return True
    numeric = numeric_columns(below)
    words, numbers = _split_names(first, below, numeric)
    if numeric and not words and not numbers:
        return False
    if not numeric:
        return _is_header_of_text(first, below, default=like is None or (like.header and bool(below)))
    if len(words) > len(numbers) or _are_axis_labels(first, below, numbers):
        return True
    if len(words) == len(numbers) and not all(_is_among(first, below, position) for position in numbers):
        return True
    if words:
        raise ValueError(
            f"The first row has both numbers and the word {first[words[0]]!r} above columns of numbers. Say whether it "
            "names the columns with header=True or False (--header or --no-header)."
        )
    return False


def names_numeric_columns(row: Row, below: list[Row]) -> bool:
    words, numbers = _split_names(row, below, numeric_columns(below))
    return len(words) > len(numbers)


def is_above_header(row: Row, below: list[Row]) -> bool:
    """Whether a full row of metadata, units or group titles stands above the row that names the columns."""
    if row[0] == "TOA5":  # A Campbell logger's first line.
        return True
    if len(below) < 2 or any(map(looks_numeric, below[0])):
        return False
    if not is_description_row(below[0], below[1:]) or is_units_row(below[0], below[1:]):
        return False
    cells = [cell for cell in row if cell]
    return len(set(cells)) < len(cells) or any(map(looks_numeric, cells)) or all(map(UNIT.fullmatch, cells))


def is_units_row(row: Row, below: list[Row]) -> bool:
    if set("".join(row)) in ({"-"}, {"="}):  # No unit anywhere, or a rule under the header.
        return True
    words, numbers = split_cells(row, numeric_columns(below))
    units = sum(bool(UNIT.fullmatch(row[position])) for position in words)
    is_unitless = len(numbers) <= units and all(row[position] == "1" for position in numbers)
    return is_unitless and 2 * units >= len(words) > 0 and not _recurs(row, below, words)


def is_description_row(row: Row, below: list[Row], follows_units: bool = False) -> bool:
    """Whether a row has only words above the numbers: different ones, or they could all mark a failed reading."""
    words, numbers = split_cells(row, numeric_columns(below))
    is_varied = len({row[position] for position in words}) > (0 if follows_units else 1)
    return is_varied and not numbers and not _recurs(row, below, words)


def _recurs(row: Row, below: list[Row], positions: list[int]) -> bool:
    """Whether one of these words also stands among the numbers of a row of data."""
    alike = (each for each in below if any(each[position] == row[position] for position in positions))
    return any(any(map(looks_numeric, each)) for each in alike if each != row)


def numeric_columns(rows: list[Row]) -> list[int]:
    """The columns that mostly hold numbers or dates."""
    present = ([cell for cell in column if not is_missing(cell)] for column in zip(*rows, strict=True))
    return [position for position, cells in enumerate(present) if 2 * sum(map(looks_numeric, cells)) > len(cells)]


def split_cells(row: Row, positions: list[int]) -> tuple[list[int], list[int]]:
    """Of these positions, those where the row has a word and those where it has a number."""
    present = [position for position in positions if not is_missing(row[position])]
    words = [position for position in present if not looks_numeric(row[position])]
    return words, [position for position in present if looks_numeric(row[position])]


def _split_names(row: Row, below: list[Row], positions: list[int]) -> tuple[list[int], list[int]]:
    """The same for a possible header, where 08:00 or <63 is a name unless its column has more like it."""
    words, numbers = split_cells(row, positions)
    spans = (position for position in numbers if SPAN.fullmatch(row[position]))
    names = {position for position in spans if not any(SPAN.fullmatch(each[position]) for each in below)}
    if not numbers:  # A column may be called "failed".
        words += [position for position in positions if _NO_RESULT.fullmatch(row[position])]
    return sorted({*words, *names}), [position for position in numbers if position not in names]


def is_missing(cell: str) -> bool:
    return (cell != "Na" and cell.lower() in MISSING_NUMBER) or bool(_NO_RESULT.fullmatch(cell))  # Na is sodium.


def _is_header_of_text(first: Row, below: list[Row], default: bool) -> bool:
    """Names do not recur in their own columns, but levels do."""
    if not below:
        return default and not any(map(looks_numeric, first))
    recurring = sum(cell in column for cell, column in zip(first, zip(*below, strict=True), strict=True) if cell)
    lengths = np.array([list(map(len, row)) for row in (first, *below)])
    has_usual_lengths = ((lengths[1:].min(axis=0) <= lengths[0]) & (lengths[0] <= lengths[1:].max(axis=0))).all()
    return default and 2 * recurring < sum(map(bool, first)) and not (recurring and has_usual_lengths)


def _is_among(first: Row, below: list[Row], position: int) -> bool:
    """Whether the first row's number is no further from those below than they are from each other."""
    values = np.array([_as_float(row[position]) for row in below])
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return bool(2 * low - high <= _as_float(first[position]) <= 2 * high - low)


def _are_axis_labels(first: Row, below: list[Row], positions: list[int]) -> bool:
    """Whether numbers in the first row are wavelengths, years or positions: in order, and unlike those below."""
    labels = np.array([_as_float(first[position]) for position in positions])
    steps = np.diff(labels)
    are_years = np.isin(labels, np.arange(1900, 2100)).all()
    if len(labels) < (2 if are_years else 3) or not ((steps > 0).all() or (steps < 0).all()):
        return False
    values = np.array([[_as_float(row[position]) for position in positions] for row in below])
    if labels[0] in (0, 1) and (steps == 1).all() and "." not in first[positions[0]]:
        are_fractions = (np.abs(values - np.round(values)) > 0).any(axis=0).mean() > 0.5
        rise_too = (np.diff(values) > 0).all(axis=1).mean() > 0.2
        are_large = (values > 2 * len(labels)).mean() > 0.5
        are_narrow = len(values) >= 10 and np.fmax.reduce(values, axis=None) < labels[-1]  # as bits and ratings are
        return bool(are_fractions or (len(labels) > 3 and (are_large or are_narrow) and not rise_too))
    if are_years and np.ptp(steps) == 0 and abs(steps[0]) <= 10 and ((values < 1900) | (values > 2100)).mean() > 0.8:
        return True
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    is_far = np.maximum(low - labels, labels - high) > (high - low) * max(1, 20 / len(values))
    return len(values) > 1 and bool(is_far.mean() > 0.8)


def _as_float(cell: str) -> float:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return np.nan
    return number if np.isfinite(number) else np.nan
