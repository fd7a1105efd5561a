"""What a regressor offers to those who act on it: slopes, draws, and taking in new rows."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from evokern._estimators.base import KernelEstimator
from evokern._fitting.training import Data
from evokern._model import posterior, slopes
from evokern._suggesting.request import read_specification
from evokern._typing import Floats


class Acting(KernelEstimator):
    def predict_gradient(self, X: Any) -> Floats:
        """The slope of `predict` in each column's own units, shape (rows, columns) or (rows, targets, columns).

        A date's is per day. It is NaN at a gap, and in a column that is not a number or a date.
        """
        table = self._encode(X)
        gradient = slopes.gradient(self._model, table)
        return gradient[:, 0] if self._model.is_flat else gradient

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Joint draws of the noise-free function, shape (rows, n_samples) or (rows, targets, n_samples)."""
        if not isinstance(n_samples, Integral) or int(n_samples) < 1:
            raise ValueError(f"n_samples must be a whole number from 1 up; got {n_samples!r}.")
        table = self._encode(X)
        draws = posterior.draws(self._model, table, n_samples, np.random.default_rng(random_state))
        return draws[:, 0] if self._model.width == 1 else draws

    def predict_passing(self, X: Any, limits: Any, tolerances: Any = None) -> Floats:
        """For each row, the probability that a new observation meets all the limits, shape (rows,).

        Parameters
        ----------
        X : table
        limits : str or list of str
            Such as ["yield >= 80", "6.8 <= ph <= 7.2"]. Targets without names are y, or y0, y1, ...
        tolerances : dict or None
            The standard deviation with which a column can be set. The settings then scatter normally around each row.
        """
        table = self._encode(X)
        return read_specification(self._model, limits, tolerances).probability(table)

    def update(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, *, y_std: Any = None) -> Self:
        """Add rows, as if the same formulas, ridges and blend had been fitted to the old and the new together.

        Nothing is searched for or tuned, so fit again once the rows have grown by much. `groups` are taken to be new.
        No new row is left out as an outlier unless `noise` is "robust": it may be a discovery.
        """
        return self._update(Data(X, y, sample_weight, groups, y_std))
