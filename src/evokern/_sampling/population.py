"""Sequential Monte Carlo: a population is drawn from the prior, and selected and bred until it is the posterior's."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from evokern._priors import TermPrior
from evokern._sampling.evidence import Atoms, Targets
from evokern._sampling.genome import count_prior, drawn
from evokern._sampling.moves import breed, fitness
from evokern._typing import Floats

_SURVIVING = 0.7  # the effective share of the population that one round of selection keeps
_HEATS = np.geomspace(1e-4, 1, 60)  # the steps that are tried, as shares of the heat that is left


class Population(NamedTuple):
    genomes: Floats  # equally weighted
    log_evidence: float  # of the grammar as a whole


def evolved(
    atoms: Atoms,
    targets: Targets,
    prior: TermPrior,
    rng: np.random.Generator,
    size: int,
    generations: int,
    mutations: int,
) -> Population:
    """The genomes of that many generations after the last selection. In each, a genome tries that many mutations."""
    counts = count_prior(len(atoms.n_warps), prior)
    genomes = drawn(size, atoms.terms, counts, prior, rng)
    fitnesses = np.array([fitness(genome, atoms, targets, prior) for genome in genomes])
    heat, log_evidence, kept = 0.0, 0.0, []
    while heat < 1:
        steps = (1 - heat) * _HEATS
        shares = softmax(np.outer(steps, fitnesses), axis=1)
        place = max(int((size * _SURVIVING * (shares**2).sum(axis=1) <= 1).sum()) - 1, 0)
        log_evidence += logsumexp(steps[place] * fitnesses) - np.log(size)
        heat = heat + steps[place] if place < len(steps) - 1 else 1.0
        parents = shares[place].cumsum().searchsorted((np.arange(size) + rng.random()) / size).clip(max=size - 1)
        genomes, fitnesses = genomes[parents], fitnesses[parents]
        breed(genomes, fitnesses, heat, mutations, atoms, targets, counts, prior, rng)
    for _ in range(generations):
        breed(genomes, fitnesses, 1.0, mutations, atoms, targets, counts, prior, rng)
        kept.append(genomes.copy())
    return Population(np.concatenate(kept[generations // 4 :]), log_evidence)
