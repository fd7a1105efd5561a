"""How often each effect occurs among the sampled formulas."""

from dataclasses import dataclass, field

import numpy as np

from evokern._typing import Floats, Indices


@dataclass(frozen=True, eq=False)
class Census:
    """Terms that the runs cannot tell apart form a chain, and share their chances. A large table has no terms."""

    terms: Indices = field(default_factory=lambda: np.empty((0, 3), np.intp))  # columns' positions, padded with -1
    leads: Indices = field(default_factory=lambda: np.empty(0, np.intp))  # the commonest term of each one's chain
    named: Floats = field(default_factory=lambda: np.empty(0))  # the chance that a formula holds a term of the chain
    smoothed: Floats = field(default_factory=lambda: np.empty(0))  # that it does not, but its smoother could do as much
    anything: float = 0.0  # that it holds any term
    weight: float = 0.0  # the chance that a sampled formula, and not a tuned one, gave rise to the rows
    share: float = 0.0  # of the blend, which hedges, and so is nearer to a half
    lead: float = 0.0


NO_CENSUS = Census()
