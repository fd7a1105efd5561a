"""A fitted network: a weighted sum of kernel functions, and its uncertainty."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from evokern._inference.solving import bias_uncertainty, explained_variance
from evokern._linalg.inverses import Inverse, factorise
from evokern._runtime.caching import cached
from evokern._tables.table import Table
from evokern._typing import Floats
from evokern.kernels import Kernel
from evokern.kernels._gram import cross_gram, diagonal, gram_product, upper_gram
from evokern.kernels._inputs import Inputs

_CHUNK_ENTRIES = 2**21


@dataclass(frozen=True, eq=False)
class Network:
    """f(x) = kernel(x, centres) @ weights + bias.

    Variances are those of a Gaussian process that observed the first `len(noise)` centres with that noise, in the
    kernel's units. For an exact network that is all of them.
    """

    kernel: Kernel
    centres: Inputs
    weights: Floats  # (centres, outputs)
    bias: Floats  # (outputs,)
    noise: Floats
    intercept: bool

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without the factorisation

    def outputs(self, table: Table, term: Kernel | None = None) -> Floats:
        """Shape (rows, outputs). Given an additive term of the kernel, that term's share, without the bias."""
        outputs = np.empty((len(table), len(self.bias)))
        for rows, inputs in self._chunks(table, table.values.shape[1]):
            outputs[rows] = gram_product(term or self.kernel, inputs, self.centres, self.weights)
        return outputs + self.bias if term is None else outputs

    def variances(self, table: Table) -> Floats:
        """Of the noise-free output at each row; never negative."""
        variances = np.empty(len(table))
        for rows, inputs in self._chunks(table, max(len(self.noise), table.values.shape[1])):
            cross = cross_gram(self.kernel, inputs, self._observed).T
            variances[rows] = diagonal(self.kernel, inputs) - explained_variance(self._inverse, cross, self.intercept)
        return np.abs(variances)  # a multiquadric's come out negated, and their size still grows away from the data

    def covariance(self, table: Table, term: Kernel | None = None) -> Floats:
        """Of the noise-free outputs, or of one additive term's share, shape (rows, rows)."""
        if not len(table):
            return np.empty((0, 0))
        inputs, kernel = Inputs(table, self.centres.statistics), term or self.kernel
        cross = cross_gram(kernel, inputs, self._observed).T
        covariance = cross_gram(kernel, inputs, inputs) - cross.T @ self._inverse.apply(cross)
        if self.intercept:
            # A term has no bias of its own, only the part that it trades with the network's.
            through_bias = bias_uncertainty(self._inverse, cross)
            if term is not None:
                through_bias -= bias_uncertainty(self._inverse, np.zeros((len(cross), 1)))
            covariance += np.outer(through_bias, through_bias)
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 0))
        return (covariance + covariance.T) / 2

    def release(self) -> None:
        """Free the factorisation behind the variances; it is made again when they are next needed."""
        vars(self).pop("_inverse", None)

    def _chunks(self, table: Table, entries_per_row: int) -> Iterator[tuple[slice, Inputs]]:
        length = max(64, _CHUNK_ENTRIES // entries_per_row)
        for start in range(0, len(table), length):
            rows = slice(start, start + length)
            yield rows, Inputs(table.take(rows), self.centres.statistics)

    @cached
    def _observed(self) -> Inputs:
        return self.centres.take(slice(len(self.noise)))

    @cached
    def _inverse(self) -> Inverse:
        gram = upper_gram(self.kernel, self._observed)
        return factorise(gram, self.noise, definite=self.kernel.is_positive_semidefinite)
