"""How the default search makes a child from a tuned parent.

Each operator returns the child's terms, or None where it does not apply. Whatever it leaves alone keeps its tuned
constants, so the child needs few steps.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import cast

import numpy as np

from evokern.kernels import Additive, Linear, Polynomial, Radial, combination, descriptor, exp, log, power
from evokern.kernels._columns import Column, labels_of
from evokern.kernels._transforms.blocks import Block
from evokern.search._auto import palette as leaves
from evokern.search._auto.breeding import WARPS, Breeding, Site, is_single, varying_terms
from evokern.search._auto.features import Warp
from evokern.search._auto.genome import Term
from evokern.search._auto.palette import takes_one_column
from evokern.search._selection import pick

Terms = list[Term] | None
Operator = Callable[[Breeding], Terms]

_IRRELEVANT = (0.1, 0.5, 2.0, 8.0)  # thresholds on a column's curvature; pruning draws one
_SLIGHT = (0.01, 0.04, 0.15)  # and on a weight in a combination, beside the largest
_SMOOTH = (leaves.GAUSSIAN, leaves.GAUSSIAN, leaves.MATERN52)


def prune(b: Breeding) -> Terms:
    return _pruned(b, pick(_IRRELEVANT, b.rng), pick(_SLIGHT, b.rng))


def tidy(b: Breeding) -> Terms:
    return _pruned(b, _IRRELEVANT[1], _SLIGHT[0])


def _pruned(b: Breeding, threshold: float, slight: float) -> Terms:
    """Drop the columns that the fit barely depends on, and the terms that are left with none."""
    factors = [dict(enumerate(term.factors)) for term in b.terms]

    def thinned(column: Column) -> Column:
        if not isinstance(column, combination):
            return column
        sizes = np.abs(column.weights / column.units(b.palette.survey._statistics))
        is_kept = sizes >= slight * sizes.max()
        parts = list(compress(column.parts, is_kept))
        return combination(parts, list(compress(column.weights, is_kept))) if len(parts) > 1 else parts[0]

    for site in b.sites:
        if not site.leaf.tunable or not site.leaf._per_column:
            continue
        if kept := list(dict.fromkeys(map(thinned, compress(site.leaf.columns, site.relevance >= threshold)))):
            factors[site.term][site.factor] = b.palette.recolumned(site.leaf, kept)
        else:
            del factors[site.term][site.factor]
    return [Term(term.weight, tuple(own.values())) for term, own in zip(b.terms, factors, strict=True) if own]


def drop_column(b: Breeding) -> Terms:
    if (site := b.site(lambda site: len(site.leaf.columns) > 1)) is None:
        return None
    [weak] = b.draw(site.leaf.columns, 1 / (site.relevance + 0.5) ** 2)
    return b.with_columns(site, [column for column in site.leaf.columns if column != weak])


def split(b: Breeding) -> Terms:
    """Move out of an interaction the columns whose slopes depend least on the others, as straight lines if they are."""
    if (
        site := b.site(lambda site: len(site.leaf.columns) > 1 and site.singles and isinstance(site.leaf, Radial))
    ) is None:
        return None
    straight, curved = [], b.promising(list(site.singles), 1)
    if (labels := [label for label in b.active if label in site.singles]) and b.rng.random() < 0.85:
        bending, interacting = b.dependence(labels)
        count = pick((1, 1, 1, 2, 3, len(labels)), b.rng)
        chosen = b.draw(range(len(labels)), (interacting + 0.002) ** -2, count)
        is_straight = (bending < pick((0, 0.02, 0.1, 0.3), b.rng)) & b.palette.offers(leaves.LINEAR)
        straight, curved = ([labels[i] for i in chosen if is_straight[i] == wanted] for wanted in (True, False))
    moved = {site.singles[label] for label in straight + curved}
    terms = b.with_columns(site, [column for column in site.leaf.columns if column not in moved])
    weight, alone = b.terms[site.term].weight / 3, [site.singles[label] for label in curved]
    if len(alone) > 1 and b.palette.offers(leaves.ADDITIVE):
        terms.append(Term(weight, (b.palette.on(leaves.ADDITIVE, alone),)))
    elif alone:
        terms.append(Term(weight, (b.palette.recolumned(site.leaf, alone),)))
    lines = [site.singles[label] for label in straight]
    return _with_trend(b, terms, lines) if lines else terms


def divide(b: Breeding) -> Terms:
    """Make one interaction two smaller ones, which may share columns."""
    if (site := b.site(lambda site: len(site.leaf.columns) > 2 and isinstance(site.leaf, Radial))) is None:
        return None
    sides = b.rng.choice(3, len(site.leaf.columns), p=[0.42, 0.42, 0.16])
    first, second = (list(compress(site.leaf.columns, sides != side)) for side in (0, 1))
    if not (first and second):
        return None
    return [*b.with_columns(site, first), Term(b.terms[site.term].weight, (b.palette.recolumned(site.leaf, second),))]


def add_term(b: Breeding) -> Terms:
    return b.with_term(b.new_leaf(0.35))


def add_trend(b: Breeding) -> Terms:
    """A straight line or a quadratic in the features of one of the leaves."""
    site, template = (
        b.site(lambda site: b.palette.may_transform(site.leaf)),
        pick((leaves.LINEAR, leaves.QUADRATIC), b.rng),
    )
    if site is None or not b.palette.offers(template):
        return None
    columns = site.leaf.columns
    if b.rng.random() < 0.5 and b.active:
        columns = b.slopes(b.active, pick(("raw", "log", "power"), b.rng))[0]
    return [*b.terms, Term(pick((b.new_weight, 0.3), b.rng), (b.palette.on(template, columns),))]


def drop_term(b: Breeding) -> Terms:
    [dropped] = b.draw(range(len(b.terms)), np.array([term.weight for term in b.terms]) ** -0.2)
    return [term for index, term in enumerate(b.terms) if index != dropped]


def multiply(b: Breeding) -> Terms:
    """Let one term vary with another leaf. A straight line has no constant part, so there the original stays too."""
    index, leaf = b.rng.integers(len(b.terms)), b.new_leaf(0.2)
    term = b.terms[index]
    if isinstance(leaf, Linear):
        return [*b.terms, Term(term.weight / 4, (*term.factors, leaf))]
    return [*b.terms[:index], term._replace(factors=(*term.factors, leaf)), *b.terms[index + 1 :]]


def drop_factor(b: Breeding) -> Terms:
    site = b.site(lambda site: len(b.terms[site.term].factors) > 1)
    return None if site is None else b.with_factor(site)


def change_family(b: Breeding) -> Terms:
    if (site := b.site()) is None or (template := b.palette.draw(b.rng, covering=site.leaf.columns)) is None:
        return None
    leaf = b.palette.on(template, site.leaf.columns)
    families = (Radial, Linear | Polynomial)
    if (
        any(isinstance(leaf, kind) and isinstance(site.leaf, kind) for kind in families)
        and leaf.columns == site.leaf.columns
    ):
        leaf = replace(leaf, width=site.leaf.width)  # type: ignore[attr-defined]
    return b.with_factor(site, leaf)


def rewarp(b: Breeding) -> Terms:
    """Between raw values, ranks, logs and powers: for a whole leaf, or for one of its columns."""
    if (site := b.site(lambda site: b.palette.may_transform(site.leaf))) is None:
        return None
    labels = [
        label for column in site.leaf.columns for label in labels_of(column) if label in b.palette.features.ordered
    ]
    if not labels:
        return None
    chosen, warp = (
        set(labels if b.rng.random() < 0.55 else b.promising(list(dict.fromkeys(labels)), 1)),
        pick(WARPS, b.rng),
    )

    def warped(column: Column) -> Column:
        if not is_single(column) or (label := labels_of(column)[0]) not in chosen:
            return column
        return b.palette.features.warped(label, warp, getattr(column, "exponent", float(not isinstance(column, log))))

    return _with_each_column(b, site, warped)


def round_powers(b: Breeding) -> Terms:
    """Take powers near 1 for the column itself, and those near 0 for its log."""
    if (site := b.site(lambda site: b.palette.may_transform(site.leaf))) is None:
        return None
    near = pick((0.1, 0.3, 0.5), b.rng)

    def rounded(column: Column) -> Column:
        if (
            isinstance(column, power)
            and abs(column.exponent) < near
            and column.column in b.palette.features.warpable["log"]
        ):
            return log(column.column)
        return column.column if isinstance(column, power) and abs(column.exponent - 1) < near else column

    return _with_each_column(b, site, rounded)


def add_column(b: Breeding) -> Terms:
    def missing(site: Site) -> list:
        return [label for label in b.palette.labels_for(site.leaf) if label not in site.singles]

    if (site := b.site(lambda site: not takes_one_column(site.leaf) and missing(site))) is None:
        return None
    labels = b.promising(missing(site), 1)
    return b.with_columns(
        site, [*site.leaf.columns, *(b.as_read(labels) if b.palette.may_transform(site.leaf) else labels)]
    )


def project(b: Breeding) -> Terms:
    """A smooth function of the few combinations of columns along which the parent changes most."""
    template = pick(_SMOOTH, b.rng)
    if len(b.active) < 2 or not b.palette.offers(template):
        return None
    columns, slopes = b.slopes(b.active, pick(("raw", "raw", "log", "log", "power"), b.rng))
    has_trend = b.rng.random() < 0.5 and b.palette.offers(leaves.LINEAR)
    count = min(pick((1, 1, 1, 2, 2, 3), b.rng), max(len(columns) // 2, 2))
    features = b.palette.features.projections(columns, slopes - has_trend * slopes.mean(axis=0), count)
    rest = [label for label in b.palette.suitable[template] if label not in b.palette.features.ordered]
    if b.rng.random() < 0.35:
        return [*b.terms, Term(pick((b.new_weight, 0.3), b.rng), (b.palette.on(template, features),))]
    terms = [Term(1.0, (b.palette.on(template, [*features, *rest]),))]
    return _with_trend(b, terms, columns) if has_trend else terms


def join(b: Breeding) -> Terms:
    """Two columns whose slopes keep in proportion act through their sum; if in their logs, a product or a ratio."""
    if len(b.active) < 2:
        return None
    warp = pick(("raw", "log", "log"), b.rng)
    columns, slopes = b.slopes(b.active, warp)
    unit, (rows, others) = slopes / np.linalg.norm(slopes, axis=0), np.triu_indices(len(columns), 1)
    cosines, bending = (unit.T @ unit)[rows, others], unit.var(axis=0) * len(unit)
    # Any two straight lines keep in proportion, which says nothing.
    [pair] = b.draw(range(len(rows)), (np.sqrt(bending[rows] * bending[others]) / (1.001 - cosines**2)) ** 2)
    both = [rows[pair], others[pair]]
    labels = [b.active[index] for index in b.rng.permutation(both)]
    joined = b.palette.features.projections([columns[index] for index in both], slopes[:, both], 1)[0]
    if warp == "log" and b.rng.random() < 0.7:
        joined = b.palette.features.joined(labels[0], labels[1], is_ratio=cosines[pair] < 0) or joined
    site = b.site(lambda site: b.palette.may_transform(site.leaf) and site.singles.keys() & set(labels))
    if site is None or b.rng.random() < 0.25:
        template = pick(_SMOOTH, b.rng)
        return b.with_term(b.palette.on(template, [joined])) if b.palette.offers(template) else None
    replaced = {site.singles.get(label) for label in labels[: pick((0, 1, 2, 2, 2), b.rng)]}
    return b.with_columns(site, [*(column for column in site.leaf.columns if column not in replaced), joined])


def extend(b: Breeding) -> Terms:
    """Give a combination one more column, or take one from it."""
    if (site := b.site(lambda site: combination in map(type, site.leaf.columns))) is None:
        return None
    old = pick([column for column in site.leaf.columns if isinstance(column, combination)], b.rng)
    absent = [label for label in b.palette.features.ordered if label not in labels_of(old)]
    if not absent:
        return None
    [label] = b.promising(absent, 1)
    warp = cast(Warp, getattr(old.parts[0], "name", "raw"))
    new = combination([*old.parts, b.palette.features.warped(label, warp)], [*old.weights, 0.0])
    alone = site.singles.get(label) if b.rng.random() < 0.7 else None
    return b.with_columns(site, [new if column is old else column for column in site.leaf.columns if column != alone])


def change_block(b: Breeding) -> Terms:
    """Another band of a spectrum, or another way to filter it."""
    if (site := b.site(lambda site: any(isinstance(column, Block) for column in site.leaf.columns))) is None:
        return None
    old = pick([column for column in site.leaf.columns if isinstance(column, Block)], b.rng)
    new = b.palette.features.varied_block(old, b.rng)
    return b.with_columns(site, [new, *(column for column in site.leaf.columns if column is not old)])


def describe(b: Breeding) -> Terms:
    """One descriptor of a category's levels, in place of all of them or beside what the leaf reads."""
    survey = b.palette.survey
    if (site := b.site(lambda site: site.leaf._reads_descriptors)) is None:
        return None
    [label] = b.promising(list(survey._descriptor_odds), 1)
    names = survey._statistics.descriptors[survey._statistics.position(label)].names
    new = descriptor(label, *b.draw(names, survey._descriptor_odds[label] + 0.2 / len(names)))
    is_swapped = b.rng.random() < 0.7
    return b.with_columns(site, [*(c for c in site.leaf.columns if not (is_swapped and label in labels_of(c))), new])


def exponentiate(b: Breeding) -> Terms:
    """exp of a sum over columns holds interactions of every order, with the low orders strongest."""
    site = b.site(lambda site: len(site.leaf.columns) > 1 and isinstance(site.leaf, Additive))
    if site is None:
        return None
    total = np.full(len(site.leaf.columns), cast(Additive, site.leaf).weight).sum()
    return b.with_factor(site, exp(float(1 / total) * site.leaf))


def crossover(b: Breeding) -> Terms:
    """Take one of the mate's terms, in addition to the parent's or in place of one."""
    if b.mate is b.parent:
        return None
    gift = pick(varying_terms(b.mate.candidate.kernel), b.rng)
    kept = drop_term(b) if len(b.terms) > 1 and b.rng.random() < 0.5 else b.terms
    return [*(kept or ()), gift._replace(weight=gift.weight / 2)]


def transform_target(b: Breeding) -> Terms:
    """The kernel stays, and the search changes the target's transform."""
    return b.terms if len(b.palette.survey.target_transforms) > 1 else None


def _with_trend(b: Breeding, terms: list[Term], columns: list[Column]) -> list[Term]:
    """With these columns in the straight-line term, which is made if there is none."""
    for index, (weight, (leaf, *others)) in enumerate(terms):
        if isinstance(leaf, Linear) and leaf.columns and not others:
            merged = b.palette.recolumned(leaf, list(dict.fromkeys([*leaf.columns, *columns])))
            return [*terms[:index], Term(weight, (merged,)), *terms[index + 1 :]]
    return [*terms, Term(0.3, (b.palette.on(leaves.LINEAR, columns),))]


def _with_each_column(b: Breeding, site: Site, change: Callable[[Column], Column]) -> Terms:
    """Change the leaf's columns and those within its combinations, which keep their weights per spread."""
    statistics = b.palette.survey._statistics

    def changed(column: Column) -> Column:
        if not isinstance(column, combination):
            return change(column)
        parts = list(map(change, column.parts))
        if len(set(parts)) < len(parts):
            return column
        return combination(
            parts, (column.weights / column.units(statistics) * combination(parts).units(statistics)).tolist()
        )

    return b.with_columns(site, list(map(changed, site.leaf.columns)))


# With its odds.
OPERATORS: dict[Operator, float] = {
    prune: 2.5,
    drop_column: 1.2,
    split: 2.5,
    divide: 0.4,
    add_term: 2.5,
    add_trend: 0.7,
    drop_term: 1.5,
    multiply: 0.7,
    drop_factor: 1.0,
    change_family: 2.5,
    rewarp: 2.0,
    round_powers: 3.0,
    add_column: 1.0,
    project: 2.0,
    join: 2.0,
    extend: 1.5,
    change_block: 12.0,
    exponentiate: 0.5,
    crossover: 2.0,
    transform_target: 1.5,
}
FOR_DESCRIPTORS: dict[Operator, float] = {describe: 6.0}
