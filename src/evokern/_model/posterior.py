"""What a regression believes about the noise-free function."""

import numpy as np

from evokern._model.model import Model
from evokern._tables.table import Table
from evokern._typing import Floats


def covariance(model: Model, table: Table) -> Floats:
    """Shape (rows, rows, targets)."""
    total = np.zeros((len(table), len(table), model.width))
    for weight, member in model.blend.in_turn():
        gains = model.blend.inflation * member.gains(member.network.outputs(table))
        total += weight * member.network.covariance(table)[:, :, None] * gains[:, None] * gains
    return total
