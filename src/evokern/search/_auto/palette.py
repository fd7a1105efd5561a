"""The leaves that the default search may use on a table, and how it makes each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from evokern.kernels import (
    Additive,
    Gaussian,
    InverseMultiquadric,
    Laplace,
    Leaf,
    Linear,
    Matern32,
    Matern52,
    Overlap,
    Periodic,
    Polynomial,
    Positional,
    Spectrum,
    Tanimoto,
    parse,
)
from evokern.kernels._columns import Column, Label, Transform, labels_of
from evokern.kernels._leaf import leaf_type
from evokern.kernels._transforms.blocks import Block
from evokern.search._auto.features import MOST_WARPED, Features, Warp
from evokern.search._base import Survey

GAUSSIAN, MATERN52, MATERN32, HEAVY_TAILED = Gaussian(), Matern52(), Matern32(), InverseMultiquadric()
LAPLACE, STEPS = Laplace(), Laplace(norm=1)
LINEAR = Linear(width=None, centered=True)
QUADRATIC = Polynomial(width=None, centered=True, offset=1.0, degree=2)
CUBIC = Polynomial(width=None, centered=True, offset=1.0, degree=3)
ADDITIVE, ADDITIVE_STEPS = Additive(weight=None), Additive(weight=None, shape="laplace")
OVERLAP, PERIODIC, TANIMOTO = Overlap(weight=None), Periodic(), Tanimoto()

# Each is a leaf without columns, with the odds of drawing it.
DEFAULT_TEMPLATES: dict[Leaf, float] = {
    GAUSSIAN: 3.0,
    MATERN52: 1.5,
    MATERN32: 1.5,
    HEAVY_TAILED: 1.0,
    LAPLACE: 1.5,
    STEPS: 3.0,
    LINEAR: 2.0,
    QUADRATIC: 1.0,
    CUBIC: 0.5,
    ADDITIVE: 1.0,
    ADDITIVE_STEPS: 1.0,
    OVERLAP: 0.5,
    PERIODIC: 1.5,
    TANIMOTO: 2.0,
    **{Spectrum(order=order): 1.0 for order in (2, 3, 4, 5, 6)},
    **{Spectrum(order=order, words=True): 1.5 / order for order in (1, 2)},
    **{Positional(order=order): 1.5 for order in (1, 2, 3, 5)},
}

MAX_ADDITIVE_COLUMNS = 32  # each costs an exponential per pair
MIN_FINGERPRINT_BITS = 16


@dataclass(frozen=True, eq=False)
class Palette:
    survey: Survey
    odds: dict[Leaf, float]
    suitable: dict[Leaf, list[Label]]  # the columns that each template can act on
    features: Features

    @classmethod
    def of(cls, survey: Survey, leaves: Iterable[Any] | None) -> "Palette":
        """`leaves` holds classes, names, or leaves whose settings are to be kept; None is every built-in one."""
        listed = [leaves] if isinstance(leaves, str | type | Leaf) else leaves
        odds = DEFAULT_TEMPLATES if listed is None else {t: o for leaf in listed for t, o in _templates(leaf).items()}
        suitable = {template: columns for template in odds if (columns := _suitable(template, survey))}
        if not suitable:
            raise ValueError("None of the search's leaves can act on the columns of this table.")
        return cls(survey, {template: odds[template] for template in suitable}, suitable, _features(survey))

    def offers(self, template: Leaf) -> bool:
        return template in self.suitable

    def may_transform(self, leaf: Leaf) -> bool:
        """A period belongs to the column as it is, and a leaf that the user gave with its columns keeps them."""
        return leaf._reads_transforms and not isinstance(leaf, Periodic) and not (leaf.columns and leaf in self.odds)

    def draw(self, rng: np.random.Generator, covering: Sequence[Column] = ()) -> Leaf | None:
        """A random template, from those that can act on all the given columns."""
        labels = {label for column in covering for label in labels_of(column)}
        is_transformed = any(isinstance(column, Transform) for column in covering)
        choices = [
            template
            for template, columns in self.suitable.items()
            if labels.issubset(columns)
            and (len(covering) < 2 or not takes_one_column(template))
            and (not is_transformed or self.may_transform(template))
            and not (isinstance(template, Additive) and any(isinstance(column, Block) for column in covering))
        ]
        odds = np.array([self.odds[template] for template in choices])
        return choices[rng.choice(len(choices), p=odds / odds.sum())] if choices else None

    def make(self, template: Leaf, labels: Sequence[Label] | None = None, warp: Warp = "raw") -> Any:
        """The template on some or all of its columns, with constants from the data."""
        labels = self.suitable[template] if labels is None else labels
        warp = warp if self.may_transform(template) and len(labels) <= MOST_WARPED else "raw"
        return self.on(template, [self.features.warped(label, warp) for label in labels])

    def on(self, template: Leaf, columns: Sequence[Column]) -> Any:
        if template.columns is not None:
            return self.survey.resolve(template)
        if isinstance(template, Periodic) and template.period is None and columns[0] in self.survey.periods:
            template = replace(template, period=self.survey.periods[columns[0]][0])  # type: ignore[index]
        return self.survey.resolve(replace(template, columns=columns))

    def recolumned(self, leaf: Leaf, columns: Sequence[Column]) -> Leaf:
        """The leaf on other columns. Those that it had, even under another transform, keep their widths per spread."""
        statistics = self.survey._statistics
        fresh: Any = self.survey.resolve(replace(leaf, columns=columns, **dict.fromkeys(leaf._per_column)))
        old_spread, new_spread = (side._select(statistics).spread for side in (leaf, fresh))
        had: dict[object, int] = {}
        for index, column in enumerate(leaf._columns(statistics)):
            had[column] = had[labels_of(column)] = index
        places = np.array([had.get(column, had.get(labels_of(column), -1)) for column in columns])
        changes = {}
        for name in leaf._per_column:
            old, new = np.full(len(old_spread), getattr(leaf, name)), np.full(len(columns), getattr(fresh, name))
            if name == "width":  # a new column starts as wide as the narrower of the others
                new = np.append(old / old_spread, np.quantile(old / old_spread, 0.4))[places] * new_spread
            else:
                new = np.where(places < 0, new, old[places])
            changes[name] = tuple(new.tolist()) if len(new) > 1 else float(new[0])
        return replace(fresh, **changes)

    def labels_for(self, leaf: Leaf) -> list[Label]:
        """The columns that a leaf of this type may be given."""
        return next((columns for template, columns in self.suitable.items() if type(template) is type(leaf)), [])


_features = lru_cache(maxsize=1)(Features)  # every generation asks again


def takes_one_column(leaf: Leaf) -> bool:
    return isinstance(leaf, Periodic | Positional | Spectrum)


def _templates(leaf: Any) -> dict[Leaf, float]:
    if isinstance(leaf, str):
        leaf = parse(leaf) if "(" in leaf else leaf_type(leaf)
    if isinstance(leaf, type) and issubclass(leaf, Leaf):
        usual = {template: odds for template, odds in DEFAULT_TEMPLATES.items() if type(template) is leaf}
        return usual or {leaf(): 2.0}
    if isinstance(leaf, Leaf):
        return {leaf: 2.0}
    raise ValueError(f"leaves must hold leaf classes, their names, or single leaves; got {leaf!r}.")


def _suitable(template: Leaf, survey: Survey) -> list[Label]:
    statistics = survey._statistics
    if template.columns is not None:
        positions = survey.resolve(template).leaves()[0]._select(statistics).positions
        return [statistics.labels[position] for position in positions]
    labels = [label for label, kind in survey.columns.items() if kind in template._accepts]
    if template == PERIODIC:
        return [label for label in labels if label in survey.periods]
    if isinstance(template, Tanimoto):
        bits = [label for label in labels if set(statistics.knots_of(statistics.position(label))[0]) == {0, 1}]
        return bits if len(bits) >= MIN_FINGERPRINT_BITS else []
    if isinstance(template, Additive):
        strongest = set(sorted(labels, key=lambda label: -survey.association.get(label, 0))[:MAX_ADDITIVE_COLUMNS])
        return [label for label in labels if label in strongest]
    if isinstance(template, Positional) or getattr(template, "words", False):
        wanted = "sequence" if isinstance(template, Positional) else "text"
        return [label for label in labels if survey.columns[label] == wanted]
    return labels
