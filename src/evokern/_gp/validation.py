"""Which rows are held out from which."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from evokern._runtime.caching import cached
from evokern._typing import Indices

Split = tuple[Indices, Indices]


@dataclass(frozen=True, eq=False)
class Validation:
    """Sorted test folds, each with its training rows.

    `tests=None` is leave-one-out. `trains=None` means that each fold trains on all other rows, which is what the
    closed forms need.
    """

    n_rows: int
    tests: tuple[Indices, ...] | None = None
    trains: tuple[Indices, ...] | None = None

    @classmethod
    def of(cls, n_rows: int, splits: Iterable[Split]) -> "Validation":
        usable = [(_distinct(train), _distinct(test)) for train, test in splits if len(train) and len(test)]
        if not usable:
            raise ValueError("cv leaves no fold with both training and test rows.")
        trains, tests = zip(*usable, strict=True)
        if all(len(train) + len(test) == n_rows == len(_distinct(np.append(train, test))) for train, test in usable):
            is_leave_one_out = len(tests) == n_rows and np.array_equal(np.concatenate(tests), np.arange(n_rows))
            return cls(n_rows, None if is_leave_one_out else tests)
        return cls(n_rows, tests, trains)

    @cached
    def rows(self) -> Indices:
        """The rows that get a held-out prediction, in the order in which those are returned."""
        return np.arange(self.n_rows) if self.tests is None else np.concatenate(self.tests)

    @property
    def has_closed_form(self) -> bool:
        return self.trains is None

    @property
    def refitting_is_cheaper(self) -> bool:
        """Up to three folds, factorising each costs less than inverting the whole."""
        return self.trains is not None or (self.tests is not None and len(self.tests) <= 3)

    def splits(self) -> Iterator[Split]:
        for fold, test in enumerate(np.arange(self.n_rows)[:, None] if self.tests is None else self.tests):
            yield (self._all_but(test) if self.trains is None else self.trains[fold]), test

    def restrict(self, rows: Indices) -> "Validation":
        """The same scheme on some of the rows, given in increasing order."""
        if self.tests is None:
            return Validation(len(rows))
        renumbered = np.full(self.n_rows, -1)
        renumbered[rows] = np.arange(len(rows))
        splits = ((renumbered[train], renumbered[test]) for train, test in self.splits())
        return Validation.of(len(rows), ((train[train >= 0], test[test >= 0]) for train, test in splits))

    def _all_but(self, rows: Indices) -> Indices:
        is_kept = np.ones(self.n_rows, dtype=bool)
        is_kept[rows] = False
        return is_kept.nonzero()[0]


def _distinct(rows: Indices) -> Indices:
    """As `np.unique`, in linear time."""
    return np.flatnonzero(np.bincount(rows))
