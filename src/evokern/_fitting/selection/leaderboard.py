"""The finalists of a search, as a table."""

from dataclasses import replace

import numpy as np
import pandas as pd

from evokern._gp.candidate import Candidate, Result
from evokern._tables.table import ORDERED, STRINGS
from evokern._typing import Floats
from evokern.kernels import Kernel, Near, Same, Scale
from evokern.kernels._statistics import Statistics

_DIGITS, _FINE_DIGITS = 4, 7  # an error in a period grows with every cycle, and one in a transform bends a law


def presentable(candidate: Candidate, statistics: Statistics, *, keep_alpha: bool) -> Candidate:
    """Simplified, and without the digits that tuning leaves but the data cannot tell apart."""
    kernel, alpha = candidate.kernel.simplify(), candidate.alpha
    if candidate.tuning_steps and isinstance(alpha, float):
        kernel = _rounded(_continuous(kernel, statistics), statistics).simplify()
        alpha = alpha if keep_alpha else float(f"{alpha:.{_DIGITS}g}")
    return replace(candidate, kernel=kernel, alpha=alpha, tuning_steps=0, min_rcond=0.0)


def formula_size(kernel: Kernel) -> int:
    """Nodes, not counting weights."""
    return sum(not isinstance(node, Scale) for node in kernel.nodes())


def leaderboard(finalists: list[Result], weights: Floats, classify: bool) -> pd.DataFrame:
    candidates = [result.candidate for result in finalists]
    sizes = np.array([formula_size(candidate.kernel) for candidate in candidates])
    scores = np.array([result.score for result in finalists])
    order = np.lexsort((scores, sizes))
    on_front = np.zeros(len(sizes), dtype=bool)
    on_front[order] = scores[order] < np.minimum.accumulate(np.append(np.inf, scores[order]))[:-1]
    objective = "loss" if classify else "target_transform"
    return pd.DataFrame(
        {
            "formula": [str(candidate.kernel) for candidate in candidates],
            "size": sizes,
            "alpha": [candidate.alpha for candidate in candidates],
            objective: pd.Series([getattr(candidate, objective) for candidate in candidates], dtype=object),
            "score": scores,
            "weight": weights,
            "on_front": on_front,
        }
    )


def _continuous(kernel: Kernel, statistics: Statistics) -> Kernel:
    """A search tunes `Same()`, which is quick. The same term as `Near` predicts with no jump at a repeated setting."""
    if kernel != Same():
        return kernel.with_children(*(_continuous(child, statistics) for child in kernel.children))
    if not set(statistics.kinds) & set(ORDERED):
        return kernel
    near = Near()._resolve(statistics)
    strings = [label for label, kind in zip(statistics.labels, statistics.kinds, strict=True) if kind in STRINGS]
    return near * Same(strings) if strings else near


def _rounded(kernel: Kernel, statistics: Statistics) -> Kernel:
    groups = kernel._constants(statistics)
    digits = [_FINE_DIGITS if group.name == "period" or group.range.signed else _DIGITS for group in groups]
    return kernel._with_constants(
        float(f"{value:.{count}g}") for group, count in zip(groups, digits, strict=True) for value in group.values
    )
