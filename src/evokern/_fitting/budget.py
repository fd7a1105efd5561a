"""Dividing a fit's work between the search, the promotions and the final networks, and refusing what is too large.

Without a time budget every amount is a constant or an estimate of work, so the clock never changes a result.
"""

import math
import time
from dataclasses import dataclass

import numpy as np

from evokern._gp.problem import Problem
from evokern._gp.sampling import MAX_HELD_OUT
from evokern._gp.work import cholesky_work, rows_within
from evokern._linalg import lapack
from evokern._runtime.resources import Resources, readable_size
from evokern._tables.table import Table

# The most rows that a search sees: a candidate that is tuned costs dozens of factorisations, and a plain one a few.
TUNED_SEARCH_ROWS, PLAIN_SEARCH_ROWS = 1200, 3000
PROMOTION_WORK, FINAL_WORK = 1100.0, 1100.0
MAX_CLASSES, MAX_COLUMNS = 1000, 250_000

_FEW_CLASSES = 100  # up to here classes cost little, even if some have a single row
_CALIBRATION_STEPS = 60  # of Newton's method, over the shortest fit
_BYTES_PER_CHARACTER, _MOST_CENTRES = 8, 40_000
_ROWS_IN_ONE_SECOND = 500  # for a search that has this long; the cost is cubic
_DIFFERENCES_IN_ONE_SECOND = 5e7  # rows x rows x columns, over all the passes that tune a candidate
_FEWEST_ROWS = 100
_PROBE_ROWS, _PROBES_PER_THREAD = 600, 6
_OVERHEAD_SECONDS = 0.25  # of the candidates still running at the deadline, and of Python
_SLIGHT_SECONDS = 3  # no fit is refused over this little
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

    def check_time_for(self, problem: Problem) -> None:
        """Calibrating probabilities is quadratic in the classes, and is never skipped or cut short."""
        n_classes = problem.targets.shape[1] if problem.is_classification else 0
        step = (8 * min(len(problem), MAX_HELD_OUT) * n_classes**2 + 50 * n_classes**3) / 1e9
        seconds = _CALIBRATION_STEPS * step * self.resources.threads / self.speed
        if n_classes > _FEW_CLASSES and seconds > max(self.resources.seconds_left(), _SLIGHT_SECONDS):
            raise ValueError(
                f"y has {n_classes:,} classes, which take a time_budget of about {math.ceil(1.2 * seconds):,} seconds "
                "or more. Raise it, or merge the rare classes."
            )


def check_classes(n_classes: int, n_rows: int) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(f"y has {n_classes:,} classes, and the limit is {MAX_CLASSES:,}. Are they ids or amounts?")
    if n_classes > max(_FEW_CLASSES, 0.9 * n_rows):
        raise ValueError(f"y has {n_classes:,} classes in {n_rows:,} rows, too few to learn each. Are they ids?")


def check_table(table: Table, memory: float) -> None:
    """A network holds the runs of characters of each of its centres, and sequences are padded to the longest."""
    if len(table.kinds) > MAX_COLUMNS:
        raise ValueError(f"X has {len(table.kinds):,} columns, and the limit is {MAX_COLUMNS:,}.")
    sizes = {}
    for position, strings in table.strings.items():
        lengths = np.fromiter(map(len, strings), int, len(strings))
        typical = lengths.max() if table.kinds[position] == "sequence" else lengths.mean()
        sizes[table.names[position] if table.names else position] = typical * min(len(table), _MOST_CENTRES)
    if (needed := _BYTES_PER_CHARACTER * sum(sizes.values())) > memory:
        raise ValueError(
            f"The text in X, most of all in column {max(sizes, key=sizes.__getitem__)!r}, needs "
            f"{readable_size(needed)}, and the memory limit is {readable_size(memory)}; raise memory_limit, or "
            "shorten the texts."
        )


def search_rows(n_rows: int, n_columns: int, is_tuned: bool, seconds: float, memory: float) -> int:
    """A candidate's first step cannot be cut short, so both its factorisations and its pairs must fit in the time."""
    rows = min(n_rows, TUNED_SEARCH_ROWS if is_tuned else PLAIN_SEARCH_ROWS, rows_within(memory))
    by_factorisations = _ROWS_IN_ONE_SECOND * seconds ** (1 / 3) if n_rows > TUNED_SEARCH_ROWS else math.inf
    by_pairs = math.sqrt(_DIFFERENCES_IN_ONE_SECOND * seconds / n_columns) if is_tuned else math.inf
    return int(min(rows, _FEWEST_ROWS + min(by_factorisations, by_pairs)))


def _measure_speed(resources: Resources) -> float:
    count, started = _PROBES_PER_THREAD * resources.threads, time.perf_counter()
    list(resources.map(lambda _: lapack.cholesky(np.eye(_PROBE_ROWS) + 0.5), range(count)))
    return count * cholesky_work(_PROBE_ROWS) / (time.perf_counter() - started)
