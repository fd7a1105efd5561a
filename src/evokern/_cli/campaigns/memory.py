"""The worksheet in which a workbook keeps its campaign's options: a row for each, as it is typed after `--`."""

import io
import os
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from itertools import count
from pathlib import Path
from typing import Any

import python_calamine

from evokern._cli.campaigns.options import RegionOptions, RunOptions
from evokern._cli.messages import counted, tell
from evokern._cli.options import FileOptions, SearchOptions
from evokern._tables.cells import cell_text
from evokern._tables.files.editing import Workbook
from evokern._tables.files.workbook import CAMPAIGN_SHEET

Entry = tuple[str, str]  # an option and its value

_HEADER = ["option", "value"]
_LISTS = (
    "target",
    "goal",
    "bounds",
    "constraint",
    "tolerance",
    "same",
    "drop",
    "kind",
    "descriptors",
    "std",
    "missing",
)
_SINGLES = ("n", "candidates", "weight", "sheet", "decimal", "noise", "target-range")


@dataclass(frozen=True)
class Plan:
    """The options of one `evokern suggest`."""

    runs: RunOptions
    region: RegionOptions
    search: SearchOptions
    reading: FileOptions
    n: int | None

    @property
    def entries(self) -> list[Entry]:
        """Those that were given, and are worth remembering."""
        values: dict[str, Any] = {"n": self.n}
        for section in (self.runs, self.region, self.search, self.reading):
            given = {each.name: getattr(section, each.name) for each in fields(section)}
            values |= {each.name: given[each.name] for each in fields(section) if given[each.name] != each.default}
        values["goal"] = self.runs.goals
        singles = ((name, values.get(name.replace("-", "_"))) for name in _SINGLES)
        lists = [(name, value) for name in _LISTS for value in values.get(name, ())]
        return lists + [(name, str(value)) for name, value in singles if value is not None]

    def with_entries(self, entries: list[Entry]) -> "Plan":
        values: dict[str, Any] = {name: [value for key, value in entries if key == name] or None for name in _LISTS}
        values |= {name.replace("-", "_"): value for name, value in entries if name in _SINGLES}
        values |= {"maximize": False, "minimize": False}
        if not values.get("n", "1").isdecimal():
            raise ValueError(f"The option n must be a whole number from 1 up; got {values['n']!r}.")
        sections: list[Any] = [self.runs, self.region, self.search, self.reading]
        runs, region, search, reading = (
            replace(section, **{each.name: values[each.name] for each in fields(section) if each.name in values})
            for section in sections
        )
        return Plan(runs, region, search, reading, int(values["n"]) if "n" in values else None)


@dataclass(frozen=True)
class Memory:
    """Files are named from the workbook's own `folder`, so that the two can move together."""

    folder: Path
    entries: dict[int, Entry]  # by line
    length: int = 0  # of the worksheet; 0 if there is none

    @classmethod
    def read(cls, path: Path) -> "Memory":
        rows = []
        if path.is_file() and zipfile.is_zipfile(path):
            with suppress(python_calamine.CalamineError):  # The reader says what is wrong with the file.
                book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
                cells = book.get_sheet_by_name(CAMPAIGN_SHEET, load_merged_cells=False).to_python(skip_empty_area=False)
                rows = [[cell_text(cell).strip() for cell in (*row, "")[:2]] for row in cells]
        if rows[:1] != [_HEADER]:
            return cls(path.parent, {})
        entries = {line: (name.lstrip("-"), value) for line, (name, value) in enumerate(rows[1:], 2) if name and value}
        for line, (name, _) in entries.items():
            if name not in (*_LISTS, *_SINGLES):
                raise ValueError(
                    f"Row {line} of the worksheet {CAMPAIGN_SHEET!r} in {path} has the unknown option {name!r}."
                    f" The options are {', '.join((*_LISTS, *_SINGLES))}."
                )
        return cls(path.parent, entries, len(rows))

    def completed(self, plan: Plan) -> Plan:
        """With what is remembered, as far as the plan does not say otherwise."""
        kept = [_with_path(entry, self.folder.joinpath) for entry in self._kept(plan.entries).values()]
        if kept:
            tell(f"Using {counted(len(kept), 'option')} from the worksheet {CAMPAIGN_SHEET!r}.")
        return plan.with_entries([*kept, *plan.entries])

    def write(self, book: Workbook, plan: Plan) -> None:
        """An option takes the row of the one that it replaces. No other cell changes."""
        if not self.length:
            if taken := [name for name in book.sheets if name.lower() == CAMPAIGN_SHEET]:
                raise ValueError(f"The options are kept in a worksheet {CAMPAIGN_SHEET!r}, so rename {taken[0]!r}.")
            book.add_sheet(CAMPAIGN_SHEET, [14, 50])
        given = [_with_path(entry, lambda path: os.path.relpath(path, self.folder)) for entry in plan.entries]
        stale = {line: entry for line, entry in self.entries.items() if line not in self._kept(given)}
        rows: dict[int, Any] = dict.fromkeys(stale, (None, None)) if self.length else {1: _HEADER}
        lines = count(max(self.length, 1) + 1)
        for entry in given:
            line = next((line for line, old in stale.items() if _replaces(entry, old)), None) or next(lines)
            rows[line] = entry
            stale.pop(line, None)
        for line, cells in rows.items():
            for column, cell in enumerate(cells if cells != self.entries.get(line) else ()):
                book.sheet(CAMPAIGN_SHEET).write(line, column, cell)

    def _kept(self, given: list[Entry]) -> dict[int, Entry]:
        return {line: old for line, old in self.entries.items() if not any(_replaces(new, old) for new in given)}


def _replaces(new: Entry, old: Entry) -> bool:
    """An option replaces one for the same column, and a constraint one that differs only in its numbers."""

    def subject(name: str, value: str) -> str:
        if name == "constraint":
            return re.sub(
                r"(?<![\w.])-?\d*\.?\d+(?:[eE][-+]?\d+)?|[\s=]", "", value.replace("≤", "<").replace("≥", ">")
            )
        if name in ("bounds", "tolerance", "kind", "descriptors"):
            return value.rpartition("=")[0]
        return value if name in ("same", "drop", "missing") else ""

    return new[0] == old[0] and subject(*new) == subject(*old)


def _with_path(entry: Entry, moved: Any) -> Entry:
    name, value = entry
    column, sign, path = value.rpartition("=") if name == "descriptors" else ("", "", value)
    return (name, f"{column}{sign}{moved(path)}") if name in ("candidates", "descriptors") else entry
