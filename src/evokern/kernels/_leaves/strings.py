"""Leaves for text and sequences."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np

from evokern._runtime.compiling import compiled
from evokern._typing import Array, Floats
from evokern.kernels._base import Evaluator, Pullback, no_gradient, tile_shape
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaf import Leaf, PerColumn, per_field
from evokern.kernels._leaves.loops import matching_runs, weighted_runs
from evokern.kernels._statistics import Statistics

MAX_ORDER = 32

_HASH_BUCKETS = 2**30
_CHUNK_CHARACTERS = 250_000
_LANES = 32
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
        def counts(inputs: Inputs, position: int) -> _Counts:
            key, texts = (self.order, self.words, position, buckets), inputs.table.strings[position]
            return inputs.remember(key, lambda: _Counts.of(texts, self.order, self.words, buckets))

        positions = self._select(left.statistics).positions.tolist()
        buckets = _HASH_BUCKETS // len(positions)
        pairs = [(counts(left, position), counts(right, position)) for position in positions]
        return _CountTiles([(A, B, B.places_of(A.buckets)) for A, B in pairs])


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


class _Counts(NamedTuple):
    """How often each text holds each run, in compressed rows: at most 8 bytes for each character."""

    buckets: Array  # the hashes of the runs that occur, sorted
    starts: Array
    runs: Array  # places in `buckets`
    counts: Array
    norms: Floats

    @classmethod
    def of(cls, texts: Array, order: int, words: bool, n_buckets: int) -> "_Counts":
        from sklearn.feature_extraction import FeatureHasher
        from sklearn.feature_extraction.text import CountVectorizer

        runs_in = CountVectorizer(
            analyzer="word" if words else "char", ngram_range=(order, order), lowercase=words, token_pattern=r"\w+"
        ).build_analyzer()
        hasher = FeatureHasher(n_buckets, input_type="string", alternate_sign=False)
        ends = np.cumsum([len(text) + 1 for text in texts])
        # Room for the most runs that there can be; what is never written takes no memory.
        runs, counts = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.float32)
        starts, norms = np.zeros(len(texts) + 1, np.intp), np.empty(len(texts))
        chunks = np.split(np.arange(len(texts)), 1 + np.flatnonzero(np.diff(ends // _CHUNK_CHARACTERS)))
        seen = []
        for rows in chunks:
            part = hasher.transform(runs_in(text) or [""] for text in texts[rows])
            starts[rows + 1] = (first := starts[rows[0]]) + part.indptr[1:]
            distinct, runs[first : first + part.nnz] = np.unique(part.indices, return_inverse=True)
            counts[first : first + part.nnz] = part.data
            norms[rows] = np.sqrt(np.add.reduceat(part.data**2, part.indptr[:-1]))
            seen.append(distinct)
        buckets = np.unique(np.concatenate(seen))
        for rows, distinct in zip(chunks, seen, strict=True):
            own = runs[starts[rows[0]] : starts[rows[-1] + 1]]
            own[:] = np.searchsorted(buckets, distinct)[own]
        return cls(buckets, starts, runs[: starts[-1]], counts[: starts[-1]], norms)

    def places_of(self, buckets: Array) -> Array:
        """One past the end for those that do not occur here."""
        places = np.searchsorted(self.buckets, buckets)
        return np.where(self.buckets.take(places, mode="clip") == buckets, places, len(self.buckets))


@compiled
def _shared_counts(A: _Counts, B: _Counts, places: Array, first_row: int, first_column: int, out: Floats) -> None:
    """Add the cosines of a tile to `out`. A few rows of A at a time are spread out, and B is read once for them all."""
    slots, totals = np.zeros(len(B.buckets) + 1, np.uint32), np.empty(_LANES)
    for start in range(0, len(out), _LANES):
        rows = np.arange(start, min(start + _LANES, len(out))) + first_row
        held = places[A.runs[A.starts[rows[0]] : A.starts[rows[-1] + 1]]]
        spread, used = np.zeros((min(len(held), len(slots)) + 1, _LANES)), 0  # slot 0 stays empty
        for lane, row in enumerate(rows):
            for entry in range(A.starts[row], A.starts[row + 1]):
                place = places[A.runs[entry]]
                if not slots[place]:
                    slots[place] = used = used + 1
                spread[slots[place], lane] = A.counts[entry]
        for k in range(out.shape[1]):
            column = first_column + k
            totals[:] = 0.0
            for entry in range(B.starts[column], B.starts[column + 1]):
                slot, count = slots[np.uint32(B.runs[entry])], B.counts[entry]
                for lane in range(len(totals)):
                    totals[lane] += count * spread[slot, lane]
            for lane, row in enumerate(rows):
                out[start + lane, k] += totals[lane] / (A.norms[row] * B.norms[column])
        slots[held] = 0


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
    pairs: list[tuple[_Counts, _Counts, Array]]  # for each column, with the places of the left's runs on the right

    def trace(self, rows: slice, columns: slice) -> tuple[Floats, Pullback]:
        tile = np.zeros(tile_shape(rows, columns))
        for pair in self.pairs:
            _shared_counts(*pair, rows.start, columns.start, tile)
        return tile / len(self.pairs), no_gradient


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
