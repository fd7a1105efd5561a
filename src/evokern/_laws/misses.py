"""Whether a law misses anything, and along which columns."""

from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from evokern._gp.problem import Problem
from evokern._laws.constants import linearised, runs_of
from evokern._laws.law import Law
from evokern._tables.table import ORDERED
from evokern._typing import Floats

_ODDS = 20.0  # where the law is right, chance gives such a Bayes factor in under one table in this many
_MOST_ROWS, _MOST_COLUMNS, _MOST_PAIRED = 250, 24, 6
_WIDTHS = (0.1, 0.3, 1.0)  # of a column's range
_VARIANCES = 4.0 ** np.arange(-2, 9)  # over the noise's
_EXACT = 1e-12


def missed_columns(law: Law, problem: Problem, by_importance: list[int]) -> list[int]:
    """The columns along which the residuals follow a smooth curve, or else a pair over which they follow a surface.

    Each is judged by the Bayes factor of a Gaussian process against noise alone, in the directions that the constants
    cannot reach. The kernels are fixed beforehand, so a search has had no chance to flatter them.
    """
    residuals, jacobian = linearised(law, problem)
    runs, kinds = runs_of(law, problem), problem.inputs.table.kinds
    if np.abs(residuals).max() <= _EXACT * np.abs(runs.roots * runs.target).max():
        return []
    rows = np.random.default_rng(0).permutation(len(runs))[:_MOST_ROWS]
    free = np.linalg.qr(jacobian.T[rows], mode="complete")[0][:, len(jacobian) :]
    left, free = residuals[rows] / np.abs(residuals).max() @ free, runs.roots[rows, None] * free
    usable = [j for j in by_importance if kinds[j] in (*ORDERED, "category")][:_MOST_COLUMNS]
    if len(left) < 2 or not usable:
        return []
    gaps = {j: _squared_gaps(runs.columns[j, rows], kinds[j] == "category") for j in usable}

    def evidence(*columns: int) -> float:
        nats = []
        for width in _WIDTHS:
            sizes, axes = np.linalg.eigh(free.T @ np.exp(-sum(gaps[j] for j in columns) / width**2 / 2) @ free)
            spreads = 1 + _VARIANCES[:, None] * sizes.clip(0)
            squares = ((left @ axes) ** 2 / spreads).sum(axis=1) / (left @ left)
            nats.append(-(len(left) * np.log(squares) + np.log(spreads).sum(axis=1)) / 2)
        return float(logsumexp(nats) - np.log(np.size(nats)))

    singles = {j: evidence(j) for j in usable}
    if found := [j for j in usable if singles[j] > np.log(_ODDS * len(usable))]:
        return sorted(found, key=lambda j: -singles[j])
    pairs = {pair: evidence(*pair) for pair in combinations(usable[:_MOST_PAIRED], 2)}
    return next(
        (list(pair) for pair in sorted(pairs, key=lambda p: -pairs[p]) if pairs[pair] > np.log(_ODDS * 5 * len(pairs))),
        [],
    )


def _squared_gaps(values: Floats, is_category: bool) -> Floats:
    if is_category:
        return 1.0 * (values[:, None] != values)
    values = np.nan_to_num(values, nan=float(np.nanmean(values)))
    return ((values[:, None] - values) / (np.ptp(values) or 1)) ** 2
