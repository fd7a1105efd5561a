"""A belief about some rows, given what others will turn out to be. Arrays have the outputs on their first axis."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evokern._suggesting.beliefs import Belief, Seen
from evokern._tables.table import Table
from evokern._typing import Floats


class Pivot(NamedTuple):
    """One row of a forecast that is about to be given."""

    row: Seen
    loadings: Floats
    deviations: Floats


@dataclass(eq=False)
class Forecast:
    """What is given departs from its mean by standard normals z, and the rows' means then move by `loadings` @ z."""

    belief: Belief
    table: Table
    rows: Seen
    loadings: Floats  # (outputs, rows, given)
    variances: Floats  # (outputs, rows), of what is left

    def pivot(self, index: int, noise: Floats | float = 0.0) -> Pivot:
        variances = self.variances[:, index] + noise + 1e3 * self.belief.rounding
        row = self.belief.see(self.table.take(np.array([index])))
        return Pivot(row, self.loadings[:, index, :, None], np.sqrt(variances)[:, None, None])

    def condition(self, pivot: Pivot) -> Floats:
        """One more step of a Cholesky factorisation. It gives the new loadings, shape (outputs, rows, 1)."""
        new = (self.belief.covariance(self.rows, pivot.row) - self.loadings @ pivot.loadings) / pivot.deviations
        room = np.sqrt(self.variances)[..., None]
        new = new.clip(-room, room)  # which only rounding, or an indefinite kernel, would exceed
        self.loadings = np.concatenate([self.loadings, new], axis=2)
        self.variances = np.maximum(self.variances - new[..., 0] ** 2, self.belief.rounding[:, None])
        return new


class Given:
    """A belief, given its outputs at some rows, or observations there. They depart from their means by `root` @ z."""

    def __init__(self, belief: Belief, table: Table, *, with_noise: bool = False) -> None:
        self.belief, self.rows = belief, belief.see(table)
        variances, axes = np.linalg.eigh(belief.covariance(self.rows, self.rows))
        floor = with_noise * belief.noise + belief.rounding - 2 * variances.min(axis=1, initial=0)
        deviations = np.sqrt(variances + floor[:, None])[:, None]
        self.root, self._whitening = axes * deviations, axes / deviations

    def forecast(self, table: Table) -> Forecast:
        rows = self.belief.see(table)
        loadings = self.belief.covariance(rows, self.rows) @ self._whitening
        left = self.belief.variances(rows) - np.einsum("oij,oij->oi", loadings, loadings)
        return Forecast(self.belief, table, rows, loadings, np.maximum(left, 0) + self.belief.rounding[:, None])
