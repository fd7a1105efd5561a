"""Rows that sum up the rows above them, and are no data themselves."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from evokern._tables.files.notation import looks_numeric
from evokern._tables.files.rows import Rows
from evokern._typing import Array, Floats

TOTAL = re.compile(r"(?i)((grand |sub-?)?totals?|sum|summe|gesamt|totaal|totale|итого|合计|合計):?")
STATISTIC = re.compile(
    r"(?i)(mean|average|avg|median|min(imum)?|max(imum)?|count|n|s\.?[de]\.?|sem|std|st(d|andard)?\.? ?(dev|err)\w*"
    r"|variance|range|%? ?(rsd|cv)( ?%| \(%\))?|mittelwert|moyenne|promedio)[.:]?"
)
MOST_CELLS = 50_000  # A larger table is no sheet that someone sums up by hand.
LAST_ROWS = 10


def labelled_totals(part: Rows, width: int, numeric: list[int], is_apart: Array, is_for_prediction: bool) -> Array:
    """The last rows, if they are labelled as totals or statistics as no row above them is."""
    end = len(part)
    labels: list[tuple[int, str]] = []
    while end > 2 and (found := _label(part, end - 1, width)):
        labels.insert(0, found)
        end -= 1
    for position, label in labels:
        is_plain = TOTAL.fullmatch(label) or is_apart[end] or (len(labels) > 1 and label.lower() not in ("min", "max"))
        if position in numeric or (is_plain and not is_for_prediction):
            break
        end += 1
    return np.arange(len(part)) >= end


def _label(part: Rows, index: int, width: int) -> tuple[int, str] | None:
    row = part.row(index, width)
    position, label = next(((position, cell) for position, cell in enumerate(row) if cell), (0, ""))
    is_summary = TOTAL.fullmatch(label) or STATISTIC.fullmatch(label)
    return (position, label) if is_summary and (part.column(position).str.strip() == label).sum() == 1 else None


def calculated_totals(part: Rows, width: int, is_for_prediction: bool) -> Array:
    """The rows whose numbers are a statistic of all the rows above them, or of those since the last such row.

    Such a row needs a label like "Mean of block 2", or none at all if it stands at the end with little else in it.
    """
    is_total = np.zeros(len(part), dtype=bool)
    if not 2 < len(part) <= MOST_CELLS / width:
        return is_total
    rows = list(zip(*(part.column(position).str.strip().tolist() for position in range(width)), strict=True))
    names = set(filter(_names_statistic, {cell for row in rows for cell in row}))
    labels = [next((cell for cell in row if cell in names), "") for row in rows]
    is_bare = (np.arange(len(part)) >= len(part) - LAST_ROWS) & (part.filled < np.median(part.filled))
    if not names and not is_bare.any():
        return is_total
    values = np.array([[_number(cell) for cell in row] for row in rows])
    levels = set()  # such as "average" between low and high
    for index, label in enumerate(labels):
        if (label or is_bare[index]) and label not in levels and len(above := np.flatnonzero(~is_total[:index])):
            start = np.flatnonzero(is_total[: above[-1]]).max(initial=0)
            # A real run may be labelled max and have the highest settings, but it has a result of its own.
            has_result = not is_for_prediction and _is_telling(rows[index][-1:], values[index, -1:], values[above, -1:])
            statistics = _statistics(label, may_rank=is_total[index - 1] or (bool(label) and has_result))
            is_total[index] = any(
                _sums_up(rows[index], values[index], values[block], statistics)
                and (label or not _may_be_a_run(rows[index], values[index], values[block]))
                for block in (above, above[above >= start])
            )
            if label and not is_total[index]:
                levels.add(label)
    return is_total & [label not in levels for label in labels]


def _names_statistic(cell: str) -> bool:
    words = re.findall(r"[^\s()]+", cell)[:4]
    is_named = any(TOTAL.fullmatch(word) or (len(word) > 1 and STATISTIC.fullmatch(word)) for word in words)
    return bool(STATISTIC.fullmatch(cell)) or (is_named and cell[0].isalpha())


def _statistics(label: str, may_rank: bool) -> list[Callable[[Floats], Any]]:
    if any(map(TOTAL.fullmatch, label.split())):
        return [np.sum]
    usual: list[Callable[[Floats], Any]] = [np.mean, np.sum, np.std, partial(np.std, ddof=1)]
    return [*usual, np.median, np.min, np.max, len] if may_rank else usual


def _number(cell: str) -> float:
    match = re.match(r"[-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?", cell)
    return float(match[0].replace(",", ".")) if match and (looks_numeric(cell) or " " in cell) else np.nan


def _sums_up(row: Sequence[str], values: Floats, above: Floats, statistics: list[Callable[[Floats], Any]]) -> bool:
    """Whether each of the row's numbers is the same statistic of its column, to the digits that are written."""
    positions = np.flatnonzero(~np.isnan(values))
    columns = [column[~np.isnan(column)] for column in above.T[positions]]
    if not columns or min(map(len, columns)) < 2:
        return False
    slack = 0.51 * 10.0 ** -np.array([_decimals(row[each]) for each in positions.tolist()]) + 1e-9 * abs(
        values[positions]
    )
    with np.errstate(all="ignore"):
        return any((abs(np.array(list(map(each, columns))) - values[positions]) <= slack).all() for each in statistics)


def _decimals(cell: str) -> int:
    """The place of the last digit: 2 for 0.25, and 4 for 2.5e-3."""
    match = re.match(r"[-+]?\d*(?:[.,](\d+))?(?:[eE]([-+]?\d\d?))?", cell)
    return len(match[1] or "") - int(match[2] or 0) if match else 0


def _may_be_a_run(row: Sequence[str], values: Floats, above: Floats) -> bool:
    """A centre point is the mean of a design's settings, and any value may be near a mean by chance."""
    positions = np.flatnonzero(~np.isnan(values))
    if row[0] or sum(map(bool, row)) > len(positions):
        return True
    columns = above.T[positions]
    return any(len(np.unique(each)) <= max(4, len(each) / 2) for each in columns) or not _is_telling(row, values, above)


def _is_telling(row: Sequence[str], values: Floats, above: Floats) -> bool:
    """Whether a value has too many digits to match by chance, or lies outside its column, as a sum does."""
    return any(
        np.nanstd(column) * 10.0 ** _decimals(cell) > 30 or not np.nanmin(column) <= value <= np.nanmax(column)
        for cell, value, column in zip(row, values, above.T, strict=True)
        if not (np.isnan(value) or np.isnan(column).all())
    )
