"""The free parameters of a tuning run, and what is believed about them beforehand."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from evokern._inference.problem import Problem
from evokern._runtime.caching import cached
from evokern._typing import Floats, Indices
from evokern.kernels import Kernel
from evokern.kernels._constants import Constants

MAX_FREE_PER_FIELD = 128
ROWS_PER_FREE_WIDTH = 20  # with fewer, a width for each column overfits classes
TYPICAL_RIDGE = 0.1  # for a kernel with a unit diagonal

_LEVEL_DEVIATION = 2.0  # of a field's mean log value around the typical one
_SCALE_DEVIATION = 5.0
# Before the data have a say, per-column log values scatter by this much, and more with many rows for each column.
_TIGHTEST_TIE, _TIE_PER_ROOT_ROWS, _LOOSEST_TIE = 0.2, 0.06, 0.75
_TIE_CONFIDENCE = 10.0  # in columns' worth of evidence
_GRID = 2.0**-16
_REACH = 9.0  # how far a log value may move from the typical one
_LIMITS = {"scale": (-16.0, 3.0), "ridge": (-16.0, 9.0)}


@dataclass
class Prior:
    """A normal prior on the offsets of log constants from their typical values.

    A field with a value per column is tied together: its offsets scatter around their own mean, with a variance that
    is learned from the data. Few rows and many columns then give nearly one width, and clear evidence frees them.
    """

    start: Floats
    lower: Floats
    upper: Floats
    kernel: Kernel
    owner: Indices  # the free parameter behind each constant
    _base: Floats
    _n_rows: int
    _fields: list[slice]
    _level_variances: list[float]
    _tie_variances: list[float]

    @classmethod
    def over(cls, kernel: Kernel, alpha: float, problem: Problem, max_free_per_field: int) -> "Prior":
        """The kernel's constants and then the ridge. A field with more than the most free values moves as one."""
        ridge = Constants("ridge", np.array([alpha]), np.array([TYPICAL_RIDGE * problem.typical_weight]))
        groups = [*kernel._constants(problem.inputs.statistics), ridge]
        start: list[float] = []
        limits, owner, fields, levels, ties = [], [], [], [], []
        for group in groups:
            offsets = np.log(group.values / group.typical)
            if len(offsets) > max_free_per_field:
                offsets = offsets.mean(keepdims=True)
            fields.append(slice(len(start), len(start) + len(offsets)))
            owner.append(len(start) + np.arange(len(group.values)) % len(offsets))
            start += offsets.tolist()
            limits += [_LIMITS.get(group.name, (-_REACH, _REACH))] * len(offsets)
            levels.append((_SCALE_DEVIATION if group.name in _LIMITS else _LEVEL_DEVIATION) ** 2)
            ties.append(max(float(offsets.var()), _expected_tie(len(problem), len(offsets))))
        free, owners, (lower, upper) = np.array(start), np.concatenate(owner), np.array(limits).T
        base = np.log(np.concatenate([group.values for group in groups])) - free[owners]
        return cls(
            free,
            np.minimum(lower, free),
            np.maximum(upper, free),
            kernel,
            owners,
            base,
            len(problem),
            fields,
            levels,
            ties,
        )

    @cached
    def gather(self) -> sparse.csr_array:
        """Sums derivatives in the constants into derivatives in the free parameters."""
        return sparse.csr_array((np.ones(len(self.owner)), (self.owner, np.arange(len(self.owner)))))

    def setting(self, free: Floats) -> tuple[Kernel, float]:
        *constants, alpha = np.exp(self._base + free[self.owner]).tolist()
        return self.kernel._with_constants(iter(constants)), alpha

    def rounded(self, free: Floats) -> Floats:
        """Rounding a move stops last-digit noise, as from a change of units, from growing over the generations."""
        return self.start + np.round((free - self.start) / _GRID) * _GRID

    def precision(self) -> Floats:
        precision = np.zeros((len(self.start), len(self.start)))
        for field, level, tie in zip(self._fields, self._level_variances, self._tie_variances, strict=True):
            count = field.stop - field.start
            precision[field, field] = (np.eye(count) - 1 / count) / tie + 1 / (level * count**2)
        return precision

    def penalty(self, free: Floats) -> float:
        return 0.5 * float(free @ self.precision() @ free)

    def learn_ties(self, free: Floats, curvature: Floats) -> None:
        """MacKay's update: the scatter seen, over the number of offsets that the data determine."""
        covariance = np.linalg.inv(curvature + self.precision())
        for index, field in enumerate(self._fields):
            count, block = field.stop - field.start, covariance[field, field]
            determined = count - 1 - (np.trace(block) - block.sum() / count) / self._tie_variances[index]
            scatter = count * free[field].var() + _TIE_CONFIDENCE * _expected_tie(self._n_rows, count)
            self._tie_variances[index] = scatter / (max(determined, 0.0) + _TIE_CONFIDENCE)


def _expected_tie(n_rows: int, n_columns: int) -> float:
    return float(np.clip(_TIE_PER_ROOT_ROWS * np.sqrt(n_rows / n_columns), _TIGHTEST_TIE, _LOOSEST_TIE)) ** 2
