"""Rows of text cells, before anything is known about headers or types."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from evokern._typing import Array, Indices

CHUNK_ROWS = 5000
SKIP_ROWS = "skip_rows= (--skip-rows)"


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows of any lengths. The cells lie end to end in one Arrow array, a fraction of the size of Python strings."""

    cells: pa.Array
    starts: Indices  # Each row's first cell.
    lengths: Indices
    lines: Indices  # Each row's number in the file, from 1.
    filled: Indices  # How many of its cells are not blank.
    reach: Indices  # Its length without trailing blanks.
    separator: str | None  # None for a spreadsheet.

    @classmethod
    def collect(cls, numbered_rows: Iterable[tuple[int, list[str]]], separator: str | None = None) -> "Rows":
        numbered_rows = iter(numbered_rows)
        chunks = []
        lines: list[int] = []
        while chunk := list(islice(numbered_rows, CHUNK_ROWS)):
            lines += [line for line, _ in chunk]
            chunks.append(pa.array([row for _, row in chunk], pa.large_list(pa.large_string())))
        if not chunks:
            raise ValueError("The file is empty.")
        rows = pa.concat_arrays(chunks)
        del chunks
        cells, bounds = rows.flatten(), rows.offsets.to_numpy()
        is_filled = pc.not_equal(pc.utf8_trim_whitespace(cells), "").to_numpy(zero_copy_only=False)
        positions = np.append(-1, np.flatnonzero(is_filled))
        filled_before = np.searchsorted(positions, bounds) - 1
        reach = np.maximum(positions[filled_before[1:]] + 1 - bounds[:-1], 0)
        return cls(cells, bounds[:-1], np.diff(bounds), np.array(lines), np.diff(filled_before), reach, separator)

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, rows: Array | list[int] | slice) -> "Rows":
        return replace(
            self,
            starts=self.starts[rows],
            lengths=self.lengths[rows],
            lines=self.lines[rows],
            filled=self.filled[rows],
            reach=self.reach[rows],
        )

    def with_row(self, index: int, row: list[str]) -> "Rows":
        """With other cells in one row."""
        own = Rows.collect([(0, row)])
        starts, lengths, filled, reach = (each.copy() for each in (self.starts, self.lengths, self.filled, self.reach))
        starts[index], lengths[index], filled[index], reach[index] = len(self.cells), len(row), *own.filled, *own.reach
        cells = pa.concat_arrays([self.cells, own.cells])
        return replace(self, cells=cells, starts=starts, lengths=lengths, filled=filled, reach=reach)

    def row(self, index: int, width: int) -> list[str]:
        """One row's stripped cells, cut or padded to `width`."""
        cells = self.cells.slice(self.starts[index], min(self.lengths[index], width)).to_pylist()
        return [cell.strip() for cell in cells] + [""] * (width - len(cells))

    def column(self, position: int) -> pd.Series:
        """One column's cells as written, indexed by their row numbers in the file."""
        cells = self.cells.take(pa.array(self.starts + position, mask=self.lengths <= position)).fill_null("")
        return pd.Series(pd.arrays.ArrowStringArray(cells), index=self.lines)


def listed(lines: Array) -> str:
    """Row numbers, for a message."""
    return f"row {lines[0]}" + (f" and {len(lines) - 1} more" if len(lines) > 1 else "")
