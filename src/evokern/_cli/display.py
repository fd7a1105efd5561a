"""Results on standard output: paragraphs, tables, formulas and JSON. No text is ever read as markup."""

import json
import math
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from evokern._cli.messages import printable

INDENT = "  "

_GLUE = "\x00"  # stands for a space at which no line may break; printable text has none


class Display(Console):
    """A Rich console whose methods take users' text as it is."""

    def __init__(self) -> None:
        super().__init__(markup=False, emoji=False, highlight=False)

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError

    def heading(self, title: str, remark: str = "") -> None:
        self.line()
        self.print(Text.assemble((printable(title), "bold"), (f" ({printable(remark)})" if remark else "", "dim")))

    def paragraph(self, text: str, *, first: str = "", rest: str = "", style: str = "") -> None:
        """`first` and `rest` go before the first line and the others. Lines do not break inside double quotes."""
        wrapper = textwrap.TextWrapper(self.width, first, rest, break_long_words=False, break_on_hyphens=False)
        for line in wrapper.wrap(re.sub('"[^"]*"', lambda quoted: quoted[0].replace(" ", _GLUE), printable(text))):
            self._write(Text(line.replace(_GLUE, " "), style))

    def footnote(self, text: str) -> None:
        self.paragraph(text, first=INDENT, rest=INDENT, style="dim")

    def table(self, columns: Sequence[Column], rows: Iterable[Sequence[object]], *, wrap: bool = False) -> None:
        """A cell that is too wide is cut short, or with `wrap` runs on to further lines."""
        table = Table(*columns, box=None, header_style="dim", pad_edge=False)
        for row in rows:
            table.add_row(*(Text(printable(cell), no_wrap=not wrap, overflow="ellipsis") for cell in row))
        for segments in self.render_lines(table, self.options.update_width(self.width - len(INDENT)), pad=False):
            line = Text.assemble(INDENT, *((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            self._write(line)

    def _write(self, line: Text) -> None:
        if line.plain.encode(self.encoding, "replace").decode(self.encoding) != line.plain:
            line = Text(line.plain.replace("…", "~").encode(self.encoding, "backslashreplace").decode(self.encoding))
        self.print(line, soft_wrap=True)


def words(header: str, *, shrink: bool = False, most: int | None = None) -> Column:
    """A column of text, at `most` this wide. With `shrink`, it gives way when the table is too wide."""
    return Column(Text(printable(header)), no_wrap=not shrink, max_width=most)


def figures(header: str) -> Column:
    return Column(Text(printable(header)), justify="right", no_wrap=True)


def significant(value: float, digits: int = 4) -> str:
    """Rounded for reading, with an exponent only where the number is extreme."""
    if not math.isfinite(value):
        return "-"
    if value and not 1e-4 <= abs(value) < 1e9:
        return f"{value:.{digits - 1}e}"
    return f"{value:.{max(digits - 1 - math.floor(math.log10(abs(value) or 1)), 0)}f}"


def write_json(data: Any) -> None:
    sys.stdout.write(json.dumps(_plain(data), indent=2, allow_nan=False, default=str) + "\n")


def _plain(data: Any) -> Any:
    """Python's own types, with null for the NaN and infinity that JSON lacks."""
    if isinstance(data, np.ndarray | np.generic):
        data = data.tolist()
    if isinstance(data, dict):
        return {key: _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(value) for value in data]
    return None if isinstance(data, float) and not math.isfinite(data) else data
