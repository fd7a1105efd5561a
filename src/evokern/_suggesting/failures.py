"""Runs that gave no result, and the chance that another experiment will give none."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evokern._model.model import Model
from evokern._tables.cells import to_levels
from evokern._tables.decoding import to_frame
from evokern._tables.schema import Schema
from evokern._tables.table import Kind, Table
from evokern._typing import Array, Floats

Classify = Callable[[pd.DataFrame, Array, dict[int, Kind]], Model]  # from the rows, their classes and columns' kinds


@dataclass(frozen=True, eq=False)
class Failures:
    """The classifier has a schema of its own, as it knows the levels that only ever failed."""

    rows: Table
    schema: Schema
    classifier: Model

    @classmethod
    def learn(cls, schema: Schema, runs: Table, failed: pd.DataFrame, classify: Classify) -> "Failures":
        rows = schema.encode(failed)
        both = pd.concat([to_frame(schema, runs), _plain(schema, rows, failed)], ignore_index=True)
        kinds: dict[int, Kind] = {j: "number" if kind == "date" else kind for j, kind in enumerate(schema.kinds)}
        kinds = {j: kind for j, kind in kinds.items() if kind != "constant"}  # it may differ in the failed runs
        return cls(rows, schema, classify(both, np.arange(len(both)) >= len(runs), kinds))

    def chance(self, table: Table, frame: pd.DataFrame) -> Floats:
        """For the same rows, as the regression encodes them and as they are written."""
        return self.classifier.predict(self.classifier.schema.encode(_plain(self.schema, table, frame)))[:, 1]


def _plain(schema: Schema, table: Table, frame: pd.DataFrame) -> pd.DataFrame:
    found = to_frame(schema, table)
    for position in np.flatnonzero(np.array(schema.kinds) == "category"):
        is_known = table.values[:, position] >= 0
        found.isetitem(position, np.where(is_known, found.iloc[:, position], to_levels(frame.iloc[:, position])))
    return found
