"""Finding the table among the rows: titles above it, its header, and empty or ragged rows and columns."""

import re
import unicodedata
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from evokern._tables.files.delimited import WHITESPACE
from evokern._tables.files.file_format import FileFormat
from evokern._tables.files.header import is_above_header, is_header, names_numeric_columns
from evokern._tables.files.header_rows import join_header_rows
from evokern._tables.files.margins import SAMPLE_ROWS, Margins
from evokern._tables.files.notation import looks_numeric
from evokern._tables.files.rows import SKIP_ROWS, Rows, listed
from evokern._tables.names import check_distinct, unnamed
from evokern._typing import Array


class Found(NamedTuple):
    table: pd.DataFrame  # The cells as written, indexed by their row numbers in the file.
    header: bool
    positions: tuple[int, ...]  # Where each column stands in the file, from 0.


def find_table(rows: Rows, header: bool | None, like: FileFormat | None, notes: list[str]) -> Found:
    """The table, without its empty rows and unnamed empty columns.

    With `like` those stay, since predictions must line up with the file's rows, and columns may be matched by position.
    """
    rows = _without_empty_rows(all_rows := rows)
    width, first_note = _width(rows), len(notes)
    if header is not False and rows.separator != WHITESPACE:
        rows = join_header_rows(rows, width, notes)
    margins = Margins(all_rows, width, notes, is_for_prediction=like is not None)
    start = _first_table_row(rows, margins.fits(rows), width, keep_doubtful=like is not None)
    table = margins.without_comments(margins.without_notes(rows.take(slice(start, None))))
    sample = [table.row(index, width) for index in np.flatnonzero(margins.fits(table))[:SAMPLE_ROWS]]
    if start and _is_row_names_header(rows, start, sample):
        start, header, body = start - 1, True, table
        sample.insert(0, ["", *rows.row(start, width - 1)])
    else:
        header = is_header(sample[0], sample[1:], like) if header is None else header
        body = table.take(slice(int(header), None))
    body = margins.data_rows(body, sample[0] if header else None)
    _refuse_ragged(body, margins.fits(body), width)
    if start:
        if not (header and names_numeric_columns(sample[0], sample[1:])) and not _is_title(rows, start - 1, width):
            above = rows.take([start - 1])
            _refuse_ragged(above, margins.fits(above), width)
        notes.insert(first_note, f"Skipped the text above the table, which starts in row {rows.lines[start]}.")
    if like is not None and len(body):
        top = rows.lines[np.searchsorted(rows.lines, body.lines[0]) - 1] if header else body.lines[0]
        body = _with_missing_rows(body, all_rows, top, width, notes)
    return _named_columns(body, sample[0] if header else None, width, keep_empty=like is not None)


def _without_empty_rows(rows: Rows) -> Rows:
    if not rows.filled.any():
        raise ValueError("The file is empty.")
    keep = rows.filled > 0
    if rows.lengths.max() == 1:  # With one column, a cell that is there but blank is a missing value.
        keep |= (rows.lengths == 1) & (np.cumsum(keep) > 0)
    return rows.take(keep)


def _with_missing_rows(body: Rows, all_rows: Rows, top: int, width: int, notes: list[str]) -> Rows:
    """Put back the rows of empty cells that lie inside the table, below row `top`.

    A bare line is such a row only in a table of one column, and there only if the file is not double-spaced.
    """
    is_empty = (all_rows.filled == 0) & (all_rows.lines > top) & ~np.isin(all_rows.lines, body.lines)
    is_inside = all_rows.lines < body.lines[-1]
    is_double_spaced = len(body) > 2 and (np.diff(body.lines) > 1).all()
    is_empty &= (all_rows.lengths >= width) | (is_inside & (width == 1 and not is_double_spaced))
    if (kept := is_empty & is_inside).any():
        notes.append(f"Read {listed(all_rows.lines[kept])} as missing in every column.")
    if (skipped := is_empty & ~is_inside).any():
        notes.append(f"Skipped empty {listed(all_rows.lines[skipped])} below the table.")
    return all_rows.take(kept | np.isin(all_rows.lines, body.lines))


def _width(rows: Rows) -> int:
    """The row length that accounts for the most cells. Between spaces, a few notes can have more words than that."""
    weights = np.minimum(rows.lengths, np.median(rows.lengths) + 2) if rows.separator == WHITESPACE else rows.lengths
    return int(np.bincount(rows.lengths, weights=weights).argmax())


def _first_table_row(rows: Rows, fits: Array, width: int, keep_doubtful: bool) -> int:
    """Titles have another number of fields than the table or, from a spreadsheet, are mostly blank."""
    candidates = np.flatnonzero(fits)[:SAMPLE_ROWS]
    sample = [rows.row(index, width) for index in candidates]
    skipped = _rows_above_header(sample)
    if skipped is None:
        skipped = 0 if keep_doubtful else _lone_titles(sample)
    return int(candidates[skipped])


def _rows_above_header(sample: list[list[str]]) -> int | None:
    """How many comments and mostly blank rows precede a clear header, if there is one."""
    fullest = max(map(_count_filled, sample))
    for index, row in enumerate(sample):
        below, filled = sample[index + 1 :], _count_filled(row)
        unnamed_index = not row[0] and any(each[0] for each in below)
        is_sparse = filled + unnamed_index < fullest and filled <= max(2, fullest / 2)
        is_comment = row[0].startswith("#") and bool(below) and names_numeric_columns(below[0], below[1:])
        if not (is_sparse or is_comment or is_above_header(row, below)):
            return index if names_numeric_columns(row, below) else None
    return None


def _lone_titles(sample: list[list[str]]) -> int:
    """With no header to confirm it, a title is a phrase alone in its row, or a word alone above numbers."""
    if max(map(_count_filled, sample)) == 1:
        return 0

    def is_title(row: list[str]) -> bool:
        is_lone_text = _count_filled(row) == 1 and row[0] != "" and not looks_numeric(row[0])
        return is_lone_text and (" " in row[0] or looks_numeric(sample[-1][0]))

    return len(list(takewhile(is_title, sample)))


def _count_filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_row_names_header(rows: Rows, start: int, sample: list[list[str]]) -> bool:
    """R writes no name for its first column, which numbers the rows."""
    width = len(sample[0])
    is_numbered = len(sample) > 1 and [row[0] for row in sample] == [str(row + 1) for row in range(len(sample))]
    is_one_short = rows.filled[start - 1] == rows.lengths[start - 1] == width - 1 > 1
    return is_numbered and is_one_short and not any(map(looks_numeric, rows.row(start - 1, width - 1)))


def _is_title(rows: Rows, index: int, width: int) -> bool:
    """Whether a row of another length can be dropped, as opposed to being a ragged header or first row."""
    row = rows.row(index, rows.reach[index])
    is_sentence = rows.separator == WHITESPACE and abs(len(row) - width) > 1
    is_wordy = 2 * sum(map(looks_numeric, row)) < len(row)
    return is_wordy and (len(row) == 1 or is_sentence or row[0].startswith("#"))


def _refuse_ragged(rows: Rows, fits: Array, width: int) -> None:
    if not fits.all():
        first = int(np.argmin(fits))
        raise ValueError(
            f"The rows are ragged: row {rows.lines[first]} has {rows.lengths[first]} field(s) where others have"
            f" {width}. Correct it, leave it out with {SKIP_ROWS}, or set separator= (--separator) if the columns were"
            " split wrongly."
        )


def _named_columns(body: Rows, header: list[str] | None, width: int, keep_empty: bool) -> Found:
    names: list[str] = []
    columns = {}
    for position in range(width):
        name, column = header[position] if header else "", body.column(position)
        if name or keep_empty or not is_blank(column):
            names.append(tidy_name(name) or (f"Unnamed: {len(names)}" if header else unnamed(len(names))))
            columns[position] = column.array
    check_distinct(names)
    table = pd.DataFrame(dict(zip(names, columns.values(), strict=True)), index=body.lines)
    return Found(table, header is not None, tuple(columns))


def tidy_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", re.sub(r"^# (?!of )", "", name)).split())


def is_blank(column: pd.Series) -> bool:
    return not (len(column) and column.iloc[0].strip()) and bool((column.str.strip() == "").all())
