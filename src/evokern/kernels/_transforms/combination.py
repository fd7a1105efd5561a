"""A linear combination of columns, whose weights are learned."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from evokern._priors import COMBINATION_WEIGHT
from evokern._typing import Floats
from evokern.kernels._columns import Column, Transform, as_columns, centre_of, changed, pull, spread_of, values_of
from evokern.kernels._constants import Constants, finite_number
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Statistics

_NAMED = 4


@dataclass(frozen=True, repr=False)
class Combination(Transform):
    """The sum of each weight times its column's departure from its mean. Left out, the weights count each alike.

    The columns may be transforms, so a combination of logs is the log of a product of powers.
    """

    columns: Any
    weights: Any = None

    name = "combination"

    def __post_init__(self) -> None:
        self._set("columns", as_columns(self.columns))
        if self.weights is not None:
            if not isinstance(self.weights, Iterable):
                raise TypeError(f"combination takes a list of weights, one for each column; got {self.weights!r}.")
            self._set("weights", weights := tuple(finite_number("A weight", weight) for weight in self.weights))
            if len(weights) != len(self.columns):
                raise ValueError(f"combination has {len(weights)} weights for {len(self.columns)} column(s).")

    @property
    def parts(self) -> tuple[Column, ...]:
        return self.columns

    def resolve(self, statistics: Statistics) -> Self:
        super().resolve(statistics)
        if any(isinstance(part, Transform) and part.count(statistics) > 1 for part in self.columns):
            raise ValueError("combination takes single columns, and not a band of them.")
        parts = [part.resolve(statistics) if isinstance(part, Transform) else part for part in self.columns]
        resolved = replace(self, columns=parts)
        return resolved if self.weights else replace(resolved, weights=resolved.units(statistics).tolist())

    def units(self, statistics: Statistics) -> Floats:
        """The weights that count each column alike, and give a spread of about 1."""
        return len(self.columns) ** -0.5 / np.array([spread_of(part, statistics) for part in self.columns])

    def centres(self, statistics: Statistics) -> Floats:
        return np.concatenate([centre_of(part, statistics) for part in self.columns])

    def values(self, inputs: Inputs) -> Floats:
        return np.dot([self.weights], self._departures(inputs))

    def pull(self, inputs: Inputs, slopes: Floats, out: Floats) -> None:
        for part, weight in zip(self.columns, self.weights, strict=True):
            pull(part, inputs, weight * slopes, out)

    def words(self, name: Callable[[Column], str]) -> str:
        shown = self.columns if len(self.columns) <= _NAMED else self.columns[: _NAMED - 1]
        rest = [f"{len(self.columns) - len(shown)} more"] * (len(shown) < len(self.columns))
        return f"a weighted sum of ({', '.join([*map(name, shown), *rest])})"

    def centre(self, statistics: Statistics) -> Floats:
        return np.zeros(1)

    def spread(self, statistics: Statistics) -> float:
        return 1.0

    def constants(self, statistics: Statistics) -> list[Constants]:
        own = Constants(
            "weights", np.array(self.weights), np.zeros(len(self.weights)), COMBINATION_WEIGHT, self.units(statistics)
        )
        return [own, *(group for _, part in self._inner() for group in part.constants(statistics))]

    def with_constants(self, values: Iterator[float]) -> Self:
        weights = tuple(next(values) for _ in self.weights)
        parts = tuple(part.with_constants(values) if isinstance(part, Transform) else part for part in self.columns)
        return changed(self, columns=parts, weights=weights)

    def tangents(self, inputs: Inputs) -> list[Floats]:
        inner = (weight * each for weight, part in self._inner() for each in part.tangents(inputs))
        return [self._departures(inputs), *inner]

    def _inner(self) -> Iterator[tuple[float, Transform]]:
        return (pair for pair in zip(self.weights, self.columns, strict=True) if isinstance(pair[1], Transform))

    def _departures(self, inputs: Inputs) -> Floats:
        def compute(inputs: Inputs) -> Floats:
            values = np.concatenate([values_of(part, inputs) for part in self.columns])
            return values - self.centres(inputs.statistics)[:, None]

        return inputs.derived(self.columns, compute)
