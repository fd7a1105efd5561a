"""Telling the runs that a model already has from the new ones in a file."""

import numpy as np

from evokern._model.linked import Linked
from evokern._model.model import Model
from evokern._model.runs import cell_codes, observed, paired
from evokern._tables.decoding import stacked
from evokern._tables.table import Table
from evokern._typing import Array, Floats


def compare_runs(model: Model, table: Table, targets: Floats) -> tuple[Array, Array]:
    """For each target of each row, whether the model has that result, and whether it has it with one cell different.

    Linked targets are compared one by one, since a costly one may be filled in later.
    """
    is_held, is_changed = np.zeros((2, *targets.shape), dtype=bool)
    for chosen in np.arange(model.width).reshape((-1, 1) if isinstance(model, Linked) else (1, -1)):
        rows, old = np.flatnonzero(~np.isnan(targets[:, chosen]).any(axis=1)), [observed(model, c) for c in chosen]
        values = np.hstack([[each.values for each in old], targets[np.ix_(rows, chosen)].T])
        found = _compare(stacked(old[0].table, table.take(rows)), values, len(old[0].table))
        is_held[np.ix_(rows, chosen)], is_changed[np.ix_(rows, chosen)] = (each[:, None] for each in found)
    return is_held, is_changed


def _compare(table: Table, values: Floats, n_old: int) -> tuple[Array, Array]:
    """Equal settings and an equal result make the same run.

    But coarse results, such as counts, recur by chance. There the equal rows must be most of the model's, as in its own
    sheet that has grown, or else the whole file.
    """
    cells = cell_codes(table, *values)
    (old, new), runs = np.split(cells, [n_old]), paired(cells, (np.arange(len(cells)) >= n_old).astype(int))
    is_held, is_kept = np.isin(runs[n_old:], runs[:n_old]), np.isin(runs[:n_old], runs[n_old:])
    is_own_sheet, are_coarse = is_kept.mean() > 0.5, len(np.unique(values.T[:n_old], axis=0)) < n_old / 2
    if are_coarse and not (is_own_sheet or is_held.all()):
        is_held[:] = False
    is_changed = np.zeros(len(new), dtype=bool)
    for run in old[~is_kept] if is_own_sheet else ():
        is_changed[~is_held] |= (new[~is_held] != run).sum(axis=1) == 1
    return is_held, is_changed
