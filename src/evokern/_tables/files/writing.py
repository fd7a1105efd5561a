"""Writing a data frame in the format that the file's extension names."""

import csv
import datetime
import gzip
import io
import os
import re
import sys
from decimal import Decimal
from numbers import Integral
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from evokern._runtime.atomic import atomic_write, check_writable
from evokern._tables.files.delimited import ONE_COLUMN, WHITESPACE
from evokern._tables.files.imitating import like_file
from evokern._tables.files.reading import TableFile

SEPARATORS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}
PARQUET = (".parquet", ".pq")
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS, EXCEL_DIGITS = 1_048_575, 16_384, 32_767, 15

# A spreadsheet evaluates a cell that starts with one of = + - @. Numbers and bare signs are harmless.
FORMULA = re.compile(r"\s*[=+\-@]")
HARMLESS = re.compile(r"\s*(?:[+-][\d.,' ]*\d\.?(?:[eE][+-]?\d+)?%?|[+\-/]+|[=@])\s*")


def check_output(path: str | os.PathLike[str] | None) -> None:
    """Raise now if `write_table` could not write there."""
    if not _is_stdout(path):
        _extension(Path(str(path)))
        check_writable(str(path))


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str] | None, like: TableFile | None = None) -> None:
    """Write CSV or TSV (gzipped for .gz), Excel or Parquet. None and "-" mean CSV on standard output.

    With `like`, the rows have that file's separator and spelling.
    """
    extension = "" if _is_stdout(path) else _extension(Path(str(path)))
    if like is not None and extension not in PARQUET:
        frame = like_file(frame, like, typed=extension == ".xlsx")
    if _is_stdout(path):
        sys.stdout.flush()
        content = delimited(frame, _separator("", like)).encode()  # UTF-8 whatever the locale, like the files.
        while content:  # An unbuffered stream may take only a part, as when its reader leaves.
            content = content[sys.stdout.buffer.write(content) :]
        sys.stdout.buffer.flush()
        return
    target = Path(str(path))
    with atomic_write(target) as file:
        if extension in PARQUET:
            frame.to_parquet(file, index=False)
        elif extension == ".xlsx":
            _write_excel(frame, file)
        else:
            text = delimited(frame, _separator(extension, like))
            # Excel takes UTF-8 for the local code page unless it is marked, and a file that Excel saved is not plain.
            is_marked = like is not None and like.place.encoding not in (None, "utf-8") and not text.isascii()
            content = text.encode("utf-8-sig" if is_marked else "utf-8")
            file.write(gzip.compress(content, mtime=0) if target.suffix.lower() == ".gz" else content)


def _is_stdout(path: str | os.PathLike[str] | None) -> bool:
    return path is None or str(path) == "-"


def _extension(path: Path) -> str:
    is_gzipped = path.suffix.lower() == ".gz"
    extension = (path.with_suffix("") if is_gzipped else path).suffix.lower()
    if extension in SEPARATORS or (extension in (*PARQUET, ".xlsx") and not is_gzipped):
        return extension
    raise ValueError(f"Cannot write {path}: the name must end in .csv, .tsv, .csv.gz, .tsv.gz, .xlsx or .parquet.")


def _separator(extension: str, like: TableFile | None) -> str:
    """That of `like`, unless the two names ask for different ones."""
    if like is None or like.format.separator in (None, WHITESPACE, ONE_COLUMN) or SEPARATORS[extension] == "\t":
        return SEPARATORS[extension]
    is_converted = extension == ".csv" and like.format.separator == "\t" and not like.place.path.endswith(".csv")
    return "," if is_converted else str(like.format.separator)


def delimited(frame: pd.DataFrame, separator: str, *, with_header: bool = True) -> str:
    safe = frame.copy()
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_defused, na_action="ignore"))
    header = with_header and [_defused(str(name)) for name in frame.columns]
    text = safe.to_csv(sep=separator, index=False, header=header, lineterminator="\n")
    if "\r" in text:  # Python before 3.13 leaves a carriage return unquoted, where it would start a new row.
        return safe.to_csv(sep=separator, index=False, header=header, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    return text


def _defused(cell: Any) -> Any:
    """A leading apostrophe makes a spreadsheet show the cell as text."""
    is_formula = isinstance(cell, str) and FORMULA.match(cell) and not HARMLESS.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def _write_excel(frame: pd.DataFrame, file: BinaryIO) -> None:
    if len(frame) > EXCEL_ROWS or frame.shape[1] > EXCEL_COLUMNS:
        raise ValueError(f"A table of {len(frame):,} by {frame.shape[1]:,} is too large for Excel; use CSV or Parquet.")
    frame = frame.copy()
    for position, dtype in enumerate(frame.dtypes):
        column = frame.iloc[:, position]
        if isinstance(dtype, pd.DatetimeTZDtype) or _has_long_numbers(column):  # Excel has no time zones either.
            frame.isetitem(position, column.astype("string"))
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook, engine="xlsxwriter", engine_kwargs={"options": {"in_memory": True}}) as writer:
        sheet = writer.book.add_worksheet("Sheet1")
        sheet.add_write_handler(str, _write_text)
        frame.to_excel(writer, sheet_name="Sheet1", index=False)
        hours = writer.book.add_format({"num_format": "[h]:mm:ss"})
        for position in (position for position, dtype in enumerate(frame.dtypes) if dtype.kind in "mO"):
            for row, cell in enumerate(frame.iloc[:, position], start=1):
                if isinstance(cell, datetime.timedelta):  # pandas would show it as a whole number of days
                    sheet.write_number(row, position, cell / datetime.timedelta(days=1), hours)
    file.write(workbook.getvalue())


def _has_long_numbers(column: pd.Series) -> bool:
    """Whether exact numbers, such as ids, have more digits than Excel keeps."""
    exact = (cell for cell in column.dropna().astype(object) if isinstance(cell, Integral | Decimal))
    return column.dtype.kind != "f" and any(len(Decimal(str(+cell)).as_tuple().digits) > EXCEL_DIGITS for cell in exact)


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> int:
    """Store text as text; XlsxWriter would otherwise make formulas and links of it."""
    if len(text) > EXCEL_CHARACTERS:
        raise ValueError(f"Row {row + 1} has more text in one cell than Excel can hold; use CSV or Parquet.")
    return sheet.write_string(row, column, text, *style) if text else sheet.write_blank(row, column, None, *style)
