"""From a regression's targets to the values that a network fits, and back."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from evokern._typing import Floats

TRANSFORMS = (None, "log", "shifted_log")

# How far above the largest training target, in log units, predictions keep growing exponentially.
_HEADROOM = {"log": 50.0, "shifted_log": 0.25}


@dataclass(frozen=True, eq=False)
class TargetMap:
    """output = (g(y) - centre) / unit, where g is the identity or, given a `floor`, log(y - floor).

    Undoing a log gives a median; `smearing` scales that up to the mean. Above `ceiling` the exponential continues as
    a straight line, so that one outlying row cannot get an absurd prediction. Each array has one entry per target.
    """

    centre: Floats
    unit: Floats
    floor: Floats | None = None
    smearing: Floats | None = None
    ceiling: Floats | None = None

    @classmethod
    def learn(cls, targets: Floats, weights: Floats, transform: str | None, *, centred: bool) -> "TargetMap":
        floor = None
        if transform == "log":
            if targets.min() <= 0:
                raise ValueError("target_transform='log' needs positive targets; 'shifted_log' takes any.")
            floor = np.zeros(targets.shape[1])
        elif transform == "shifted_log":
            floor = np.array([_symmetrising_floor(column, weights) for column in targets.T])
        values = targets if floor is None else np.log(targets - floor)
        mean, deviation = moments(values, weights)
        ceiling = None if transform is None else values.max(axis=0) + _HEADROOM[transform]
        return cls(mean if centred else np.zeros_like(mean), deviation, floor, ceiling=ceiling)

    def encode(self, targets: Floats) -> Floats:
        return ((targets if self.floor is None else np.log(targets - self.floor)) - self.centre) / self.unit

    def calibrated(self, outputs: Floats, targets: Floats, weights: Floats) -> "TargetMap":
        """Match the mean of held-out predictions to that of their targets."""
        if self.floor is None:
            return self
        medians = replace(self, smearing=None).predict(outputs)
        return replace(self, smearing=(weights @ (targets - self.floor)) / (weights @ (medians - self.floor)))

    def predict(self, outputs: Floats) -> Floats:
        values = self.centre + self.unit * outputs
        if self.floor is None or self.ceiling is None:
            return values
        return self.floor + self.slope(outputs) / self.unit * (1 + np.maximum(values - self.ceiling, 0))

    def slope(self, outputs: Floats) -> Floats:
        """The derivative of `predict`, which carries deviations over to the target's units."""
        if self.ceiling is None:
            return np.broadcast_to(self.unit, outputs.shape)
        growth = np.exp(np.minimum(self.centre + self.unit * outputs, self.ceiling))
        return self.unit * growth * (1.0 if self.smearing is None else self.smearing)


def moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each column's weighted mean and standard deviation; a constant column has deviation 1."""
    shares, extent = weights / weights.sum(), np.ptp(values, axis=0)
    is_constant = extent <= 1e-14 * np.abs(values[0])
    mean, extent = np.where(is_constant, values[0], shares @ values), np.where(is_constant, 1.0, extent)
    deviation = extent * np.sqrt(shares @ ((values - mean) / extent) ** 2)
    return mean, np.where(is_constant, 1.0, deviation)


def skewness(values: Floats, weights: Floats) -> Floats:
    mean, deviation = moments(values, weights)
    return np.average(((values - mean) / deviation) ** 3, axis=0, weights=weights)


def _symmetrising_floor(column: Floats, weights: Floats) -> float:
    """The floor that makes log(y - floor) least skewed. It moves and scales with y, as a plain log does not."""
    deviation = moments(column[:, None], weights)[1][0]
    heights = (column[:, None] - column.min()) / deviation

    def asymmetry(log_gap: float) -> float:
        return skewness(np.log(heights + np.exp(log_gap)), weights)[0] ** 2

    log_gap = minimize_scalar(asymmetry, bounds=(-3, 4), method="bounded", options={"xatol": 1e-3}).x
    return column.min() - deviation * np.exp(round(log_gap, 1))
