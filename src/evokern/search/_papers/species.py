"""The genetic search with species of Vidnerova (2011)."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from evokern._gp.candidate import Result
from evokern.kernels import Kernel
from evokern.search._base import SelectionScheme, State, Survey
from evokern.search._papers.genetic import ELEMENTARY, GeneticSearch, Genome, Ranges, blend, elementary

FOUNDERS_PER_SPECIES = 10

_REAL_GENES = ("parameter", "alpha")


class SpeciesSearch(GeneticSearch):
    """Co-evolves one species per elementary kernel, with the ridge in the genome (Vidnerova 2011).

    Parents are selected from the whole population and crossed within their species, so species grow and die out.
    `history_` gains each one's size, as `species_gaussian` and so on.

    Parameters
    ----------
    kernels
        Any of "gaussian", exp(-r^2 / p^2); "inverse_multiquadric", 1 / sqrt(r^2 + p^2); "multiquadric",
        sqrt(r^2 + p^2); and "sigmoid", tanh(p a.b).
    population_size
        Of all species together; None is 10 for each.
    selection, tournament_size
        "tournament"; "roulette", with odds of 1 / error; or a function `(scores, rng) -> index`.
    crossover_rate
        The chance that a pair of parents is crossed.
    mutation_rate, mutation_scale
        The chance that a gene mutates, and the deviation of the noise as a share of the gene's range.
    elites
        How many of the best pass unchanged.
    ranges
        Other (low, high) for the "parameter" p, by default (0, 2), or for the ridge "alpha", (1e-6, 10).
    """

    def __init__(
        self,
        *,
        kernels: str | Sequence[str] = tuple(ELEMENTARY),
        population_size: int | None = None,
        generations: int | None = 200,
        selection: str | SelectionScheme = "tournament",
        tournament_size: int = 2,
        crossover_rate: float = 0.8,
        mutation_rate: float = 0.2,
        mutation_scale: float = 0.1,
        elites: int = 2,
        ranges: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        self.kernels = kernels
        self.population_size = population_size
        self.generations = generations
        self.selection = selection
        self.tournament_size = tournament_size
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.mutation_scale = mutation_scale
        self.elites = elites
        self.ranges = ranges

    def tell(self, state: State, results: list[Result]) -> dict[str, float]:
        super().tell(state, results)
        sizes = Counter(genome["kernel"] for genome in state["genomes"])
        return {f"species_{name}": sizes[name] for name in self._kernel_names()}

    def _size(self) -> int:
        if self.population_size is None:
            return FOUNDERS_PER_SPECIES * len(self._kernel_names())
        self._check_count("population_size", 1)
        return self.population_size

    def _founder(self, index: int, survey: Survey, rng: np.random.Generator) -> Genome:
        names = self._kernel_names()
        return {"kernel": names[index % len(names)], "parameter": rng.random(), "alpha": rng.random()}

    def _niche(self, genome: Genome) -> str:
        return genome["kernel"]

    def _cross(self, first: Genome, second: Genome, rng: np.random.Generator) -> tuple[Genome, Genome]:
        return blend(first, second, _REAL_GENES, rng)

    def _mutate(self, genome: Genome, rng: np.random.Generator) -> Genome:
        return self._nudge(genome, _REAL_GENES, rng)

    def _kernel(self, genome: Genome, ranges: Ranges, survey: Survey) -> Kernel:
        return elementary(genome, ranges)
