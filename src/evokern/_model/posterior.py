"""What a regression believes about the noise-free function."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from evokern._model.model import Model
from evokern._tables.table import Table
from evokern._typing import Floats


def covariance(model: Model, table: Table) -> Floats:
    """Within the members and between them; shape (rows, rows, targets)."""
    total = np.zeros((len(table), len(table), model.width))
    for part, loading in model.independent_parts():
        mean = part.blend.unclipped(table)
        for weight, member in part.blend.in_turn():
            outputs = member.held(member.network.outputs(table))
            gains, apart = (
                loading * part.blend.inflation * member.gains(outputs),
                member.response.predict(outputs) - mean,
            )
            total += weight * member.network.covariance(table)[:, :, None] * gains[:, None] * gains
            total += weight * loading**2 * apart[:, None] * apart
    return total


def draws(model: Model, table: Table, count: int, rng: np.random.Generator) -> Floats:
    """Shape (rows, targets, count)."""
    total = np.sum([loading * _draws(part, table, count, rng) for part, loading in model.independent_parts()], axis=0)
    return model.blend.clip(total).transpose(1, 2, 0)


def _draws(model: Model, table: Table, count: int, rng: np.random.Generator) -> Floats:
    """Shape (count, rows, targets). Each draw is one member's, made on that member's own scale."""
    total = np.empty((count, len(table), model.width))
    owners = rng.choice(len(model.blend.weights), count, p=model.blend.weights / model.blend.weights.sum())
    for index, (_, member) in enumerate(model.blend.in_turn()):
        if len(own := np.flatnonzero(owners == index)) and len(table):
            root = _root(member.network.covariance(table))
            departures = root @ rng.standard_normal((len(own), root.shape[1], model.width))
            outputs = member.held(member.network.outputs(table))
            outputs = outputs + model.blend.inflation * np.sqrt(member.amplitude) * departures
            total[own] = member.response.predict(outputs.reshape(-1, model.width)).reshape(outputs.shape)
    return model.blend.clip(total)


def _root(covariance: Floats) -> Floats:
    """R with R R' = covariance. Close rows leave that singular, so the factorisation pivots and stops at its rank."""
    factor, pivots, rank, _ = dpstrf(covariance, lower=True)
    return np.tril(factor[:, :rank])[np.argsort(pivots)]
