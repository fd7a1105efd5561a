"""The finalists of a search, and how they stand as they are tried on more and more rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from evokern._gp.candidate import Result
from evokern._typing import Floats


@dataclass(frozen=True, eq=False)
class Ranking:
    """The winner, then the others by the rows they were scored on and by score. `weights` are those of their stack."""

    results: list[Result]
    rows: list[int]
    weights: Floats

    def contenders(self) -> list[int]:
        """The leader, and then the others in the stack from the heaviest down."""
        by_weight = np.argsort(-self.weights, kind="stable").tolist()
        return [0, *(index for index in by_weight if index and self.weights[index])]

    def reserves(self) -> list[int]:
        """Those that were promoted, and then fell out of the stack or were left on fewer rows for lack of work."""
        return [
            index for index, rows in enumerate(self.rows) if index and rows > self.rows[-1] and not self.weights[index]
        ]

    def after(self, retried: dict[int, Result], rows: int, weights: Floats) -> tuple["Ranking", list[int]]:
        """With some finalists scored and stacked again on that many rows; and the old place of each finalist."""
        ahead = sorted(retried, key=lambda index: retried[index].score)
        order = [*ahead, *(index for index in range(len(self.results)) if index not in retried)]
        results = [retried.get(index, self.results[index]) for index in order]
        counts = [rows if index in retried else self.rows[index] for index in order]
        spread = np.zeros(len(order))
        spread[list(retried)] = weights
        return Ranking(results, counts, spread[order]), order


def affordable(indices: Sequence[int], costs: Iterable[float], work: float) -> list[int]:
    """As many of the first as that much work pays for."""
    return [index for index, total in zip(indices, accumulate(costs), strict=True) if total <= work]
