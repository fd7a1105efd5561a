"""Suggestions replace an earlier file only if nobody has added to it."""

import zipfile
from pathlib import Path

import pandas as pd

from evokern._tables.files.reading import read_file


def check_replaceable(output: Path | None, rows: pd.DataFrame, runs: pd.DataFrame | None) -> None:
    """Refuse a file with anything in the columns that `rows` leave blank, unless `runs` have it too."""
    if output is None or not output.is_file() or not output.stat().st_size:
        return
    advice = "Give that file as the runs, or choose another name for the output."
    try:
        old = read_file(output)
    except ValueError:
        raise ValueError(f"{output} exists and is no table of suggestions, so it is not replaced. {advice}") from None
    if old.notes or _worksheets(output) > 1:
        raise ValueError(f"{output} holds more than a table of suggestions, so it is not replaced. {advice}")
    for name, column in old.frame.items():
        is_renewed = name in rows and rows[name].notna().any()
        is_copied = runs is not None and name in runs and column.dropna().isin(runs[name]).all()
        if column.notna().any() and not (is_renewed or is_copied):
            raise ValueError(f"{output} has entries under {name!r} that would be lost, so it is not replaced. {advice}")


def _worksheets(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return 1
    with zipfile.ZipFile(path) as book:
        return sum(name.startswith("xl/worksheets/sheet") for name in book.namelist())
