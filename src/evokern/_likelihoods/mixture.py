"""A new observation of one target: a mixture over a blend's members, each through its own target transform."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize.elementwise import find_root

from evokern._likelihoods.latent import Latent
from evokern._likelihoods.ranges import Range
from evokern._likelihoods.student import Student
from evokern._likelihoods.transforms import TargetMap
from evokern._typing import Array, Floats, Indices

_LEAST_SCALE = 1e-15  # of outputs, whose deviation over the training rows is 1
_LEVEL_TOLERANCE = 1e-10


class Placed(NamedTuple):
    """Observations in each member's own scales from its centre. Arrays have shape (members, rows)."""

    weights: Floats
    is_point: Array  # else the observation stands for a bin
    z: Floats  # of the points
    log_slopes: Floats  # of z in the target, with the members' weights
    bins: tuple[Floats, Floats]
    cuts: tuple[Floats, Floats] | None

    def log_density(self, shape: Student, inflation: float = 1.0) -> Floats:
        """A density for each point, and a probability for each bin."""

        def log_mass(low: Floats, high: Floats) -> Floats:
            return np.log(self.weights @ shape.mass(low / inflation, high / inflation))

        found = np.empty(len(self.is_point))
        with np.errstate(all="ignore"):
            terms = self.log_slopes + shape.log_density(self.z / inflation) - np.log(inflation)
            found[self.is_point] = np.logaddexp.reduce(np.where(np.isnan(terms), -np.inf, terms))
            if not self.is_point.all():
                found[~self.is_point] = log_mass(*self.bins)
            return found if self.cuts is None else found - log_mass(*self.cuts)


@dataclass(frozen=True, eq=False)
class Mixture:
    """With probability weights[m], maps[m].decode(centres[m] + scales[m] z), as `range` records it; z has a shape."""

    weights: Floats
    maps: Sequence[TargetMap]
    centres: Floats  # (members, rows)
    scales: Floats
    range: Range

    @classmethod
    def of(cls, latent: Latent, inflation: float, limits: Range) -> "Mixture":
        centres, scales = latent.outputs, inflation * np.sqrt(latent.variances + latent.noises)
        if np.isfinite(limits.cuts).any():  # as the prediction is, which leaves every member some mass in the range
            ends = np.array([_encoded(each, np.array(limits.cuts)) for each in latent.maps])
            centres = np.clip(centres, ends[:, :1], ends[:, 1:])
        return cls(latent.weights, latent.maps, centres, np.maximum(scales, _LEAST_SCALE), limits)

    def place(self, values: Floats) -> Placed:
        low, high = self.range.bins(values)
        points, bins = np.flatnonzero(low == high), np.flatnonzero(low != high)
        with np.errstate(all="ignore"):
            jacobians = np.array([each.log_jacobian(values[points]) for each in self.maps])
        log_slopes = jacobians + np.log(self.weights)[:, None] - np.log(self.scales[:, points])
        ends = self._z(low[bins], bins), self._z(high[bins], bins)
        return Placed(self.weights, low == high, self._z(values[points], points), log_slopes, ends, self._cuts())

    def log_density(self, shape: Student, values: Floats) -> Floats:
        is_inside = (self.range.low <= values) & (values <= self.range.high)
        return np.where(is_inside, self.place(values).log_density(shape), -np.inf)

    def cdf(self, shape: Student, values: Floats, rows: Indices) -> Floats:
        """Before the range is applied."""
        return np.tensordot(self.weights, shape.cdf(self._z(values, rows)), 1)

    def between(self, shape: Student, low: float, high: float) -> Floats:
        """The chance that an observation is recorded as from `low` to `high`."""
        rows, ends = np.arange(self.centres.shape[1]), self.range.recorded_within(low, high)
        if ends[0] == ends[1]:
            return np.zeros(len(rows))
        mass = self.weights @ shape.mass(*(self._z(np.full(len(rows), end), rows) for end in ends))
        return mass / (self.weights @ shape.mass(*cuts)) if (cuts := self._cuts()) else mass

    def quantiles(self, shape: Student, levels: Floats) -> Floats:
        """Shape (rows, levels)."""
        levels = levels[None]
        if cuts := self._cuts():
            below, within = self.weights @ shape.cdf(cuts[0]), self.weights @ shape.mass(*cuts)
            levels = np.clip(below[:, None] + within[:, None] * levels, 1e-300, 1 - 1e-15)
        outputs = self.centres[..., None] + self.scales[..., None] * shape.quantile(levels)
        own = np.array([each.decode(values) for each, values in zip(self.maps, outputs, strict=True)])
        found = own[0]
        if len(own) > 1 and found.size:  # the mixture's quantile lies among its members'
            rows = np.arange(len(found))[:, None]
            root = find_root(
                lambda values, rows, levels: self.cdf(shape, values, rows.astype(np.intp)) - levels,
                (own.min(axis=0), own.max(axis=0)),
                args=(rows, levels),
                tolerances={"fatol": _LEVEL_TOLERANCE},
            )
            found = np.where(root.success, root.x, found)  # it fails where they agree to rounding
        return self.range.recorded(found)

    def _z(self, values: Floats, rows: Indices) -> Floats:
        return (np.array([_encoded(each, values) for each in self.maps]) - self.centres[:, rows]) / self.scales[:, rows]

    def _cuts(self) -> tuple[Floats, Floats] | None:
        if not np.isfinite(self.range.cuts).any():
            return None
        rows = np.arange(self.centres.shape[1])
        low, high = (self._z(np.full(len(rows), cut), rows) for cut in self.range.cuts)
        return low, high


def _encoded(targets: TargetMap, values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.where(np.isinf(values), values, targets.encode(values))
