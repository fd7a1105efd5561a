"""Recognising a mixture among the columns of the runs."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from evokern._tables.table import Table
from evokern._typing import Indices

_ROUNDING = 0.015  # of a mixture's total: three thirds are often written as 0.33


class Mixture(NamedTuple):
    positions: Indices
    total: float


def mixture_in(table: Table) -> Mixture | None:
    """The amounts that add up to the same total in every run, if there are any."""
    values = table.values
    positions = np.flatnonzero(
        (np.array(table.kinds) == "number") & (values >= 0).all(0) & (np.ptp(values, axis=0) > 0)
    )
    if not 2 <= len(positions) < len(np.unique(values[:, positions], axis=0)):  # or some sum is steady by chance
        return None
    amounts = values[:, positions] / values[:, positions].max(axis=0)  # whose squares cannot overflow
    triangle = qr((amounts - amounts.mean(axis=0)) / amounts.std(axis=0), mode="r")[0][: len(positions)]
    parts = positions[np.abs(np.linalg.svd(triangle)[2][-1]) > 0.02]
    totals, least_range = values[:, parts].sum(axis=1), np.ptp(values[:, parts], axis=0).min()
    if len(parts) < 2 or np.ptp(totals) > min(_ROUNDING * totals.max(), least_range / 10):
        return None
    return Mixture(parts, float(np.median(totals)))
