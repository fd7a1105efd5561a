"""The product and the ratio of two columns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from evokern._typing import Floats
from evokern.kernels._columns import Column, Label, Transform, as_label
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics
from evokern.kernels._transforms.powers import check_positive, training_range

_RATIO_REACH = 2.0


@dataclass(frozen=True, repr=False)
class _OfTwoColumns(Transform):
    first: Label
    second: Label

    def __post_init__(self) -> None:
        self._set("first", as_label(self.first))
        self._set("second", as_label(self.second))

    @property
    def parts(self) -> tuple[Column, ...]:
        return self.first, self.second

    def values(self, inputs: Inputs) -> Floats:
        first, second = inputs.unscaled[self.positions(inputs.statistics)]
        return (first * self._factor(second, inputs.statistics)[0])[None]

    def pull(self, inputs: Inputs, slopes: Floats, out: Floats) -> None:
        first, second = self.positions(inputs.statistics)
        factor, its_slope = self._factor(inputs.unscaled[second], inputs.statistics)
        out[first] += slopes[0] * factor
        out[second] += slopes[0] * inputs.unscaled[first] * its_slope

    def _factor(self, second: Floats, statistics: Statistics) -> tuple[Floats, Floats | float]:
        """What multiplies the first column, and its slope in the second."""
        return second, 1.0


class ColumnProduct(_OfTwoColumns):
    """The column `first` times the column `second`."""

    name = "product"

    def words(self, name: Callable[[Column], str]) -> str:
        return f"{name(self.first)} times {name(self.second)}"


class Ratio(_OfTwoColumns):
    """The column `first` over the column `second`, which must be positive."""

    name = "ratio"

    def resolve(self, statistics: Statistics) -> Self:
        check_positive(super().resolve(statistics), self.second, statistics)
        return self

    def words(self, name: Callable[[Column], str]) -> str:
        return f"{name(self.first)} over {name(self.second)}"

    def knee(self, statistics: Statistics) -> float:
        """Below this the reciprocal of the second column goes on as a straight line."""
        return training_range(self.second, statistics)[0] / _RATIO_REACH

    def _factor(self, second: Floats, statistics: Statistics) -> tuple[Floats, Floats]:
        reciprocal = 1 / second.clip(self.knee(statistics))
        return reciprocal * (2 - second * reciprocal), -reciprocal * reciprocal
