"""Suggestions replace an earlier file only if nobody has added to it."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from evokern._tables.cells import to_levels
from evokern._tables.files.editing import Workbook
from evokern._tables.files.file_format import ReadOptions
from evokern._tables.files.reading import TableFile, read_file
from evokern._tables.files.workbook import CAMPAIGN_SHEET


def check_replaceable(output: Path | None, rows: pd.DataFrame, runs: TableFile | None) -> None:
    """Refuse a file with anything in the columns that `rows` leave blank, unless `runs` have those rows too."""
    if output is None or not output.is_file() or not output.stat().st_size:
        return
    advice = "Give that file as the runs, or choose another name for the output."
    options = ReadOptions(decimal=runs.format.decimal, dayfirst=runs.format.dayfirst) if runs else None
    try:
        old = read_file(output, options)
    except ValueError:
        raise ValueError(f"{output} exists and is no table of suggestions, so it is not replaced. {advice}") from None
    if any(note.startswith(("Skipped", "The formula")) for note in old.notes) or _worksheets(output) > 1:
        raise ValueError(f"{output} holds more than a table of suggestions, so it is not replaced. {advice}")
    entries, copies = _entries(old), _entries(runs) if runs else pd.DataFrame()
    shared = [name for name in entries if name in copies]
    for name in (name for name in entries if name not in rows or rows[name].isna().all()):
        for _, row in entries[entries[name] != ""].iterrows():
            filled = [each for each in shared if row[each]]
            if name not in shared or not (copies[filled] == row[filled]).all(axis=1).any():
                raise ValueError(
                    f"{output} has entries under {name!r} that would be lost, so it is not replaced. {advice}"
                )


def _entries(file: TableFile) -> pd.DataFrame:
    """Each cell's value as text, or the word that stands in its place, such as "failed"."""
    return pd.DataFrame(
        {
            name: np.where(column.notna(), to_levels(column), [cell.strip() for cell in to_levels(file.written[name])])
            for name, column in file.frame.items()
        }
    )


def _worksheets(path: Path) -> int:
    """Beside the options that came with a first design."""
    return len(set(Workbook(path.read_bytes()).sheets) - {CAMPAIGN_SHEET}) if zipfile.is_zipfile(path) else 1
