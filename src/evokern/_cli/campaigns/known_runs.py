"""Telling the runs that a model already has from the new ones in a file."""

import numpy as np
import pandas as pd

from evokern._model.model import Model
from evokern._model.runs import training_problem
from evokern._tables.decoding import stacked
from evokern._tables.table import LEFT_OUT, Table
from evokern._typing import Array, Floats, Indices


def compare_runs(model: Model, table: Table, targets: Floats) -> tuple[Array, Array]:
    """For each row, whether the model has that run, and whether it has it with one cell different.

    Equal settings and an equal result make the same run. But coarse results, such as counts, recur by chance, so there
    the equal rows must be most of the model's, as in its own sheet that has grown, or the whole file.
    """
    problem = model.whole or training_problem(model)
    seen = problem.observations(np.arange(len(problem)))
    cells = _cells(stacked(problem.inputs.table.take(seen.rows), table), np.vstack([seen.targets, targets]))
    old, new = np.split(cells, [len(seen.rows)])
    is_held, is_kept = _is_among(new, old), _is_among(old, new)
    is_own_sheet = is_kept.mean() > 0.5
    are_coarse = len(np.unique(seen.targets, axis=0)) < len(old) / 2
    if are_coarse and not (is_own_sheet or is_held.all()):
        is_held[:] = False
    is_changed = np.zeros(len(new), dtype=bool)
    for run in old[~is_kept] if is_own_sheet else ():
        is_changed[~is_held] |= (new[~is_held] != run).sum(axis=1) == 1
    return is_held, is_changed


def _cells(table: Table, targets: Floats) -> Indices:
    """A code for each cell that the model reads. A file keeps about 12 digits."""
    numbers = np.hstack([table.values[:, ~np.isin(table.kinds, LEFT_OUT)], targets]) + 0.0
    columns = [*np.char.mod("%.12g", numbers.T), *table.strings.values()]
    return np.column_stack([pd.factorize(column)[0] for column in columns])


def _is_among(rows: Indices, others: Indices) -> Array:
    """Each of `others` answers for one row at most."""
    codes = np.unique(np.vstack([rows, others]), axis=0, return_inverse=True)[1].ravel()
    own, available = codes[: len(rows)], np.bincount(codes[len(rows) :], minlength=len(codes))
    return pd.Series(own).groupby(own).cumcount().to_numpy() < available[own]
