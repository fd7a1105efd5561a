"""One sheet of a workbook as rows of text, with its cells as the person who keeps it sees them."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import pandas as pd
import python_calamine

from evokern._tables.cells import cell_text
from evokern._tables.files.header import numeric_columns
from evokern._tables.files.notation import looks_numeric
from evokern._tables.files.rows import Rows
from evokern._tables.spellings import duration_text

MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
COVER_NAME = re.compile(r"(?i)read[ _-]?me|about|cover|contents|instructions|legend|key|notes|info|metadata")
CAMPAIGN_SHEET = "campaign"  # Where `suggest --append` keeps its settings.
SAMPLE_ROWS = 200

# Day 0 of the two date systems. Among times of day, 24:00 and later arrive as dates soon after it.
EPOCHS = (datetime.datetime(1899, 12, 31), datetime.datetime(1904, 1, 1))
LONGEST_SPAN = datetime.timedelta(days=60)

Grid = list[list[Any]]


def read_sheet(content: bytes, sheet: str | int | None, notes: list[str]) -> tuple[str, Rows, frozenset[str]]:
    """One sheet, by default the first visible one with a table. Errors arrive blank.

    Gives its name, its text, and those cells with a point that are stored as text and not as numbers.
    """
    try:
        name, values, merged = _open(content, sheet, notes)
    except BaseException as error:
        if not isinstance(error, python_calamine.CalamineError) and type(error).__name__ != "PanicException":
            raise  # A panic in Rust is no Exception, and its class cannot be imported.
        if isinstance(error, python_calamine.CalamineError):
            raise ValueError(f"This is a binary file, but not a readable Excel workbook ({error}).") from error
        raise ValueError(
            "The workbook has a cell that cannot be read, such as a huge number in the format of a date. Correct that"
            " cell, or save the sheet as CSV."
        ) from None
    typed = frozenset(cell.strip() for row in values for cell in row if type(cell) is str and "." in cell)
    if _has_part(content, "xl/workbook.xml"):
        details = _Details(content, name)
        details.blank_uncalculated(values, notes)
        details.scale_typed_percentages(values)
        details.restore_negative_times(values)
    rows = list(map(list, zip(*map(_column_text, zip(*values, strict=True)), strict=True)))
    _fill_merged(rows, merged)
    return name, Rows.collect(enumerate(rows, start=1)), typed


def _open(content: bytes, wanted: str | int | None, notes: list[str]) -> tuple[str, Grid, list[Any]]:
    workbook = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
    visible = python_calamine.SheetVisibleEnum.Visible
    names = [each.name for each in workbook.sheets_metadata if each.visible == visible]
    names = [name for name in names if name != CAMPAIGN_SHEET] or names
    has_merged = not _has_part(content, "content.xml")  # calamine cannot give those of an OpenDocument file.
    found = None
    for name in names if wanted is None else [_sheet_name(wanted, workbook.sheet_names)]:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=has_merged)
        if values := sheet.to_python(skip_empty_area=False):
            is_table = not COVER_NAME.fullmatch(name) and _holds_table(values)
            if is_table or found is None:
                found = name, values, sheet.merged_cell_ranges if has_merged else []
            if is_table:
                break
    if found is None:
        raise ValueError("The sheet is empty.")
    if wanted is None and len(names) > 1:
        notes.append(f"Read the sheet {found[0]!r} of {len(names)}; sheet= (--sheet) picks another.")
    return found


def _sheet_name(sheet: str | int, names: list[str]) -> str:
    if sheet in names:
        return str(sheet)
    if str(sheet).isdecimal() and int(sheet) < len(names):
        return names[int(sheet)]
    raise ValueError(f"There is no sheet {sheet!r}. Set sheet= (--sheet) to one of {', '.join(map(repr, names))}.")


def _holds_table(values: Grid) -> bool:
    """A table has a column of numbers or of levels that recur. A read-me or a list of terms has neither."""
    rows = [[_text(cell) for cell in row] for row in values[:SAMPLE_ROWS] if any(cell != "" for cell in row)]
    columns = [[cell for cell in column if cell] for column in zip(*rows, strict=True)]
    return bool(numeric_columns(rows[1:])) or any(0 < len(set(each)) <= len(each) / 2 for each in columns)


def _fill_merged(rows: list[list[str]], merged: list[Any]) -> None:
    """A merged cell holds for each row that it spans, and in a row of data for each column too.

    Titles, notes and the groups of a header keep to their first cell, as they do in a CSV export.
    """
    for (top, left), (bottom, right) in merged:
        if top >= len(rows) or left >= len(rows[top]):
            continue
        value = rows[top][left]
        for row in rows[top : bottom + 1]:
            others = [cell for cell in (*row[:left], *row[right + 1 :]) if cell]
            stop = min(right + 1, len(row)) if any(map(looks_numeric, others)) else left + 1
            if others:
                row[left:stop] = [value] * (stop - left)


def _column_text(values: Sequence[object]) -> list[str]:
    has_times = datetime.time in set(map(type, values))
    return [_text(_as_duration(value) if has_times else value) for value in values]


def _as_duration(value: object) -> object:
    for epoch in EPOCHS if isinstance(value, datetime.date) else ():
        if datetime.timedelta(0) <= (span := pd.Timestamp(value).to_pydatetime() - epoch) < LONGEST_SPAN:
            return span
    return value


def _text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        return duration_text(value)
    return str(value) if isinstance(value, bool) else cell_text(value)


def _has_part(content: bytes, name: str) -> bool:
    return zipfile.is_zipfile(io.BytesIO(content)) and name in zipfile.ZipFile(io.BytesIO(content)).namelist()


class _Details:
    """Formulas and formats, which calamine does not give. openpyxl is far slower, so it is asked only on suspicion."""

    def __init__(self, content: bytes, sheet: str) -> None:
        self._content, self._sheet = content, sheet
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._settings = self._archive.read("xl/workbook.xml")

    def blank_uncalculated(self, values: Grid, notes: list[str]) -> None:
        """A script stores no value with a formula, or else 0, and asks the spreadsheet to calculate it on opening."""
        may_store_zero = b'fullCalcOnLoad="1"' in self._settings
        suspect = re.compile(rb"</f>(?:<v ?/>|<v>%b</v>)?</c>" % (b"0?" if may_store_zero else b""))
        sheets = (name for name in self._archive.namelist() if name.startswith("xl/worksheets/"))
        if not any(suspect.search(self._archive.read(name)) for name in sheets):
            return
        formulas = [self._stored[place] for place, cell in self._cells(data_only=False) if cell.data_type == "f"]
        are_zeros = may_store_zero and all(cell.value == 0 for cell in formulas)
        lacking = [cell for cell in formulas if are_zeros or (cell.value is None and cell.data_type == "n")]
        for cell in lacking if are_zeros else ():
            values[cell.row - 1][cell.column - 1] = ""
        if lacking:
            notes.append(
                f"The formula in {lacking[0].coordinate} ({len(lacking)} in all) has never been calculated, and was"
                " read as blank. Open the workbook in a spreadsheet program and save it."
            )

    def scale_typed_percentages(self, values: Grid) -> None:
        """A cell shown as 52% holds 0.52, so beside it the text ≥90% must become ≥0.9."""
        for position, column in enumerate(zip(*values, strict=True)):
            typed = [row for row, cell in enumerate(column) if isinstance(cell, str) and re.search(r"\d ?%$", cell)]
            numbers = (row for row, cell in enumerate(column) if type(cell) in (int, float))
            if typed and any("%" in self._stored[row, position].number_format for row in numbers):
                for row in typed:
                    values[row][position] = re.sub(r"(\d+(?:[.,]\d+)?)(?: ?%)?", _hundredth, column[row])

    def restore_negative_times(self, values: Grid) -> None:
        """The 1904 date system can show -1:30, which calamine reads as 22:30."""
        if not re.search(rb'date1904="(1|true)"', self._settings):
            return
        for row, cells in enumerate(values):
            for position in (position for position, cell in enumerate(cells) if isinstance(cell, datetime.time)):
                if isinstance(moment := self._stored[row, position].value, datetime.datetime):
                    cells[position] = moment - EPOCHS[1]

    @cached_property
    def _stored(self) -> dict[tuple[int, int], Any]:
        return dict(self._cells(data_only=True))

    def _cells(self, data_only: bool) -> Iterator[tuple[tuple[int, int], Any]]:
        import openpyxl

        with warnings.catch_warnings(action="ignore"):  # about the parts of a workbook that it could not write back
            try:
                sheet = openpyxl.load_workbook(io.BytesIO(self._content), read_only=True, data_only=data_only)[
                    self._sheet
                ]
                sheet.reset_dimensions()  # Some programs store wrong ones.
                rows = list(sheet.rows)
            except Exception as error:  # It has no errors of its own.
                raise ValueError(
                    f"The workbook's formulas and formats cannot be read ({error}). Save it again."
                ) from error
        return (((row, position), cell) for row, cells in enumerate(rows) for position, cell in enumerate(cells))


def _hundredth(match: re.Match[str]) -> str:
    return cell_text(Decimal(match[1].replace(",", ".")) / 100)
