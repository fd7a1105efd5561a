"""What it takes to carry a search on, and how to tell that it is still the same search."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from evokern._gp.problem import Problem
from evokern._typing import Array
from evokern.kernels import Kernel
from evokern.search import Search, Survey
from evokern.search._driver import Limits, Run, StopReason

MAX_HISTORY = 1000
_CELLS_AT_ONCE = 2**20  # so that a digest makes no copy of a large table
_RECENT_HISTORY = 100  # far more than any stopping rule looks back

# These cannot change a generation's outcome, or else they show in the seed or in the data's digests.
_FREE_SETTINGS = (
    "callback",
    "checkpoint",
    "class_weight",
    "cv",
    "ensemble_size",
    "generations",
    "kinds",
    "memory_limit",
    "n_centers",
    "n_jobs",
    "random_state",
    "search",
    "solver",
    "time_budget",
    "verbose",
    "warm_start",
)
_DATA_NAMES = {
    "X": "other values or kinds of column in X",
    "y": "another y",
    "weights": "other sample or class weights",
    "folds": "other groups or cv folds",
}


@dataclass(frozen=True)
class Origin:
    """Digests of the data, and descriptions of the settings, that a search's scores depend on.

    The digests are of the table as it was read and screened. If `is_other_reading`, that was by other rules than these.
    """

    data: dict[str, str]
    settings: dict[str, str]
    is_other_reading: bool = False

    @classmethod
    def of(cls, problem: Problem, search: Search, arguments: dict[str, Any]) -> "Origin":
        settings = {"search": type(search).__name__}
        for name, value in (search.get_params(deep=False) | arguments).items():
            if name not in _FREE_SETTINGS:
                settings[name] = _describe(value)
        return cls(digests_of(problem), settings)

    def may_be_reread_as(self, problem: Problem) -> bool:
        """Whether the rules alone may explain why this problem has other columns or rows than the search had."""
        return self.is_other_reading and self.data.get("X") != digests_of(problem)["X"]

    def difference_from(self, present: "Origin") -> str | None:
        """The first thing that was different then. A setting that only one of two releases has is no difference."""
        for name, then in self.settings.items():
            if (now := present.settings.get(name, then)) != then:
                return f"{name}={then[:60]}, not {now[:60]}"
        return next((text for part, text in _DATA_NAMES.items() if self.data.get(part) != present.data[part]), None)


@dataclass
class Session:
    """One call of `fit`, which may outlive a process. A warm start begins a new session on the same run.

    `generations` and `time_budget` are what the call asked for, and `seconds` is how much of that time it has used.
    """

    run: Run
    origin: Origin
    seed: int
    generations: int | None = None
    time_budget: float | None = None
    generations_before: int = 0
    work_before: float = 0.0
    seconds: float = 0.0
    stop_reason: StopReason | None = None

    def limits(self, search: Search, survey: Survey) -> Limits:
        return Limits.of(search, survey, self.generations_before, self.work_before, timed=self.time_budget is not None)


def digests_of(problem: Problem) -> dict[str, str]:
    table, validation = problem.inputs.table, problem.validation
    text = [table.names, table.kinds, [column.tolist() for column in table.strings.values()]]
    return {
        "X": _digest([table.values], json.dumps(text)),
        "y": _digest([problem.targets]),
        "weights": _digest([problem.weights]),
        "folds": _digest([*(validation.tests or ()), *(validation.trains or ())]),
    }


def thin_history(history: list[dict[str, float]]) -> None:
    """Keep a long history in bounded space: the latest generations, and every 2nd, 4th, ... one before them."""
    stride = 1
    while len(history) > MAX_HISTORY:
        stride *= 2
        history[:-_RECENT_HISTORY] = [row for row in history[:-_RECENT_HISTORY] if row["generation"] % stride == 1]


def _digest(arrays: Iterable[Array], text: str = "") -> str:
    digest = hashlib.sha256(text.encode())
    for array in arrays:
        digest.update(repr(array.shape).encode())
        for block in np.array_split(array, 1 + array.size // _CELLS_AT_ONCE):
            digest.update(np.where(np.isnan(block), np.nan, block).astype("<f8").tobytes())  # NaNs differ in their bits
    return digest.hexdigest()


def _describe(value: Any) -> str:
    """The same text in any process, so functions and other objects are known by name and never by address."""
    match value:
        case np.ndarray() | np.generic():
            return _describe(value.tolist())
        case None | bool() | int() | str() | Kernel():
            return repr(value)
        case Real():
            return repr(float(value)).removesuffix(".0")
        case Mapping():
            return "{" + ", ".join(sorted(f"{_describe(key)}: {_describe(item)}" for key, item in value.items())) + "}"
        case set() | frozenset():
            return _describe(sorted(map(_describe, value)))
        case list() | tuple() | range():
            return "[" + ", ".join(map(_describe, value)) + "]"
        case pd.DataFrame():
            return _digest([], value.to_csv())
        case partial():
            return _describe([value.func, value.args, value.keywords])
    return getattr(value, "__name__", None) or (type(value).__name__ if " at 0x" in repr(value) else repr(value))
