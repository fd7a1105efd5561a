"""Taking out of a tuned kernel the terms, factors and columns that it does not need."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from evokern._typing import Floats
from evokern.kernels import Kernel, Leaf, Product, Sum

_ESSENTIAL = 100.0  # a column with this much curvature is not worth a trial
_MAX_COLUMN_TRIALS = 8

Relevance = tuple[Floats, ...]  # for each leaf, of each column


def pruned(kernel: Kernel, relevance: Relevance, is_good_enough: Callable[[Kernel], bool]) -> Kernel:
    """Greedy backward elimination, with the remaining constants left as they are."""
    of_leaf = {id(leaf): own for leaf, own in zip(kernel.leaves(), relevance, strict=True)}
    tried: set[Kernel] = set()
    while branch := next((pair for pair in _without_a_branch(kernel) if pair[0] not in tried), None):
        tried.add(branch[0])
        kernel = branch[1] if is_good_enough(branch[1]) else kernel
    relevance = tuple(of_leaf[id(leaf)] for leaf in kernel.leaves())

    # The weakest columns go first, in batches that halve whenever one holds a column that matters.
    weak = sorted(
        (own[column], place, column)
        for place, (leaf, own) in enumerate(zip(kernel.leaves(), relevance, strict=True))
        for column in np.argsort(own, kind="stable")[:-1].tolist()
        if own[column] < _ESSENTIAL and leaf.columns is not None
    )
    kept, batch = [np.ones(len(own), dtype=bool) for own in relevance], len(weak)
    for _ in range(_MAX_COLUMN_TRIALS):
        if not weak:
            break
        trial = [mask.copy() for mask in kept]
        for _, place, column in weak[:batch]:
            trial[place][column] = False
        if is_good_enough(with_columns(kernel, iter(trial))):
            kept, weak = trial, weak[batch:]
        elif batch == 1:
            weak = weak[1:]
        batch = (min(batch, len(weak)) + 1) // 2
    return with_columns(kernel, iter(kept))


def _without_a_branch(kernel: Kernel) -> Iterator[tuple[Kernel, Kernel]]:
    """Each operand of a sum or product, with the kernel that is left without it."""
    children = kernel.children
    for index, child in enumerate(children):
        if isinstance(kernel, Sum | Product) and type(child) is not type(kernel):
            yield child, children[1 - index]
        for removed, rest in _without_a_branch(child):
            if len(removed.leaves()) < len(child.leaves()):
                yield removed, kernel.with_children(*children[:index], rest, *children[index + 1 :])


def with_columns(kernel: Kernel, masks: Iterator[Any]) -> Kernel:
    if not isinstance(kernel, Leaf):
        return kernel.with_children(*[with_columns(child, masks) for child in kernel.children])
    mask = next(masks)
    if mask.all():
        return kernel
    listed = [name for name in ("columns", *kernel._per_column) if isinstance(getattr(kernel, name), tuple)]
    fields: dict[str, Any] = {name: tuple(compress(getattr(kernel, name), mask)) for name in listed}
    return replace(kernel, **fields)
