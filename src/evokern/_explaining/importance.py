"""How much a prediction depends on each column: its mean squared change when that column comes from another row."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from evokern._likelihoods.transforms import moments
from evokern._model.blend import Blend
from evokern._tables.table import LEFT_OUT, Table
from evokern._typing import Floats, Indices
from evokern.kernels import Kernel
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics

# Work is counted in comparisons of one column between a row and a centre, so that results never depend on the clock.
BUDGET = 6e9
_LEAF_OVERHEAD, _ROW_OVERHEAD = 12, 60  # in columns for each leaf, and in centres for preparing a row
_FEWEST_ROWS, _MOST_ROWS, _FEWEST_GROUPS = 32, 512, 32
_BATCH_ENTRIES = 2**22

_KNOWN: WeakKeyDictionary[Blend, Floats] = WeakKeyDictionary()  # kept here, so that reading leaves a model unchanged


def importances(blend: Blend) -> Floats:
    """Each column's share in the predictions of a blend. Targets count equally whatever their units."""
    if blend not in _KNOWN:
        networks = [member.network for member in blend.members]
        units = moments(blend.actual, blend.row_weights)[1] if blend.inflation.size else 1.0
        centres = max((network.centres for network in networks), key=len)
        kernels = [network.kernel for network in networks]
        used = read_positions(blend)
        _KNOWN[blend] = column_shares(lambda table: blend.predict(table) / units, kernels, centres, used)
    return _KNOWN[blend].copy()


def column_shares(
    predict: Callable[[Table], Floats],
    kernels: Sequence[Kernel],
    centres: Inputs,
    used: Indices,
    budget: float = BUDGET,
) -> Floats:
    """Shares that sum to 1, for a function that evaluates `kernels` against `centres`; 0 for columns not `used`.

    Where the budget does not reach to every column, those that look least related to the prediction are swapped in
    groups, and a group's change is divided among its columns by how related each looks.
    """
    statistics = centres.statistics
    affordable = budget / row_cost(kernels, centres)
    n_rows = int(np.clip(affordable / (len(used) + 1), _FEWEST_ROWS, _MOST_ROWS))
    n_groups = max(_FEWEST_GROUPS, int(affordable / n_rows))

    rng = np.random.default_rng(0)
    pool = centres.table.take(rng.permutation(len(centres))[:_MOST_ROWS])
    rows = np.arange(n_rows) % len(pool)
    donors = pool.take((rows + rng.integers(1, max(len(pool), 2), n_rows)) % len(pool))
    hints = _association(pool.values[:, used], predict(pool)) if len(used) > n_groups else np.ones(len(used))
    groups = _groups(np.argsort(-hints, kind="stable"), n_groups)
    changes = _changes(predict, pool.take(rows), donors, [used[group] for group in groups])

    shares = np.zeros(len(statistics.kinds))
    for group, change in zip(groups, changes, strict=True):
        shares[used[group]] = change * hints[group] / hints[group].sum()
    if not 0 < shares.sum() < np.inf:  # a constant prediction favours no column
        shares = np.array([kind not in LEFT_OUT for kind in statistics.kinds], dtype=float)
    return shares / shares.sum()


def read_positions(blend: Blend) -> Indices:
    """Of the columns that the members' kernels or means read."""
    networks = [member.network for member in blend.members]
    used = used_positions([network.kernel for network in networks], networks[0].centres.statistics)
    return np.union1d(used, networks[0].mean.positions)


def used_positions(kernels: Sequence[Kernel], statistics: Statistics) -> Indices:
    positions = [leaf._select(statistics).positions for kernel in kernels for leaf in kernel.leaves()]
    return np.unique(np.concatenate([np.empty(0, dtype=np.intp), *positions]))


def row_cost(kernels: Sequence[Kernel], centres: Inputs) -> float:
    lengths = np.maximum(centres.statistics.string_length, 1)
    leaves = [leaf._select(centres.statistics).positions for kernel in kernels for leaf in kernel.leaves()]
    return (_ROW_OVERHEAD + len(centres)) * (
        1.0 + sum(_LEAF_OVERHEAD + lengths[positions].sum() for positions in leaves)
    )


def _association(values: Floats, predictions: Floats) -> Floats:
    """The squared correlations of the predictions with each column and with its square, summed; always positive."""
    columns, outputs = standardised(values), standardised(predictions)
    return 1e-12 + ((columns.T @ outputs) ** 2 + (standardised(columns**2).T @ outputs) ** 2).sum(axis=1)


def standardised(values: Floats) -> Floats:
    """Each column centred and of length 1, with 0 for a gap."""
    present = np.isfinite(values)
    means = np.where(present, values, 0).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    centred = np.where(present, values - means, 0)
    centred /= np.maximum(np.abs(centred).max(axis=0), np.finfo(float).tiny)  # or the squares could overflow
    norms = np.linalg.norm(centred, axis=0)
    return centred / np.where(norms > 0, norms, 1)


def _groups(ranking: Indices, count: int) -> list[Indices]:
    """Single columns at the head of the ranking, then groups that grow geometrically."""
    if len(ranking) <= count:
        return list(ranking[:, None])
    singles = count // 2
    bounds = np.geomspace(singles, len(ranking), count - singles, endpoint=False).round().astype(int)
    return np.split(ranking, np.union1d(np.arange(1, singles), bounds[bounds < len(ranking)]))


def _changes(predict: Callable[[Table], Floats], rows: Table, donors: Table, groups: list[Indices]) -> list[float]:
    before, per_batch = predict(rows), max(1, _BATCH_ENTRIES // rows.values.size)
    changes: list[float] = []
    for start in range(0, len(groups), per_batch):
        after = predict(_swapped(rows, donors, groups[start : start + per_batch])).reshape(-1, *before.shape)
        changes.extend(((after - before) ** 2).mean(axis=(1, 2)))
    return changes


def _swapped(rows: Table, donors: Table, groups: list[Indices]) -> Table:
    """One copy of the rows for each group, with that group's columns taken from the donors."""
    swap = np.zeros((len(groups), 1, len(rows.kinds)), dtype=bool)
    for copy, group in enumerate(groups):
        swap[copy, 0, group] = True
    values = np.where(swap, donors.values, rows.values).reshape(-1, len(rows.kinds))
    strings = {j: np.where(swap[:, :, j], donors.strings[j], own).ravel() for j, own in rows.strings.items()}
    return replace(rows, values=values, strings=strings)
