"""A parent as the operators see it: its terms and leaves, and which columns its fit and its residuals point to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evokern._gp.candidate import Result
from evokern._gp.tuning.diagnostics import probe_rows
from evokern._runtime.caching import cached
from evokern._typing import Floats
from evokern.kernels import Kernel, Leaf, Periodic
from evokern.kernels._columns import Column, Label, labels_of
from evokern.kernels._transforms.ranks import OfOneColumn
from evokern.search._auto.features import MAX_LEARNED, Warp
from evokern.search._auto.genome import Term, to_terms
from evokern.search._auto.palette import GAUSSIAN, LINEAR, Palette, takes_one_column
from evokern.search._selection import pick

WARPS: tuple[Warp, ...] = ("raw", "raw", "rank", "log", "power", "power")

_IDLE = 1e-5  # the share of the squared slopes below which a column takes no part in a new feature


@dataclass
class Site:
    """A leaf of the parent that is a factor of one of its terms."""

    term: int
    factor: int
    leaf: Leaf
    relevance: Floats

    @cached
    def singles(self) -> dict[Label, Column]:
        """The columns that it reads one by one, each as it reads it."""
        return {labels_of(column)[0]: column for column in self.leaf.columns if is_single(column)}


def is_single(column: Column) -> bool:
    return isinstance(column, Label | OfOneColumn)


def varying_terms(kernel: Kernel) -> list[Term]:
    """All but that for repeats, which every child keeps."""
    return [term for term in to_terms(kernel) if not term.is_for_repeats] or to_terms(kernel)


@dataclass
class Breeding:
    parent: Result
    mate: Result
    palette: Palette
    rng: np.random.Generator

    @cached
    def terms(self) -> list[Term]:
        return varying_terms(self.parent.candidate.kernel)

    @cached
    def sites(self) -> list[Site]:
        relevance = dict(zip(map(id, self.parent.candidate.kernel.leaves()), self.parent.relevance, strict=False))
        return [
            Site(t, f, factor, relevance[id(factor)])
            for t, term in enumerate(self.terms)
            for f, factor in enumerate(term.factors)
            if isinstance(factor, Leaf) and factor.columns is not None
        ]

    def site(self, condition: Callable[[Site], object] = lambda site: True) -> Site | None:
        eligible = [site for site in self.sites if condition(site)]
        return pick(eligible, self.rng) if eligible else None

    def with_factor(self, site: Site, *factors: Kernel) -> list[Term]:
        terms, term = list(self.terms), self.terms[site.term]
        terms[site.term] = term._replace(
            factors=(*term.factors[: site.factor], *factors, *term.factors[site.factor + 1 :])
        )
        return [term for term in terms if term.factors]

    def with_columns(self, site: Site, columns: Sequence[Column]) -> list[Term]:
        columns = list(dict.fromkeys(columns))
        return self.with_factor(site, *([self.palette.recolumned(site.leaf, columns)] if columns else []))

    def with_term(self, *factors: Kernel) -> list[Term]:
        """A new term starts at about the size of what is left to explain."""
        return [*self.terms, Term(self.new_weight, factors)]

    @cached
    def new_weight(self) -> float:
        alpha = self.parent.candidate.alpha
        rest = min([alpha if isinstance(alpha, float) else 0.1, *(term.weight for term in self.terms)])
        return float(np.clip(rest, 1e-8, 0.1) ** 0.75 / 2)

    def draw(self, entries: Sequence[Any], odds: Floats, count: int = 1) -> list[Any]:
        odds = np.nan_to_num(odds) + 1e-12
        chosen = self.rng.choice(len(entries), min(count, len(entries)), replace=False, p=odds / odds.sum())
        return [entries[index] for index in sorted(chosen)]

    def promising(self, labels: list[Label], count: int) -> list[Label]:
        """Columns drawn by their use in the parent, and their association with its residuals and with the target."""
        used = dict.fromkeys(labels, 0.0)
        for site in self.sites:
            for column, relevance in zip(site.leaf.columns, site.relevance, strict=True):
                for label in used.keys() & labels_of(column):
                    used[label] += np.sqrt(max(relevance, 0.0))
        weights = [np.array(list(used.values())) + 1e-9]
        weights.append(np.array([self.palette.survey.association.get(label, 0.0) for label in labels]) + 1e-3)
        if (left := self.parent.residual_association) is not None:
            positions = self.positions(labels)
            if count == 2 < len(labels) and self.rng.random() < 0.5:
                first, second = np.triu_indices(len(labels), 1)
                [pair] = self.draw(range(len(first)), left[np.ix_(positions, positions)][first, second] ** 2)
                return [labels[first[pair]], labels[second[pair]]]
            weights.append(left.diagonal()[positions] ** 2 + 1e-9)
        odds = [share * each / each.sum() for share, each in zip((2, 0.5, 1), weights, strict=False)]
        return self.draw(labels, np.sum(odds, axis=0), count)

    def positions(self, labels: Sequence[Label]) -> list[int]:
        return [self.palette.survey._statistics.position(label) for label in labels]

    @cached
    def active(self) -> list[Label]:
        """The ordered columns on which the parent has a slope worth the name; none if it tells no slopes."""
        if self.parent.slopes is None:
            return []
        labels = list(self.palette.features.ordered)
        energy = (self.palette.features.slopes_in(labels, self.parent.slopes) ** 2).sum(axis=0)
        strongest = np.argsort(-energy, kind="stable")[:MAX_LEARNED]
        return [labels[index] for index in sorted(strongest) if energy[index] > _IDLE * energy.sum()]

    def slopes(self, labels: Sequence[Label], warp: Warp) -> tuple[list[Column], Floats]:
        """Some of the active columns under a warp, and the parent's slopes in those."""
        assert self.parent.slopes is not None
        columns = [self.palette.features.warped(label, warp) for label in labels]
        return columns, self.palette.features.slopes_in(columns, self.parent.slopes)

    def dependence(self, labels: Sequence[Label]) -> tuple[Floats, Floats]:
        """For each active column, the share of its squared slope that varies, and that which other columns cause."""
        slopes, probes = self.slopes(labels, "raw")[1].T, probe_rows(self.palette.survey._statistics)
        ranks = probes.scaled[self.positions(labels)].argsort(axis=1).argsort(axis=1)
        basis = np.linalg.qr(np.polynomial.legendre.legvander(2 * ranks / len(probes) - 1, min(5, len(probes) // 4)))[0]
        explained = np.einsum("crd,cr->cd", basis, slopes) ** 2 / (slopes**2).sum(axis=1, keepdims=True)
        return (1 - explained[:, 0]).clip(0), (1 - explained.sum(axis=1)).clip(0)

    def as_read(self, labels: Sequence[Label]) -> list[Column]:
        """Each as the parent's heaviest term that has it reads it."""
        known: dict[Label, Column] = {}
        for site in sorted(self.sites, key=lambda site: self.terms[site.term].weight):
            known |= site.singles
        return [known.get(label, label) for label in labels]

    def new_leaf(self, share_on_all_columns: float) -> Leaf:
        palette, template = self.palette, self.palette.draw(self.rng)
        assert template is not None
        labels = palette.suitable[template]
        if palette.features.blocks and palette.may_transform(template) and self.rng.random() < 0.8:
            usual = LINEAR if self.rng.random() < 0.7 else GAUSSIAN
            return palette.on(usual if palette.offers(usual) else template, [palette.features.random_block(self.rng)])
        if takes_one_column(template):
            labels = self.promising(labels, 1)
        elif self.rng.random() >= share_on_all_columns and template.tunable:
            labels = self.promising(labels, pick((1, 1, 2, 2, 2, 3, 3, 4, 6), self.rng))
        elif self.active and palette.may_transform(template):
            labels = [
                label for label in labels if label in self.active or label not in palette.features.ordered
            ] or labels
        if isinstance(template, Periodic) and template.period is None and labels[0] in palette.survey.periods:
            template = replace(template, period=pick(palette.survey.periods[labels[0]], self.rng))
        if palette.may_transform(template) and self.sites and self.rng.random() < 0.5:
            return palette.on(template, self.as_read(labels))
        return palette.make(template, labels, pick(WARPS, self.rng))
