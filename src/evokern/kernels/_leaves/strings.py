"""Leaves for text and sequences."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse

from evokern._typing import Array, Floats
from evokern.kernels._base import Evaluator, Pullback, no_gradient, tile_shape
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import Leaf, PerColumn, per_field
from evokern.kernels._leaves.loops import matching_runs, weighted_runs
from evokern.kernels._statistics import Statistics

MAX_ORDER = 32

_HASH_BUCKETS = 2**30
_MAX_KEPT_ROWS = 1600  # a kept Gram matrix of this side takes 20 MB


@dataclass(frozen=True, repr=False)
class _StringLeaf(Leaf):
    _: KW_ONLY
    order: int = 3

    positive_semidefinite = True
    _accepts = ("text", "sequence")
    _reads_transforms = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.order, Integral) or not 1 <= self.order <= MAX_ORDER:
            raise ValueError(f"order must be a whole number from 1 to {MAX_ORDER}; got {self.order!r}.")
        self._set("order", int(self.order))


@dataclass(frozen=True, repr=False, kw_only=True)
class Spectrum(_StringLeaf):
    """The cosine between two strings' counts of each run of `order` characters, averaged over the columns.

    With `words=True` it counts runs of lower-cased words. Strings too short to hold a run resemble only each other.
    """

    words: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.words not in (True, False):
            raise TypeError(f"words must be True or False; got {self.words!r}.")
        self._set("words", bool(self.words))

    def _bind(self, left: Inputs, right: Inputs) -> Evaluator:
        if left is right and len(left) <= _MAX_KEPT_ROWS:
            everything = slice(0, len(left))
            gram = left.remember((self, "gram"), lambda: self._count_tiles(left, left).values(everything, everything))
            return _StoredTiles(gram)
        return self._count_tiles(left, right)

    def _count_tiles(self, left: Inputs, right: Inputs) -> Evaluator:
        A, B = left.remember(self, lambda: self._counts(left)), right.remember(self, lambda: self._counts(right))
        shared = np.intersect1d(A.indices, B.indices)
        A, B = _keep_buckets(A, shared), _keep_buckets(B, shared)
        is_dense = A.nnz + B.nnz > 0.05 * len(shared) * (len(left) + len(right))
        return _CountTiles(A.toarray(), B.toarray()) if is_dense else _CountTiles(A, B)

    def _counts(self, inputs: Inputs) -> sparse.csr_array:
        """Unit-length hashed counts; the columns get separate ranges of buckets."""
        from sklearn.feature_extraction import FeatureHasher
        from sklearn.feature_extraction.text import CountVectorizer
        from sklearn.preprocessing import normalize

        runs = CountVectorizer(
            analyzer="word" if self.words else "char",
            ngram_range=(self.order, self.order),
            lowercase=self.words,
            token_pattern=r"\w+",
        ).build_analyzer()
        positions = self._select(inputs.statistics).positions
        hasher = FeatureHasher(_HASH_BUCKETS // len(positions), input_type="string", alternate_sign=False)
        parts = [hasher.transform(runs(text) or [""] for text in inputs.table.strings[j]) for j in positions]
        return sparse.csr_array(sparse.hstack([normalize(part) for part in parts])) / np.sqrt(len(parts))


@dataclass(frozen=True, repr=False, kw_only=True)
class Positional(_StringLeaf):
    """For aligned strings: the share of runs of 1 to `order` characters that match at the same position.

    It acts on one column. `weight` is one number, or one for each position at which a run can start; positions past
    the last weight are ignored. Left out, it is 1 / length for each position of the longest training string.
    """

    weight: PerColumn = None

    tunable = ("weight",)

    def _typical(self, name: str, statistics: Statistics) -> Floats:
        length = max(1, int(statistics.string_length[self._select(statistics).positions[0]]))
        return np.full(length, 1 / length)

    def _resolve(self, statistics: Statistics) -> Self:
        resolved = super()._resolve(statistics)
        columns = resolved._columns(statistics)
        if len(columns) > 1:
            raise ValueError(f"Positional acts on one column; choose from {list(columns)}.")
        weight = tuple(self._typical("weight", statistics)) if self.weight is None else self.weight
        return type(self)(columns, order=self.order, weight=weight)

    def _bind(self, left: Inputs, right: Inputs) -> Evaluator:
        position = self._select(left.statistics).positions[0]
        length = len(self.weight) if isinstance(self.weight, tuple) else left.statistics.string_length[position]
        A, B = (_characters(side.table.strings[position], max(1, int(length))) for side in (left, right))
        return _PositionalTiles(self, A, B, np.full(len(A), self.weight) / self.order)


def _keep_buckets(counts: sparse.csr_array, buckets: Array) -> sparse.csr_array:
    entries = counts.tocoo()
    kept = np.isin(entries.col, buckets)
    where = (entries.row[kept], np.searchsorted(buckets, entries.col[kept]))
    return sparse.csr_array((entries.data[kept], where), shape=(counts.shape[0], len(buckets)))


def _characters(strings: Array, length: int) -> Array:
    """Code points, shape (length, rows), with 0 past the end of a string."""
    return np.ascontiguousarray(strings.astype(f"U{length}").view(np.int32).reshape(-1, length).T)


@dataclass
class _StoredTiles(Evaluator):
    gram: Floats

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        return self.gram[rows, columns].copy(), no_gradient


@dataclass
class _CountTiles(Evaluator):
    left: Any
    right: Any

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        tile = self.left[rows] @ self.right[columns].T
        return (tile.toarray() if sparse.issparse(tile) else tile), no_gradient


@dataclass
class _PositionalTiles(Evaluator):
    leaf: Positional
    left: Array
    right: Array
    heights: Floats

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        where = (self.left, self.right, self.leaf.order, rows.start, columns.start)
        tile = np.empty(tile_shape(rows, columns))
        matching_runs(*where, self.heights, tile)

        def pullback(weights: Floats) -> Floats:
            runs = np.empty((len(weights), len(self.heights)))
            weighted_runs(*where, np.ascontiguousarray(weights), runs)
            return per_field(self.leaf.weight, runs * self.heights)

        return tile, pullback
