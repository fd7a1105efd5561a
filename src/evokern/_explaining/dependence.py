"""How columns vary together in the training rows, and which of them those rows cannot tell apart."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri
from scipy.stats import rankdata

from evokern._explaining.factors import FEW_LEVELS
from evokern._explaining.importance import standardised
from evokern._tables.table import LEFT_OUT, ORDERED, Table
from evokern._typing import Floats, Indices

TWIN_CORRELATION = 0.95

_FIXED_SHARE = 0.99  # of a column's variance that the others explain
_CHANCE = 0.01  # that any two independent columns are taken to be correlated
_BLOCK, _MOST_LINKS = 512, 16


def inseparable(table: Table, blocks: list[Indices]) -> list[Indices]:
    """All positions, in sets that move together: in rank, by splitting the rows alike, or as one of the `blocks`."""
    width = len(table.kinds)
    links = [(block[0], position) for block in [*blocks, *_aliases(table)] for position in block]
    ordered = np.flatnonzero(np.isin(table.kinds, ORDERED))
    ranks = standardised(rankdata(table.values[:, ordered], axis=0, nan_policy="omit"))
    for start in range(0, len(ordered), _BLOCK):
        is_close = np.abs(ranks[:, start : start + _BLOCK].T @ ranks) > TWIN_CORRELATION
        for position, close in zip(ordered[start:], is_close, strict=False):
            others = ordered[close]
            links += [(position, other) for other in (*others[:1], *others[others > position][:_MOST_LINKS])]
    graph = sparse.coo_array((np.ones(len(links)), np.array(links, dtype=int).reshape(-1, 2).T), (width, width))
    count, labels = connected_components(graph, directed=False)
    return [np.flatnonzero(labels == label) for label in range(count)]


def determined_by(values: Floats) -> dict[int, Indices]:
    """The columns that are all but weighted sums of others, as the parts of a mixture are, each with those others."""
    columns, (n, width) = standardised(values), values.shape
    if n < 2 * width:  # then any column nearly is
        return {}
    precision = np.linalg.inv(columns.T @ columns + 1e-9 * np.eye(width))
    slopes = np.abs(precision / precision.diagonal()[:, None]) - np.eye(width)
    is_fixed = (1 / precision.diagonal() < 1 - _FIXED_SHARE) & (slopes.max(axis=1, initial=0) > 0.1)
    return {column: np.flatnonzero(slopes[column] > 0.1) for column in np.flatnonzero(is_fixed).tolist()}


def rank_correlations(values: Floats) -> Floats:
    """For a Gaussian copula: positive definite, and exactly 0 wherever chance could explain a correlation."""
    scores, (n, width) = standardised(normal_scores(values)), values.shape
    correlations = scores.T @ scores
    correlations[np.abs(correlations) * np.sqrt(n) < -ndtri(_CHANCE / width**2)] = 0
    np.fill_diagonal(correlations, 1)
    ridge = max(1 - _FIXED_SHARE - np.linalg.eigvalsh(correlations)[0], 0)
    return (correlations + ridge * np.eye(width)) / (1 + ridge)


def normal_scores(values: Floats) -> Floats:
    """The normal quantile of each rank in a column, and 0 for a gap."""
    ranks = rankdata(values, axis=0, nan_policy="omit")
    return np.nan_to_num(ndtri(ranks / (1 + np.isfinite(ranks).sum(axis=0))))


def regressors(table: Table, positions: Iterable[int]) -> dict[int, Floats]:
    """For a plain regression on each column: its normal scores, or a 0/1 column for each of its commonest levels."""
    found = {}
    for j in positions:
        column = table.values[:, [j]]
        if table.kinds[j] in ORDERED:
            found[j] = normal_scores(column)
        elif table.kinds[j] == "category":
            found[j] = 1.0 * (
                column == np.unique(column)[np.argsort(-np.unique(column, return_counts=True)[1])[:FEW_LEVELS]]
            )
    return found


def _aliases(table: Table) -> list[Indices]:
    """Such as a batch and the day on which it was made."""
    by_split = defaultdict(list)
    for position, kind in enumerate(table.kinds):
        codes, levels = pd.factorize(table.strings.get(position, table.values[:, position]))
        if kind not in LEFT_OUT and 2 * len(levels) <= len(table):
            by_split[codes.tobytes()].append(position)
    return [np.array(positions) for positions in by_split.values()]
