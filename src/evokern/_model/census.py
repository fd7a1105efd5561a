"""How often each effect occurs among the sampled formulas."""

from dataclasses import dataclass, field

import numpy as np

from evokern._runtime.caching import cached
from evokern._typing import Floats, Indices

Term = tuple[int, ...]  # the positions of its columns, in order


@dataclass(frozen=True, eq=False)
class Census:
    """Terms that the runs cannot tell apart form a chain, and share their chances. A large table has no terms."""

    terms: Indices = field(default_factory=lambda: np.empty((0, 3), np.intp))  # columns' positions, padded with -1
    leads: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # the commonest term of each one's chain
    named: Floats = field(default_factory=lambda: np.empty(0))  # the chance of a term of the chain, as it seems to go
    smoothed: Floats = field(default_factory=lambda: np.empty(0))  # that it does not, but its smoother could do as much
    anything: float = 0.0  # that it holds any term
    weight: float = 0.0  # the chance that a sampled formula, and not a tuned one, gave rise to the rows
    share: float = 0.0  # of the blend, which hedges, and so is nearer to a half

    def chances(self, *terms: Term) -> tuple[float, float]:
        """`named` and `smoothed`, for any of some terms that seldom occur together."""
        leads = list({self.leads[self._places[term]] for term in terms if term in self._places})
        named = min(float(self.named[leads].sum()), 1.0)
        return named, min(float(self.smoothed[leads].sum()), 1 - named)

    def lead(self, term: Term) -> Term:
        return list(self._places)[self.leads[self._places[term]]] if term in self._places else term

    def aliases(self, term: Term) -> list[Term]:
        lead = self.leads[self._places[term]] if term in self._places else -1
        return [other for other, place in self._places.items() if self.leads[place] == lead and other != term]

    def triples(self, least: float) -> list[Term]:
        """Those that lead a chain with at least that chance."""
        found = (self.leads == np.arange(len(self.leads))) & (self.named >= least) & (self.terms[:, 2] >= 0)
        return [tuple(term) for term in self.terms[found].tolist()]

    @cached
    def _places(self) -> dict[Term, int]:
        return {tuple(j for j in term if j >= 0): place for place, term in enumerate(self.terms.tolist())}


NO_CENSUS = Census()
