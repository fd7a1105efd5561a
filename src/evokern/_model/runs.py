"""The runs that a regression was fitted to, as they were observed: with every replicate and every outlier."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from evokern._model.linked import Linked
from evokern._model.model import Model
from evokern._tables.table import LEFT_OUT, Table
from evokern._typing import Floats, Indices


class Observed(NamedTuple):
    table: Table
    values: Floats
    weights: Floats


def observed(model: Model, target: int) -> Observed:
    """The runs in which this target is known."""
    source, position = model.source_of(target)
    seen = source.whole.observed
    table, values = source.whole.inputs.table.take(seen.rows), seen.targets[:, position]
    if isinstance(model, Linked) and (shares := model.borrowings[:, target]).any():
        # The part was fitted to what the target does not borrow, and adding that back is only right to rounding.
        values = values + sum(shares[p] * model.parts[p].blend.unclipped(table)[:, 0] for p in np.flatnonzero(shares))
        given = pd.Index(np.unique(model.rows.actual[:, target])).dropna()
        values = given[given.get_indexer(pd.Index(values), method="nearest")].to_numpy()
    return Observed(table, values, seen.weights)


def cell_codes(table: Table, *targets: Floats) -> Indices:
    """For each cell that a model reads, a code that equal cells of a column share. A file keeps about 12 digits."""
    numbers = np.vstack([table.values[:, ~np.isin(table.kinds, LEFT_OUT)].T, *targets]) + 0.0
    columns = [*np.char.mod("%.12g", numbers), *table.strings.values()]
    return np.column_stack([pd.factorize(column)[0] for column in columns])


def paired(cells: Indices, sources: Indices) -> Indices:
    """A number for each row, which it shares with at most one equal row of each other source."""
    codes = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    repeats = pd.Series(codes).groupby([codes, sources]).cumcount().to_numpy()
    return pd.factorize(codes * len(codes) + repeats)[0]
