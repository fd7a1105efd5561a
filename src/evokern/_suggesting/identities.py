"""Sums that every run keeps, such as the parts of a mixture, or one temperature in two units.

The runs say nothing of an experiment that breaks one.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from evokern._expressions.tree import ZERO, Column
from evokern._suggesting.constraints import Constraint
from evokern._tables.table import Table
from evokern._typing import Floats

_MOST_COLUMNS = 50
_STEADY = 0.015  # the scatter that rounding leaves, as a share of a column's deviation
_SPARE_SETTINGS = 3  # beyond those that any sum of so many columns could fit


def identities(runs: Table, names: Sequence[str]) -> Iterator[Constraint]:
    """Each column in turn is regressed on the independent ones before it."""
    varied = np.flatnonzero((np.array(runs.kinds) == "number") & (np.ptp(runs.values, axis=0) > 0))
    if not 2 <= len(varied) <= _MOST_COLUMNS:
        return
    settings = np.unique(runs.values[:, varied], axis=0)
    shares = (settings - settings.mean(axis=0)) / np.ptp(settings, axis=0)  # whose squares cannot underflow
    scores = shares / shares.std(axis=0)
    basis = [0]
    for column in range(1, len(varied)):
        if len(settings) < len(basis) + 1 + _SPARE_SETTINGS:
            return
        slopes = np.linalg.lstsq(scores[:, basis], scores[:, column])[0]
        if (scores[:, column] - scores[:, basis] @ slopes).std(ddof=len(basis) + 1) > _STEADY:
            basis.append(column)
            continue
        parts = [*np.array(basis)[np.abs(slopes) > _STEADY], column]
        if found := _identity(settings[:, parts], [Column(names[j], int(j)) for j in varied[parts]]):
            yield found


def _identity(values: Floats, columns: list[Column]) -> Constraint | None:
    """None for factors that a small design merely confounds, which later runs should tell apart."""
    centred = values - values.mean(axis=0)
    weights = np.append(-np.linalg.lstsq(centred[:, :-1], centred[:, -1])[0], 1.0)
    weights *= np.sign(weights[0])
    is_sum = np.allclose(np.abs(weights), 1, atol=0.03)
    weights = np.array([float(f"{weight:.6g}") for weight in (np.sign(weights) if is_sum else weights)])
    is_mixture = (weights == 1).all() and values.min() >= 0 and len(columns) > 2
    if not is_mixture and len(np.unique(values[:, -1])) <= _SPARE_SETTINGS:
        return None
    totals = values @ weights
    total = float(f"{np.median(totals) if is_sum else totals.mean():.12g}")
    pairs = list(zip(weights.tolist(), columns, strict=True))
    terms = [f"{'-' if w < 0 else '+'} {f'{abs(w):.4g} * ' * (abs(w) != 1)}{column.name}" for w, column in pairs]
    text = f"{' '.join(terms).removeprefix('+ ')} = {total:.6g}"
    # Columns in other units may each be rounded, so that no allowed values meet the sum exactly.
    low, high = (total, total) if is_sum else (totals.min(), totals.max())
    return Constraint(text, sum((weight * column for weight, column in pairs), start=ZERO), low, high)
