"""The values that the user says stand for no value."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from evokern._tables import cells


def blank_markers(table: pd.DataFrame, markers: Collection[str]) -> pd.DataFrame:
    """Empty the cells of text that are spelled as a marker is, give or take the zeros in -200.0."""
    spelled = "|".join(re.escape(each) + r"(?:[.,]0+)?" * bool(re.fullmatch(r"-?\d+", each)) for each in markers)
    return (
        table.apply(lambda text: text.mask(text.str.strip().str.fullmatch(f"(?:{spelled})"), ""))
        if len(table)
        else table
    )


def mask_markers(frame: pd.DataFrame, markers: Collection[str], decimal: str | None) -> pd.DataFrame:
    """Mask the typed cells that equal a marker. Numbers match by value, however the file spells them."""
    numbers = []
    for marker in markers:
        with suppress(ValueError):
            numbers.append(float(marker.replace(",", "." if decimal == "," else "")))
    frame = frame.copy(deep=False)
    for name, column in frame.items():
        if column.dtype.kind in "iuf":
            values = cells.to_numbers(column)
            with np.errstate(over="ignore"):  # A 32-bit column holds a rounded marker.
                is_marker = np.isin(values, np.array(numbers, np.float32 if column.dtype == np.float32 else np.float64))
        else:
            is_marker = column.dtype.kind != "b" and np.isin(cells.to_levels(column), list(markers))
        if np.any(is_marker):
            frame[name] = column.mask(is_marker)
    return frame
