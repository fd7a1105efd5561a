"""The mean of a Gaussian process: what a network adds its kernel functions to."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from evokern._lowering.features import Row
from evokern._lowering.vectors import Vector, constant
from evokern._typing import Floats, Indices
from evokern.kernels._inputs import Inputs


class Mean(ABC):
    """A function of the inputs, in the units of the network's outputs.

    Its `basis` holds its slopes in the constants that were fitted to the rows. The network gives those a flat prior,
    and adds their uncertainty to its own, as in universal kriging.
    """

    @property
    def positions(self) -> Indices:
        """Of the columns that it reads."""
        return np.empty(0, dtype=np.intp)

    @abstractmethod
    def values(self, inputs: Inputs) -> Floats:
        """Broadcasts to (rows, outputs)."""

    @abstractmethod
    def basis(self, inputs: Inputs) -> Floats:
        """Shape (rows, constants)."""

    @abstractmethod
    def gradient(self, inputs: Inputs) -> Floats:
        """In the columns' own units. Broadcasts to (rows, outputs, columns)."""

    @abstractmethod
    def lowered(self, row: Row) -> Vector:
        """`values` as an expression."""

    @abstractmethod
    def lowered_basis(self, row: Row) -> Vector:
        """`basis` as an expression."""


@dataclass(frozen=True, eq=False)
class Constant(Mean):
    """One `bias` for each output, which is an intercept if it was fitted."""

    bias: Floats
    is_fitted: bool

    def values(self, inputs: Inputs) -> Floats:
        return self.bias

    def basis(self, inputs: Inputs) -> Floats:
        return np.ones((len(inputs), int(self.is_fitted)))

    def gradient(self, inputs: Inputs) -> Floats:
        return np.zeros(1)

    def lowered(self, row: Row) -> Vector:
        return constant(self.bias)

    def lowered_basis(self, row: Row) -> Vector:
        return constant(np.ones(int(self.is_fitted)))
