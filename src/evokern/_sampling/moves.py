"""Mutation and crossover as Metropolis moves, which leave the posterior as it is (Liang and Wong 2000)."""

import math

import numpy as np

from evokern._priors import TermPrior
from evokern._runtime.compiling import compiled
from evokern._sampling.evidence import Atoms, Targets, gram, log_evidences
from evokern._sampling.genome import CURVED, ENTRIES, ON, SIZE, WIDTH, log_prior, traits
from evokern._typing import Floats

_TOGGLE, _SWAP = 0.45, 0.15  # of the mutations; the rest change constants


@compiled
def fitness(genome: Floats, atoms: Atoms, targets: Targets, prior: TermPrior) -> float:
    """The log evidence, summed over the transforms."""
    found = traits(genome, atoms.terms, atoms.n_warps, prior)
    total = -1e300
    for each in log_evidences(gram(found, atoms), targets):
        total = max(total, each) + math.log1p(math.exp(-abs(total - each)))
    return total


@compiled
def breed(
    genomes: Floats,
    fitnesses: Floats,
    heat: float,
    n_mutations: int,
    atoms: Atoms,
    targets: Targets,
    counts: Floats,
    prior: TermPrior,
    rng: np.random.Generator,
) -> None:
    """One generation, in place, under the prior times the evidence to the power `heat`."""
    terms, n_columns, child = atoms.terms, len(atoms.n_warps), genomes[0].copy()
    for index in range(len(genomes)):
        genome = genomes[index]
        belief = log_prior(genome, terms, counts, prior)
        for _ in range(n_mutations):
            _copy(genome, child)
            if _mutate(child, n_columns, rng):
                its_belief, its_fitness = log_prior(child, terms, counts, prior), fitness(child, atoms, targets, prior)
                if math.log(rng.random()) < its_belief - belief + heat * (its_fitness - fitnesses[index]):
                    _copy(child, genome)
                    belief, fitnesses[index] = its_belief, its_fitness
        mate = (index + 1 + _below(len(genomes) - 1, rng)) % len(genomes)
        other, column = genomes[mate], _below(n_columns, rng)
        before = belief + log_prior(other, terms, counts, prior) + heat * (fitnesses[index] + fitnesses[mate])
        _cross(genome, other, terms, column)
        first, second = fitness(genome, atoms, targets, prior), fitness(other, atoms, targets, prior)
        after = log_prior(genome, terms, counts, prior) + log_prior(other, terms, counts, prior)
        if math.log(rng.random()) < after + heat * (first + second) - before:
            fitnesses[index], fitnesses[mate] = first, second
        else:
            _cross(genome, other, terms, column)


@compiled
def _mutate(genome: Floats, n_columns: int, rng: np.random.Generator) -> bool:
    """Whether it changed. Each move is reversible under the normal entries' prior, which so drops out of the ratio."""
    kind, n_genes = rng.random(), len(genome) - 1
    if kind < _TOGGLE:
        group = rng.random()
        gene = _below(n_columns, rng) if group < 0.3 else _below(n_genes, rng)
        gene = gene if group < 0.92 else n_genes - 1 - _below(2, rng)
        genome[gene, ON] = 1 - genome[gene, ON]
        genome[gene, SIZE], genome[gene, CURVED] = rng.standard_normal(), rng.standard_normal()
        return True
    gene = _any_that_is_on(genome, rng)
    if kind < _TOGGLE + _SWAP:
        other = _below(n_genes, rng)
        if gene == n_genes or genome[other, ON]:
            return False
        for entry in (ON, SIZE, CURVED):
            genome[gene, entry], genome[other, entry] = genome[other, entry], genome[gene, entry]
        return True
    if rng.random() < 0.15:
        gene = _below(n_columns, rng)  # a column may be warped in an interaction alone
    step = 1.0 if rng.random() < 0.5 else 0.4
    last = ENTRIES - 1 if gene < n_columns else WIDTH if gene == n_genes - 2 else CURVED if gene < n_genes - 2 else SIZE
    entry = SIZE + _below(last, rng)
    genome[gene, entry] = math.sqrt(1 - step * step) * genome[gene, entry] + step * rng.standard_normal()
    return True


@compiled
def _cross(first: Floats, second: Floats, terms: Floats, column: int) -> None:
    """Exchange all that two formulas say about one column."""
    for gene in range(len(terms)):
        if terms[gene, 0] == column or terms[gene, 1] == column or terms[gene, 2] == column:
            for entry in range(first.shape[1]):
                first[gene, entry], second[gene, entry] = second[gene, entry], first[gene, entry]


@compiled
def _any_that_is_on(genome: Floats, rng: np.random.Generator) -> int:
    while True:
        gene = _below(len(genome), rng)
        if genome[gene, ON]:  # the shared row always is
            return gene


@compiled
def _copy(source: Floats, destination: Floats) -> None:
    for gene in range(len(source)):
        for entry in range(ENTRIES):
            destination[gene, entry] = source[gene, entry]


@compiled
def _below(count: int, rng: np.random.Generator) -> int:
    return int(rng.random() * count)
