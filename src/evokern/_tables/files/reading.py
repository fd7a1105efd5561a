"""Reading a table from a file as people save them."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from evokern._runtime.warning import warn
from evokern._tables.cells import MISSING
from evokern._tables.files import arff, formats, workbook
from evokern._tables.files.convert import Converter, Notation
from evokern._tables.files.delimited import split_rows, without_preamble
from evokern._tables.files.file_format import FileFormat, ReadOptions
from evokern._tables.files.layout import find_table
from evokern._tables.files.markers import blank_markers, mask_markers
from evokern._tables.files.matching import match_columns
from evokern._tables.files.rows import SKIP_ROWS, Rows
from evokern._tables.files.source import decode, decompress, read_bytes
from evokern._tables.names import KindOverrides, resolve_kinds
from evokern._tables.schema import Schema
from evokern._tables.table import LEFT_OUT, Kind
from evokern._typing import Array, Indices

SET_DECIMAL = "may have a decimal mark or a thousands separator. Set decimal= (--decimal) to '.' or ','."
SET_DAYFIRST = "may have the day or the month first. Set dayfirst=True or False (--day-first or --month-first)."


@dataclass(frozen=True, eq=False)
class Place:
    """Where a table stands in its file."""

    path: str
    sheet: str | None  # Of a workbook.
    encoding: str | None  # Of a text file.
    lines: Indices  # The number of each row, from 1.
    columns: tuple[int, ...]  # The position of each column of `written`, from 0.


@dataclass(frozen=True, eq=False)
class TableFile:
    """A file that has been read. Both frames have one row for each of the table's, numbered from 0."""

    frame: pd.DataFrame
    written: pd.DataFrame  # Every column as the file has it: text, unless the format stores types.
    format: FileFormat
    notes: tuple[str, ...]  # What was skipped or assumed, for the user.
    place: Place
    overrides: dict[str, Kind] = field(default_factory=dict)  # By name: the kinds that the user or the file declared.


@dataclass(frozen=True, eq=False)
class _Cells:
    """What any format yields: cells indexed by their row numbers in the file, and what it says about them."""

    table: pd.DataFrame
    header: bool
    positions: tuple[int, ...] = ()
    sheet: str | None = None
    encoding: str | None = None
    is_text: bool = True
    has_plain_numbers: bool = False
    typed: frozenset[str] = frozenset()
    separator: str | None = None
    declared: dict[str, Kind] = field(default_factory=dict)
    zero_based: bool | None = None
    missing: frozenset[str] = MISSING


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    kinds: KindOverrides | None = None,
    skip_rows: int | str | None = None,
    missing: str | float | Iterable[str | float] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, whitespace-separated, Excel, Parquet, ARFF or libsvm file into a data frame.

    Whatever is left as None is worked out from the file. Where the file allows two readings, a ValueError names the
    keyword that settles it; where rows are skipped, a warning says so. Without a header, the columns are called
    `column_0`, `column_1` and so on.

    Parameters
    ----------
    path : str or path
        The file, which may be compressed with gzip, bzip2, xz or Zstandard; or "-" for standard input.
    sheet : str, int or None
        A workbook's sheet, by name or by position from 0.
    header : bool or None
        Whether the table's first row names its columns.
    separator : str or None
        One character, "tab", or "space" for any run of whitespace.
    encoding : str or None
        The text encoding, by its Python name.
    decimal : str or None
        The decimal mark, "." or ",".
    dayfirst : bool or None
        Whether 01/02/2024 is the first of February.
    kinds : dict or None
        Kinds of column by name or position, such as {"zip": "category"}.
    skip_rows : int, str or None
        How many rows to leave out at the top; or ranges of rows numbered from 1, such as "2-3,40-".
    missing : str, float, list or None
        A value that stands for no value in any column, such as -9999 or "ND"; or a list of them.
    """
    options = ReadOptions(
        sheet=sheet,
        header=header,
        separator=separator,
        encoding=encoding,
        decimal=decimal,
        dayfirst=dayfirst,
        kinds=kinds,
        skip_rows=skip_rows,
        missing=missing,
    )
    table = read_file(path, options)
    for note in table.notes:
        warn(f"{path}: {note}")
    for name in table.frame.select_dtypes("datetimetz"):
        if table.written[name].dtype.kind != "M":  # From text, times come back in UTC, with no zone.
            table.frame[name] = table.frame[name].dt.tz_localize(None)
    return table.frame


def read_file(
    path: str | os.PathLike[str], options: ReadOptions | None = None, like: FileFormat | None = None
) -> TableFile:
    """Read a file with everything the commands need.

    With `like`, it is read as that earlier file was: the frame has exactly `like.inputs`, and may have no rows.
    """
    options = options or ReadOptions()
    options = replace(options, missing=(*(like.missing if like else ()), *options.markers()))
    notes: list[str] = []
    content = read_bytes(path)
    try:
        cells = _read_cells(decompress(content), options, like, notes)
        del content
        positions = cells.positions or tuple(range(cells.table.shape[1]))
        place = Place(str(path), cells.sheet, cells.encoding, cells.table.index.to_numpy(), positions)
        if like is None:
            return _interpret(cells, place, options, notes)
        return _interpret_like(cells, place, options, like, notes)
    except ValueError as error:
        raise ValueError(f"{'Standard input' if str(path) == '-' else path}: {error}") from error


def _read_cells(content: bytes, options: ReadOptions, like: FileFormat | None, notes: list[str]) -> _Cells:
    skipped = options.skipped()
    if content.startswith(workbook.MAGIC):
        sheet, rows, typed = workbook.read_sheet(content, options.sheet, notes)
        found = find_table(_without_rows(rows, skipped), options.header, like, notes)
        return _Cells(*found, sheet=sheet, has_plain_numbers=True, typed=typed)
    if options.sheet is not None:
        raise ValueError("sheet= (--sheet) applies only to Excel workbooks, and this is not one.")
    if content.startswith(formats.PARQUET_MAGIC):
        if skipped:
            raise ValueError(f"{SKIP_ROWS} applies to text and Excel files, and this is Parquet.")
        return _Cells(formats.read_parquet(content), header=True, is_text=False)
    text, encoding = decode(content, options.encoding, notes)
    if skipped:  # Emptied first, so that they mislead no guess and the other rows keep their numbers.
        lines = np.array(text.split("\n"), dtype=object)
        text = "\n".join(np.where(_is_skipped(np.arange(len(lines)) + 1, skipped), "", lines))
    if arff.is_arff(text):
        table, declared = arff.read_arff(text, notes)
        return _Cells(table, header=True, has_plain_numbers=True, declared=declared, missing=arff.MISSING)
    if options.separator is None and (formats.is_libsvm(text) or formats.continues_libsvm(text, like)):
        table, zero_based = formats.read_libsvm(text, like)
        return _Cells(table, header=False, is_text=False, zero_based=zero_based)
    if text.lstrip()[:2] in ('{"', "[{", "{\n", "[\n", "<!", "<?", "<h"):
        raise ValueError("This looks like JSON, XML or a web page. Save the table as CSV, Excel or Parquet.")
    if options.separator is None:
        text = without_preamble(text, notes)
    rows = _without_rows(split_rows(text, options.separator, like.names if like else ()), skipped)
    return _Cells(*find_table(rows, options.header, like, notes), encoding=encoding, separator=rows.separator)


def _is_skipped(lines: Indices, skipped: list[tuple[float, float]]) -> Array:
    return np.any([(first <= lines) & (lines <= last) for first, last in skipped], axis=0)


def _without_rows(rows: Rows, skipped: list[tuple[float, float]]) -> Rows:
    if not skipped:
        return rows
    rows = rows.take(~_is_skipped(rows.lines, skipped))
    if not rows.filled.any():
        raise ValueError(f"{SKIP_ROWS} leaves no rows.")
    return rows


def _interpret(cells: _Cells, place: Place, options: ReadOptions, notes: list[str]) -> TableFile:
    if cells.table.empty:
        raise ValueError("The file has no rows of data.")
    names = tuple(cells.table.columns)
    kinds = cells.declared | {names[position]: kind for position, kind in resolve_kinds(options.kinds, names).items()}
    frame, converter = _convert(cells, kinds, options, None, notes)
    for name in (name for name, kind in kinds.items() if kind == "category"):
        frame[name] = frame[name].astype("category")  # So that the kind reaches an estimator with the frame.
    checked = frame.copy(deep=False)
    for name in (name for name, kind in kinds.items() if kind in LEFT_OUT):
        checked[name] = np.nan
    file_format = FileFormat(
        names=names,
        kinds=Schema.infer(checked, kinds).kinds,
        inputs=names,
        header=cells.header,
        separator=cells.separator,
        decimal=converter.decimal.choice,
        dayfirst=converter.dayfirst.choice,
        units=tuple(converter.units.get(name, "") for name in names) if converter.units else (),
        zero_based=cells.zero_based,
        missing=options.markers(),
    )
    return TableFile(frame, cells.table.reset_index(drop=True), file_format, tuple(notes), place, kinds)


def _interpret_like(cells: _Cells, place: Place, options: ReadOptions, like: FileFormat, notes: list[str]) -> TableFile:
    written = match_columns(cells.table, cells.header, like)
    inputs = replace(cells, table=written[[name for name in like.inputs if name in written.columns]])
    kinds = dict(zip(like.names, like.kinds, strict=True))
    frame, converter = _convert(inputs, kinds, options, like, notes)
    for name, unit in converter.units.items():
        if unit != (before := converter.remembered_units.get(name)) and kinds[name] not in LEFT_OUT:
            had = f"was in {before!r}" if before else "had no unit"
            raise ValueError(f"Column {name!r} is in {unit!r}, but {had} when the model was fitted. Convert it.")
    frame = frame.reindex(columns=list(like.inputs))
    return TableFile(frame, written.reset_index(drop=True), like, tuple(notes), place)


def _convert(
    cells: _Cells, kinds: dict[str, Kind], options: ReadOptions, like: FileFormat | None, notes: list[str]
) -> tuple[pd.DataFrame, Converter]:
    """The typed frame, and the converter, which knows the notations and units that it was read with."""
    usual_mark = None if cells.separator == ";" else "."  # Semicolons come from places where 1.234 may be a thousand.
    # A file that now separates by commas was exported in another way, so the earlier decimal mark says nothing.
    remembered = like.decimal if like and (cells.separator != "," or like.separator == ",") else None
    decimal = Notation(options.decimal, remembered, SET_DECIMAL, usual_mark)
    dayfirst = Notation(options.dayfirst, like.dayfirst if like else None, SET_DAYFIRST)
    converter = Converter(decimal, dayfirst, notes, cells.has_plain_numbers, cells.typed, cells.missing)
    if like is not None:
        converter.remembered_units = dict(zip(like.names, like.units, strict=False))
    frame, markers = cells.table, options.markers()
    if cells.is_text:
        frame = converter.convert(blank_markers(frame, markers) if markers else frame, kinds)
    if markers:
        frame = mask_markers(frame, markers, decimal.choice)
    for name, column in frame.select_dtypes("floating").items():
        is_infinite = np.isinf(column.to_numpy(dtype=np.float64, na_value=np.nan))
        if is_infinite.any() and kinds.get(name) not in LEFT_OUT:
            row = frame.index[is_infinite.argmax()]
            raise ValueError(f"Column {name!r} contains infinity in row {row}. Use a finite number, or leave it empty.")
    return frame.reset_index(drop=True), converter
