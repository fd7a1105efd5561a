"""How varied a population of trees is, and the fitness sharing that keeps it so (Scardapane et al. 2014, IV)."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from evokern._typing import Floats
from evokern.kernels import Kernel, Linear, Polynomial
from evokern.search._papers.tree_variation import placed_nodes

_SMALLEST_FACTOR = 1e-9  # at which only equal shapes share


def bin_shares(errors: Floats, decimals: int) -> Floats:
    """The share of the population in each occupied bin of error.

    Bins are ten times wider than the tolerance 10^-decimals. The last one below 1 also takes all that is worse.
    """
    steps = np.rint(np.minimum(errors * 10**decimals, 10**decimals - 1))
    return np.unique(steps // 10, return_counts=True)[1] / len(errors)


def entropy(shares: Floats) -> float:
    return float(shares @ np.log(1 / shares))


class Shapes:
    """Trees laid over one another: a row per tree, a column per place, and in it the node's category or 0.

    The edit-2 distance, d(a, b) = [the roots differ] + half the sum of d over their children, is then a Hamming
    distance in which each level counts half as much as the one above.
    """

    def __init__(self, trees: Sequence[Kernel]) -> None:
        columns: dict[int, int] = {}
        categories: dict[type, int] = {Linear: 1, Polynomial: 1}
        placed = [placed_nodes(tree) for tree in trees]
        self.lengths = np.array([len(nodes) for nodes in placed])
        places = [columns.setdefault(place, len(columns)) for nodes in placed for place, _ in nodes]
        codes = [categories.setdefault(type(node), len(categories)) for nodes in placed for _, node in nodes]
        self._codes = np.zeros((len(trees), len(columns)))
        self._codes[np.repeat(np.arange(len(trees)), self.lengths), places] = codes
        self._weights = np.array([0.5 ** (place.bit_length() - 1) for place in columns])

    def distances_to(self, index: int) -> Floats:
        return (self._codes != self._codes[index]) @ self._weights

    def distances(self) -> Floats:
        return cdist(self._codes, self._codes, "hamming", w=self._weights) * self._weights.sum()


def shared_errors(errors: Floats, distances: Floats, factor: float) -> Floats:
    """Each error made worse by the size of its crowd: the sum of 1 - (d / factor)^2 over trees within `factor`."""
    crowds = (1 - np.minimum(distances / factor, 1) ** 2).sum(axis=1)
    return np.where(errors < 0, errors / crowds, errors * crowds)  # a scorer such as R^2 gives negative errors


def adapted_factor(
    factor: float, entropies: tuple[float, float], mean_errors: tuple[float, float], entropy_ratio: float
) -> float:
    """Widen the sharing if entropy fell below a ratio of its old value, and narrow it if the mean error rose.

    Both pairs are (old, new).
    """
    old, new = entropies
    if new < entropy_ratio * old:
        factor /= new / old if new else entropy_ratio
    old, new = mean_errors
    if 0 < old < new < np.inf:
        factor *= old / new
    return max(factor, _SMALLEST_FACTOR)
