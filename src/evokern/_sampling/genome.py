"""A formula as an array that compiled code can mutate, and its prior.

A genome has a row, or gene, for each term that a formula might hold: the main effects, then the pairs and triples, then
two smoothers. A last row holds what the terms share. `ON` says whether a term is in the formula. Every other entry is
standard normal under the prior, and `traits` turns it into a size, a shape or a width.
"""

import math
from typing import NamedTuple

import numpy as np

from evokern._priors import TermPrior
from evokern._runtime.compiling import compiled
from evokern._typing import Floats, Indices

ENTRIES = 7
ON, SIZE, CURVED, WIDTH, WARP, BEND, SHAPE = range(ENTRIES)  # the last four are a column's, and lie in its main effect
SMOOTH, ROUGH, SHARED = -3, -2, -1

_LARGEST_LOG_SIZE = 16.0  # beyond this, rounding shows in the evidence


class Traits(NamedTuple):
    variances: Floats  # of each term, over that of the noise; 0 if it is off
    is_curved: Floats  # of each term
    bends: Floats  # of each column: the variance of its curve over that of its line
    widths: Floats  # of each column in the smoother, in deviations; infinite if it is not read
    shapes: Indices  # of each column's curve
    warps: Indices  # of each column; 0 is its likeliest scale


@compiled
def traits(genome: Floats, terms: Indices, n_warps: Indices, prior: TermPrior) -> Traits:
    n_columns, n_terms = len(n_warps), len(terms)
    variances, is_curved = np.zeros(len(genome)), np.zeros(len(genome))
    bends, widths = np.zeros(n_columns), np.zeros(n_columns)
    shapes, warps = np.empty(n_columns, np.intp), np.empty(n_columns, np.intp)
    n_active, level = _active(genome, n_columns), prior.size + prior.common_spread * genome[SHARED, SIZE]
    for column in range(n_columns):
        gene = genome[column]
        bends[column] = math.exp(prior.bend + gene[BEND])
        shapes[column], warps[column] = (
            _choice(gene[SHAPE], prior.wide, 2),
            _choice(gene[WARP], prior.unwarped, n_warps[column]),
        )
        log_width = prior.width + prior.width_spread * (genome[SMOOTH, WIDTH] + gene[WIDTH])
        widths[column] = math.sqrt(n_active) * math.exp(log_width) if gene[ON] else np.inf
    for term in range(n_terms):
        if genome[term, ON]:
            order = int(terms[term, 1] >= 0) + int(terms[term, 2] >= 0)
            variances[term] = math.exp(min(level - prior.per_order * order + genome[term, SIZE], _LARGEST_LOG_SIZE))
            is_curved[term] = _choice(genome[term, CURVED], prior.straight_pair if order else prior.straight, 2)
    if genome[SMOOTH, ON] and n_active:
        variances[SMOOTH] = math.exp(min(level + prior.smooth_size + genome[SMOOTH, SIZE], _LARGEST_LOG_SIZE))
    if genome[ROUGH, ON]:
        variances[ROUGH] = math.exp(min(prior.rough_spread * math.sinh(genome[ROUGH, SIZE]), _LARGEST_LOG_SIZE))
    return Traits(variances, is_curved, bends, widths, shapes, warps)


@compiled
def log_prior(genome: Floats, terms: Indices, counts: Floats, prior: TermPrior) -> float:
    """Of which terms are on. `counts` is the chance that 0, 1, 2, ... columns have main effects."""
    n_columns = len(counts) - 1
    n_active, tally = _active(genome, n_columns), np.zeros(16)
    total = math.log(counts[n_active]) - math.lgamma(1 + n_columns)
    total += math.lgamma(1 + n_active) + math.lgamma(1 + n_columns - n_active)
    for term in range(n_columns, len(terms)):
        tally[2 * _family(genome, terms, term) + int(genome[term, ON])] += 1
    for family in range(8):
        chance = _chance(family, n_columns, prior)
        total += tally[2 * family] * math.log1p(-chance) + tally[2 * family + 1] * math.log(chance)
    total += math.log(prior.smooth if genome[SMOOTH, ON] else 1 - prior.smooth)
    return total + math.log(prior.rough if genome[ROUGH, ON] else 1 - prior.rough)


def count_prior(n_columns: int, prior: TermPrior) -> Floats:
    """The `counts` of `log_prior`."""
    some = np.arange(2, n_columns + 2) * np.arange(n_columns, 0, -1)  # a beta-binomial(2, 2)
    counts = np.append(prior.no_columns, (1 - prior.no_columns - prior.all_columns) * some / some.sum())
    counts[-1] += prior.all_columns
    return counts


def drawn(size: int, terms: Indices, counts: Floats, prior: TermPrior, rng: np.random.Generator) -> Floats:
    """Genomes from the prior."""
    genomes, n_columns = rng.standard_normal((size, len(terms) + 3, ENTRIES)), len(counts) - 1
    for genome in genomes:
        genome[:n_columns, ON] = rng.permutation(n_columns) < rng.choice(len(counts), p=counts)
        chances = [_chance(_family(genome, terms, term), n_columns, prior) for term in range(n_columns, len(terms))]
        genome[n_columns:, ON] = rng.random(len(chances) + 3) < [*chances, prior.smooth, prior.rough, 1]
    return genomes


@compiled
def _active(genome: Floats, n_columns: int) -> int:
    count = 0
    for column in range(n_columns):
        count += int(genome[column, ON])
    return count


@compiled
def _family(genome: Floats, terms: Indices, term: int) -> int:
    """How many of an interaction's columns have no main effect, and 4 more for a triple."""
    family = 4 * int(terms[term, 2] >= 0)
    for place in range(3):
        family += int(terms[term, place] >= 0 and genome[terms[term, place], ON] == 0)
    return family


@compiled
def _chance(family: int, n_columns: int, prior: TermPrior) -> float:
    """That an interaction is on."""
    missing, others = family % 4, max(n_columns - 1, 3)
    odds = prior.children if missing == 0 else prior.cousins / others if missing == 1 else prior.orphans / others**2
    odds *= prior.triples if family >= 4 else 1.0
    return odds / (1 + odds)


@compiled
def _choice(normal: float, first: float, count: int) -> int:
    """The first of `count` choices has that chance, and the others share the rest equally."""
    share = 0.5 * math.erfc(-normal / math.sqrt(2))
    return 0 if share < first else min(1 + int((share - first) / (1 - first) * (count - 1)), count - 1)
