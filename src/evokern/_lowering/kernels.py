"""A kernel's values between one row and the centres, for every built-in numeric leaf and operator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evokern import kernels
from evokern._lowering.features import Row
from evokern._lowering.vectors import CannotLower, Vector, constant, distances, exp, join, less, sin, sqrt, tanh, where
from evokern._tables.table import STRINGS
from evokern._typing import Floats
from evokern.kernels import Kernel, Leaf
from evokern.kernels._inputs import Inputs
from evokern.kernels._leaves.centred import standardised
from evokern.kernels._leaves.features import Features
from evokern.kernels._leaves.loops import NO_CAP
from evokern.kernels._selection import Selection
from evokern.kernels._statistics import Statistics

_FARTHEST = 230.0  # a Matern is 1e-100 here, and further out would be infinity times zero


def cross(kernel: Kernel, row: Row, centres: Inputs) -> Vector:
    """k(row, centre) for each centre."""
    return _WithCentres(row, centres).values(kernel) + np.zeros(len(centres))


def diagonal(kernel: Kernel, row: Row, centres: Inputs) -> Vector:
    """k(row, row)."""
    return _WithItself(row, centres.take(slice(1))).values(kernel)


def separate_parts(leaf: Leaf, statistics: Statistics) -> int:
    """How many of its features take steps of their own."""
    selection = leaf._select(statistics)
    return len(selection.transforms) + (len(selection.sources) if isinstance(leaf, kernels.Additive) else 0)


@dataclass(frozen=True)
class _WithCentres:
    """Compares the row's features, `ours`, with the centres', `theirs`, which have the shape (features, centres)."""

    row: Row
    centres: Inputs

    def values(self, kernel: Kernel) -> Vector:
        kind = type(kernel)  # exactly, since a user's subclass may compute anything
        if kind in _OPERATORS:
            return _OPERATORS[kind](kernel, *map(self.values, kernel.children))
        if not isinstance(kernel, Leaf):
            raise CannotLower(f"{kind.__name__}, a kernel of your own")
        statistics = self.row.statistics
        selection = kernel._select(statistics)
        for position in selection.positions:
            if (held := statistics.kinds[position]) in STRINGS:
                raise CannotLower(f"{kind.__name__} on the {held} column {statistics.labels[position]!r}")
        if kind not in _LEAVES:
            raise CannotLower(f"{kind.__name__}, a leaf of your own")
        return _LEAVES[kind](kernel, selection, self)

    def features(self, selection: Selection, scale: Floats | float) -> tuple[Vector, Features]:
        """The centres' are those that training used, to the last bit: large weights would magnify any difference."""
        theirs, flagged = Features.of(selection, scale, self.centres, self.centres), selection.flagged
        ours = self.row.selected(selection) * theirs.scale
        return join([ours, self.row.missing_flags(selection) * theirs.scale[flagged]]) if len(flagged) else ours, theirs

    def unscaled(self, selection: Selection) -> tuple[Vector, Floats]:
        """The columns as they are, with 0 for a gap."""
        ours = where(self.row.is_missing, 0.0, self.row.values)[selection.positions]
        return ours, np.nan_to_num(self.centres.table.values[:, selection.positions].T)

    def theirs(self, ours: Vector, theirs: Floats) -> Vector:
        return constant(theirs)

    def distances(self, ours: Vector, theirs: Floats, caps: Floats | float = NO_CAP, *, squared: bool) -> Vector:
        return distances(ours, theirs, np.full(ours.length, caps), squared=squared)

    def dot(self, ours: Vector, theirs: Floats) -> Vector:
        return ours @ theirs

    def their_squares(self, ours: Vector, theirs: Floats) -> Vector:
        return constant(np.einsum("fk,fk->k", theirs, theirs))


class _WithItself(_WithCentres):
    def theirs(self, ours: Vector, theirs: Floats) -> Vector:
        return ours

    def distances(self, ours: Vector, theirs: Floats, caps: Floats | float = NO_CAP, *, squared: bool) -> Vector:
        return constant(0.0)

    def dot(self, ours: Vector, theirs: Floats) -> Vector:
        return (ours * ours).sum()

    their_squares = dot


_Rule = Callable[[Any, Selection, _WithCentres], Vector]


def _radial(profile: Callable[[Any, Vector], Vector]) -> _Rule:
    def rule(leaf: kernels.Radial, selection: Selection, pairs: _WithCentres) -> Vector:
        ours, theirs = pairs.features(selection, 1 / np.asarray(leaf.width))
        return profile(leaf, pairs.distances(ours, theirs.right, theirs.caps, squared=leaf._squared))

    return rule


def _matern(leaf: kernels.Matern32 | kernels.Matern52, squared_distance: Vector) -> Vector:
    r = sqrt(leaf._order * squared_distance).clip(high=_FARTHEST)
    return (1 + r if leaf._order == 3 else 1 + r + r * r * (1 / 3)) * exp(r * -1)


def _dot_product(link: Callable[[Any, Vector], Vector]) -> _Rule:
    def rule(leaf: kernels.Linear, selection: Selection, pairs: _WithCentres) -> Vector:
        ours, theirs = pairs.features(selection, 1 / np.asarray(leaf.width))
        centre, is_level, dot = np.zeros(ours.length), theirs.caps < NO_CAP, []
        if leaf.centered:
            centre[: len(theirs.scale)] = selection.centre * theirs.scale
        if not is_level.all():
            dot.append(pairs.dot((ours - centre)[~is_level], (theirs.right - centre[:, None])[~is_level]))
        if is_level.any():
            caps = theirs.caps[is_level]
            dot.append(caps @ caps - pairs.distances(ours[is_level], theirs.right[is_level], caps, squared=True))
        return link(leaf, sum(dot[1:], dot[0]))

    return rule


def _power(base: Vector, degree: int) -> Vector:
    if degree == 1:
        return base
    even = _power(base * base, degree // 2)
    return base * even if degree % 2 else even


def _additive(leaf: kernels.Additive, selection: Selection, pairs: _WithCentres) -> Vector:
    squared = leaf.shape == "gaussian"
    ours, theirs = pairs.features(selection, (np.sqrt(0.5) if squared else 1.0) / np.asarray(leaf.width))
    flags = {feature: [len(theirs.scale) + place] for place, feature in enumerate(selection.flagged.tolist())}

    def term(feature: int, height: float) -> Vector:
        own = [feature, *flags.get(feature, [])]
        return height * exp(pairs.distances(ours[own], theirs.right[own], theirs.caps[own], squared=squared) * -1)

    terms = (term(*each) for each in enumerate(selection.per_feature(leaf.weight)))
    return sum(terms, next(terms))


def _periodic(leaf: kernels.Periodic, selection: Selection, pairs: _WithCentres) -> Vector:
    radius = selection.per_feature(leaf.period) / (2 * np.pi)
    size = np.tile(radius / selection.per_feature(leaf.width), 2)
    # Points on circles. Their cosines are shifted by 1 and come from sines, which every ONNX runtime has for doubles.
    angles, their_angles = pairs.row.selected(selection) / radius, selection.values(pairs.centres) / radius[:, None]
    halves = sin(angles / 2)
    ours = join([sin(angles), 2 * halves * halves]) * size
    theirs = np.vstack([np.sin(their_angles), 2 * np.sin(their_angles / 2) ** 2]) * size[:, None]
    return exp(-0.5 * pairs.distances(ours, theirs, squared=True))


def _overlap(leaf: kernels.Overlap, selection: Selection, pairs: _WithCentres) -> Vector:
    ours, theirs = pairs.features(selection, np.asarray(leaf.weight))
    return theirs.caps.sum() - pairs.distances(ours, theirs.right, theirs.caps, squared=False)


def _tanimoto(leaf: kernels.Tanimoto, selection: Selection, pairs: _WithCentres) -> Vector:
    ours, theirs = pairs.unscaled(selection)
    both = pairs.dot(ours, theirs)
    either = (ours * ours).sum() + pairs.their_squares(ours, theirs) - both
    return where(less(0.0, either), both / either, 1.0)


def _same(leaf: kernels.Same, selection: Selection, pairs: _WithCentres) -> Vector:
    ours, theirs = pairs.unscaled(selection)
    ours = join([ours, pairs.row.is_missing[selection.positions]])
    theirs = np.vstack([theirs, np.isnan(pairs.centres.table.values[:, selection.positions].T)])
    return 1 - less(0.0, pairs.distances(ours, theirs, squared=False))


def _centred(leaf: kernels.Contrast | kernels.Curve, selection: Selection, pairs: _WithCentres) -> Vector:
    ours = standardised(pairs.row.selected(selection), selection)
    theirs = pairs.theirs(ours, standardised(selection.values(pairs.centres)[0], selection))
    return leaf._between(ours, theirs, selection, exp)


_LEAVES: dict[type, _Rule] = {
    kernels.Gaussian: _radial(lambda leaf, r2: exp(-0.5 * r2)),
    kernels.Laplace: _radial(lambda leaf, distance: exp((sqrt(distance) if leaf._squared else distance) * -1)),
    kernels.Matern32: _radial(_matern),
    kernels.Near: _radial(_matern),
    kernels.Matern52: _radial(_matern),
    kernels.Multiquadric: _radial(lambda leaf, r2: sqrt(r2 + leaf.offset * leaf.offset)),
    kernels.InverseMultiquadric: _radial(lambda leaf, r2: 1 / sqrt(r2 + leaf.offset * leaf.offset)),
    kernels.Linear: _dot_product(lambda leaf, dot: dot),
    kernels.Polynomial: _dot_product(lambda leaf, dot: _power(dot + leaf.offset, leaf.degree)),
    kernels.Sigmoid: _dot_product(lambda leaf, dot: tanh(dot + leaf.offset)),
    kernels.Additive: _additive,
    kernels.Periodic: _periodic,
    kernels.Overlap: _overlap,
    kernels.Tanimoto: _tanimoto,
    kernels.Same: _same,
    kernels.Contrast: _centred,
    kernels.Curve: _centred,
}

_OPERATORS: dict[type, Callable[..., Vector]] = {
    kernels.Constant: lambda node: constant(node.value),
    kernels.Scale: lambda node, inner: inner * node.value,
    kernels.Shift: lambda node, inner: inner + node.value,
    kernels.Sum: lambda node, left, right: left + right,
    kernels.Product: lambda node, left, right: left * right,
    kernels.Exp: lambda node, inner: exp(inner),
}
