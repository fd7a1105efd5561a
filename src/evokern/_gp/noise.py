"""The noise of each row, which is what a network adds to the diagonal of K."""

from dataclasses import dataclass

import numpy as np

from evokern._typing import Array, Floats, Indices

NOISE_KINDS = ("auto", "constant", "varying", "robust")


@dataclass(frozen=True, eq=False)
class Noise:
    """diagonal = alpha / precisions, in the kernel's units.

    The ridge alpha is a common factor, which lets one decomposition of K serve every ridge. All that differs between
    rows is in `precisions`, and a row of precision 0 is not observed.
    """

    precisions: Floats

    def diagonal(self, alpha: float, rows: Indices | None = None) -> Floats:
        precisions = self.precisions if rows is None else self.precisions[rows]
        return np.divide(alpha, precisions, where=precisions > 0, out=np.full(len(precisions), np.inf))

    def take(self, rows: Indices) -> "Noise":
        return Noise(self.precisions[rows])

    def reweighted(self, factors: Array) -> "Noise":
        return Noise(self.precisions * factors)

    def merged(self, sets: Indices) -> "Noise":
        """Of the precision-weighted mean of each set of rows."""
        return Noise(np.bincount(sets, self.precisions).astype(float))


@dataclass(frozen=True, eq=False, repr=False)
class LearnedNoise:
    """The argument `noise`, with what a fit made of it, by which a clone of a network repeats that fit.

    `trust` is the factor on each row's precision, 0 for an outlier, in the table that `digest` stands for.
    """

    kind: str = "constant"
    trust: Floats | None = None
    digest: str = ""

    def __repr__(self) -> str:
        return repr(self.kind)
