"""An estimator's arguments, checked and in the form in which a fit uses them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np

from evokern._gp.candidate import Ridge
from evokern._gp.noise import NOISE_KINDS, LearnedNoise
from evokern._gp.solvers.choosing import SOLVERS
from evokern._likelihoods.losses import LOSSES
from evokern._likelihoods.transforms import TRANSFORMS, TargetTransform, is_transform
from evokern._runtime.resources import memory_in_bytes
from evokern.kernels._columns import Label
from evokern.kernels._statistics import Scaling
from evokern.search import _BY_NAME, Progress, Search


class LawSettings(NamedTuple):
    text: str
    is_logged: bool | None  # None leaves it to the rows


@dataclass(frozen=True, eq=False)
class Settings:
    """Those of every fit. A `loss` or `target_transform` of "auto" is left to the search."""

    is_classification: bool
    alpha: Ridge
    cv: Any
    scaling: Scaling | Literal["auto"]
    fit_intercept: bool | str
    kinds: Mapping[Label, str] | None
    descriptors: Any
    solver: str
    n_centers: int | None
    memory: float  # bytes
    loss: str
    target_transform: TargetTransform
    class_weight: Any
    scoring: Any
    noise: LearnedNoise = field(default_factory=LearnedNoise)
    target_range: tuple[float | None, float | None] | None = None  # with any pair, counts are recognised
    law: LawSettings | None = None  # then `target_transform` is that of the law's residuals, which is None

    @classmethod
    def of(cls, given: Any, is_classification: bool) -> "Settings":
        """From anything that has the arguments as attributes."""
        if given.n_centers is not None and not (isinstance(given.n_centers, Integral) and int(given.n_centers) > 1):
            raise ValueError(f"n_centers must be a whole number from 2 up, or None; got {given.n_centers!r}.")
        losses = [name for name, loss in LOSSES.items() if "classification" in loss.tasks]
        law = _law(given)
        return cls(
            is_classification=is_classification,
            alpha=_ridge(given.alpha),
            cv=given.cv,
            scaling=_choice(given, "scaling", "auto", "standard", "minmax", None),
            fit_intercept=_choice(given, "fit_intercept", "auto", True, False, "mean"),
            kinds=given.kinds,
            descriptors=given.descriptors,
            solver=_choice(given, "solver", "auto", *SOLVERS),
            n_centers=None if given.n_centers is None else int(given.n_centers),
            memory=memory_in_bytes(given.memory_limit),
            loss=_choice(given, "loss", *losses, "auto") if is_classification else "squared",
            target_transform=None if is_classification or law else _target_transform(given),
            class_weight=getattr(given, "class_weight", None),
            scoring=getattr(given, "scoring", None),
            noise=LearnedNoise() if is_classification else _noise(given),
            target_range=None if is_classification else _target_range(given.target_range),
            law=law,
        )


@dataclass(frozen=True, eq=False)
class SearchSettings:
    """Those of a fit that searches."""

    strategy: Search
    time_budget: float | None
    seconds: float  # for this search, which shares the budget with those for other targets
    max_members: int
    n_jobs: int | None
    random_state: Any
    callback: Callable[[Progress], bool | None] | None
    verbose: int
    arguments: dict[str, Any]  # all of the estimator's, by which a search that carries on is recognised

    @classmethod
    def of(cls, given: Any) -> "SearchSettings":
        strategy, budget, size = strategy_for(given.search), given.time_budget, given.ensemble_size
        if budget is not None and not (isinstance(budget, Real) and float(budget) > 0):
            raise ValueError(f"time_budget must be a positive number of seconds or None; got {budget!r}.")
        if size != "auto" and not (isinstance(size, Integral) and int(size) >= 1):
            raise ValueError(f"ensemble_size must be 'auto' or a whole number from 1 up; got {size!r}.")
        if given.callback is not None and not callable(given.callback):
            raise TypeError(f"callback must be a function of one argument, or None; got {given.callback!r}.")
        return cls(
            strategy=strategy,
            time_budget=given.time_budget,
            seconds=given.time_budget or math.inf,
            max_members=strategy._conventions.ensemble_size if size == "auto" else int(size),
            n_jobs=given.n_jobs,
            random_state=given.random_state,
            callback=given.callback,
            verbose=given.verbose,
            arguments=given.get_params(deep=False),
        )


def strategy_for(search: Any) -> Search:
    if isinstance(search, Search):
        return search
    if not isinstance(search, str) or search not in _BY_NAME:
        raise ValueError(f"search must be one of {list(_BY_NAME)} or a search object; got {search!r}.")
    return _BY_NAME[search]()


def _ridge(given: Any) -> Ridge:
    if isinstance(given, str) and given == "auto":
        return None
    is_list = isinstance(given, list | tuple) or np.ndim(given) == 1
    choices = list(given) if is_list else [given]
    if not choices or not all(isinstance(alpha, Real) and 0 <= float(alpha) < np.inf for alpha in choices):
        raise ValueError(f"alpha must be 'auto', a number from 0 up, or a list of such; got {given!r}.")
    return tuple(map(float, choices)) if len(choices) > 1 else float(choices[0])


def _target_transform(given: Any) -> TargetTransform:
    if not isinstance(transform := given.target_transform, Real) or isinstance(transform, bool):
        return _choice(given, "target_transform", *TRANSFORMS, "auto")
    if not is_transform(transform):
        raise ValueError(f"A power as target_transform lies between -10 and 10, and for 0 is 'log'; got {transform!r}.")
    return float(transform)


def _law(given: Any) -> LawSettings | None:
    if (text := getattr(given, "law", None)) is None:
        return None
    if (transform := _target_transform(given)) not in (None, "log", "auto"):
        raise ValueError(f"With a law, target_transform must be None, 'log' or 'auto'; got {transform!r}.")
    is_open = transform == "auto" and _noise(given).kind != "constant"  # logs suit a noise that grows with the target
    return LawSettings(text, None if is_open else transform == "log")


def _noise(given: Any) -> LearnedNoise:
    return given.noise if isinstance(given.noise, LearnedNoise) else LearnedNoise(_choice(given, "noise", *NOISE_KINDS))


def _target_range(given: Any) -> tuple[float | None, float | None] | None:
    if given is None or (isinstance(given, str) and given == "auto"):
        return None if given is None else (None, None)
    ends = list(given) if isinstance(given, list | tuple | np.ndarray) else []
    if len(ends) != 2 or not all(end is None or (isinstance(end, Real) and not math.isnan(end)) for end in ends):
        raise ValueError(f"target_range must be 'auto', None, or (low, high) with None for no bound; got {given!r}.")
    low, high = (None if end is None else float(end) for end in ends)
    if low is not None and high is not None and low >= high:
        raise ValueError(f"The low end of target_range must be below its high end; got {given!r}.")
    return None if low is None and high is None else (low, high)


def _choice(given: Any, name: str, *choices: Any) -> Any:
    if not isinstance(value := getattr(given, name), str | bool | np.bool_ | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value
