"""Where experiments may be run: a box, cut by constraints."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import qmc

from evokern._runtime.caching import cached
from evokern._suggesting.axes import encoded_labels
from evokern._suggesting.box import Axis, Box
from evokern._suggesting.constraints import Constraint
from evokern._suggesting.projection import EXACT, corner, projected, satisfies, thinned
from evokern._tables.cells import from_days
from evokern._tables.decoding import column_labels
from evokern._tables.schema import Schema
from evokern._tables.table import STRINGS, Table
from evokern._typing import Array, Floats, Indices

_DIGITS = 4  # of a range, or of the value on a logarithmic axis


@dataclass(frozen=True, eq=False)
class Region:
    """`bounded` lists the columns whose axes the user gave."""

    schema: Schema
    box: Box
    bounded: Indices
    constraints: list[Constraint]

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Allowed points from all over the region: at least one, and about `count`, a power of 2."""
        if (width := len(self.box.axes)) > qmc.Sobol.MAXDIM:
            raise ValueError(f"{width:,} columns are too many to search through. Give candidates to choose from.")
        points = self.box.at(qmc.Sobol(width, seed=rng).random(count))
        if (is_allowed := self.satisfies(points)).mean() > 0.25:  # enough, without crowding any onto the edges
            return points[is_allowed]
        if not len(edges := self.allowed(np.vstack([points, corner(self.box, self.constraints)]))):
            raise self._empty()
        first, second = edges[rng.integers(len(edges), size=(2, count // 2))]
        return np.vstack([edges[-count // 2 :], self.allowed(first + rng.random((len(first), 1)) * (second - first))])

    def allowed(self, points: Floats) -> Floats:
        """Each point moved to an allowed one nearby, less those for which none was found."""
        box, constraints = self.box, self.constraints
        if not constraints:
            return box.nearest(points)
        points = thinned(
            box, constraints, np.where(box.is_labelled, box.nearest(points), points.clip(box.low, box.high))
        )
        points = box.nearest(projected(box, constraints, points, (box.counts > 1) & ~box.is_labelled))
        points = projected(box, constraints, points, np.isinf(box.counts))
        return points[self.satisfies(points)]

    def satisfies(self, points: Floats, slack: float = EXACT) -> Array:
        return satisfies(self.box, self.constraints, points, slack)

    def holds(self, table: Table, slack: float) -> Array:
        """Whether each row keeps to what the user stated, give or take this share of a range."""
        points = self.points(table)
        margins = np.where(self.box.is_labelled, 0, slack * self.box.rates(points) + EXACT * np.abs(points))
        is_near = np.abs(points - self.box.nearest(points)) <= margins
        is_idle = self.box.is_labelled & ~np.isin(self.schema.kinds, ("category", *STRINGS))
        return (is_near | is_idle)[:, self.bounded].all(axis=1) & self.satisfies(points, slack)

    def fixed(self, positions: Indices, point: Floats) -> "Region":
        """The part in which these columns have the point's values."""
        axes = list(self.box.axes)
        for position in positions:
            axes[position] = replace(axes[position], low=point[position], high=point[position], marks=point[[position]])
        return replace(self, box=Box(tuple(axes)))

    def table(self, points: Floats) -> Table:
        values, strings = points.copy(), {}
        for position, column in self._encoded.items():
            places = points[:, position].astype(int)
            values[:, position] = column.values[places, 0]
            if self.schema.kinds[position] in STRINGS:
                strings[position] = column.strings[0][places]
        return Table(self.schema.names, self.schema.kinds, values, strings)

    def points(self, table: Table) -> Floats:
        """The rows as points, which need not be allowed. A label that the axis lacks becomes -1."""
        points = table.values.copy()
        for position, column in self._encoded.items():
            known, cells = column.strings.get(0, column.values[:, 0]), table.strings.get(position, points[:, position])
            points[:, position] = pd.Series(cells).map(dict(zip(known, range(len(known)), strict=True))).fillna(-1)
        return points

    def frame(self, points: Floats) -> pd.DataFrame:
        def cells(axis: Axis, kind: str, values: Floats) -> Array | list[object]:
            if axis.labels is not None:
                return axis.labels[values.astype(int)].tolist()
            if kind == "date":
                return from_days(values)
            return values.round().astype(np.int64) if axis.is_whole else values

        columns = map(cells, self.box.axes, self.schema.kinds, points.T)
        return pd.DataFrame(dict(zip(column_labels(self.schema), columns, strict=True)))

    def rounded(self, point: Floats) -> Floats:
        """Without more digits than anyone could set, as far as the constraints allow."""
        box = self.box
        is_free = np.isinf(box.counts) & (point > box.low) & (point < box.high) & (point != 0)
        places = _places(np.where(box.is_log, point, box.span), _DIGITS)
        best = np.where(is_free, _rounded(point, places), point).clip(box.low, box.high)
        if not self.satisfies(best[None], EXACT / 1e5)[0]:
            # One column takes another last digit, or else some take up what is left over.
            moves = np.diag(is_free * 10.0**-places)[is_free]
            tries = [(best + size * moves).clip(box.low, box.high) for size in (1, -1, 2, -2)]
            tries += [projected(box, self.constraints, best[None], each) for each in (*(moves > 0), is_free)]
            found = np.vstack(tries)
            best = np.vstack([found[self.satisfies(found, EXACT / 1e4)], point])[0]
        is_listed = np.array([axis.marks is not None for axis in box.axes]) | (best == box.low) | (best == box.high)
        return np.where(is_listed, best, _rounded(best, _places(np.maximum(box.rates(best), np.abs(best)), 14)))

    @cached
    def _encoded(self) -> dict[int, Table]:
        labelled = ((position, axis.labels) for position, axis in enumerate(self.box.axes) if axis.labels is not None)
        return {position: encoded_labels(labels, self.schema, position) for position, labels in labelled}

    def _empty(self) -> ValueError:
        texts = " and ".join(dict.fromkeys(repr(constraint.text) for constraint in self.constraints))
        box, labels = self.box, column_labels(self.schema)
        used = sorted({j for each in self.constraints for j in each.positions if not box.is_labelled[j]})
        ranges = ", ".join(f"{labels[j]!r} from {box.low[j]:g} to {box.high[j]:g}" for j in used)
        steps = ", in their steps" * any(1 < box.counts[j] < np.inf for j in used)
        within = f" ({ranges}{steps})" if used else ""
        return ValueError(f"The region is empty: no experiment meets {texts} within the bounds{within}.")


def _places(sizes: Floats, digits: int) -> Floats:
    """The decimal place of each size's last significant digit."""
    return digits - 1 - np.floor(np.log10(np.where(sizes > 0, sizes, 1.0)))


def _rounded(values: Floats, places: Floats) -> Floats:
    return np.array([round(value, int(place)) for value, place in zip(values.tolist(), places, strict=True)]) + 0.0
