"""A category read through the descriptors of its levels."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from evokern._tables.descriptors import Descriptors
from evokern._typing import Floats
from evokern.kernels._columns import Column, Label, Transform, as_label
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import CATEGORY_SPREAD, Statistics


@dataclass(frozen=True, repr=False)
class OfLevels(Transform):
    column: Label

    def __post_init__(self) -> None:
        self._set("column", as_label(self.column))

    @abstractmethod
    def by_level(self, statistics: Statistics) -> Floats:
        """Shape (levels + 1, features), with an unseen level last."""

    @property
    def parts(self) -> tuple[Column, ...]:
        return (self.column,)

    def descriptors(self, statistics: Statistics) -> Descriptors:
        if (position := statistics.position(self.column)) not in statistics.descriptors:
            raise ValueError(f"{self!r} needs descriptors for the levels of {self.column!r}.")
        return statistics.descriptors[position]

    def count(self, statistics: Statistics) -> int:
        return self.by_level(statistics).shape[1]

    def resolve(self, statistics: Statistics) -> Self:
        self.by_level(statistics)
        return self

    def values(self, inputs: Inputs) -> Floats:
        codes = inputs.table.values[:, inputs.statistics.position(self.column)]
        return self.by_level(inputs.statistics)[np.nan_to_num(codes, nan=-1).astype(int)].T

    def pull(self, inputs: Inputs, slopes: Floats, out: Floats) -> None:
        """A category has no slope."""

    def centre(self, statistics: Statistics) -> Floats:
        return self.by_level(statistics)[:-1].mean(axis=0)

    def reach(self, statistics: Statistics) -> float:
        return 0.0


class Coordinates(OfLevels):
    """All the descriptors at once, which is how a smooth or straight leaf reads the plain column."""

    name = "coordinates"

    def by_level(self, statistics: Statistics) -> Floats:
        return self.descriptors(statistics).coordinates

    def words(self, name: Callable[[Column], str]) -> str:
        return f"the descriptors of {name(self.column)}"

    def spread(self, statistics: Statistics) -> float:
        return CATEGORY_SPREAD


@dataclass(frozen=True, repr=False)
class Descriptor(OfLevels):
    """The descriptor named `key` of the levels of `column`, in standard deviations over those levels."""

    key: str

    name = "descriptor"

    def by_level(self, statistics: Statistics) -> Floats:
        known = self.descriptors(statistics)
        if self.key not in known.names:
            raise ValueError(f"The levels of {self.column!r} have no descriptor {self.key!r} that varies.")
        return known.values[:, [known.names.index(self.key)]]

    def words(self, name: Callable[[Column], str]) -> str:
        return f"the {self.key} of {name(self.column)}"

    def spread(self, statistics: Statistics) -> float:
        return 1.0
