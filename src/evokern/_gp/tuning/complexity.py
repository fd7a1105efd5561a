"""The prior over structures: how many nats it takes to spell a formula out, apart from its constants."""

import math

from evokern._priors import COLUMN_CHOICE_SHARE, NATS_PER_LEAF
from evokern._tables.table import LEFT_OUT
from evokern.kernels import Kernel, Leaf, Linear, Same, combination, descriptor
from evokern.kernels._columns import Column, Label, Transform
from evokern.kernels._statistics import Statistics
from evokern.kernels._transforms.blocks import Block
from evokern.kernels._transforms.ranks import OfOneColumn


def description_length(kernel: Kernel, statistics: Statistics, n_rows: int) -> float:
    n_columns = sum(kind not in LEFT_OUT for kind in statistics.kinds)
    return sum(
        NATS_PER_LEAF
        + COLUMN_CHOICE_SHARE * _of_columns(leaf.columns or (), n_columns, statistics)
        + _of_curving(leaf, statistics, n_rows)
        for leaf in kernel.leaves()
        if not isinstance(leaf, Same)
    )


def _of_curving(leaf: Leaf, statistics: Statistics, n_rows: int) -> float:
    """With more columns than rows a straight line can fit anything, so a curve is seldom more than a lucky one."""
    excess = max(leaf._select(statistics).dimensions / n_rows, 1)
    return 0.0 if isinstance(leaf, Linear) else 2 * math.log(excess)


def _of_columns(columns: tuple[Column, ...], n_columns: int, statistics: Statistics) -> float:
    """Which of the table's columns are read one by one, which of those share each transform, and the rest in turn."""
    single = [type(column) for column in columns if isinstance(column, Label | OfOneColumn)]
    nats = _log_ways(n_columns, len(single)) + math.lgamma(len(single) + 1)
    nats -= sum(math.lgamma(single.count(kind) + 1) for kind in set(single))
    for column in columns:
        if isinstance(column, combination):
            nats += 1 + _of_columns(column.parts, n_columns, statistics)
        elif isinstance(column, descriptor):
            nats += math.log(n_columns * len(column.descriptors(statistics).names))
        elif isinstance(column, Block):
            nats += 1 + 3 * math.log(n_columns / len(column.positions(statistics)))  # its filter, start and length
        elif isinstance(column, Transform) and len(column.parts) > 1:
            nats += 1 + _log_ways(n_columns, len(column.parts))
    return nats


def _log_ways(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1) if k < n else 0.0
