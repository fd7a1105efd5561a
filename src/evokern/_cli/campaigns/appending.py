"""Adding suggestions to the sheet of runs itself. The file changes whole or not at all, and nothing in it is lost."""

import datetime
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from evokern._cli.campaigns.memory import Memory, Plan
from evokern._runtime.atomic import atomic_write, check_writable
from evokern._tables.files.delimited import ONE_COLUMN, WHITESPACE
from evokern._tables.files.editing import Workbook, address
from evokern._tables.files.file_format import ReadOptions
from evokern._tables.files.imitating import like_file
from evokern._tables.files.reading import TableFile, read_file
from evokern._tables.files.writing import SEPARATORS, delimited

_INSTEAD = "Or leave out --append, and write the suggestions to another file with -o."


@dataclass(frozen=True, eq=False)
class Appender:
    """`content` is the file as it was when its runs were read."""

    path: Path
    content: bytes
    file: TableFile
    memory: Memory
    plan: Plan  # as it was typed

    def check(self, count: int) -> None:
        """Raise now what `append` would raise after a long computation."""
        self._grown(pd.DataFrame(None, range(count), self.file.written.columns))

    def append(self, rows: pd.DataFrame, reading: ReadOptions) -> None:
        content = self._grown(rows.reindex(columns=self.file.written.columns))
        with tempfile.TemporaryDirectory() as folder:
            (draft := Path(folder, self.path.name)).write_bytes(content)
            if len(read_file(draft, reading).frame) != len(self.file.frame) + len(rows):
                raise ValueError(f"The new rows of {self.path} would not be read back as runs. {_INSTEAD}")
        with atomic_write(self.path) as file:
            file.write(content)

    def _grown(self, rows: pd.DataFrame) -> bytes:
        check_writable(self.path)
        for lock in (self.path.with_name(f"~${self.path.name}"), self.path.with_name(f".~lock.{self.path.name}#")):
            if lock.exists():
                raise ValueError(f"{self.path} is open in a spreadsheet. Close it, or if it is not, delete {lock}.")
        if self.path.read_bytes() != self.content:
            raise ValueError(f"{self.path} has changed since it was read, so nothing is added. Run the command again.")
        try:
            return self._grown_workbook(rows) if self.file.place.sheet is not None else self._grown_text(rows)
        except ValueError as error:
            raise ValueError(f"Cannot add rows to {self.path}. {error} {_INSTEAD}") from None

    def _grown_workbook(self, rows: pd.DataFrame) -> bytes:
        book, place = Workbook(self.content), self.file.place
        sheet, last = book.sheet(str(place.sheet)), int(place.lines.max())
        values, texts = like_file(rows, self.file, typed=True), like_file(rows, self.file)
        for name, column in zip(rows.columns, place.columns, strict=True):
            is_text = sheet.holds(last, column) == "text"
            for line, value, text in zip(range(last + 1, last + 1 + len(rows)), values[name], texts[name], strict=True):
                if (held := sheet.holds(line, column)) == "formula" and value is None:
                    continue
                if held:
                    raise ValueError(
                        f"They need the {len(rows)} row(s) under the table, and the cell {address(line, column)} is"
                        f" {'merged' if held == 'merged' else 'not empty'}. Move it to the side or to another sheet."
                    )
                is_time = isinstance(value, datetime.date | datetime.timedelta)
                sheet.write(line, column, text if is_time and is_text else value)
        sheet.extend_tables(last, last + len(rows), place.columns[0])
        self.memory.write(book, self.plan)
        return book.content()

    def _grown_text(self, rows: pd.DataFrame) -> bytes:
        place, separator = self.file.place, self.file.format.separator
        if place.encoding is None or self.path.suffix.lower() not in SEPARATORS or separator in (None, WHITESPACE):
            raise ValueError("Only a workbook, or a plain CSV or TSV file, can be added to.")
        text = self.content.decode(place.encoding)
        ending = "\r\n" if "\r\n" in text else "\r" if "\r" in text and "\n" not in text else "\n"
        marks = f"{separator} \r\n\x1a"
        if len(text.rstrip(marks).replace("\r\n", "\n").replace("\r", "\n").split("\n")) > place.lines.max():
            raise ValueError("It has lines under its table. Move them above it.")
        cells = (
            like_file(rows, self.file).set_axis(place.columns, axis=1).reindex(columns=range(max(place.columns) + 1))
        )
        added = delimited(cells, "," if separator == ONE_COLUMN else str(separator), with_header=False)
        added = ending * (not text.endswith(ending)) + added.replace("\n", ending)
        encoding = place.encoding
        if encoding in ("utf-16", "utf-32"):  # in the order that the file's first mark gives
            encoding += "-be" if self.content.lstrip(b"\0").startswith(b"\xfe") else "-le"
        try:
            return self.content + added.encode(encoding.removesuffix("-sig"))
        except UnicodeError:
            raise ValueError(f"Its encoding, {encoding}, cannot hold the new rows. Save it as UTF-8.") from None


def remember(path: Path, plan: Plan) -> None:
    """Give a new workbook its worksheet of options."""
    Memory(path.parent, {}).write(book := Workbook(path.read_bytes()), plan)
    with atomic_write(path) as file:
        file.write(book.content())
