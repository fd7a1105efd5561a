"""A fitted network: a weighted sum of kernel functions, and its uncertainty."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular

from evokern._gp.solving import explained_variance
from evokern._linalg.inverses import Cholesky, Inverse, factorise
from evokern._lowering import kernels as lowering
from evokern._lowering.features import Row
from evokern._lowering.interpreter import Interpreter
from evokern._lowering.program import Program
from evokern._lowering.vectors import CannotLower, Vector, elementwise, join
from evokern._runtime.caching import cached
from evokern._tables.table import Table
from evokern._typing import Floats
from evokern.kernels import Kernel
from evokern.kernels._extent import Extent
from evokern.kernels._gram import cross_gram, diagonal, gram_product, upper_gram
from evokern.kernels._inputs import Inputs

_CHUNK_ENTRIES = 2**21
_CACHED_ENTRIES = 2**16
_FEW_ROWS = 64
_MOST_PARTS = 200  # each adds half a millisecond to the first prediction
_LARGE_WEIGHT = 1e3
_LARGEST = 1e290  # of outputs and variances, which leaves room to scale and add them


class _Factors(NamedTuple):
    """H = (K + noise)^-1, with 1 / sqrt(1'H1) and H1 times that."""

    inverse: Inverse
    bias_deviation: float
    to_bias: Floats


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
        return {name: getattr(self, name) for name in self.__dataclass_fields__}  # without the caches

    def outputs(self, table: Table, term: Kernel | None = None) -> Floats:
        """Shape (rows, outputs). Given an additive term of the kernel, that term's share, without the bias."""
        if term is None and (len(table) <= _FEW_ROWS or self._shows_rounding) and self._quick_outputs:
            return self._checked(self._quick_outputs(table.values), table)
        outputs = np.empty((len(table), len(self.bias)))
        with np.errstate(over="ignore", invalid="ignore"):
            for rows, inputs in self._chunks(table, table.values.shape[1]):
                outputs[rows] = gram_product(term or self.kernel, inputs, self.centres, self.weights)
        return self._checked(outputs + self.bias if term is None else outputs, table)

    def variances(self, table: Table) -> Floats:
        """Of the noise-free output at each row; never negative."""
        variances = np.empty(len(table))
        with np.errstate(over="ignore", invalid="ignore"):
            for rows, cross, prior in self._priors(table):
                variances[rows] = prior - explained_variance(self._factors.inverse, cross, intercept=False)
                if self.intercept:
                    variances[rows] += self._through_bias(cross) ** 2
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
            if self.intercept:
                # A term has no bias of its own, only the part that it trades with the network's.
                through_bias = self._through_bias(cross) - (0 if term is None else self._factors.bias_deviation)
                covariance += np.outer(through_bias, through_bias)
        np.fill_diagonal(covariance, np.maximum(self._checked(covariance.diagonal(), table), 0))
        return (covariance + covariance.T) / 2

    def lowered_outputs(self, row: Row) -> Vector:
        """`outputs` as an expression."""
        return lowering.cross(self.kernel, row, self.centres) @ self.weights + self.bias

    def lowered_variance(self, row: Row) -> Vector:
        """`variances` as an expression. It holds a square matrix with a row for each observed centre."""
        cross, (inverse, bias_deviation, to_bias) = lowering.cross(self.kernel, row, self._observed), self._factors
        if isinstance(inverse, Cholesky):
            # ONNX cannot substitute. An inverse is as accurate only once pivoting has sorted the factor's scales.
            factor, order = qr(np.triu(inverse.triangle), mode="r", pivoting=True)
            whitened = cross[order] @ solve_triangular(factor, np.eye(cross.length))
            explained = whitened * whitened
        else:
            explained = cross * (cross @ inverse.apply(np.eye(cross.length)))
        variance = lowering.diagonal(self.kernel, row, self._observed) - explained.sum()
        if self.intercept:
            through_bias = bias_deviation - cross @ to_bias
            variance += through_bias * through_bias
        return elementwise("maximum", variance, variance * -1)

    def release(self) -> None:
        """Free the factorisation behind the variances; it is made again when they are next needed."""
        vars(self).pop("_factors", None)

    def _priors(self, table: Table) -> Iterator[tuple[slice, Floats, Floats]]:
        """For some rows at a time, the kernel between the observed centres and them, and at each alone."""
        if len(table) <= _FEW_ROWS and self._quick_priors:
            both = self._quick_priors(table.values)
            yield slice(None), both[:, :-1].T, both[:, -1]
            return
        for rows, inputs in self._chunks(table, max(len(self.noise), table.values.shape[1])):
            yield rows, cross_gram(self.kernel, inputs, self._observed).T, diagonal(self.kernel, inputs)

    def _chunks(self, table: Table, entries_per_row: int) -> Iterator[tuple[slice, Inputs]]:
        length = max(64, _CHUNK_ENTRIES // entries_per_row)
        for start in range(0, len(table), length):
            rows = slice(start, start + length)
            yield rows, Inputs(table.take(rows), self.centres.statistics)

    def _through_bias(self, cross: Floats) -> Floats:
        """The vector whose outer product the estimated bias adds to the covariance of new rows."""
        return self._factors.bias_deviation - self._factors.to_bias @ cross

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
        of_ones = inverse.apply(np.ones((len(self.noise), 1)))[:, 0]
        deviation = abs(of_ones.sum()) ** -0.5
        return _Factors(inverse, deviation, deviation * of_ones)
