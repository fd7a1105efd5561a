"""What a regression believes about the noise-free function."""

import numpy as np

from evokern._model.model import Model
from evokern._tables.table import Table
from evokern._typing import Floats


def covariance(model: Model, table: Table) -> Floats:
    """Shape (rows, rows, targets)."""
    total = np.zeros((len(table), len(table), model.width))
    if model.loadings is not None:
        return sum(map(np.multiply, (covariance(part, table) for part in model.parts), model.loadings**2), total)
    for weight, member in model.blend.in_turn():
        gains = model.blend.inflation * member.gains(member.network.outputs(table))
        total += weight * member.network.covariance(table)[:, :, None] * gains[:, None] * gains
    return total


def draws(model: Model, table: Table, count: int, rng: np.random.Generator) -> Floats:
    """Shape (rows, targets, count). Each draw is one member's, made on that member's own scale."""
    if model.loadings is not None:
        own = np.concatenate([draws(part, table, count, rng) for part in model.parts], axis=1)
        return model.blend.clip(own.transpose(0, 2, 1) @ model.loadings).transpose(0, 2, 1)
    total = np.empty((count, len(table), model.width))
    owners = rng.choice(len(model.blend.weights), count, p=model.blend.weights / model.blend.weights.sum())
    for index, (_, member) in enumerate(model.blend.in_turn()):
        if len(own := np.flatnonzero(owners == index)) and len(table):
            # Not Cholesky: close rows, or a member that is sure, leave the covariance singular.
            variances, axes = np.linalg.eigh(member.network.covariance(table))
            root = axes * np.sqrt(np.maximum(variances, 0))
            departures = root @ rng.standard_normal((len(own), len(table), model.width))
            outputs = member.network.outputs(table) + model.blend.inflation * np.sqrt(member.amplitude) * departures
            total[own] = member.response.predict(outputs.reshape(-1, model.width)).reshape(outputs.shape)
    return model.blend.clip(total).transpose(1, 2, 0)
