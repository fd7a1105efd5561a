"""What is wanted of each target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from evokern._tables.classes import class_index
from evokern._tables.names import find_column
from evokern._typing import Array, Floats, Indices

_SIGNS = {"max": 1.0, "min": -1.0, "explore": 1.0}


@dataclass(frozen=True, eq=False)
class Goal:
    """Each of the `aims` is a target to raise (sign 1), to lower (-1), to bring to a value (0), or else to learn.

    With no aims, the goal is to pass: to keep to the limits, and no more.
    """

    aims: Indices
    signs: Floats
    values: Floats
    is_exploring: bool
    limits: Floats  # (targets, 2)

    @classmethod
    def read(cls, given: Any, names: Sequence[str], limits: Floats) -> "Goal":
        """One goal for several targets is for those without limits, unless all have them."""
        if isinstance(given, str) and given == "pass":
            if np.isinf(limits).all():
                raise ValueError(f"The goal 'pass' needs a limit among the constraints, such as '{names[0]} >= 80'.")
            return cls(np.empty(0, dtype=np.intp), np.empty(0), np.empty(0), False, limits)
        if isinstance(given, Mapping):
            wishes = {_target(key, names): wish for key, wish in given.items()}
        elif isinstance(given, list | tuple):
            if len(given) != len(names):
                raise ValueError(f"goal has {len(given)} entries, and the model has {len(names)} target(s).")
            wishes = dict(enumerate(given))
        else:
            is_free = np.isinf(limits).all(axis=1)
            wishes = dict.fromkeys(np.flatnonzero(is_free | ~is_free.any()).tolist(), given)
        wishes = {target: wish for target, wish in wishes.items() if wish is not None}
        for wish in wishes.values() or [given]:
            is_value = isinstance(wish, Real) and not isinstance(wish, bool) and np.isfinite(float(wish))
            if not (is_value or (isinstance(wish, str) and wish in _SIGNS)):
                raise ValueError(f"A goal is 'max', 'min', 'explore', a value to reach, or 'pass' alone; got {wish!r}.")
        exploring = {wish == "explore" for wish in wishes.values()}
        if len(exploring) > 1:
            raise ValueError("The goal 'explore' cannot be traded off against other goals.")
        signs = np.array([_SIGNS.get(wish, 0.0) for wish in wishes.values()])
        values = np.array([0.0 if wish in _SIGNS else float(wish) for wish in wishes.values()])
        return cls(np.array(list(wishes)), signs, values, exploring.pop(), limits)

    @classmethod
    def of_classes(cls, given: Any, classes: Array) -> "Goal":
        """The targets are the classes' shares. To pass is to have most of the one that is wanted."""
        names, limits = list(map(str, classes)), np.tile([-np.inf, np.inf], (len(classes), 1))
        if str(given) == "explore" and "explore" not in names:
            return cls.read(given, names, limits)
        try:
            limits[class_index(classes, str(given)), 0] = 0.5
        except ValueError as error:
            raise ValueError(f"The goal for a classifier is the class that you want, or 'explore'. {error}") from None
        return cls.read("pass", names, limits)

    @property
    def is_passing(self) -> bool:
        return not len(self.aims)

    @property
    def concerned(self) -> Indices:
        """The targets that have an aim or a limit."""
        return np.union1d(self.aims, np.flatnonzero(np.isfinite(self.limits).any(axis=1)))

    def utilities(self, targets: Floats) -> Floats:
        """From (..., targets) to (..., aims), where more is better."""
        own = targets[..., self.aims]
        return np.where(self.signs == 0, -np.abs(own - self.values), self.signs * own)

    def excess(self, targets: Floats) -> Floats:
        """How far each target is outside its limits."""
        return np.abs(targets - targets.clip(*self.limits.T))

    def is_met(self, targets: Floats) -> Array:
        return np.asarray(~self.excess(targets).any(axis=-1))


def _target(key: Any, names: Sequence[str]) -> int:
    try:
        return find_column(key, names)
    except ValueError as error:
        raise ValueError(f"The goal names an unknown target. {error}") from None
