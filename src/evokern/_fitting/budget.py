"""Dividing a fit's work between the search, the promotions and the final networks.

Without a time budget every amount is a constant or an estimate of work, so the clock never changes a result.
"""

import math
import time
from dataclasses import dataclass

import numpy as np

from evokern._inference.work import cholesky_work, rows_within
from evokern._linalg import lapack
from evokern._runtime.resources import Resources

# The most rows that a search sees: a candidate that is tuned costs dozens of factorisations, and a plain one a few.
TUNED_SEARCH_ROWS, PLAIN_SEARCH_ROWS = 1200, 3000
PROMOTION_WORK, FINAL_WORK = 2200.0, 3600.0

_ROWS_IN_ONE_SECOND = 500  # for a search that has this long; the cost is cubic
_PROBE_ROWS, _PROBES_PER_THREAD = 600, 6
_OVERHEAD_SECONDS = 0.25  # of the candidates still running at the deadline, and of Python
_CAUTION = 0.7  # on the measured speed, as the estimates of work are rough


@dataclass(frozen=True)
class Budget:
    """`speed` is the work that all threads together do in a second; infinite without a deadline."""

    resources: Resources
    speed: float = math.inf

    @classmethod
    def of(cls, resources: Resources) -> "Budget":
        return cls(resources, _CAUTION * _measure_speed(resources)) if resources.deadline < math.inf else cls(resources)

    def work_left(self) -> float:
        return self.speed * self.resources.seconds_left()

    def deadline_that_leaves(self, work: float, most_share: float) -> float:
        """Early enough for that work to follow, unless it would take more than that share of the time left."""
        if self.resources.deadline == math.inf:
            return math.inf
        seconds = min(work / self.speed + _OVERHEAD_SECONDS, most_share * self.resources.seconds_left())
        return self.resources.deadline - seconds


def search_rows(n_rows: int, is_tuned: bool, seconds: float, memory: float) -> int:
    rows = min(n_rows, TUNED_SEARCH_ROWS if is_tuned else PLAIN_SEARCH_ROWS, rows_within(memory))
    return int(min(rows, _ROWS_IN_ONE_SECOND * seconds ** (1 / 3) + 100) if n_rows > TUNED_SEARCH_ROWS else rows)


def _measure_speed(resources: Resources) -> float:
    count, started = _PROBES_PER_THREAD * resources.threads, time.perf_counter()
    list(resources.map(lambda _: lapack.cholesky(np.eye(_PROBE_ROWS) + 0.5), range(count)))
    return count * cholesky_work(_PROBE_ROWS) / (time.perf_counter() - started)
