"""The arguments of `fit`, before and after they are prepared."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from evokern._gp.noise import LearnedNoise
from evokern._gp.problem import Problem
from evokern._laws.law import Law
from evokern._likelihoods.ranges import Range
from evokern._model.model import Model
from evokern._runtime.caching import cached
from evokern._tables.schema import Schema
from evokern._typing import Array, Floats, Indices
from evokern.kernels._statistics import Statistics

_ROWS_AT_ONCE = 2**16  # so that a digest makes no copy of a large table


class Data(NamedTuple):
    """The arguments of `fit`. Targets that are fitted one by one share their `statistics`."""

    X: Any
    y: Any
    sample_weight: Any = None
    groups: Any = None
    y_std: Any = None
    statistics: Statistics | None = None


class GivenRows(NamedTuple):
    """A regression's rows as they were given. `places` are their rows in the problem, or -1 for a weight of 0."""

    targets: Floats
    places: Indices
    labels: Array | None = None


@dataclass(frozen=True, eq=False)
class Training:
    """A problem, with what a model must know to speak the user's terms, and the splitter that made its folds.

    `whole` has every row, and `problem` is what is fitted: the same, as far as `noise` trusts each row.
    """

    schema: Schema
    classes: Array | None
    is_flat: bool
    whole: Problem
    cv: Any = None
    ranges: tuple[Range, ...] = ()
    target_names: tuple[str, ...] = ()
    noise: LearnedNoise = field(default_factory=LearnedNoise)
    given: GivenRows | None = None
    is_part: bool = False  # of a model whose targets have gaps
    less: tuple[Law, "Training"] | None = None  # if the targets are a law's residuals: that law, and the real targets

    @classmethod
    def of(cls, model: Model) -> "Training":
        """For fitting a model's networks again. Its problem already says how far each row is trusted."""
        ranges, noise = tuple(each.range for each in model.blend.likelihoods), LearnedNoise(model.noise.kind)
        ranges = ranges if set(ranges) != {Range()} else ()
        return cls(model.schema, model.classes, model.is_flat, model.problem, None, ranges, model.target_names, noise)

    @cached
    def problem(self) -> Problem:
        return self.whole if self.noise.trust is None else self.whole.reweighted(self.noise.trust)

    @cached
    def trust(self) -> Floats:
        return self.whole.trust if self.noise.trust is None else self.noise.trust

    @cached
    def trusted(self) -> Indices:
        return np.flatnonzero(self.trust)

    @cached
    def outliers(self) -> Indices:
        return np.flatnonzero(self.trust == 0)

    @cached
    def digest(self) -> str:
        """By which what was learned of these rows' noise is recognised."""
        digest = hashlib.sha256()
        for array in (self.whole.inputs.table.values, self.whole.targets, self.whole.weights):
            for block in np.array_split(array, 1 + len(array) // _ROWS_AT_ONCE):
                digest.update(block.tobytes())
        return digest.hexdigest()

    def reweighted(self, trust: Floats) -> "Training":
        kind = self.noise.kind
        return replace(self, noise=LearnedNoise(kind) if (trust == 1).all() else LearnedNoise(kind, trust, self.digest))

    def given_rows(self) -> GivenRows:
        return self.given or GivenRows(self.whole.observed.targets, self.whole.observed.rows)
