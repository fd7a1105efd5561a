"""How the default search makes a child from a tuned parent.

Each operator returns the child's terms, or None where it does not apply. Whatever it leaves alone keeps its tuned
constants, so the child needs few steps.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress
from typing import cast

import numpy as np

from evokern._inference.candidate import Result
from evokern._runtime.caching import cached
from evokern._typing import Floats
from evokern.kernels import Additive, Kernel, Leaf, Linear, Periodic, Radial, exp, rank
from evokern.kernels._columns import Label, label_of
from evokern.kernels._transforms import Ranked
from evokern.search._auto.genome import Term, to_terms
from evokern.search._auto.palette import Palette, takes_one_column
from evokern.search._selection import pick

Terms = list[Term] | None

_NEW_TERM_WEIGHT = 0.15
_IRRELEVANT = (1.0, 5.0, 25.0)  # thresholds on a column's curvature; pruning draws one


@dataclass
class Site:
    """A leaf of the parent that is a factor of one of its terms."""

    term: int
    factor: int
    leaf: Leaf
    relevance: Floats

    @property
    def labels(self) -> list[Label]:
        return [label_of(column) for column in self.leaf.columns]


@dataclass
class Breeding:
    parent: Result
    mate: Result
    palette: Palette
    rng: np.random.Generator

    @cached
    def terms(self) -> list[Term]:
        return to_terms(self.parent.candidate.kernel)

    @cached
    def sites(self) -> list[Site]:
        relevance, sites = iter(self.parent.relevance), []
        for t, term in enumerate(self.terms):
            for f, factor in enumerate(term.factors):
                own = [next(relevance) for _ in factor.leaves()]
                if isinstance(factor, Leaf) and factor.columns is not None:
                    sites.append(Site(t, f, factor, own[0]))
        return sites

    def site(self, condition: Callable[[Site], object] = lambda site: True) -> Site | None:
        eligible = [site for site in self.sites if condition(site)]
        return pick(eligible, self.rng) if eligible else None

    def with_factor(self, site: Site, *factors: Kernel) -> list[Term]:
        terms, term = list(self.terms), self.terms[site.term]
        terms[site.term] = term._replace(
            factors=(*term.factors[: site.factor], *factors, *term.factors[site.factor + 1 :])
        )
        return terms

    def promising(self, labels: list[Label], count: int) -> list[Label]:
        """Columns drawn with odds that grow with their use in the parent and their association with the target."""
        used = dict.fromkeys(labels, 0.0)
        for site in self.sites:
            for label, relevance in zip(site.labels, site.relevance, strict=True):
                if label in used:
                    used[label] += np.sqrt(max(relevance, 0.0))
        by_use = np.array(list(used.values())) + 1e-9
        alone = np.array([self.palette.survey.association.get(label, 0.0) for label in labels]) + 1e-3
        odds = 0.75 * by_use / by_use.sum() + 0.25 * alone / alone.sum()
        return [labels[i] for i in sorted(self.rng.choice(len(labels), min(count, len(labels)), replace=False, p=odds))]

    def new_leaf(self, share_on_all_columns: float) -> Leaf:
        template = self.palette.draw(self.rng)
        assert template is not None
        labels = self.palette.suitable[template]
        if takes_one_column(template):
            labels = self.promising(labels, 1)
        elif self.rng.random() >= share_on_all_columns and template.tunable:
            labels = self.promising(labels, pick((1, 1, 2, 2, 3, 3, 4, 6), self.rng))
        if isinstance(template, Periodic) and template.period is None and labels[0] in self.palette.survey.periods:
            template = replace(template, period=pick(self.palette.survey.periods[labels[0]], self.rng))
        return self.palette.make(template, labels, ranked=self.rng.random() < 0.5)


def prune(b: Breeding) -> Terms:
    """Drop the columns that the fit barely depends on, keeping at least each leaf's strongest."""
    threshold, terms = pick(_IRRELEVANT, b.rng), [list(term.factors) for term in b.terms]
    for site in b.sites:
        kept = list(compress(site.leaf.columns, site.relevance >= min(threshold, site.relevance.max())))
        if 0 < len(kept) < len(site.labels):
            terms[site.term][site.factor] = b.palette.recolumned(site.leaf, kept)
    return [Term(term.weight, tuple(factors)) for term, factors in zip(b.terms, terms, strict=True)]


def split(b: Breeding) -> Terms:
    """Move one column out of an interaction, into a term of its own."""
    if (site := b.site(lambda site: len(site.labels) > 1 and isinstance(site.leaf, Radial))) is None:
        return None
    [label] = b.promising(site.labels, 1)
    alone = [column for column in site.leaf.columns if label_of(column) == label]
    others = [column for column in site.leaf.columns if label_of(column) != label]
    term = Term(b.terms[site.term].weight / 2, (b.palette.recolumned(site.leaf, alone),))
    return [*b.with_factor(site, b.palette.recolumned(site.leaf, others)), term]


def add_term(b: Breeding) -> Terms:
    return [*b.terms, Term(_NEW_TERM_WEIGHT, (b.new_leaf(0.3),))]


def drop_term(b: Breeding) -> Terms:
    odds = 1 / np.sqrt([term.weight for term in b.terms])
    dropped = b.rng.choice(len(odds), p=odds / odds.sum())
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
    site = b.site()
    if site is None or (template := b.palette.draw(b.rng, covering=site.labels)) is None:
        return None
    leaf = b.palette.make(template, site.labels, ranked=_is_ranked(site.leaf))
    if isinstance(leaf, Radial) and isinstance(site.leaf, Radial) and leaf.columns == site.leaf.columns:
        leaf = replace(leaf, width=site.leaf.width)
    return b.with_factor(site, leaf)


def toggle_ranks(b: Breeding) -> Terms:
    """Between raw values and ranks: for a whole leaf, or for one of its columns."""
    site = b.site(lambda site: "width" in site.leaf.tunable and not isinstance(site.leaf, Periodic))
    if site is None or not (ordered := [label for label in site.labels if label in b.palette.rankable]):
        return None
    chosen = set(ordered if b.rng.random() < 0.6 else b.promising(ordered, 1))
    columns = [
        column if label not in chosen else label if isinstance(column, Ranked) else rank(label)
        for column, label in zip(site.leaf.columns, site.labels, strict=True)
    ]
    return b.with_factor(site, b.palette.recolumned(site.leaf, columns))


def add_column(b: Breeding) -> Terms:
    site = b.site(
        lambda site: not takes_one_column(site.leaf) and set(b.palette.labels_for(site.leaf)) - set(site.labels)
    )
    if site is None:
        return None
    had = set(site.labels)
    [label] = b.promising([label for label in b.palette.labels_for(site.leaf) if label not in had], 1)
    column = rank(label) if _is_ranked(site.leaf) and label in b.palette.rankable else label
    return b.with_factor(site, b.palette.recolumned(site.leaf, [*site.leaf.columns, column]))


def exponentiate(b: Breeding) -> Terms:
    """exp of a sum over columns holds interactions of every order, with the low orders strongest."""
    site = b.site(lambda site: len(site.labels) > 1 and isinstance(site.leaf, Additive))
    if site is None:
        return None
    total = np.full(len(site.labels), cast(Additive, site.leaf).weight).sum()
    return b.with_factor(site, exp(float(1 / total) * site.leaf))


def crossover(b: Breeding) -> Terms:
    """Take one of the mate's terms, in addition to the parent's or in place of one."""
    if b.mate is b.parent:
        return None
    gift = pick(to_terms(b.mate.candidate.kernel), b.rng)
    kept = drop_term(b) if len(b.terms) > 1 and b.rng.random() < 0.5 else b.terms
    return [*(kept or ()), gift._replace(weight=max(gift.weight / 2, 0.05))]


def _is_ranked(leaf: Leaf) -> bool:
    return any(isinstance(column, Ranked) for column in leaf.columns)


Operator = Callable[[Breeding], Terms]

# With its odds, and the algebraic operator that it brings into the formula.
OPERATORS: list[tuple[Operator, float, str | None]] = [
    (prune, 1.5, None),
    (split, 1.5, "sum"),
    (add_term, 4.0, "sum"),
    (drop_term, 1.0, None),
    (multiply, 2.0, "product"),
    (drop_factor, 0.5, None),
    (change_family, 2.5, None),
    (toggle_ranks, 1.5, None),
    (add_column, 1.0, None),
    (exponentiate, 0.7, "exp"),
    (crossover, 2.0, "sum"),
]
