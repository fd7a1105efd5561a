"""From the search and resource options to an estimator."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from evokern._cli.files import split_setting
from evokern._cli.learning.training import Training
from evokern._cli.options import MachineOptions, SearchOptions
from evokern._estimators.evolved import EvolvedKernelClassifier, EvolvedKernelRegressor
from evokern._estimators.evolved_base import EvolvedKernel
from evokern._fitting.chronology import time_splitter
from evokern._tables.classes import class_index
from evokern._typing import Array
from evokern.search import _BY_NAME, Search

_TIME_FOLDS = 5

# The settings of a search object, and the flags that set them.
_STEERING = {
    "generations": "--generations",
    "population_size": "--population-size",
    "initial": "--initial",
    "leaves": "--leaf",
    "operators": "--operator",
    "max_leaves": "--max-leaves",
}


def build_estimator(training: Training, options: SearchOptions, machine: MachineOptions) -> EvolvedKernel:
    if not 0 <= options.seed < 2**32:
        raise ValueError(f"--seed must be from 0 to {2**32 - 1}; got {options.seed}.")
    settings: dict[str, Any] = {
        "search": _search(options),
        "time_budget": options.time_budget,
        "random_state": options.seed,
        "ensemble_size": "auto" if options.ensemble_size is None else options.ensemble_size,
        "scoring": options.scoring,
        "cv": _time_folds(training.times) if training.times is not None else None,
        "kinds": training.kinds or None,
        "descriptors": training.descriptors,
        "n_jobs": machine.jobs,
        "memory_limit": machine.memory_limit,
        "solver": machine.solver,
    }
    if training.task == "classification":
        if options.noise != "auto" or options.target_range != "auto" or training.data.errors is not None:
            raise ValueError("--noise, --std and --target-range are for regression, not classes. See --task.")
        if options.law is not None:
            raise ValueError("--law is for regression, not classes. See --task.")
        return EvolvedKernelClassifier(**settings, class_weight=_class_weight(options.class_weight, training))
    if options.class_weight:
        raise ValueError("--class-weight is for classification, and this is a regression. See --task.")
    target_range = _target_range(options.target_range)
    return EvolvedKernelRegressor(**settings, noise=options.noise, target_range=target_range, law=options.law)


def workers(machine: MachineOptions) -> AbstractContextManager[Any]:
    """The context in which to fit: on a Dask cluster, or here."""
    if machine.scheduler is None:
        return nullcontext()
    from evokern.search._cluster import connect

    return connect(machine.scheduler)


def _time_folds(times: Array) -> BaseCrossValidator:
    if len(times) < 2 * (_TIME_FOLDS + 1):
        raise ValueError(f"{len(times)} rows are too few to validate in time order.")
    return time_splitter(times, _TIME_FOLDS)


def _search(options: SearchOptions) -> Search | str:
    given = {name: getattr(options, name) for name in _STEERING if getattr(options, name) not in (None, [])}
    if not given:
        return options.search
    search = _BY_NAME[options.search]()
    if foreign := [_STEERING[name] for name in given if name not in search.get_params()]:
        raise ValueError(f"--search {options.search} takes no {' or '.join(foreign)}.")
    return search.set_params(**given)


def _target_range(text: str) -> str | tuple[float | None, float | None] | None:
    if text in ("auto", "none"):
        return text if text == "auto" else None
    try:
        low, high = (float(end) if end.strip() else None for end in text.split(":"))
    except ValueError:
        raise ValueError(f"--target-range is written like 0:100, 0: or :1, or is auto or none; got {text!r}.") from None
    return low, high


def _class_weight(settings: list[str] | None, training: Training) -> str | dict[Any, float] | None:
    if not settings:
        return None
    if settings == ["balanced"]:
        return "balanced"
    classes = np.unique(training.data.y).tolist()
    weights = dict.fromkeys(classes, 1.0)
    for setting in settings:
        label, weight = split_setting(setting, "--class-weight", "fraud=5, or the one word balanced")
        position = class_index(classes, label)
        try:
            weights[classes[position]] = float(weight)
        except ValueError:
            raise ValueError(f"The weight of the class {label!r} must be a number; got {weight!r}.") from None
    return weights
