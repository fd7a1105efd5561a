"""From a regression's targets to the values that a network fits, and back."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import boxcox, inv_boxcox

from evokern._runtime.caching import cached
from evokern._typing import Floats

TargetTransform = str | float | None  # a name, or the exponent of a power

TRANSFORMS = (None, "log", "shifted_log", "sqrt")

# How far beyond the training targets a transform keeps its curve, as the log of a factor on their height.
_HEADROOM: dict[TargetTransform, float] = {"log": 50.0, "shifted_log": 0.25}
_POWER_HEADROOM = 0.7
_LEAST_POWER = 1e-10  # of a height; Box-Cox subtracts 1, which would round a smaller one away


def is_transform(value: Any) -> bool:
    if isinstance(value, Real) and not isinstance(value, bool):
        return 0 < abs(float(value)) <= 10
    return isinstance(value, str | None) and value in TRANSFORMS


@dataclass(frozen=True, eq=False)
class TargetMap:
    """output = (g(y) - centre) / unit. Given a `floor`, g is the Box-Cox transform of y - floor; else the identity.

    Undoing g gives a median; `smearing` scales that up to the mean. Beyond its two knots g continues as a straight
    line, so every output has a target, and none an absurd one. Arrays have an entry per target.
    """

    centre: Floats
    unit: Floats
    floor: Floats | None = None
    smearing: Floats | None = None
    upper_knot: Floats | None = None
    exponent: float = 0.0  # 0 is the log
    lower_knot: Floats | None = None
    scale: Floats | None = None  # of the heights under a power, which could otherwise lose all their digits

    @classmethod
    def learn(cls, targets: Floats, weights: Floats, transform: TargetTransform, *, centred: bool) -> "TargetMap":
        curve = cls(np.zeros(targets.shape[1]), np.ones(targets.shape[1]))
        if transform in _HEADROOM:
            is_shifted = transform == "shifted_log"
            if not is_shifted and targets.min() <= 0:
                raise ValueError("target_transform='log' needs positive targets; 'shifted_log' takes any.")
            floor = np.array([_symmetrising_floor(column, weights) if is_shifted else 0.0 for column in targets.T])
            curve = replace(curve, floor=floor, upper_knot=np.log(targets - floor).max(axis=0) + _HEADROOM[transform])
        elif transform is not None:
            exponent = 0.5 if transform == "sqrt" else float(transform)
            if targets.min() < 0 or not (targets.all() if exponent < 0 else targets.any(axis=0).all()):
                raise ValueError(f"target_transform={transform!r} needs positive targets; 'shifted_log' takes any.")
            lowest, scale = np.where(targets > 0, targets, np.inf).min(axis=0), moments(targets, weights)[0]
            least_height = np.maximum(
                lowest / scale / np.exp(_POWER_HEADROOM), _LEAST_POWER ** (1 / max(abs(exponent), 1))
            )
            lower_knot = boxcox(least_height, exponent)
            upper_knot = boxcox(targets.max(axis=0) / scale * np.exp(_POWER_HEADROOM), exponent)
            curve = replace(
                curve, floor=curve.centre, upper_knot=upper_knot, exponent=exponent, lower_knot=lower_knot, scale=scale
            )
        mean, deviation = moments(curve.encode(targets), weights)
        return replace(curve, centre=mean if centred else curve.centre, unit=deviation)

    def encode(self, targets: Floats) -> Floats:
        """The inverse of `decode`. Under a log, a target at or below the floor gives minus infinity."""
        if self.floor is None:
            return (targets - self.centre) / self.unit
        heights = (targets - self.floor) / self._scale
        inside = np.clip(heights, *(inv_boxcox(end, self.exponent) for end in self._ends))
        with np.errstate(divide="ignore", invalid="ignore"):
            beyond = np.where(inside > 0, (heights - inside) * inside ** (self.exponent - 1), 0.0)
        return (boxcox(inside, self.exponent) + beyond - self.centre) / self.unit

    def decode(self, outputs: Floats) -> Floats:
        """The target that each output stands for: the median, where the output is uncertain."""
        return replace(self, smearing=None).predict(outputs)

    def log_jacobian(self, targets: Floats) -> Floats:
        """The log of the slope of `encode` at each target, which turns a density of outputs into one of targets."""
        return -np.log(replace(self, smearing=None).slope(self.encode(targets)))

    def calibrated(
        self, outputs: Floats, targets: Floats, weights: Floats, noise_shares: Floats | None = None
    ) -> "TargetMap":
        """Match the mean of held-out predictions to that of their targets.

        Only noise sets a mean apart from the median. So each residual is cut to the share of its variance that is
        noise, lest one badly predicted row inflate every prediction.
        """
        if self.floor is None:
            return self
        if noise_shares is not None:
            outputs = outputs + (1 - np.sqrt(noise_shares))[:, None] * (self.encode(targets) - outputs)
        return replace(
            self, smearing=(weights @ (targets - self.floor)) / (weights @ (self.decode(outputs) - self.floor))
        )

    def predict(self, outputs: Floats) -> Floats:
        values = self.centre + self.unit * outputs
        if self.floor is None:
            return values
        inside = np.clip(values, *self._ends)
        heights = inv_boxcox(inside, self.exponent)
        return self.floor + self._gain * (heights + heights ** (1 - self.exponent) * (values - inside))

    def slope(self, outputs: Floats) -> Floats:
        """The derivative of `predict`, which carries deviations over to the target's units."""
        if self.floor is None:
            return np.broadcast_to(self.unit, outputs.shape)
        heights = inv_boxcox(np.clip(self.centre + self.unit * outputs, *self._ends), self.exponent)
        return self.unit * self._gain * heights ** (1 - self.exponent)

    def jacobian(self, outputs: Floats) -> Floats:
        """The slope of each prediction in each output, shape (rows, targets, outputs)."""
        return self.slope(outputs)[:, :, None] * np.eye(outputs.shape[1])

    @cached
    def by_target(self) -> list["TargetMap"]:
        """A map for each target alone, which takes arrays of any shape."""
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return [replace(self, **{name: arrays[name][c] for name in arrays}) for c in range(len(self.unit))]

    @property
    def _ends(self) -> tuple[Floats | float, Floats | float]:
        return (
            -np.inf if self.lower_knot is None else self.lower_knot,
            np.inf if self.upper_knot is None else self.upper_knot,
        )

    @property
    def _scale(self) -> Floats | float:
        return 1.0 if self.scale is None else self.scale

    @property
    def _gain(self) -> Floats | float:
        return self._scale if self.smearing is None else self._scale * self.smearing


def moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each column's weighted mean and standard deviation; a constant column has deviation 1."""
    shares, extent = weights / weights.sum(), np.ptp(values, axis=0)
    is_constant = extent <= 1e-14 * np.abs(values[0])
    mean, extent = np.where(is_constant, values[0], shares @ values), np.where(is_constant, 1.0, extent)
    offsets = values - mean
    offsets /= extent
    deviation = extent * np.sqrt(shares @ np.square(offsets, out=offsets))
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
