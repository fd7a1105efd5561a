"""The distribution of a new observation. Arrays have an axis for the rows, and then one for the targets."""

from collections.abc import Callable

import numpy as np

from evokern._likelihoods.base import Likelihood
from evokern._likelihoods.latent import Latent
from evokern._model.model import Model
from evokern._tables.table import Table
from evokern._typing import Floats

Cells = tuple[slice, int]  # some rows of one target

_CHUNK_ENTRIES = 2**20


def mean_and_deviation(model: Model, table: Table) -> tuple[Floats, Floats]:
    found = _gathered(model, table, lambda own, latent, _: np.column_stack([own.mean(latent), own.deviation(latent)]))
    return found[..., 0], found[..., 1]


def quantiles(model: Model, table: Table, levels: Floats) -> Floats:
    """Shape (rows, targets, levels)."""
    return _gathered(model, table, lambda own, latent, _: own.quantiles(latent, levels), len(levels))


def interval(model: Model, table: Table, coverage: float) -> Floats:
    """Shape (rows, targets, 2). It is central, and stretched where it must be to hold the prediction."""
    levels = np.minimum(np.array([1 - coverage, 1 + coverage]) / 2, np.nextafter(1, 0))

    def ends(likelihood: Likelihood, latent: Latent, _: Cells) -> Floats:
        (low, high), mean = likelihood.quantiles(latent, levels).T, likelihood.mean(latent)
        return np.column_stack([np.minimum(low, mean), np.maximum(high, mean)])

    return _gathered(model, table, ends, 2)


def log_density(model: Model, table: Table, targets: Floats) -> Floats:
    """Of each target on its own."""
    return _gathered(model, table, lambda own, latent, cells: own.log_density(latent, targets[cells]))


def probability_between(model: Model, table: Table, limits: Floats) -> Floats:
    """Shape (rows, targets, pairs), for `limits` of shape (targets, pairs, 2). The ends count as inside."""

    def of_target(own: Likelihood, latent: Latent, cells: Cells) -> Floats:
        return np.column_stack([own.probability(latent, *ends) for ends in limits[cells[1]]])

    return _gathered(model, table, of_target)


def _gathered(
    model: Model, table: Table, compute: Callable[[Likelihood, Latent, Cells], Floats], entries_each: int = 1
) -> Floats:
    length, found = max(_CHUNK_ENTRIES // (len(model.blend.members) * model.width * entries_each), 1024), []
    for start in range(0, max(len(table), 1), length):
        rows = slice(start, start + length)
        pairs = zip(model.blend.likelihoods, model.latents(table.take(rows)), strict=True)
        found.append(np.stack([compute(own, latent, (rows, c)) for c, (own, latent) in enumerate(pairs)], axis=1))
    return np.concatenate(found)
