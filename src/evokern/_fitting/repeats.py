"""Telling copies of a row from a setting that was observed again.

Validating a row against its own copy rewards a kernel that merely memorises. But where a few settings recur, new rows
will have them too, and holding out a whole setting would ask for what no model needs to do.
"""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd

from evokern._tables.table import LEFT_OUT, Table
from evokern._typing import Array, Floats, Indices

_ROWS_PER_SETTING = 3
_OTHER_TARGETS_PER_SETTING = 0.2  # copying makes none, so this many mean that the rows were observed one by one
_COLUMNS_TO_GLANCE_AT = 4  # one in which all rows differ saves hashing the rest
_MOST_SETTING_COLUMNS = 500
_FEW_VALUES, _FEW_SETTINGS = 12, 32


def merge_copies(table: Table, targets: Floats, apart: Iterable[Array] = (), also: Iterable[int] = ()) -> Indices:
    """For each row, the merged row that it joins, numbered by first appearance.

    Rows with the same inputs are merged wherever one is an exact copy of another, unless the settings recur or the rows
    differ in a label in `apart`. `also` lists columns that a formula names although their kind leaves them out.
    """
    n, columns = len(table), _columns(table, also)
    if any((np.diff(np.sort(column)) > 0).all() for column in islice(columns.values(), _COLUMNS_TO_GLANCE_AT)):
        return np.arange(n)
    inputs = _fingerprints(columns.values(), n)
    observations = _fingerprints([inputs, *targets.T], n)
    n_settings, n_observations = len(pd.unique(inputs)), len(pd.unique(observations))
    if n_observations == n or _settings_recur(table, columns, n_settings, n_observations):
        return np.arange(n)
    merged = pd.factorize(_fingerprints([inputs, _fingerprints(apart, n)], n))[0]
    is_copy = pd.Index(_fingerprints([merged, observations], n)).duplicated()
    return pd.factorize(np.where(np.isin(merged, merged[is_copy]), merged, -1 - np.arange(n)))[0]


def settings_of(table: Table) -> Indices:
    """A number for each row, which rows with the same inputs share."""
    return pd.factorize(_fingerprints(islice(_columns(table).values(), _MOST_SETTING_COLUMNS), len(table)))[0]


def _columns(table: Table, also: Iterable[int] = ()) -> dict[int, Array]:
    positions = sorted({*also, *(j for j, kind in enumerate(table.kinds) if kind not in LEFT_OUT)})
    return {j: pd.factorize(table.strings[j])[0] if j in table.strings else table.values[:, j] for j in positions}


def _settings_recur(table: Table, columns: dict[int, Array], n_settings: int, n_observations: int) -> bool:
    if len(table) < _ROWS_PER_SETTING * n_settings:
        return False
    if n_observations - n_settings >= _OTHER_TARGETS_PER_SETTING * n_settings:
        return True
    # The setting decides the target, as it would among copies, so only the kind of inputs can tell.
    counts = {j: len(pd.unique(column)) for j, column in columns.items()}
    if any(count > _FEW_VALUES and table.kinds[j] != "category" for j, count in counts.items()):
        return False
    covers_all_combinations = np.log(list(counts.values())).sum() <= np.log(len(table) / _ROWS_PER_SETTING) + 1e-9
    return n_settings <= _FEW_SETTINGS or bool(covers_all_combinations)


def _fingerprints(columns: Iterable[Array], n_rows: int) -> Array:
    combined = np.zeros(n_rows, dtype=np.uint64)
    for column in columns:
        hashed = pd.util.hash_array(column + 0)  # adding 0 turns -0.0 into 0.0
        combined = pd.util.hash_array(combined) * np.uint64(0x9E3779B97F4A7C15) + hashed
    return combined
