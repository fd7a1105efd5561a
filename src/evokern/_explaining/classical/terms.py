"""The terms of a polynomial in coded factors, and which of them a design can estimate."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations

import numpy as np
from scipy.linalg import orth

from evokern._explaining.mixtures import Mixture
from evokern._tables.table import ORDERED, Table
from evokern._typing import Floats

MIXTURE = "linear mixture"
MOST_COEFFICIENTS = 300

_BLOCK = re.compile(r"blocks?", re.IGNORECASE)
_TOLERANCE = 1e-4  # of a column's length: what lies outside other columns by less than this is rounding


@dataclass(frozen=True, eq=False)
class Term:
    """`columns` has shape (runs, degrees of freedom), and `positions` are those of its factors in the table."""

    name: str
    positions: tuple[int, ...]
    columns: Floats

    @property
    def df(self) -> int:
        return self.columns.shape[1]

    def __mul__(self, other: "Term") -> "Term":
        columns = (self.columns[:, :, None] * other.columns[:, None]).reshape(len(self.columns), -1)
        name = f"{self.name}^2" if other is self else f"{self.name}:{other.name}"
        return Term(name, tuple(dict.fromkeys(self.positions + other.positions)), columns)


@dataclass(frozen=True)
class Factors:
    """Numbers run from -1 to 1, levels have contrasts that sum to 0, and a mixture's parts are proportions."""

    blocks: list[Term]
    parts: list[Term]
    others: list[Term]
    curved: list[Term]  # the numbers among the others that have three values or more

    @classmethod
    def of(cls, table: Table, names: list[str], mixture: Mixture | None) -> "Factors":
        found = cls([], [], [], [])
        for position, (name, kind, values) in enumerate(zip(names, table.kinds, table.values.T, strict=True)):
            levels, codes = np.unique(values, return_inverse=True)
            if kind not in (*ORDERED, "category") or len(levels) < 2:
                continue
            is_block = _BLOCK.fullmatch(name.strip())
            if mixture and position in mixture.positions:
                found.parts.append(Term(name, (position,), values[:, None] / mixture.total))
            elif is_block or kind == "category":
                contrasts = 1.0 * (codes[:, None] == np.arange(1, len(levels))) - (codes[:, None] == 0)
                (found.blocks if is_block else found.others).append(Term(name, (position,), contrasts))
            else:
                found.others.append(Term(name, (position,), 2 * (values[:, None] - levels[0]) / np.ptp(levels) - 1))
                found.curved.extend(found.others[-1:] if len(levels) > 2 else [])
        return found

    def mains(self) -> list[Term]:
        return [*self.blocks, *self._blend(), *self.others]

    def second_order(self) -> list[Iterable[Term]]:
        """In groups, from the one most worth its degrees of freedom."""
        factors = [*self._blend(), *self.others]
        return [
            (a * b for a, b in combinations(self.parts, 2)),
            (a * b for a, b in combinations(factors, 2) if a.df * b.df == 1),
            (each * each for each in self.curved),
            (a * b for a, b in combinations(factors, 2) if a.df * b.df > 1),
        ]

    def interactions(self, order: int) -> Iterator[Term]:
        return (reduce(Term.__mul__, each) for each in combinations(self.others, order))

    def _blend(self) -> list[Term]:
        """The parts as one factor: what each does in place of the first."""
        if not self.parts:
            return []
        columns = np.hstack([part.columns - self.parts[0].columns for part in self.parts[1:]])
        return [Term(MIXTURE, tuple(part.positions[0] for part in self.parts), columns)]


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A constant and terms that the runs tell apart. A term's aliases carry a minus sign where they oppose it."""

    constant: Floats  # shape (runs, 1); for a mixture, the sum of its parts
    terms: tuple[Term, ...] = ()
    aliases: dict[Term, tuple[Term, ...]] = field(default_factory=dict)

    @property
    def matrix(self) -> Floats:
        return np.hstack([self.constant, *(term.columns for term in self.terms)])

    @property
    def is_saturated(self) -> bool:
        return len(self.constant) == 1 + sum(term.df for term in self.terms)

    @property
    def is_orthogonal(self) -> bool:
        """Whether every coefficient is estimated apart from the others, and those of single terms equally well."""
        columns = self.matrix
        owners = np.repeat(np.arange(1 + len(self.terms)), [1, *(term.df for term in self.terms)])
        products = columns.T @ columns / len(columns)
        is_single = np.bincount(owners)[owners] == 1
        is_apart = np.abs(products[owners[:, None] != owners]) < _TOLERANCE
        return bool(is_apart.all() and np.allclose(products.diagonal()[is_single], 1))

    def extended(self, group: Iterable[Term]) -> "Polynomial | None":
        """With the whole group, each as a term or as an alias; None if the runs cannot separate them all."""
        terms, aliases, basis = list(self.terms), dict(self.aliases), orth(self.matrix)
        for term in group:
            if not np.ptp(term.columns, axis=0).any():  # such as a blend of two parts that no run has
                continue
            rest = _outside(term.columns, basis)
            if np.linalg.svd(rest, compute_uv=False).min() > _TOLERANCE and term.df <= len(rest):
                terms.append(term)
                basis = np.hstack([basis, orth(rest)])
            elif np.abs(rest).max() < _TOLERANCE and (twin := self._holding(term, terms)):
                is_opposed = twin.df == 1 and np.cov(twin.columns[:, 0], term.columns[:, 0])[0, 1] < 0
                aliases[twin] = (*aliases.get(twin, ()), Term("-" * int(is_opposed) + term.name, term.positions, rest))
            else:
                return None
            if basis.shape[1] > MOST_COEFFICIENTS:
                return None
        return Polynomial(self.constant, tuple(terms), aliases)

    def _holding(self, term: Term, terms: list[Term]) -> Term | None:
        for other in terms:
            if np.abs(_outside(term.columns, orth(np.hstack([self.constant, other.columns])))).max() < _TOLERANCE:
                return other
        return None


def _outside(columns: Floats, basis: Floats) -> Floats:
    """What an orthonormal basis leaves of each column, as a share of its length."""
    return (columns - basis @ (basis.T @ columns)) / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
