"""Validation on later rows, where several rows may share a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator, TimeSeriesSplit

from evokern._gp.validation import Split
from evokern._typing import Array, Indices


@dataclass(repr=False, eq=False)
class WholeTimesSplit(BaseCrossValidator):
    """As `TimeSeriesSplit`, but a fold begins only at one of `starts`, the rows where the time moves on.

    It also splits the first rows of its table. If nearly all of those share one time, it has to cut among them.
    """

    n_splits: int
    starts: Indices

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits if X is None else len(self._cuts(len(X)))

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        for start, stop in pairwise([*self._cuts(len(X)), len(X)]):
            yield np.arange(start), np.arange(start, stop)

    def _cuts(self, n_rows: int) -> Indices:
        """Each even cut moves back to the start of its time, or failing that, on to the first start."""
        even = np.array([test[0] for _, test in TimeSeriesSplit(self.n_splits).split(np.empty(n_rows))])
        fewest = max(n_rows // (2 * (self.n_splits + 1)), 1)  # half a fold, to train on and to test on
        if not len(starts := self.starts[(fewest <= self.starts) & (self.starts <= n_rows - fewest)]):
            return even
        return np.unique(starts[np.maximum(np.searchsorted(starts, even, side="right") - 1, 0)])


def whole_time_folds(times: Array, n_splits: int, fewest_to_train: int) -> list[Split]:
    """Folds that never cut inside a time. They are uneven if that is the only way to have two."""
    folds = list(time_splitter(times, n_splits).split(times))
    if len(folds) >= 2 and all(times[train[-1]] != times[test[0]] for train, test in folds):
        return folds
    starts = np.flatnonzero(np.diff(times)) + 1
    starts = starts[(fewest_to_train <= starts) & (starts < len(times) - 1)]
    cuts = [each[0] for each in np.array_split(starts, n_splits) if len(each)]
    return [(np.arange(start), np.arange(start, stop)) for start, stop in pairwise([*cuts, len(times)])]


def time_splitter(times: Array, n_splits: int) -> TimeSeriesSplit | WholeTimesSplit:
    """For rows whose `times` never decrease."""
    starts = np.flatnonzero(np.diff(times)) + 1
    return TimeSeriesSplit(n_splits) if len(starts) == len(times) - 1 else WholeTimesSplit(n_splits, starts)
