"""Numbers that describe the levels of a category, such as the size and charge of each ligand."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import leaves_list, linkage
from sklearn.preprocessing import normalize

from evokern._runtime.caching import cached
from evokern._runtime.warning import warn
from evokern._tables import cells
from evokern._tables.inputs import RawInput
from evokern._tables.levels import UNSEEN, Levels
from evokern._tables.names import KindOverrides, find_column, first_few
from evokern._tables.schema import Schema
from evokern._typing import Floats, Indices

_MOST_COMPONENTS = 32
_MOST_ORDERED = 500  # levels; the best order of a tree's branches takes cubic time
_OWN_SHARE = 0.1  # of the squared distance between two levels, for what no descriptor captures


@dataclass(frozen=True, eq=False)
class Descriptors:
    """`values` has a row for each level's code, and a last one for an unseen level.

    Each descriptor has mean 0 and deviation 1 over the levels, and a gap is 0.
    """

    names: tuple[str, ...]
    values: Floats

    @cached
    def coordinates(self) -> Floats:
        """A point for each row of `values`. Two levels are about 1 apart, as they are without descriptors.

        Principal components keep the distances of any number of descriptors in fewer numbers than there are levels.
        """
        count = len(self.values)
        left, sizes, _ = np.linalg.svd(self.values, full_matrices=False)
        points = (left * sizes)[:, :_MOST_COMPONENTS]
        points *= np.sqrt((count - 2) / 2) / np.linalg.norm(points)
        if count > _MOST_COMPONENTS:
            return points
        own = np.where(self.values.any(axis=1), _OWN_SHARE, 1.0)
        # Unlike the components, a Cholesky factor has no signs that could differ between machines.
        return np.linalg.cholesky((1 - _OWN_SHARE) * points @ points.T + np.diag(own / 2))

    def directions(self) -> "Descriptors":
        """Only the way in which each level departs from the average, so that an extreme one does not stand alone.

        The column of ones keeps the levels in order along a single descriptor.
        """
        units = normalize(np.column_stack([self.values, np.ones(len(self.values))]))
        return Descriptors((*self.names, ""), (units - units[:-1].mean(axis=0)) * self.values.any(1, keepdims=True))

    def strata(self, count: int, rng: np.random.Generator) -> Indices:
        """For each level, one of so many equal groups of like levels. An unseen level has a further group."""
        size = len(self.values) - 1
        order = leaves_list(linkage(self.coordinates[:-1], "ward", optimal_ordering=size <= _MOST_ORDERED))
        return np.append((np.argsort(order) * count + rng.integers(count)) // size, count)


def described_schema(X: Any, kinds: KindOverrides | None, given: Any) -> tuple[Schema, dict[int, Descriptors]]:
    """A described column is a category, whose levels are those of X and all that are described."""
    if given is None:
        return Schema.infer(X, kinds), {}
    data = RawInput.of(X)
    declared: dict[Any, Any] = {**(kinds or {})}
    declared |= dict.fromkeys(_keys(given, data.names or range(data.frame.shape[1])), "category")
    return described(Schema.infer(X, declared), given)


def described(schema: Schema, given: Any) -> tuple[Schema, dict[int, Descriptors]]:
    """The schema with all the levels that are described, and the descriptors by their column's position."""
    levels, found = list(schema.levels), {}
    for position, key in _keys({} if given is None else given, schema.names or range(len(levels))).items():
        levels[position], found[position] = _described(key, levels[position], given[key])
    return replace(schema, levels=tuple(levels)), found


def _keys(given: Any, labels: Sequence[Hashable]) -> dict[int, Any]:
    if not isinstance(given, Mapping):
        raise TypeError(f"descriptors must map a column to a frame indexed by its levels; got {type(given).__name__}.")
    try:
        return {find_column(key, labels): key for key in given}
    except ValueError as error:
        raise ValueError(f"The descriptors name an unknown column. {error}") from None


def _described(column: object, present: tuple[str, ...], frame: Any) -> tuple[tuple[str, ...], Descriptors]:
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"The descriptors of {column!r} must be a frame indexed by level; got {type(frame).__name__}.")
    index = pd.Series(frame.index.to_flat_index())
    is_new = Levels(present).codes(index) == UNSEEN
    if is_new.all():
        raise ValueError(
            f"The descriptors of {column!r} must be indexed by its levels, such as {present[-1]!r}."
            f" Their rows are {first_few(list(map(repr, index.tolist())))}."
        )
    levels = tuple(sorted({*present, *cells.to_levels(index[is_new])}))
    codes = Levels(levels).codes(index).astype(int)
    if (is_repeat := pd.Index(codes).duplicated()).any():
        raise ValueError(f"The descriptors of {column!r} have two rows for {levels[codes[is_repeat][0]]!r}.")
    if lacking := [repr(level) for code, level in enumerate(levels) if level and code not in codes]:
        warn(f"The descriptors of {column!r} have no row for {first_few(lacking)}, so only its own runs speak for it.")

    numbers = frame.infer_objects().select_dtypes(["number", "bool"]).astype(float).replace([-np.inf, np.inf], np.nan)
    numbers = numbers.loc[:, numbers.max() > numbers.min()]
    if numbers.empty:
        raise ValueError(f"The descriptors of {column!r} have no column of numbers that differ between levels.")
    values = np.zeros((len(levels) + 1, numbers.shape[1]))
    values[codes] = ((numbers - numbers.mean()) / numbers.std(ddof=0)).fillna(0.0)
    return levels, Descriptors(tuple(map(str, numbers.columns)), values)
