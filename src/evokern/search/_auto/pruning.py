"""The last child of a search: its leader, without what the fit does not need."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

from evokern._typing import Floats
from evokern.kernels import Kernel, Leaf, power

_IDLE = 15.0  # the curvature along a log width that a column can reach by chance
_STRAIGHT = 0.1  # how near an exponent is to 1


def plainer(kernel: Kernel, relevance: Iterator[Floats]) -> Kernel:
    """Each leaf keeps at least its strongest column. A power has its column's units, so its width carries over."""
    if not isinstance(kernel, Leaf):
        return kernel.with_children(*[plainer(child, relevance) for child in kernel.children])
    own = next(relevance)
    if kernel.columns is None or not kernel._per_column:
        return kernel
    is_kept = own >= min(_IDLE, own.max())
    listed = [name for name in ("columns", *kernel._per_column) if isinstance(getattr(kernel, name), tuple)]
    fields: dict[str, Any] = {name: tuple(compress(getattr(kernel, name), is_kept)) for name in listed}
    straight = [
        column.column if isinstance(column, power) and abs(column.exponent - 1) < _STRAIGHT else column
        for column in fields["columns"]
    ]
    return replace(kernel, **fields | ({"columns": straight} if len(set(straight)) == len(straight) else {}))
