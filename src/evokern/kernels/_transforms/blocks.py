"""Transforms of an ordered block of columns, such as a spectrum."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from numbers import Integral
from typing import Self

import numpy as np
from scipy import sparse

from evokern._typing import Floats, Indices
from evokern.kernels._columns import Column, Label, Transform, as_label, values_of
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics


class Block(Transform):
    """Gives several features."""


@dataclass(frozen=True, repr=False)
class Band(Block):
    """The table's columns from `first` to `last`, in their own units and under one width."""

    first: Label
    last: Label

    name = "band"

    def __post_init__(self) -> None:
        self._set("first", as_label(self.first))
        self._set("last", as_label(self.last))

    @property
    def parts(self) -> tuple[Column, ...]:
        return self.first, self.last

    def positions(self, statistics: Statistics) -> Indices:
        return np.arange(statistics.position(self.first), statistics.position(self.last) + 1)

    def count(self, statistics: Statistics) -> int:
        return len(self.positions(statistics))

    def resolve(self, statistics: Statistics) -> Self:
        if self.count(statistics) < 2:
            raise ValueError(f"{self!r} needs its first column to come before its last.")
        return super().resolve(statistics)

    def values(self, inputs: Inputs) -> Floats:
        return inputs.unscaled[self.positions(inputs.statistics)]

    def pull(self, inputs: Inputs, slopes: Floats, out: Floats) -> None:
        out[self.positions(inputs.statistics)] += slopes

    def words(self, name: Callable[[Column], str]) -> str:
        return f"the band from {name(self.first)} to {name(self.last)}"


@dataclass(frozen=True, repr=False)
class _OfBlock(Block):
    block: Block

    def __post_init__(self) -> None:
        if not isinstance(self.block, Block):
            raise TypeError(f"{self.name} applies to a band(first, last) of columns; got {self.block!r}.")

    @property
    def parts(self) -> tuple[Column, ...]:
        return (self.block,)

    def count(self, statistics: Statistics) -> int:
        return self.block.count(statistics)

    def resolve(self, statistics: Statistics) -> Self:
        self.block.resolve(statistics)
        return self


class Normalized(_OfBlock):
    """The standard normal variate: each row of the band `block`, less its own mean and over its own deviation.

    A flat row gives 0.
    """

    name = "normalized"

    def values(self, inputs: Inputs) -> Floats:
        block = values_of(self.block, inputs)
        return (block - block.mean(axis=0)) / self._deviations(inputs)

    def pull(self, inputs: Inputs, slopes: Floats, out: Floats) -> None:
        values = values_of(self, inputs)
        across = slopes - slopes.mean(axis=0) - values * (slopes * values).mean(axis=0)
        self.block.pull(inputs, across / self._deviations(inputs), out)

    def words(self, name: Callable[[Column], str]) -> str:
        return f"the normalised shape of {name(self.block)}"

    def _deviations(self, inputs: Inputs) -> Floats:
        block = values_of(self.block, inputs)
        return np.where(np.ptp(block, axis=0) > 0, block.std(axis=0), np.inf)


@dataclass(frozen=True, repr=False)
class Derivative(_OfBlock):
    """The Savitzky-Golay derivative along the band `block`, of `order` 1 or 2.

    It comes from a parabola through each run of `window` columns, which must be an odd number.
    """

    _: KW_ONLY
    order: int = 1
    window: int = 7

    name = "derivative"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.order not in (1, 2):
            raise ValueError(f"The order of a derivative must be 1 or 2; got {self.order!r}.")
        if not isinstance(self.window, Integral) or self.window < 3 or self.window % 2 == 0:
            raise ValueError(f"window must be an odd whole number from 3 up; got {self.window!r}.")
        self._set("order", int(self.order))
        self._set("window", int(self.window))

    def count(self, statistics: Statistics) -> int:
        return self.block.count(statistics) - self.window + 1

    def resolve(self, statistics: Statistics) -> Self:
        super().resolve(statistics)
        if self.count(statistics) < 2:
            raise ValueError(f"{self!r} needs a band of more columns than its window of {self.window}.")
        return self

    def filter(self, statistics: Statistics) -> sparse.csr_array:
        """The matrix that takes the band's features to its own."""
        return _filter(self.block.count(statistics), self.window, self.order)

    def values(self, inputs: Inputs) -> Floats:
        return self.filter(inputs.statistics) @ values_of(self.block, inputs)

    def pull(self, inputs: Inputs, slopes: Floats, out: Floats) -> None:
        self.block.pull(inputs, self.filter(inputs.statistics).T @ slopes, out)

    def words(self, name: Callable[[Column], str]) -> str:
        return f"the {'slope' if self.order == 1 else 'curvature'} of {name(self.block)}"


@lru_cache(maxsize=32)
def _filter(length: int, window: int, order: int) -> sparse.csr_array:
    from scipy.signal import savgol_coeffs

    taps = savgol_coeffs(window, 2, deriv=order, use="dot")
    return sparse.diags_array(list(taps), offsets=range(window), shape=(length - window + 1, length), format="csr")
