"""The numbers in a formula that tuning may move, each with its prior."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from evokern._priors import LENGTH, TruncatedNormal
from evokern._typing import Floats


class Constants(NamedTuple):
    """One tunable field: a single value, or one per column. Gradients are in its log, or if it is signed, in itself."""

    name: str
    values: Floats
    typical: Floats  # what the data would suggest before any tuning
    range: TruncatedNormal = LENGTH
    unit: Floats | float = 1.0

    def offsets(self) -> Floats:
        return (self.values - self.typical) / self.unit if self.range.signed else np.log(self.values / self.typical)


def finite_number(name: str, value: Any, *, positive: bool = False) -> float:
    if type(value) is not float and (not isinstance(value, Real) or isinstance(value, bool)):
        raise TypeError(f"{name} must be a number; got {value!r}.")
    if not (0 if positive else -np.inf) < float(value) < np.inf:
        raise ValueError(f"{name} must be {'positive and ' * positive}finite; got {value!r}.")
    return float(value)


def positive_floats(name: str, values: tuple[Any, ...]) -> tuple[float, ...]:
    if set(map(type, values)) == {float} and min(values) > 0 and sum(values) < np.inf:  # a NaN fails the last
        return values
    return tuple(finite_number(name, value, positive=True) for value in values)
