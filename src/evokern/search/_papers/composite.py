"""The searches of Vidnerova (2011) that evolve two elementary kernels together."""

from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import numpy as np

from evokern.kernels import Kernel, Leaf, Product, Scale, Sum
from evokern.kernels._columns import Label
from evokern.search._base import Survey
from evokern.search._papers.genetic import GeneticSearch, Genome, Ranges, blend, decode, elementary
from evokern.search._selection import pick

_SIDES = ("left", "right")


@dataclass(kw_only=True, repr=False, eq=False)
class _PairSearch(GeneticSearch):
    """A genome holds the ridge and the genes of two sub-kernels, "left" and "right", which crossover swaps whole."""

    _real_genes: ClassVar[tuple[str, ...]] = ("parameter",)  # of each sub-kernel

    population_size: int = 50
    generations: int | None = 300

    def _size(self) -> int:
        self._check_count("population_size", 1)
        return self.population_size

    def _founder(self, index: int, survey: Survey, rng: np.random.Generator) -> Genome:
        genome: Genome = {"alpha": rng.random()}
        for side in _SIDES:
            genome[side] = {"kernel": pick(self._kernel_names(), rng)} | {
                gene: rng.random() for gene in self._real_genes
            }
        return genome

    def _cross(self, first: Genome, second: Genome, rng: np.random.Generator) -> tuple[Genome, Genome]:
        one, other = blend(first, second, ("alpha",), rng)
        side = pick(_SIDES, rng)
        one[side], other[side] = second[side], first[side]
        return one, other

    def _mutate(self, genome: Genome, rng: np.random.Generator) -> Genome:
        mutant = self._nudge(genome, ("alpha",), rng)
        for side in _SIDES:
            mutant[side] = self._nudge(genome[side], self._real_genes, rng)
            if rng.random() < self.mutation_rate:
                mutant[side]["kernel"] = pick(self._kernel_names(), rng)
        return mutant


class SumSearch(_PairSearch):
    """Evolves a sum of two elementary kernels, and the ridge (Vidnerova 2011).

    The settings are those of `SpeciesSearch`, with 50 individuals and 300 generations.
    """

    def _kernel(self, genome: Genome, ranges: Ranges, survey: Survey) -> Kernel:
        return Sum(*(elementary(genome[side], ranges) for side in _SIDES))


class LinearCombinationSearch(_PairSearch):
    """Evolves a weighted sum of two elementary kernels, and the ridge (Vidnerova 2011).

    The settings are those of `SpeciesSearch`, with 50 individuals and 300 generations. `ranges` also takes "weight",
    by default (0, 1).
    """

    _real_genes = ("parameter", "weight")

    def _kernel(self, genome: Genome, ranges: Ranges, survey: Survey) -> Kernel:
        return Sum(
            *(Scale(elementary(genome[side], ranges), decode(genome[side], "weight", ranges)) for side in _SIDES)
        )


class ProductSearch(_PairSearch):
    """Evolves a product of two elementary kernels, the columns that each acts on, and the ridge (Vidnerova 2011).

    A 0/1 attribute vector gives every column to one factor, and a factor with no column is 1. The settings are those
    of `SpeciesSearch`, with 50 individuals and 300 generations.
    """

    def _founder(self, index: int, survey: Survey, rng: np.random.Generator) -> Genome:
        attributes = rng.integers(2, size=len(_attribute_columns(survey))).tolist()
        return super()._founder(index, survey, rng) | {"attributes": attributes}

    def _cross(self, first: Genome, second: Genome, rng: np.random.Generator) -> tuple[Genome, Genome]:
        one, other = super()._cross(first, second, rng)
        a, b = first["attributes"], second["attributes"]
        cut = pick(range(1, max(len(a), 2)), rng)
        one["attributes"], other["attributes"] = a[:cut] + b[cut:], b[:cut] + a[cut:]
        return one, other

    def _mutate(self, genome: Genome, rng: np.random.Generator) -> Genome:
        mutant = super()._mutate(genome, rng)
        # The vector mutates as one gene: at the full rate per column, little of a long one would be inherited.
        if rng.random() < self.mutation_rate:
            mutant["attributes"] = attributes = list(genome["attributes"])
            attributes[pick(range(len(attributes)), rng)] ^= 1
        return mutant

    def _kernel(self, genome: Genome, ranges: Ranges, survey: Survey) -> Kernel:
        groups: tuple[list[Label], list[Label]] = ([], [])
        for column, factor in zip(_attribute_columns(survey), genome["attributes"], strict=True):
            groups[factor].append(column)
        factors = [elementary(genome[side], ranges, group) for side, group in zip(_SIDES, groups, strict=True) if group]
        return reduce(Product, factors)


def _attribute_columns(survey: Survey) -> list[Label]:
    return [column for column, kind in survey.columns.items() if kind in Leaf._accepts]
