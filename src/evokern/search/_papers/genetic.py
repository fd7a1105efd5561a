"""The genetic algorithm and the elementary kernels that the searches of Vidnerova (2011) share."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evokern._gp.candidate import Candidate, Result
from evokern.kernels import Gaussian, InverseMultiquadric, Kernel, Multiquadric, Sigmoid
from evokern.kernels._constants import finite_number
from evokern.search._base import Conventions, Search, SelectionScheme, State, Survey
from evokern.search._options import chosen_names, listed, with_overrides
from evokern.search._selection import selection_scheme

# From the slides' parameter p and the columns to act on.
ELEMENTARY: dict[str, Callable[[float, Any], Kernel]] = {
    "gaussian": lambda p, columns: Gaussian(columns, width=p / 2**0.5),  # exp(-r^2 / p^2)
    "inverse_multiquadric": lambda p, columns: InverseMultiquadric(columns, width=1.0, offset=p),
    "multiquadric": lambda p, columns: Multiquadric(columns, width=1.0, offset=p),
    "sigmoid": lambda p, columns: Sigmoid(columns, width=p**-0.5),  # tanh(p a.b)
}
RANGES = {"parameter": (0.0, 2.0), "weight": (0.0, 1.0), "alpha": (1e-6, 10.0)}

_MARGIN = 1e-6  # keeps a parameter off 0

# Named genes, never changed in place. A real gene is held as its position from 0 to 1 in its range, which for the
# ridge is on a log scale, so that one blend and one mutation serve them all.
Genome = dict[str, Any]
Ranges = dict[str, tuple[float, float]]


@dataclass(kw_only=True, repr=False, eq=False)
class GeneticSearch(Search):
    """Elitism, selection from the whole population, crossover of pairs within a niche, then mutation."""

    _conventions = Conventions(
        scaling="minmax",
        fit_intercept=False,
        folds=10,
        regression_metric="output_mse",
        classification_metric="output_mse",
        evolves_ridge=True,
    )

    kernels: str | Sequence[str] = tuple(ELEMENTARY)
    selection: str | SelectionScheme = "tournament"
    tournament_size: int = 2
    crossover_rate: float = 0.8
    mutation_rate: float = 0.2
    mutation_scale: float = 0.1
    elites: int = 2
    ranges: Mapping[str, tuple[float, float]] | None = None

    @abstractmethod
    def _size(self) -> int:
        """The number of individuals."""

    @abstractmethod
    def _founder(self, index: int, survey: Survey, rng: np.random.Generator) -> Genome:
        """A random member of the first generation. Every genome has the gene "alpha"."""

    @abstractmethod
    def _cross(self, first: Genome, second: Genome, rng: np.random.Generator) -> tuple[Genome, Genome]: ...

    @abstractmethod
    def _mutate(self, genome: Genome, rng: np.random.Generator) -> Genome: ...

    @abstractmethod
    def _kernel(self, genome: Genome, ranges: Ranges, survey: Survey) -> Kernel: ...

    def _niche(self, genome: Genome) -> str | None:
        """Only genomes of one niche are crossed."""
        return None

    def start(self, survey: Survey, rng: np.random.Generator) -> State:
        self._check_settings()
        survey.resolve(Gaussian(width=1.0))
        return {"genomes": [self._founder(index, survey, rng) for index in range(self._size())], "scores": None}

    def ask(self, state: State, survey: Survey, rng: np.random.Generator) -> list[Candidate]:
        if state["scores"] is not None:
            state["genomes"] = self._breed(state, rng)
        ranges = self._ranges()
        low, high = ranges["alpha"]
        return [
            Candidate(self._kernel(genome, ranges, survey), low * (high / low) ** genome["alpha"])
            for genome in state["genomes"]
        ]

    def tell(self, state: State, results: list[Result]) -> dict[str, float]:
        state["scores"] = np.array([result.score for result in results])
        return {}

    def _breed(self, state: State, rng: np.random.Generator) -> list[Genome]:
        genomes, scores = state["genomes"], state["scores"]
        select = selection_scheme(self.selection, self.tournament_size)
        children = [genomes[index] for index in np.argsort(scores, kind="stable")[: min(self.elites, self._size() - 1)]]
        niches: dict[str | None, list[Genome]] = {}
        for _ in range(self._size() - len(children)):
            parent = genomes[select(scores, rng)]
            niches.setdefault(self._niche(parent), []).append(parent)
        for pool in niches.values():
            for index in range(0, len(pool) - 1, 2):
                if rng.random() < self.crossover_rate:
                    pool[index : index + 2] = self._cross(pool[index], pool[index + 1], rng)
            children += [self._mutate(genome, rng) for genome in pool]
        return children

    def _nudge(self, genome: Genome, genes: Sequence[str], rng: np.random.Generator) -> Genome:
        """Biased mutation: each of these real genes may get Gaussian noise, reflected at the ends of its range."""
        mutant = dict(genome)
        for gene in genes:
            if rng.random() < self.mutation_rate:
                mutant[gene] = abs((genome[gene] + self.mutation_scale * rng.standard_normal() + 1) % 2 - 1)
        return mutant

    def _kernel_names(self) -> list[str]:
        return chosen_names("kernels", self.kernels, ELEMENTARY)

    def _ranges(self) -> Ranges:
        ranges = {}
        for name, given in with_overrides("ranges", self.ranges, RANGES).items():
            ends = [finite_number(f"ranges[{name!r}]", end, positive=name == "alpha") for end in listed(given)]
            if len(ends) != 2 or not 0 <= ends[0] <= ends[1] or not ends[1]:
                raise ValueError(
                    f"ranges[{name!r}] must be (low, high) with 0 <= low <= high and 0 < high; got {given!r}."
                )
            ranges[name] = ends[0], ends[1]
        return ranges

    def _check_settings(self) -> None:
        self._check_count("tournament_size", 1)
        self._check_count("elites", 0)
        for name in ("crossover_rate", "mutation_rate", "mutation_scale"):
            self._check_share(name)
        selection_scheme(self.selection, self.tournament_size)
        self._ranges()


def decode(genome: Genome, gene: str, ranges: Ranges) -> float:
    """The value of a parameter or a weight."""
    low, high = ranges[gene]
    return low + (high - low) * max(genome[gene], _MARGIN)


def elementary(genome: Genome, ranges: Ranges, columns: Any = None) -> Kernel:
    """The kernel that the genes "kernel" and "parameter" stand for."""
    return ELEMENTARY[genome["kernel"]](decode(genome, "parameter", ranges), columns)


def blend(first: Genome, second: Genome, genes: Sequence[str], rng: np.random.Generator) -> tuple[Genome, Genome]:
    """Copies of the two in which each of these real genes is a random convex blend of both."""
    one, other = dict(first), dict(second)
    for gene in genes:
        step = rng.random() * (second[gene] - first[gene])
        one[gene], other[gene] = first[gene] + step, second[gene] - step
    return one, other
