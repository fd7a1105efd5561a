"""A header of several rows, in which groups stand above the names of their columns."""

import re
from collections import Counter

import numpy as np

from evokern._tables.files.header import Row, is_units_row, numeric_columns, split_cells
from evokern._tables.files.rows import Rows
from evokern._tables.files.totals import STATISTIC

TOP_ROWS, SAMPLE_ROWS = 12, 60
REPLICATE = re.compile(r"(?i)(?:rep(?:licate)?|run|trial|r|n|#)?\.? ?\d\d?")


def join_header_rows(rows: Rows, width: int, notes: list[str]) -> Rows:
    """Put one row of names in place of such a header. A name takes its group's where it would say too little alone."""
    if not any(any(_groups(rows.row(each, width))[1]) for each in range(min(len(rows), TOP_ROWS))):
        return rows
    index, first = 0, None
    sample = [rows.row(each, width) for each in range(min(len(rows), TOP_ROWS + SAMPLE_ROWS))]
    body = sample[min(TOP_ROWS, len(sample) // 2) :]
    numeric = numeric_columns(body)
    while numeric and index < min(TOP_ROWS, len(sample) - 2) and not _is_data(sample[index], numeric):
        upper, lower = sample[index : index + 2]
        is_stacked = rows.lines[index + 1] == rows.lines[index] + 1 and rows.reach[index : index + 2].max() <= width
        if is_stacked and (names := _joined(upper, lower, body, numeric)):
            first = first or rows.lines[index]
            rows = rows.with_row(index + 1, names).take(np.delete(np.arange(len(rows)), index))
            sample[index : index + 2] = [names]
            note = f"Read rows {first} to {rows.lines[index]} as one header."
        else:
            index += 1
    if first:
        notes.append(note)
    return rows


def _is_data(row: Row, numeric: list[int]) -> bool:
    words, numbers = split_cells(row, numeric)
    return len(numbers) > len(words) and sum(map(bool, row)) > 2


def _joined(upper: Row, lower: Row, body: list[Row], numeric: list[int]) -> Row | None:
    groups, is_spanned = _groups(upper)
    lower = ["" if name == above else name for name, above in zip(lower, upper, strict=True)]  # Merged downwards.
    members = Counter(group for group, name in zip(groups, lower, strict=True) if name)
    is_spanned = [spans and members[group] > 1 for spans, group in zip(is_spanned, groups, strict=True)]
    words, numbers = split_cells(lower, numeric)
    is_title = (sum(map(bool, upper)) == 1 and bool(upper[0])) or any(cell.endswith(":") for cell in upper)
    if is_title or split_cells(upper, numeric)[1] or not any(is_spanned[each] for each in (*words, *numbers)):
        return None
    has_own_names = any(
        above and not name and not spans for above, name, spans in zip(upper, lower, is_spanned, strict=True)
    )
    if numbers and not (has_own_names and _count_replicates(lower, groups, is_spanned, numbers)):
        return None
    are_units = not numbers and is_units_row(lower, body)
    counts = Counter(lower)

    def name(position: int) -> str:
        own, group = lower[position], groups[position]
        if not own or (are_units and not is_spanned[position]):
            return upper[position]
        says_little = are_units or (has_own_names and (STATISTIC.fullmatch(own) or REPLICATE.fullmatch(own)))
        return f"{group} {own}".strip() if counts[own] > 1 or says_little else own

    return [name(position) for position in range(len(upper))]


def _groups(row: Row) -> tuple[Row, list[bool]]:
    """Each column's group, which reaches over the blank cells to its right; and whether it has several columns."""
    groups: Row = []
    for cell in row:
        groups.append(cell or (groups[-1] if groups else ""))
    padded = ["", *groups, ""]
    return groups, [bool(group) and group in (padded[at], padded[at + 2]) for at, group in enumerate(groups)]


def _count_replicates(row: Row, groups: Row, is_spanned: list[bool], positions: list[int]) -> bool:
    """Whether the numbers in a row only count 1, 2, 3 under each group."""
    return all(
        is_spanned[position] and row[position] == str(position - groups.index(groups[position]) + 1)
        for position in positions
    )
