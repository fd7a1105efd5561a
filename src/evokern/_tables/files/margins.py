"""Rows among or below a table's data that are not data: units, totals, notes, and the header again."""

import re
from itertools import pairwise

import numpy as np

from evokern._tables.files.delimited import WHITESPACE
from evokern._tables.files.header import Row, is_description_row, is_missing, is_units_row, numeric_columns, split_cells
from evokern._tables.files.notation import looks_numeric
from evokern._tables.files.rows import SKIP_ROWS, Rows, listed
from evokern._tables.files.totals import calculated_totals, labelled_totals
from evokern._typing import Array, Indices

SAMPLE_ROWS = 60
MOST_UNIT_ROWS, MOST_NOTE_ROWS = 4, 200
NOTE = re.compile(
    r"(?i)[#*†‡§©¹²³]|//|[-=_~]{4}|[(\[]?\w[)\]] |(notes?|sources?|quellen?|fuente)\b|(end|eof)$"
    r"|[^\W\d][\w .]*(:| =)( |$)"
)


class Margins:
    """Tells other rows from data, by what a sample of the table's full rows holds."""

    def __init__(self, rows: Rows, width: int, notes: list[str], is_for_prediction: bool) -> None:
        self._width, self._notes = width, notes
        self._empty = rows.lines[rows.filled == 0]
        self._reach = rows.reach[rows.lengths == width].max()
        self._is_for_prediction = is_for_prediction  # Then any row that can be read as data is data.
        full = np.flatnonzero(self.fits(rows) & (2 * rows.filled > rows.filled[self.fits(rows)].max()))
        full = full[1:] if len(full) > 1 else full  # The first may be the header.
        self._sample = [rows.row(int(index), width) for index in full[:: len(full) // SAMPLE_ROWS + 1]]
        self._numeric = numeric_columns(self._sample)

    def fits(self, rows: Rows) -> Array:
        return (rows.lengths >= self._reach) & (rows.reach <= self._width)

    def without_comments(self, rows: Rows) -> Rows:
        odd = np.flatnonzero(~self.fits(rows) | (rows.filled == 1) & (0 in self._numeric))
        comments = [
            index for index in map(int, odd) if index and re.match(r"#(?![A-Z/0]+[!?]?$)", rows.row(index, 1)[0])
        ]
        if comments:
            self._notes.append(f"Skipped the comment in {listed(rows.lines[comments])}.")
        return rows.take(np.delete(np.arange(len(rows)), comments))

    def without_notes(self, rows: Rows, is_followed: bool = False) -> Rows:
        """Drop the text under a table. If another table follows, that includes its title."""
        is_apart, end = self._set_apart(rows), len(rows)
        while end > max(1, len(rows) - MOST_NOTE_ROWS) and self._may_follow_note(rows, end - 1):
            end -= 1
        while end < len(rows) and self._signs_of_note(rows, end) + int(is_followed or is_apart[end]) < 2:
            end += 1
        if is_followed and end == len(rows) > 1 and is_apart[-1] and rows.filled[-1] == 1 < self._width:
            end -= 1  # A title such as 2020.
        if end < len(rows):
            self._notes.append(f"Skipped the text below the table, in {listed(rows.lines[end:])}.")
        return rows.take(slice(end))

    def data_rows(self, body: Rows, header: Row | None) -> Rows:
        """Exports that were joined repeat the header, and each part has margins of its own."""
        repeats = self._repeats(body, header) if header else np.empty(0, dtype=int)
        if len(repeats):
            self._notes.append(f"The header is repeated in {listed(body.lines[repeats])}. The parts were joined.")
        kept = []
        for start, stop in pairwise([-1, *repeats, len(body)]):
            part = body.take(slice(start + 1, stop))
            part = self._without_units(part, header) if header else part
            part = self.without_notes(part, is_followed=True) if stop < len(body) else part
            data = self._without_totals(part)
            if len(data) < len(part):  # A rule may stand above the totals.
                data = self.without_notes(data)
            kept.append(data.lines)
        body = body.take(np.isin(body.lines, np.concatenate(kept)))
        self._refuse_second_table(body)
        return body

    def _may_follow_note(self, rows: Rows, index: int) -> bool:
        label = rows.row(index, 1)[0]
        is_labelled_value = 2 * rows.filled[index] <= self._width and label != "" and not looks_numeric(label)
        return is_labelled_value or self._signs_of_note(rows, index) >= 0

    def _signs_of_note(self, rows: Rows, index: int) -> int:
        """The signs that a row is a note, less one if it has values. Any one sign is also that of gaps or a mistake."""
        row, fits = rows.row(index, max(rows.reach[index], self._width)), bool(self.fits(rows.take([index]))[0])
        if not (cells := [cell for cell in row if cell]):
            return -1
        position, is_wordy = row.index(cells[0]), 2 * sum(map(looks_numeric, cells)) < len(cells)
        opening = " ".join(cells) if rows.separator == WHITESPACE and is_wordy and not fits else cells[0]
        if looks_numeric(opening) or is_missing(opening):
            return -1
        above = [each[position] for each in self._sample if fits and each[position] != cells[0]]
        is_marked = bool(NOTE.match(opening)) and not any(map(NOTE.match, above))
        words, numbers = split_cells(row, self._numeric)
        is_misplaced = not fits or bool(words)
        is_phrase = opening.count(" ") > 1 and not any(cell.count(" ") > 1 for cell in above)
        # Where predictions must line up with the rows, a lone label is a row with gaps.
        is_lone = fits and len(cells) == 1 < self._width and not self._is_for_prediction
        is_marked |= is_lone and is_phrase and (opening.endswith(".") or opening.count(" ") > 3)  # A sentence.
        is_full = 2 * len(cells) > self._width
        has_values = (bool(numbers) or (is_full and not is_misplaced)) if fits else not is_wordy
        return is_marked + is_misplaced + (is_phrase or (is_lone and not is_misplaced)) - has_values

    def _repeats(self, body: Rows, header: Row) -> Indices:
        words = [position for position, name in enumerate(header) if name and not looks_numeric(name)]
        if not words or (self._width == 1 and not self._numeric):  # A row of data could equal such a header.
            return np.empty(0, dtype=int)
        alike = np.flatnonzero(body.column(words[0]).str.strip() == header[words[0]])
        return np.array([index for index in alike.tolist() if body.row(index, self._width) == header], dtype=np.intp)

    def _without_units(self, part: Rows, header: Row) -> Rows:
        first = part.row(0, self._width) if len(part) else []
        if not first or (self._numeric and all(looks_numeric(first[position]) for position in self._numeric)):
            return part
        sample = [part.row(index, self._width) for index in range(min(len(part), SAMPLE_ROWS))]
        count = 0
        while count < min(MOST_UNIT_ROWS, len(sample) - 1):
            row, below = sample[count], sample[count + 1 :]
            row = ["" if cell == name else cell for cell, name in zip(row, header, strict=True)]  # Merged downwards.
            below = below[min(MOST_UNIT_ROWS, len(below) // 2) :]  # Past any further rows of units.
            is_gaps = self._is_for_prediction and set(row) == {"-"}
            if is_gaps or not (is_units_row(row, below) or is_description_row(row, below, follows_units=count > 0)):
                break
            count += 1
        if count:
            self._notes.append(f"Skipped {listed(part.lines[:count])}, which holds units or descriptions.")
        return part.take(slice(count, None))

    def _without_totals(self, part: Rows) -> Rows:
        is_total = calculated_totals(part, self._width, self._is_for_prediction)
        is_total |= labelled_totals(part, self._width, self._numeric, self._set_apart(part), self._is_for_prediction)
        if is_total.any():
            self._notes.append(f"Skipped {listed(part.lines[is_total])}, which holds totals or statistics.")
        return part.take(~is_total)

    def _refuse_second_table(self, body: Rows) -> None:
        starts = np.flatnonzero(self._set_apart(body))[:SAMPLE_ROWS]
        for index in (each for start in starts for each in (start, start + 1) if each < len(body) - 1):
            row = body.row(index, body.reach[index])
            padded = body.row(index, self._width)
            if self.fits(body.take([index]))[0] and len(row) > 1 and is_description_row(padded, self._sample):
                raise ValueError(
                    f"Row {body.lines[index]} starts a second table, with another header. Keep one, as with"
                    f" {SKIP_ROWS} set to '{body.lines[index]}-'."
                )

    def _set_apart(self, rows: Rows) -> Array:
        """For each row, whether more empty rows stand above it than is usual in the file."""
        gaps = np.diff(np.searchsorted(self._empty, rows.lines))
        return np.append(False, gaps > np.median(gaps)) if len(gaps) else np.zeros(len(rows), dtype=bool)
