"""Validation for a table that is a time series: one increasing column, along which the target repeats.

Leaving one row out only tests interpolation, which says nothing about how a kernel carries a trend forward.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from evokern._gp.periods import likely_periods
from evokern._gp.problem import Problem
from evokern._gp.validation import Split
from evokern._tables.table import LEFT_OUT, ORDERED

_FOLDS = 5
_HORIZONS_PER_SERIES = 10


@dataclass(repr=False, eq=False)
class SeriesSplit(BaseCrossValidator):
    """Forecasts of each tenth of the second half from the rows before it, then five interleaved folds.

    The latter keep a kernel from winning on its forecasts alone.
    """

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return 2 * _FOLDS

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        rows = np.arange(len(X))
        horizon = len(rows) // _HORIZONS_PER_SERIES
        for start in len(rows) - horizon * np.arange(_FOLDS, 0, -1):
            yield rows[:start], rows[start : start + horizon]
        for fold in range(_FOLDS):
            yield rows[rows % _FOLDS != fold], rows[fold::_FOLDS]


def is_series(problem: Problem) -> bool:
    table = problem.inputs.table
    usable = [position for position, kind in enumerate(table.kinds) if kind not in LEFT_OUT]
    if problem.is_classification or len(usable) > 1 or table.kinds[usable[0]] not in ORDERED:
        return False
    return bool((np.diff(table.values[:, usable[0]]) > 0).all() and likely_periods(problem, usable[0]))
