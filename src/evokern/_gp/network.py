"""A fitted network: a weighted sum of kernel functions, and its uncertainty."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular

from evokern._gp.means import Mean
from evokern._gp.solving import explained_variance
from evokern._linalg.inverses import Cholesky, Inverse, factorise
from evokern._lowering import kernels as lowering
from evokern._lowering.features import Row
from evokern._lowering.interpreter import Interpreter
from evokern._lowering.program import Program
from evokern._lowering.vectors import CannotLower, Vector, elementwise, join
from evokern._runtime.caching import cached
from evokern._tables.table import Table
from evokern._typing import Floats, Indices
from evokern.kernels import Kernel
from evokern.kernels._extent import Extent
from evokern.kernels._gram import cross_gram, diagonal, gram_product, upper_gram
from evokern.kernels._inputs import Inputs

_CHUNK_ENTRIES = 2**21
_CACHED_ENTRIES = 2**16
_FEW_ROWS = 64
_MOST_PARTS = 200  # each adds half a millisecond to the first prediction
_LARGE_WEIGHT = 1e3
_TINY, _LEAST_PRECISION = 1e-150, 1e-13
_LARGEST = 1e290  # of outputs and variances, which leaves room to scale and add them


class _Factors(NamedTuple):
    """H = (K + noise)^-1. For the mean's basis B, `root` times its transpose is (B'HB)^-1, and `to_mean` is HB root."""

    inverse: Inverse
    root: Floats
    to_mean: Floats


@dataclass(frozen=True, eq=False)
class Network:
    """f(x) = mean(x) + kernel(x, centres) @ weights.

    Variances are those of a Gaussian process that observed the first `len(noise)` centres with that noise, in the
    kernel's units. For an exact network that is all of them.
    """

    kernel: Kernel
    centres: Inputs
    weights: Floats  # (centres, outputs)
    mean: Mean
    noise: Floats

    @property
    def n_outputs(self) -> int:
        return self.weights.shape[1]

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without the caches

    def outputs(self, table: Table, term: Kernel | None = None) -> Floats:
        """Shape (rows, outputs). Given an additive term of the kernel, that term's share, without the mean."""
        if term is None and (len(table) <= _FEW_ROWS or self._shows_rounding) and self._quick_outputs:
            outputs = self._quick_outputs(table.values)
            if np.count_nonzero(np.abs(outputs) < _LARGEST) == outputs.size:  # or a law may have no value there
                return outputs
        outputs = np.empty((len(table), self.n_outputs))
        with np.errstate(over="ignore", invalid="ignore"):
            for rows, inputs in self._chunks(table, table.values.shape[1]):
                outputs[rows] = gram_product(term or self.kernel, inputs, self.centres, self.weights)
                if term is None:
                    outputs[rows] += self.mean.values(inputs)
        return self._checked(outputs, table)

    def variances(self, table: Table) -> Floats:
        """Of the noise-free output at each row; never negative."""
        variances = np.empty(len(table))
        with np.errstate(over="ignore", invalid="ignore"):
            for rows, inputs in self._chunks(table, max(len(self.noise), table.values.shape[1])):
                cross, prior = self._priors(inputs)
                explained = explained_variance(self._factors.inverse, cross, intercept=False)
                variances[rows] = prior - explained + np.square(self.through_mean(inputs, cross)).sum(axis=1)
        # A multiquadric's come out negated, and their size still grows away from the data.
        return self._checked(np.abs(variances), table)

    def covariance(self, table: Table, term: Kernel | None = None) -> Floats:
        """Of the noise-free outputs, or of one additive term's share, shape (rows, rows)."""
        if not len(table):
            return np.empty((0, 0))
        inputs, kernel = Inputs(table, self.centres.statistics), term or self.kernel
        with np.errstate(over="ignore", invalid="ignore"):
            cross = cross_gram(kernel, inputs, self._observed).T
            covariance = cross_gram(kernel, inputs, inputs) - cross.T @ self._factors.inverse.apply(cross)
            # A term has no mean of its own, only the part that it trades with the network's.
            through_mean = self.through_mean(inputs, cross) if term is None else cross.T @ self._factors.to_mean
            covariance += through_mean @ through_mean.T
        np.fill_diagonal(covariance, np.maximum(self._checked(covariance.diagonal(), table), 0))
        return (covariance + covariance.T) / 2

    def residuals_without(self, groups: Indices) -> Floats:
        """Of an exact network at each centre, had it not seen that centre's group. Shape (centres, outputs)."""
        inverse, _, to_mean = self._factors
        precision, residuals = inverse.apply(np.eye(len(groups))) - to_mean @ to_mean.T, np.empty_like(self.weights)
        for rows in (groups == group for group in np.unique(groups)):
            residuals[rows] = np.linalg.lstsq(precision[rows][:, rows], self.weights[rows], rcond=None)[0]
        return residuals

    def lowered_outputs(self, row: Row) -> Vector:
        """`outputs` as an expression."""
        return lowering.cross(self.kernel, row, self.centres) @ self.weights + self.mean.lowered(row)

    def lowered_variance(self, row: Row) -> Vector:
        """`variances` as an expression. It holds a square matrix with a row for each observed centre."""
        cross, (inverse, root, to_mean) = lowering.cross(self.kernel, row, self._observed), self._factors
        if isinstance(inverse, Cholesky):
            # ONNX cannot substitute. An inverse is as accurate only once pivoting has sorted the factor's scales.
            factor, order = qr(np.triu(inverse.triangle), mode="r", pivoting=True)
            whitened = cross[order] @ solve_triangular(factor, np.eye(cross.length))
            explained = whitened * whitened
        else:
            explained = cross * (cross @ inverse.apply(np.eye(cross.length)))
        variance = lowering.diagonal(self.kernel, row, self._observed) - explained.sum()
        if root.size:
            through_mean = self.mean.lowered_basis(row) @ root - cross @ to_mean
            variance += (through_mean * through_mean).sum()
        return elementwise("maximum", variance, variance * -1)

    def release(self) -> None:
        """Free the factorisation behind the variances; it is made again when they are next needed."""
        vars(self).pop("_factors", None)

    def through_mean(self, inputs: Inputs, cross: Floats) -> Floats:
        """The rows whose products the mean's fitted constants add to the covariance. `cross` is (centres, rows)."""
        return self.mean.basis(inputs) @ self._factors.root - cross.T @ self._factors.to_mean

    def _priors(self, inputs: Inputs) -> tuple[Floats, Floats]:
        """The kernel between the observed centres and these rows, and at each row alone."""
        if len(inputs) <= _FEW_ROWS and self._quick_priors:
            both = self._quick_priors(inputs.table.values)
            return both[:, :-1].T, both[:, -1]
        return cross_gram(self.kernel, inputs, self._observed).T, diagonal(self.kernel, inputs)

    def _chunks(self, table: Table, entries_per_row: int) -> Iterator[tuple[slice, Inputs]]:
        length = max(64, _CHUNK_ENTRIES // entries_per_row)
        for start in range(0, len(table), length):
            rows = slice(start, start + length)
            yield rows, Inputs(table if len(table) <= length else table.take(rows), self.centres.statistics)

    def _checked(self, results: Floats, table: Table) -> Floats:
        is_sound = np.abs(results) < _LARGEST
        if np.count_nonzero(is_sound) == is_sound.size:  # several times as fast as `all` on one row
            return results
        row = int(np.argwhere(~is_sound)[0, 0])
        far = Extent([self.kernel], self.centres.statistics).far_values(table.values[row, None])
        raise ValueError(f"The kernel overflows at row {row}, which is too far out: {far or 'check its values'}.")

    def _interpreter(self, lower: Callable[[Row], Vector]) -> Interpreter | None:
        parts = sum(lowering.separate_parts(leaf, self.centres.statistics) for leaf in self.kernel.leaves())
        if parts > _MOST_PARTS or self._program_size > _CHUNK_ENTRIES:
            return None
        try:
            return Interpreter.of(Program.of(lower(Row.of(self.centres.statistics))))
        except CannotLower:
            return None

    @cached
    def _program_size(self) -> int:
        features = sum(len(leaf._select(self.centres.statistics).sources) for leaf in self.kernel.leaves())
        return features * len(self.centres) + self.weights.size

    @cached
    def _shows_rounding(self) -> bool:
        """Then a program, if it fits in the cache, predicts batches too: tiles are faster, but round differently."""
        return bool(np.abs(self.weights).max() > _LARGE_WEIGHT) and self._program_size <= _CACHED_ENTRIES

    @cached
    def _quick_outputs(self) -> Interpreter | None:
        return self._interpreter(self.lowered_outputs)

    @cached
    def _quick_priors(self) -> Interpreter | None:
        parts = lowering.cross, lowering.diagonal
        return self._interpreter(lambda row: join([part(self.kernel, row, self._observed) for part in parts]))

    @cached
    def _observed(self) -> Inputs:
        return self.centres.take(slice(len(self.noise)))

    @cached
    def _factors(self) -> _Factors:
        gram = upper_gram(self.kernel, self._observed)
        inverse = factorise(gram, self.noise, definite=self.kernel.is_positive_semidefinite)
        solved = inverse.apply(basis) if (basis := self.mean.basis(self._observed)).size else basis
        # Constants differ in their units, and the rows may not tell some of them apart.
        sizes = np.sqrt(np.abs((basis * solved).sum(axis=0))) + _TINY
        precisions, axes = np.linalg.eigh(basis.T @ solved / sizes / sizes[:, None])
        is_known = np.abs(precisions) > _LEAST_PRECISION
        root = axes[:, is_known] / np.sqrt(np.abs(precisions[is_known])) / sizes[:, None]
        return _Factors(inverse, root, solved @ root)
