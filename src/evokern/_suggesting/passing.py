"""The probability that a new observation meets a specification, with settings that vary as they do in production."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import qmc, rankdata

from evokern._model.distribution import probability_between
from evokern._model.model import Model
from evokern._runtime.caching import cached
from evokern._suggesting.axes import position_of
from evokern._suggesting.constraints import Constraint
from evokern._tables.decoding import column_labels
from evokern._tables.schema import Schema
from evokern._tables.table import ORDERED, Table
from evokern._typing import Floats

_NODES = 256  # for the mean over the tolerances
_COPULA_NODES = 32
_UNRELATED_ROWS = 10  # the prior weight, in rows, of targets' errors being independent
_CHUNK_ROWS = 2**15


@dataclass(frozen=True, eq=False)
class Specification:
    model: Model
    limits: Floats  # (targets, 2)
    tolerances: Floats  # the deviation of each column
    constraints: tuple[Constraint, ...] = ()  # that the settings must meet too, as they come out

    def probability(self, table: Table, nodes: int = _NODES) -> Floats:
        varied, offsets = np.flatnonzero(self.tolerances), np.zeros((1, len(self.tolerances)))
        if len(varied):
            offsets = offsets.repeat(nodes, axis=0)
            offsets[:, varied] = ndtri(_spread(nodes, len(varied))) * self.tolerances[varied]
        found, length = np.empty(len(table)), _CHUNK_ROWS // len(offsets)
        for start in range(0, len(table), length):
            rows = np.arange(start, min(start + length, len(table)))
            own = table.take(rows.repeat(len(offsets)))
            own = replace(own, values=own.values + np.tile(offsets, (len(rows), 1)))
            found[rows] = self._as_set(own).reshape(len(rows), -1).mean(axis=1)
        return found.clip(0, 1)

    def _as_set(self, table: Table) -> Floats:
        limited = np.isfinite(self.limits).any(axis=1)
        if self.model.classes is not None:
            return self.model.predict(table) @ limited
        above = np.column_stack([self.limits[:, 0], np.full(len(self.limits), np.inf)])
        needs_above = limited.sum() > 1 and np.isfinite(self.limits[:, 1]).any()
        pairs = np.stack([self.limits, above][: 1 + needs_above], axis=1)
        chances = probability_between(self.model, table, pairs)[:, limited]
        found = chances[..., 0].prod(axis=1)
        if limited.sum() > 1:
            joint = found * _lift(1 - chances[..., -1], chances[..., 0], self._correlations[limited][:, limited])
            found = np.minimum(joint, chances[..., 0].min(axis=1))
        for constraint in self.constraints:
            found = found * (np.abs(constraint.shortfall(table.values)) < 1e-12)
        return found

    @cached
    def _correlations(self) -> Floats:
        """Of the targets' held-out errors. A batch that runs hot may be both thin and dark."""
        errors = np.nan_to_num(self.model.blend.actual - self.model.blend.predicted)
        scores = ndtri(rankdata(errors, axis=0) / (len(errors) + 1))
        products = scores.T @ scores
        sizes = np.sqrt(products.diagonal() + 1e-12)
        trust = len(errors) / (len(errors) + _UNRELATED_ROWS)
        return np.where(np.eye(len(sizes)), 1.0, trust * products / np.outer(sizes, sizes))


def read_tolerances(given: Any, schema: Schema) -> Floats:
    if not isinstance(given, Mapping | None):
        raise TypeError(f"tolerances must map a column to the deviation with which it can be set; got {given!r}.")
    found, labels = np.zeros(len(schema.kinds)), column_labels(schema)
    for key, deviation in (given or {}).items():
        position = position_of(key, labels, "tolerances")
        if schema.kinds[position] not in (*ORDERED, "constant"):
            raise ValueError(f"A tolerance needs a column of numbers, and {labels[position]!r} is not one.")
        if not (isinstance(deviation, Real) and 0 <= float(deviation) < np.inf):
            raise ValueError(f"The tolerance of {labels[position]!r} must be a number from 0 up; got {deviation!r}.")
        found[position] = deviation
    return found


def _spread(count: int, width: int) -> Floats:
    """Points of the unit cube, in the middles of `count` equal strata of each column."""
    return (np.floor(count * qmc.Sobol(width, seed=0).random(count)) + 0.5) / count


def _lift(below: Floats, within: Floats, correlations: Floats) -> Floats:
    """The chance that all targets pass under a Gaussian copula, over that if they were independent (Genz 1992)."""
    within = within.clip(1e-6, 1)
    below = below.clip(0, 1 - within)
    lows, highs = (ndtri(each.clip(1e-12, 1 - 1e-12))[..., None] for each in (below, below + within))
    root, shares = np.linalg.cholesky(correlations), _spread(_COPULA_NODES, len(correlations))
    normals, ratios = np.zeros((len(below), _COPULA_NODES, len(root))), np.ones((len(below), _COPULA_NODES))
    for target, row in enumerate(root):
        low, high = (ndtr((ends[:, target] - normals @ row) / row[target]) for ends in (lows, highs))
        ratios *= (high - low) / within[:, [target]]
        normals[..., target] = ndtri((low + shares[:, target] * (high - low)).clip(1e-12, 1 - 1e-12))
    return np.maximum(ratios.mean(axis=1), 1e-6)
