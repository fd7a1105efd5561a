"""The best results of a run, in bounded memory."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import lru_cache

from evokern._gp.candidate import Candidate, Result
from evokern.kernels import Kernel, Leaf, Periodic, Scale, combination, power
from evokern.kernels._columns import Column

MAX_LEADERS, MAX_BASELINES = 48, 24


def updated_leaders(leaders: list[Result], results: Iterable[Result]) -> list[Result]:
    """The best distinct results, best first, and beyond them the baselines and any that no smaller formula beats."""
    ranked = sorted((result for result in (*leaders, *results) if math.isfinite(result.score)), key=_score)
    kept: dict[Hashable, Result] = {}
    smallest, baselines = math.inf, 0
    for result in ranked:
        size = result.candidate.kernel.size
        baselines += result.candidate.is_baseline
        if len(kept) < MAX_LEADERS or size < smallest or (result.candidate.is_baseline and baselines <= MAX_BASELINES):
            kept.setdefault(identity(result.candidate), _without_diagnostics(result))
            smallest = min(smallest, size)
    return list(kept.values())


def identity(candidate: Candidate) -> Hashable:
    """Tuned candidates of one structure converge to the same network, so they count as one."""
    return (structure(candidate), candidate.is_baseline) if candidate.tuning_steps else candidate


@lru_cache(maxsize=256)  # every generation asks again about the leaders and the survivors
def structure(candidate: Candidate) -> str:
    """The formula without its tunable constants."""
    return f"{candidate.loss} {candidate.target_transform} {'tied ' * candidate.is_tied}{_outline(candidate.kernel)}"


def _outline(kernel: Kernel) -> str:
    if isinstance(kernel, Scale):
        return _outline(kernel.kernel)
    if isinstance(kernel, Leaf):
        settings = {name: value for name, value in vars(kernel).items() if name not in (*kernel.tunable, "columns")}
        if isinstance(kernel, Periodic) and isinstance(kernel.period, float):
            settings["period"] = f"{kernel.period:.1g}"  # tuning stays near the period it starts from
        return f"{type(kernel).__name__}{sorted(map(_skeleton, kernel.columns or ()))}{settings}"
    parts = sorted(_outline(child) for child in _operands(kernel, type(kernel)))
    return f"{type(kernel).__name__}({', '.join(parts)})"


def _skeleton(column: Column) -> str:
    if isinstance(column, combination):
        return f"combination{sorted(map(_skeleton, column.parts))}"
    return f"power({column.column!r})" if isinstance(column, power) else repr(column)


def _operands(kernel: Kernel, operator: type) -> list[Kernel]:
    nested = len(kernel.children) == 2
    return [
        operand
        for child in kernel.children
        for operand in (_operands(child, operator) if nested and type(child) is operator else [child])
    ]


def _without_diagnostics(result: Result) -> Result:
    """They serve only to breed, and would swell every file."""
    return result if result.residual_association is None else replace(result, slopes=None, residual_association=None)


def _score(result: Result) -> float:
    return result.score
