"""The genetic search with species of Vidnerova (2011)."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from evokern._gp.candidate import Result
from evokern.kernels import Kernel
from evokern.search._base import State, Survey
from evokern.search._papers.genetic import GeneticSearch, Genome, Ranges, blend, elementary

FOUNDERS_PER_SPECIES = 10

_REAL_GENES = ("parameter", "alpha")


@dataclass(kw_only=True, repr=False, eq=False)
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
        The individuals of all species together. None is 10 for each.
    generations
        How many generations to run, the first included.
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

    population_size: int | None = None
    generations: int | None = 200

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
