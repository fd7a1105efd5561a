"""The base of every kernel that acts on columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from evokern._tables.table import LEFT_OUT, Kind
from evokern._typing import Floats
from evokern.kernels._base import Constants, Evaluator, Kernel, Pullback, finite_number, no_gradient, row_sums
from evokern.kernels._columns import Column, Ranked, as_columns, label_of
from evokern.kernels._inputs import Inputs, Selection
from evokern.kernels._statistics import Statistics

PerColumn = Any  # a number, or a sequence with one number per column; stored as a float or a tuple

LEAF_TYPES: dict[str, type["Leaf"]] = {}

STEP = 1e-5  # for central differences in a log constant


@dataclass(frozen=True, repr=False)
class Leaf(Kernel):
    """A kernel on some columns: names, positions or `rank(...)` of either. None means all that suit the leaf.

    To write your own, subclass this as a frozen dataclass and define `evaluate`. Name the positive fields that a
    search may tune in `tunable`; `gradient` is optional. See `Radial` for functions of a distance.
    """

    columns: Any = None

    tunable: ClassVar[tuple[str, ...]] = ()
    positive_semidefinite: ClassVar[bool] = False
    _accepts: ClassVar[tuple[Kind, ...]] = ("number", "date", "category")
    _per_column: ClassVar[tuple[str, ...]] = ()  # the fields that may hold one value per column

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
            self._set(name, tuple(finite_number(name, entry, positive=True) for entry in value))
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
            above, below = (self._with_constants(iter(values * np.exp(sign * step))) for sign in (1, -1))
            yield (above.evaluate(A, B) - below.evaluate(A, B)) / (2 * STEP)

    @property
    def is_positive_semidefinite(self) -> bool:
        return self.positive_semidefinite

    def leaves(self) -> list["Leaf"]:
        return [self]

    def _bind(self, left: Inputs, right: Inputs) -> Evaluator:
        selection = self._select(left.statistics)
        return _CustomTiles(self, left.values(selection).T, right.values(selection).T)

    def _typical(self, name: str, statistics: Statistics) -> Floats:
        """The value that the data suggest for a field, for each column."""
        return np.ones(1)

    def _resolve(self, statistics: Statistics) -> Self:
        columns = self._columns(statistics)
        if self.columns is not None:
            for column in columns:
                self._check_column(column, statistics)
        left_out = [name for name in self._per_column if getattr(self, name) is None]
        listed = [name for name in self._per_column if isinstance(getattr(self, name), tuple)]
        if self.columns is not None or left_out or listed:
            settled = {name: _number_or_tuple(self._typical(name, statistics)) for name in left_out}
            return replace(self, columns=columns, **settled)
        return self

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
        return _selection(self._columns(statistics), statistics)

    def _tunable_values(self) -> list[float]:
        return [value for name in self.tunable for value in np.atleast_1d(getattr(self, name)).tolist()]

    def _constants(self, statistics: Statistics) -> list[Constants]:
        groups = []
        for name in self.tunable:
            values, typical = np.atleast_1d(getattr(self, name)), self._typical(name, statistics)
            if len(typical) != len(values):
                typical = np.full(len(values), np.exp(np.log(typical).mean()))
            groups.append(Constants(name, values, typical))
        return groups

    def _with_constants(self, values: Iterator[float]) -> Self:
        changes: dict[str, Any] = {}
        for name in self.tunable:
            present = getattr(self, name)
            changes[name] = tuple(next(values) for _ in present) if isinstance(present, tuple) else next(values)
        return replace(self, **changes)

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _check_column(self, column: Column, statistics: Statistics) -> None:
        position = statistics.position(label_of(column))
        kind = statistics.kinds[position]
        if kind in LEFT_OUT and statistics.knots_of(position).size:
            kind = "number"
        if isinstance(column, Ranked) and kind not in ("number", "date"):
            raise ValueError(f"{column!r} needs a number or a date, but that column's kind is {kind}.")
        if kind not in self._accepts or kind in LEFT_OUT:
            raise ValueError(f"{type(self).__name__} cannot use column {column!r}, whose kind is {kind}; see `kinds`.")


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


_selection = lru_cache(maxsize=64)(Selection.of)


@dataclass
class _CustomTiles(Evaluator):
    leaf: Leaf
    left: Floats
    right: Floats

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        A, B = self.left[rows], self.right[columns]
        tile = np.array(self.leaf.evaluate(A, B), dtype=float, order="C")
        if tile.shape != (len(A), len(B)):
            name = type(self.leaf).__name__
            raise TypeError(f"{name}.evaluate returned shape {tile.shape} for {len(A)} and {len(B)} rows.")

        def pullback(weights: Floats) -> Floats:
            return np.hstack([no_gradient(weights), *(row_sums(weights, slope) for slope in self.leaf.gradient(A, B))])

        return tile, pullback
