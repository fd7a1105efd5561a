"""The base of every kernel that acts on columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any, ClassVar, Self

import numpy as np

from evokern._tables.table import LEFT_OUT, Kind
from evokern._typing import Floats
from evokern.kernels._base import Evaluator, Kernel, Pullback, row_sums
from evokern.kernels._columns import Column, Label, Transform, as_columns, changed
from evokern.kernels._constants import Constants, finite_number, positive_floats
from evokern.kernels._inputs import Inputs
from evokern.kernels._selection import Selection, Tangents
from evokern.kernels._statistics import Statistics

PerColumn = Any  # a number, or a sequence with one number per column; stored as a float or a tuple

LEAF_TYPES: dict[str, type["Leaf"]] = {}

STEP = 1e-5  # for central differences in a log constant


@dataclass(frozen=True, repr=False)
class Leaf(Kernel):
    """A kernel on some columns: names, positions or transforms such as `log(...)`. None means all that suit the leaf.

    To write your own, subclass this as a frozen dataclass and define `evaluate`. Name the positive fields that a
    search may tune in `tunable`; `gradient` is optional. See `Radial` for functions of a distance.
    """

    columns: Any = None

    tunable: ClassVar[tuple[str, ...]] = ()
    positive_semidefinite: ClassVar[bool] = False
    _accepts: ClassVar[tuple[Kind, ...]] = ("number", "date", "category")
    _per_column: ClassVar[tuple[str, ...]] = ()  # the fields that may hold one value per column
    _reads_transforms: ClassVar[bool] = True
    _reads_descriptors: ClassVar[bool] = False  # in place of a category's bare levels

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        known = LEAF_TYPES.get(cls.__name__)
        is_base = is_built_in(cls) and (cls.__name__.startswith("_") or cls.__name__ == "Radial")
        if not is_base and (known is None or not is_built_in(known)):
            LEAF_TYPES[cls.__name__] = cls

    def __post_init__(self) -> None:
        if self.columns is not None:
            self._set("columns", as_columns(self.columns))
        for name in {*self.tunable, *self._per_column}:
            value = getattr(self, name)
            if value is None:
                continue
            if type(value) is float or not isinstance(value, Iterable) or isinstance(value, str):
                self._set(name, finite_number(name, value, positive=True))
                continue
            self._set(name, positive_floats(name, tuple(value)))
            if not (count := len(getattr(self, name))):
                raise ValueError(f"{type(self).__name__} has an empty list of values for {name}.")
            if self.columns is not None and name in self._per_column and count != len(self.columns):
                raise ValueError(
                    f"{type(self).__name__} has {count} values of {name} for {len(self.columns)} column(s)."
                )

    def evaluate(self, A: Floats, B: Floats) -> Floats:
        """The kernel's values, shape (len(A), len(B)). A and B hold only this leaf's columns, with gaps filled."""
        raise NotImplementedError(f"{type(self).__name__} must define evaluate(A, B).")

    def gradient(self, A: Floats, B: Floats) -> Iterable[Floats]:
        """The derivative of `evaluate` with respect to the log of each tunable number, in order."""
        values = np.array(self._tunable_values())
        for step in STEP * np.eye(len(values)):
            above, below = (self._with_fields(iter(values * np.exp(sign * step))) for sign in (1, -1))
            yield (above.evaluate(A, B) - below.evaluate(A, B)) / (2 * STEP)

    @property
    def is_positive_semidefinite(self) -> bool:
        return self.positive_semidefinite

    def leaves(self) -> list["Leaf"]:
        return [self]

    @property
    def _has_slopes(self) -> bool:
        return self._reads_transforms

    def _bind(self, left: Inputs, right: Inputs) -> Evaluator:
        return self._tiles(left, right, Tangents(self._select(left.statistics), left, right))

    def _tiles(self, left: Inputs, right: Inputs, tangents: Tangents) -> Evaluator:
        """Its pullback gives the derivatives in the leaf's own constants, and then those along the tangents."""
        return _CustomTiles(self, tangents.selection.values(left).T, tangents.selection.values(right).T, tangents)

    def _typical(self, name: str, statistics: Statistics) -> Floats:
        """The value that the data suggest for a field, for each column."""
        return np.ones(1)

    def _resolve(self, statistics: Statistics) -> Self:
        left_out = [name for name in self._per_column if getattr(self, name) is None]
        listed = [name for name in self._per_column if isinstance(getattr(self, name), tuple)]
        columns = self._columns(statistics)
        if self.columns is not None:
            plain = _suitable_set(statistics, self._accepts)
            if not plain.issuperset(columns):
                columns = tuple(each if each in plain else self._checked(each, statistics) for each in columns)
        elif not (left_out or listed):
            return self
        leaf = changed(self, columns=columns)
        return replace(leaf, **{name: _number_or_tuple(leaf._typical(name, statistics)) for name in left_out})

    def _columns(self, statistics: Statistics) -> tuple[Column, ...]:
        if self.columns is not None:
            return self.columns
        lengths = [len(value) for name in self._per_column if isinstance(value := getattr(self, name), tuple)]
        if len(statistics.kinds) in lengths:
            return statistics.labels
        columns = _suitable_columns(statistics, self._accepts)
        if not columns:
            raise ValueError(f"{type(self).__name__} needs a {self._accepts[0]} column, and X has none.")
        return columns

    def _select(self, statistics: Statistics) -> Selection:
        return _selection(self._columns(statistics), statistics, self._reads_descriptors)

    def _tunable_values(self) -> list[float]:
        return [value for name in self.tunable for value in np.atleast_1d(getattr(self, name)).tolist()]

    def _constants(self, statistics: Statistics) -> list[Constants]:
        groups = []
        for name in self.tunable:
            values, typical = np.atleast_1d(getattr(self, name)), self._typical(name, statistics)
            if len(typical) != len(values):
                typical = np.full(len(values), np.exp(np.log(typical).mean()))
            groups.append(Constants(name, values, typical))
        return groups + [group for column in self._transforms() for group in column.constants(statistics)]

    def _transforms(self) -> list[Transform]:
        return [column for column in self.columns or () if not isinstance(column, Label)]

    def _with_constants(self, values: Iterator[float]) -> Self:
        leaf = self._with_fields(values)
        if not self._transforms():
            return leaf
        moved = (each.with_constants(values) if isinstance(each, Transform) else each for each in self.columns)
        return changed(leaf, columns=tuple(moved))

    def _with_fields(self, values: Iterator[float]) -> Self:
        changes: dict[str, Any] = {}
        for name in self.tunable:
            present = getattr(self, name)
            changes[name] = tuple(islice(values, len(present))) if isinstance(present, tuple) else next(values)
        return changed(self, **changes) if is_built_in(type(self)) else replace(self, **changes)

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _checked(self, column: Column, statistics: Statistics) -> Column:
        if isinstance(column, Transform):
            resolved = column.resolve(statistics)
            if not self._reads_transforms:
                raise ValueError(f"{type(self).__name__} reads columns as they are, and cannot use {column!r}.")
            return resolved
        position = statistics.position(column)
        kind = statistics.kinds[position]
        if kind in LEFT_OUT and statistics.knots_of(position).size:
            kind = "number"
        if kind not in self._accepts or kind in LEFT_OUT:
            raise ValueError(f"{type(self).__name__} cannot use column {column!r}, whose kind is {kind}; see `kinds`.")
        return column


def is_built_in(kind: type) -> bool:
    return kind.__module__.startswith("evokern.")


def leaf_type(name: str) -> type[Leaf]:
    """The class of that name, whatever its case and underscores."""
    by_spelling = {known.casefold(): kind for known, kind in LEAF_TYPES.items()}
    if found := LEAF_TYPES.get(name) or by_spelling.get(name.replace("_", "").casefold()):
        return found
    raise ValueError(f"leaves has the unknown name {name!r}; choose from {', '.join(sorted(LEAF_TYPES))}.")


def per_field(value: PerColumn, per_column_gradient: Floats) -> Floats:
    """Gradients (rows, columns) as they are for a value per column, and summed for a shared value."""
    return per_column_gradient if isinstance(value, tuple) else per_column_gradient.sum(axis=1, keepdims=True)


def _number_or_tuple(values: Floats) -> PerColumn:
    return float(values[0]) if len(values) == 1 else tuple(values.tolist())


@lru_cache(maxsize=16)
def _suitable_columns(statistics: Statistics, kinds: tuple[Kind, ...]) -> tuple[Column, ...]:
    return tuple(
        statistics.labels[position]
        for position, kind in enumerate(statistics.kinds)
        if kind in kinds and (kind not in LEFT_OUT or statistics.knots_of(position).size)
    )


@lru_cache(maxsize=16)
def _suitable_set(statistics: Statistics, kinds: tuple[Kind, ...]) -> frozenset[Column]:
    return frozenset(_suitable_columns(statistics, tuple(kind for kind in kinds if kind not in LEFT_OUT)))


_selection = lru_cache(maxsize=64)(Selection.of)


@dataclass
class _CustomTiles(Evaluator):
    leaf: Leaf
    left: Floats
    right: Floats
    tangents: Tangents

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        A, B = self.left[rows], self.right[columns]
        tile = np.array(self.leaf.evaluate(A, B), dtype=float, order="C")
        if tile.shape != (len(A), len(B)):
            name = type(self.leaf).__name__
            raise TypeError(f"{name}.evaluate returned shape {tile.shape} for {len(A)} and {len(B)} rows.")

        def pullback(weights: Floats) -> Floats:
            def slopes(feature: int) -> tuple[Floats, Floats]:
                selection, evaluate = self.tangents.selection, self.leaf.evaluate
                size = STEP * selection.per_feature(selection.spread)[feature]
                step = size * (np.arange(A.shape[1]) == feature) * ~selection.is_category
                in_left, in_right = (
                    evaluate(A + step, B) - evaluate(A - step, B),
                    evaluate(A, B + step) - evaluate(A, B - step),
                )
                return weights * in_left / (2 * size), weights * in_right / (2 * size)

            own = [row_sums(weights, slope) for slope in self.leaf.gradient(A, B)]
            return np.hstack([*own, self.tangents.along(rows, columns, slopes)])

        return tile, pullback
