"""An additive term in plain words."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from evokern.kernels._base import Kernel, in_words
from evokern.kernels._columns import Column, Label, Transform, label_of
from evokern.kernels._leaf import Leaf
from evokern.kernels._leaves.additive import Additive
from evokern.kernels._leaves.centred import Contrast, Curve
from evokern.kernels._leaves.discrete import Overlap, Tanimoto
from evokern.kernels._leaves.dot import Linear, Polynomial, Sigmoid
from evokern.kernels._leaves.periodic import Periodic
from evokern.kernels._leaves.radial import (
    Gaussian,
    InverseMultiquadric,
    Laplace,
    Matern32,
    Matern52,
    Multiquadric,
    Near,
)
from evokern.kernels._leaves.same import Same
from evokern.kernels._leaves.strings import Positional, Spectrum
from evokern.kernels._operators import Constant, Exp, Product, Scale

_NAMED_COLUMNS = 4

_ADJECTIVES: dict[type[Leaf], str] = {
    Gaussian: "smooth",
    Curve: "curved",
    Matern52: "smooth",
    Matern32: "fairly smooth",
    Laplace: "rough",
    InverseMultiquadric: "smooth, many-scaled",
    Multiquadric: "smooth, far-reaching",
    Sigmoid: "saturating",
}
_DEGREES = {1: "straight-line", 2: "quadratic", 3: "cubic"}


@dataclass(frozen=True)
class ColumnFacts:
    """What a fitted model adds to a formula: which columns to name first, their kinds, and positions' names."""

    shares: Mapping[Label, float] = field(default_factory=dict)
    dates: Collection[Label] = ()
    names: Sequence[str] | None = None
    categories: Collection[Label] = ()

    def name(self, column: Column) -> str:
        if isinstance(column, Transform):
            return column.words(self.name)
        return self.names[column] if self.names and isinstance(column, int) else column_name(column)


_NO_FACTS = ColumnFacts()


@in_words.register(Kernel)
def sentence(term: Kernel, facts: ColumnFacts = _NO_FACTS) -> str:
    """Such as "a smooth effect of cement and water together"."""
    phrases = [_phrase(factor, facts) for factor in _factors(term)]
    return ", multiplied by ".join(phrases) or "a constant offset"


def column_name(label: Label) -> str:
    return label if isinstance(label, str) else f"column {label}"


def _factors(term: Kernel) -> list[Kernel]:
    if isinstance(term, Product | Scale):
        return [factor for child in term.children for factor in _factors(child)]
    return [] if isinstance(term, Constant) else [term]


def _phrase(factor: Kernel, facts: ColumnFacts) -> str:
    if isinstance(factor, Leaf):
        return _leaf_phrase(factor, facts)
    inner, lead = (factor.kernel, "the exponential of") if isinstance(factor, Exp) else (factor, "the sum of")
    return f"{lead} ({'; plus '.join(sentence(term, facts) for term in inner.terms())})"


def _leaf_phrase(leaf: Leaf, facts: ColumnFacts) -> str:
    columns = _listed(leaf.columns, facts)
    several = leaf.columns is None or len(leaf.columns) > 1
    together = " together" * several
    match leaf:
        case Contrast() | Linear() if leaf.columns and all(column in facts.categories for column in leaf.columns):
            return f"an offset for each level of {columns}"
        case Contrast() | Linear():
            return f"a straight-line effect of {columns}"
        case Polynomial():
            return f"a {_DEGREES.get(leaf.degree, f'degree-{leaf.degree} polynomial')} effect of {columns}{together}"
        case Periodic():
            if leaf.period is None or np.ptp(leaf.period):
                return f"a pattern that repeats in {columns}"
            unit = " days" if not several and leaf.columns[0] in facts.dates else ""
            return f"a pattern that repeats every {np.max(leaf.period):.5g}{unit} in {columns}"
        case Additive():
            texture = "smooth" if leaf.shape == "gaussian" else "rough"
            return (
                f"a separate {texture} effect of each of {columns}" if several else f"a {texture} effect of {columns}"
            )
        case Overlap():
            return f"an offset for each level of {columns}"
        case Same():
            return f"an offset shared by rows that are equal in {columns}"
        case Near():
            return f"an offset shared by rows that are all but equal in {columns}"
        case Tanimoto():
            return f"an effect of the bits that rows share in {columns}"
        case Spectrum():
            unit = "word" if leaf.words else "character"
            runs = f"{unit}s" if leaf.order == 1 else f"runs of {leaf.order} {unit}s"
            return f"an effect of which {runs} occur in {columns}"
        case Positional():
            return f"an effect of which characters stand at which position in {columns}"
    if type(leaf) in _ADJECTIVES:
        return f"a {_ADJECTIVES[type(leaf)]} effect of {columns}{together}"
    return f"an effect of {columns}{together} through {type(leaf).__name__}"


def _listed(columns: Sequence[Column] | None, facts: ColumnFacts) -> str:
    if columns is None:
        return "all columns"
    ordered = sorted(columns, key=lambda column: -facts.shares.get(label_of(column), 0.0))
    shown = ordered if len(ordered) <= _NAMED_COLUMNS else ordered[: _NAMED_COLUMNS - 1]
    names = [facts.name(column) for column in shown]
    rest = len(ordered) - len(shown)
    return _and([*names, f"{rest:,} more columns"] if rest else names)


def _and(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
