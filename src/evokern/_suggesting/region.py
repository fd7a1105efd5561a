"""Where experiments may be run: an axis for each column, cut by linear constraints.

A point is a row of coordinates, one on each axis.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.stats import qmc

from evokern._runtime.caching import cached
from evokern._suggesting.axes import Axis, encoded_labels
from evokern._suggesting.constraints import Constraint
from evokern._tables.cells import from_days
from evokern._tables.decoding import column_labels
from evokern._tables.schema import Schema
from evokern._tables.table import STRINGS, Table
from evokern._typing import Array, Floats, Indices

_EXACT = 1e-10  # of the largest size that a constraint's sum can have
_MOST_SWEEPS = 60
_DIGITS = 4


@dataclass(frozen=True, eq=False)
class Region:
    """`bounded` lists the columns whose axes the user gave."""

    schema: Schema
    axes: list[Axis]
    bounded: Indices
    constraints: list[Constraint]

    def __post_init__(self) -> None:
        for constraint in self.constraints:
            for position in np.flatnonzero(constraint.coefficients):
                if self.axes[position].labels is not None:
                    label = column_labels(self.schema)[position]
                    raise ValueError(f"The constraint {constraint.text!r} uses {label!r}, which is not a number.")

    @cached
    def low(self) -> Floats:
        return np.array([axis.low for axis in self.axes], dtype=float)

    @cached
    def high(self) -> Floats:
        return np.array([axis.high for axis in self.axes], dtype=float)

    @cached
    def span(self) -> Floats:
        return self.high - self.low

    @cached
    def is_labelled(self) -> Array:
        return np.array([axis.labels is not None for axis in self.axes])

    def at(self, shares: Floats) -> Floats:
        """Points of the unit cube, placed on the axes whatever the constraints."""
        return np.column_stack([axis.at(column) for axis, column in zip(self.axes, shares.T, strict=True)])

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Allowed points from all over the region: at least one, and about `count`, a power of 2."""
        points = self.at(qmc.Sobol(len(self.axes), seed=rng).random(count))
        if not self.constraints:
            return points
        if (is_allowed := self.satisfies(points)).mean() > 0.25:  # enough, without crowding any onto the edges
            return points[is_allowed]
        corner = self._some_point()
        # Only a few points may reach a thin region by themselves.
        points = self.allowed(
            np.vstack([points, corner, corner + rng.random((count // 8, 1)) * (points[: count // 8] - corner)])
        )
        if not len(points):
            raise self._empty()
        return points

    def allowed(self, points: Floats) -> Floats:
        """Each point moved to an allowed one nearby, less those for which none was found."""
        points = self._projected(points.clip(self.low, self.high), self.span > 0)
        points = np.column_stack([axis.nearest(column) for axis, column in zip(self.axes, points.T, strict=True)])
        points = self._projected(points, np.array([axis.is_continuous for axis in self.axes]))
        return points[self.satisfies(points)]

    def satisfies(self, values: Floats, slack: float = _EXACT) -> Array:
        """Whether each row meets the constraints."""
        is_met = np.ones(len(values), dtype=bool)
        for constraint in self.constraints:
            is_met &= np.abs(self._shortfall(constraint, values)) <= slack * self._size(constraint)
        return is_met

    def holds(self, table: Table, slack: float) -> Array:
        """Whether each row keeps to what the user stated, give or take this share of a range."""
        is_inside = self.satisfies(table.values, slack)
        for position in self.bounded.tolist():
            axis, values = self.axes[position], table.values[:, position]
            if position in table.strings:
                is_inside &= pd.Index(table.strings[position]).isin(self._encoded[position].strings[0])
            elif axis.labels is None:
                margin = slack * self.span[position] + _EXACT * np.abs(values)
                is_inside &= np.abs(values - axis.nearest(values)) <= margin
            elif self.schema.kinds[position] == "category":
                is_inside &= np.isin(values, self._encoded[position].values)
        return is_inside

    def table(self, points: Floats) -> Table:
        values, strings = points.copy(), {}
        for position, column in self._encoded.items():
            places = points[:, position].astype(int)
            values[:, position] = column.values[places, 0]
            if self.schema.kinds[position] in STRINGS:
                strings[position] = column.strings[0][places]
        return Table(self.schema.names, self.schema.kinds, values, strings)

    def points(self, table: Table) -> Floats:
        """The rows as points, which need not be allowed. A gap or another label becomes the axis's lowest."""
        points = np.where(np.isnan(table.values), self.low, table.values)
        for position, column in self._encoded.items():
            known, cells = column.strings.get(0, column.values[:, 0]), table.strings.get(position, points[:, position])
            points[:, position] = (cells[:, None] == known).argmax(axis=1)
        return points

    def frame(self, points: Floats) -> pd.DataFrame:
        def cells(axis: Axis, kind: str, values: Floats) -> Array | list[object]:
            if axis.labels is not None:
                return axis.labels[values.astype(int)].tolist()
            if kind == "date":
                return from_days(values)
            return values.round().astype(np.int64) if axis.is_whole else values

        columns = map(cells, self.axes, self.schema.kinds, points.T)
        return pd.DataFrame(dict(zip(column_labels(self.schema), columns, strict=True)))

    def rounded(self, point: Floats) -> Floats:
        """Without more digits than anyone could set, as far as the constraints allow."""
        is_free = np.array([axis.is_continuous for axis in self.axes]) & (point > self.low) & (point < self.high)
        short = np.where(is_free, _to_digits(point, np.minimum(self.span, np.abs(point)), _DIGITS), point)
        short = short.clip(self.low, self.high)[None]
        # One column may have to take up what rounding leaves over, as in a mixture.
        tries = [short, *(self._projected(short, is_free & one) for one in np.eye(len(point), dtype=bool)), point[None]]
        best = next(each[0] for each in tries if self.satisfies(each)[0])
        is_listed = np.array([axis.marks is not None for axis in self.axes]) | (best == self.low) | (best == self.high)
        return np.where(is_listed, best, _to_digits(best, np.maximum(self.span, np.abs(best)), 14))

    @cached
    def _encoded(self) -> dict[int, Table]:
        labelled = ((position, axis.labels) for position, axis in enumerate(self.axes) if axis.labels is not None)
        return {position: encoded_labels(labels, self.schema, position) for position, labels in labelled}

    def _size(self, constraint: Constraint) -> float:
        return float(np.abs(constraint.coefficients) @ np.maximum(np.abs(self.low), np.abs(self.high)))

    def _shortfall(self, constraint: Constraint, values: Floats) -> Floats:
        used = np.flatnonzero(constraint.coefficients)
        sums = values[:, used] @ constraint.coefficients[used]
        return sums.clip(constraint.low, constraint.high) - sums

    def _projected(self, points: Floats, is_movable: Array) -> Floats:
        """Onto each constraint in turn, along the movable columns that still have room."""
        points, rows = points.copy(), np.arange(len(points))
        for _ in range(_MOST_SWEEPS if is_movable.any() else 0):
            if not len(rows := rows[~self.satisfies(points[rows], _EXACT / 1000)]):
                break
            before = own = points[rows]
            for constraint in self.constraints:
                shortfall, slopes = self._shortfall(constraint, own), constraint.coefficients
                has_room = np.where(shortfall[:, None] * slopes > 0, own < self.high, own > self.low)
                directions = slopes * self.span**2 * (has_room & is_movable)
                gains = directions @ slopes
                lengths = np.divide(shortfall, gains, out=np.zeros(len(own)), where=gains > 0)
                own = (own + lengths[:, None] * directions).clip(self.low, self.high)
            points[rows], rows = own, rows[(own != before).any(axis=1)]
        return points

    def _some_point(self) -> Floats:
        """One that meets the constraints, with whole steps, though perhaps between listed values."""
        steps = np.array([axis.step for axis in self.axes], dtype=float)
        units = np.where(steps > 0, steps, np.where(self.span > 0, self.span, 1.0))
        matrix = np.array([each.coefficients for each in self.constraints])
        sizes = np.abs(matrix * units).max(axis=1)
        low, high = (np.array([(each.low, each.high) for each in self.constraints]).T - matrix @ self.low) / sizes
        found = milp(
            np.zeros(len(units)),
            integrality=steps > 0,
            bounds=Bounds(0, np.round(self.span / units)),
            constraints=LinearConstraint(matrix * units / sizes[:, None], low, high),
        )
        if found.x is None:
            raise self._empty()
        return self.low + units * found.x

    def _empty(self) -> ValueError:
        texts = " and ".join(dict.fromkeys(repr(constraint.text) for constraint in self.constraints))
        used = np.flatnonzero(np.any([constraint.coefficients for constraint in self.constraints], axis=0))
        labels = column_labels(self.schema)
        ranges = ", ".join(f"{labels[j]!r} from {self.low[j]:g} to {self.high[j]:g}" for j in used)
        steps = "" if all(self.axes[j].is_continuous or not self.span[j] for j in used) else ", in their steps"
        return ValueError(f"The region is empty: no experiment meets {texts} within the bounds ({ranges}{steps}).")


def _to_digits(values: Floats, sizes: Floats, digits: int) -> Floats:
    """Each value to the decimal place of its size's last significant digit."""
    places = digits - 1 - np.floor(np.log10(np.where(sizes > 0, sizes, 1.0)))
    return np.array([round(value, int(place)) for value, place in zip(values.tolist(), places, strict=True)]) + 0.0
