"""Writing cells into an existing workbook.

Libraries that load and save a workbook drop what they do not know, such as charts, and the stored values of formulas.
So only the XML of the sheet is edited here, and every other part of the file is copied as it is.
"""

import datetime
import io
import posixpath
import zipfile
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from lxml import etree
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, to_excel
from openpyxl.utils.escape import escape

from evokern._tables.cells import cell_text

_BOOK = "xl/workbook.xml"
_SHEET_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
_PARSER = etree.XMLParser(resolve_entities=False)


class Workbook:
    """Rows count from 1, and columns from 0."""

    def __init__(self, content: bytes) -> None:
        archive = zipfile.ZipFile(io.BytesIO(content)) if zipfile.is_zipfile(io.BytesIO(content)) else None
        if archive is None or _BOOK not in archive.namelist():
            raise ValueError("Only a workbook in the format .xlsx or .xlsm can be written back whole. Save it as one.")
        if any(name.startswith("_xmlsignatures/") for name in archive.namelist()):
            raise ValueError("The workbook is signed, and any change would break its signature.")
        self._archive, self._edited = archive, dict[str, Any]()

    @property
    def sheets(self) -> dict[str, str]:
        """The part of the file that holds each sheet."""
        links = {link.get("Id"): part for link, part in self._links(_BOOK)}
        return {sheet.get("name"): links[sheet.get(_link_key(sheet))] for sheet in self._xml(_BOOK).find("{*}sheets")}

    def sheet(self, name: str) -> "Worksheet":
        part, settings = self.sheets[name], self._xml(_BOOK).find("{*}workbookPr")
        if (lock := self._xml(part).find("{*}sheetProtection")) is not None and lock.get("sheet") in ("1", "true"):
            raise ValueError(f"The sheet {name!r} is protected against changes. Unprotect it first.")
        is_1904 = settings is not None and settings.get("date1904") in ("1", "true")
        tables = [self._xml(table) for link, table in self._links(part) if link.get("Type").endswith("/table")]
        return Worksheet(self._xml(part), tables, MAC_EPOCH if is_1904 else WINDOWS_EPOCH)

    def add_sheet(self, name: str, widths: list[int]) -> None:
        sheets, links, types = self._xml(_BOOK).find("{*}sheets"), self._xml(_rels(_BOOK)), "[Content_Types].xml"
        number, key = 1 + max(int(sheet.get("sheetId")) for sheet in sheets), _link_key(sheets[0])
        while (part := f"xl/worksheets/sheet{number}.xml") in self._archive.namelist():
            number += 1
        link, kind = f"rIdSheet{number}", f"{etree.QName(key).namespace}/worksheet"
        _add(sheets, "sheet", {"name": name, "sheetId": number, key: link})
        _add(links, "Relationship", {"Id": link, "Type": kind, "Target": part.removeprefix("xl/")})
        _add(self._xml(types), "Override", {"PartName": f"/{part}", "ContentType": _SHEET_TYPE})
        space = etree.QName(sheets).namespace
        self._edited[part] = root = etree.Element(f"{{{space}}}worksheet", nsmap={None: space})
        columns = _add(root, "cols")
        for column, width in enumerate(widths, start=1):
            _add(columns, "col", {"min": column, "max": column, "width": width, "customWidth": 1})
        _add(root, "sheetData")

    def content(self) -> bytes:
        for settings in self._xml(_BOOK).iterfind("{*}calcPr"):
            settings.set("fullCalcOnLoad", "1")  # Formulas may count the new cells.
        with zipfile.ZipFile(found := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for part in dict.fromkeys([*self._archive.namelist(), *self._edited]):
                if part in self._edited:
                    archive.writestr(part, etree.tostring(self._edited[part], encoding="UTF-8", standalone=True))
                else:
                    archive.writestr(part, self._archive.read(part))
        return found.getvalue()

    def _xml(self, part: str) -> Any:
        if part not in self._edited:
            try:
                self._edited[part] = etree.fromstring(self._archive.read(part), _PARSER)
            except (KeyError, etree.XMLSyntaxError):
                raise ValueError(f"The workbook's part {part} is missing or damaged. Save it again.") from None
        return self._edited[part]

    def _links(self, part: str) -> Iterator[tuple[Any, str]]:
        for link in self._xml(_rels(part)) if _rels(part) in self._archive.namelist() else ():
            yield link, posixpath.normpath(posixpath.join("/", posixpath.dirname(part), link.get("Target")))[1:]


class Worksheet:
    def __init__(self, root: Any, tables: list[Any], epoch: datetime.datetime) -> None:
        self._root, self._tables, self._epoch = root, tables, epoch
        self._rows: dict[int, Any] = {}
        self._cells: dict[int, dict[int, Any]] = {}
        line = 0
        for row in root.find("{*}sheetData"):  # A row or a cell without an address follows the one before it.
            line, column = int(row.get("r", line + 1)), -1
            self._rows[line], self._cells[line] = row, {}
            row.set("r", str(line))
            for cell in row.iterfind("{*}c"):
                column = range_boundaries(cell.get("r"))[0] - 1 if cell.get("r") else column + 1
                cell.set("r", address(line, column))
                self._cells[line][column] = cell

    def holds(self, line: int, column: int) -> str:
        """What is in a cell: "formula", "text", "value", "merged", or "" for nothing."""
        for merged in self._root.iterfind("{*}mergeCells/{*}mergeCell"):
            left, top, right, bottom = range_boundaries(merged.get("ref"))
            if top <= line <= bottom and left <= column + 1 <= right:
                return "merged"
        if (cell := self._cells.get(line, {}).get(column)) is None:
            return ""
        if cell.find("{*}f") is not None:
            return "formula"
        return "" if not "".join(cell.itertext()) else "text" if cell.get("t") in ("s", "inlineStr") else "value"

    def write(self, line: int, column: int, value: Any) -> None:
        """A cell with no format of its own takes that of the one above. None empties it, and text stays text."""
        cell, above = self._cell(line, column), self._cells.get(line - 1, {}).get(column)
        if cell.get("s", "0") == "0" and above is not None and above.get("s") and line > 2:
            cell.set("s", above.get("s"))
        cell.attrib.pop("t", None)
        del cell[:]
        if isinstance(value, datetime.date | datetime.timedelta):
            value = to_excel(value, self._epoch)
        if isinstance(value, bool | np.bool_):
            cell.set("t", "b")
        if isinstance(value, Real | np.bool_):
            _add(cell, "v").text = cell_text(value)
        elif value is not None:
            cell.set("t", "inlineStr")
            space = {"{http://www.w3.org/XML/1998/namespace}space": "preserve"}
            _add(_add(cell, "is"), "t", space).text = escape(str(value))

    def extend_tables(self, old: int, new: int, column: int) -> None:
        """The tables and filters over this column that end on the `old` line now end on the `new`."""
        filters = [each for owner in (self._root, *self._tables) for each in owner.iterfind("{*}autoFilter")]
        for each in (*self._tables, *filters):
            left, top, right, bottom = range_boundaries(each.get("ref"))
            if bottom and left and old <= bottom < new and left <= column + 1 <= right:
                each.set("ref", f"{address(top, left - 1)}:{address(new, right - 1)}")

    def _cell(self, line: int, column: int) -> Any:
        for extent in self._root.findall("{*}dimension"):
            left, top, right, bottom = range_boundaries(extent.get("ref"))
            extent.set("ref", f"{address(top, left - 1)}:{address(max(bottom, line), max(right - 1, column))}")
        if line not in self._rows:
            self._cells[line] = {}
            _insert(self._root.find("{*}sheetData"), "row", str(line), self._rows, line)
        if column not in self._cells[line]:
            self._rows[line].attrib.pop("spans", None)
            _insert(self._rows[line], "c", address(line, column), self._cells[line], column)
        return self._cells[line][column]


def address(line: int, column: int) -> str:
    return f"{get_column_letter(column + 1)}{line}"


def _add(parent: Any, tag: str, attributes: dict[str, Any] | None = None) -> Any:
    texts = {key: str(value) for key, value in (attributes or {}).items()}
    return etree.SubElement(parent, f"{{{etree.QName(parent).namespace}}}{tag}", texts)


def _insert(parent: Any, tag: str, reference: str, siblings: dict[int, Any], number: int) -> None:
    """Rows and cells must stand in order."""
    siblings[number] = _add(parent, tag, {"r": reference})
    parent.insert(sum(each < number for each in siblings), siblings[number])


def _rels(part: str) -> str:
    return f"{posixpath.dirname(part)}/_rels/{posixpath.basename(part)}.rels"


def _link_key(sheet: Any) -> str:
    return str(next(key for key in sheet.attrib if key.endswith("}id")))
