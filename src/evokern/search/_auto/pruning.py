"""The last child of a search: its leader, without what the fit does not need."""

from collections.abc import Iterable, Iterator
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
    leaf = keeping(kernel, own >= min(_IDLE, own.max()))
    straight = [
        column.column if isinstance(column, power) and abs(column.exponent - 1) < _STRAIGHT else column
        for column in leaf.columns or ()
    ]
    return replace(leaf, columns=tuple(straight)) if len(set(straight)) == len(straight) else leaf


def keeping(leaf: Leaf, is_kept: Iterable[bool]) -> Leaf:
    """With some of its columns, and their constants."""
    listed = [name for name in ("columns", *leaf._per_column) if isinstance(getattr(leaf, name), tuple)]
    fields: dict[str, Any] = {name: tuple(compress(getattr(leaf, name), is_kept)) for name in listed}
    return replace(leaf, **fields)
