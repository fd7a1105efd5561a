"""From tables back to data frames, and several tables as one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from evokern._tables.schema import Schema
from evokern._tables.table import Table
from evokern._typing import Array


def column_labels(schema: Schema) -> list[str | int]:
    """Those of the frame that was fitted, or else positions."""
    return list(schema.names or schema.labels or range(len(schema.kinds)))


def to_frame(schema: Schema, table: Table) -> pd.DataFrame:
    """Cells that encode as this table again. Dates stay numbers of days, and levels are text."""

    def cells(position: int) -> Array:
        if schema.kinds[position] == "category":
            return np.array(schema.levels[position], dtype=object)[table.values[:, position].astype(int)]
        return table.strings.get(position, table.values[:, position])

    return pd.DataFrame({label: cells(position) for position, label in enumerate(column_labels(schema))})


def stacked(first: Table, *others: Table) -> Table:
    tables = (first, *others)
    strings = {position: np.concatenate([table.strings[position] for table in tables]) for position in first.strings}
    return replace(first, values=np.vstack([table.values for table in tables]), strings=strings)
