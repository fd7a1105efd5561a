"""The gradient of a model's prediction in its inputs."""

import numpy as np

from evokern._model.model import Model
from evokern._tables.table import ORDERED, Table
from evokern._typing import Floats
from evokern.kernels._inputs import Inputs
from evokern.kernels._slopes import input_gradient


def gradient(model: Model, table: Table) -> Floats:
    """Shape (rows, targets or classes, columns), with NaN at a gap and in a column that is no quantity."""
    total = np.zeros((len(table), model.width, len(table.kinds)))
    mean, has_slope = np.zeros((len(table), model.width)), np.isin(table.kinds, ORDERED)
    for weight, member in zip(model.blend.weights, model.blend.members, strict=True):
        network, statistics = member.network, member.network.centres.statistics
        inputs, outputs = Inputs(table, statistics), network.outputs(table)
        held = member.held(outputs)
        mean += weight * member.response.predict(held)
        jacobian = member.response.jacobian(held) * (held == outputs)[:, None]
        slopes = [input_gradient(network.kernel, inputs, network.centres, weights) for weights in network.weights.T]
        total += weight * jacobian @ (np.stack(slopes, axis=1) + network.mean.gradient(inputs))
        for leaf in network.kernel.leaves():  # a formula may name a numeric id
            read = leaf._select(statistics).positions
            has_slope[read] |= np.array(table.kinds)[read] == "id"
    total[model.blend.clip(mean) != mean] = 0.0
    return np.where((has_slope & ~np.isnan(table.values))[:, None], total, np.nan)
