from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import kstest

from evokern._gp.problem import Problem
from evokern._gp.validation import Validation
from evokern._priors import TermPrior
from evokern._sampling.evidence import gram, log_evidences
from evokern._sampling.genome import ENTRIES, ON, SHARED, SIZE, count_prior, drawn, log_prior, traits
from evokern._sampling.moves import fitness
from evokern._sampling.population import evolved
from evokern._sampling.posterior import Posterior
from evokern._tables.descriptors import Descriptors
from evokern.kernels._gram import cross_gram

PRIOR = TermPrior(smooth=0.5, rough=0.5)


@pytest.fixture
def posterior_of(inputs_of):
    def make(X, y, kinds=None, weights=None):
        weights = np.ones(len(y)) if weights is None else weights
        return Posterior(Problem(inputs_of(X, kinds), y[:, None], weights, Validation(len(y))), None)

    return make


@pytest.fixture
def mixed(posterior_of):
    """A dose over decades, a two-level factor and a category, with weighted replicates."""
    rng = np.random.default_rng(0)
    X = np.column_stack([np.geomspace(1, 100, 9), np.arange(9) % 2, np.arange(9) % 3])[np.arange(14) % 9]
    return posterior_of(X, rng.normal(size=14), ["number", "number", "category"], rng.uniform(1, 2, 14))


def formulas(posterior, count):
    atoms = posterior._atoms
    genomes = drawn(count, atoms.terms, count_prior(len(atoms.n_warps), PRIOR), PRIOR, np.random.default_rng(0))
    return [traits(genome, atoms.terms, atoms.n_warps, PRIOR) for genome in genomes]


def every_structure(terms):
    for switches in product([0.0, 1.0], repeat=len(terms) + 2):
        genome = np.zeros((len(terms) + 3, ENTRIES))
        genome[:, ON] = [*switches, 1]
        yield genome


@pytest.mark.parametrize("is_described", [False, True])
def test_a_genome_has_the_gram_matrix_of_its_kernel(mixed, is_described):
    if is_described:
        traits_of_levels = np.array([[-1.0, 0.5], [-0.4, -1.4], [1.4, 0.9], [0, 0]])
        mixed.problem.inputs.statistics.descriptors[2] = Descriptors(("size", "charge"), traits_of_levels)
    assert mixed._atoms.n_warps[2] == 1 + is_described
    settings = mixed._settings
    for found in formulas(mixed, 40):
        expected = cross_gram(mixed._grammar.kernel(found)._resolve(settings.statistics), settings, settings)
        np.testing.assert_allclose(mixed._square(gram(found, mixed._atoms)), expected, rtol=1e-6, atol=1e-6)


def test_evidence_of_merged_replicates_is_that_of_all_rows(mixed):
    inputs, y, gaps = mixed.problem.inputs, mixed.problem.encoded(None)[:, 0], []
    for found in formulas(mixed, 10):
        kernel = mixed._grammar.kernel(found)._resolve(inputs.statistics)
        inverse = np.linalg.inv(cross_gram(kernel, inputs, inputs) + np.diag(1 / mixed._precisions))
        squares = y @ inverse @ y - (inverse @ y).sum() ** 2 / inverse.sum()
        direct = (np.linalg.slogdet(inverse)[1] - np.log(inverse.sum()) - 13 * np.log(squares)) / 2
        gaps.append(direct - log_evidences(gram(found, mixed._atoms), mixed._targets)[0])
    assert np.ptp(gaps) < 1e-5


def test_the_prior_sums_to_one_and_is_what_genomes_are_drawn_from(mixed):
    terms, counts = mixed._atoms.terms, count_prior(3, PRIOR)
    structures = np.array(list(every_structure(terms)))
    chances = np.exp([log_prior(genome, terms, counts, PRIOR) for genome in structures])
    assert chances.sum() == pytest.approx(1)
    genomes = drawn(4000, terms, counts, PRIOR, np.random.default_rng(0))
    np.testing.assert_allclose(genomes[:, :, ON].mean(axis=0), chances @ structures[:, :, ON], atol=0.025)


def test_the_population_agrees_with_enumeration(posterior_of):
    rng = np.random.default_rng(1)
    X = np.array(list(product([-1.0, 1.0], [-1.0, 0.0, 1.0])) * 2)
    posterior = posterior_of(X, 0.9 * X[:, 0] + 0.5 * X[:, 0] * X[:, 1] + rng.normal(size=12))
    atoms, targets, counts = posterior._atoms, posterior._targets, count_prior(2, PRIOR)
    structures, logs = np.array(list(every_structure(atoms.terms))), []
    for genome in structures:
        children = rng.standard_normal((2000, *genome.shape))
        children[:, :, ON] = genome[:, ON]
        fitnesses = [fitness(child, atoms, targets, PRIOR) for child in children]
        logs.append(log_prior(genome, atoms.terms, counts, PRIOR) + logsumexp(fitnesses) - np.log(len(fitnesses)))
    population = evolved(atoms, targets, PRIOR, rng, 400, 30, 20)
    expected = softmax(logs) @ structures[:, :, ON]
    assert 0.3 < expected[2] < 0.9
    np.testing.assert_allclose(population.genomes[:, :, ON].mean(axis=0), expected, atol=0.03)
    assert population.log_evidence == pytest.approx(logsumexp(logs), abs=0.2)


def test_simulation_based_calibration(posterior_of):
    """A truth that is drawn from the prior ranks uniformly among the draws from its posterior (Talts et al. 2018)."""
    rng = np.random.default_rng(0)
    posterior = posterior_of(rng.uniform(1, 9, (8, 2)), rng.normal(size=8))
    atoms, ranks = posterior._atoms, []

    def summaries(genome, targets):
        return genome[SHARED, SIZE], genome[:, ON].sum() + rng.random(), fitness(genome, atoms, targets, PRIOR)

    for truth in drawn(150, atoms.terms, count_prior(2, PRIOR), PRIOR, rng):
        covariance = posterior._square(gram(traits(truth, atoms.terms, atoms.n_warps, PRIOR), atoms)) + np.eye(8)
        targets = posterior._targets._replace(means=(np.linalg.cholesky(covariance) @ rng.normal(size=8))[None])
        sample = np.array([summaries(each, targets) for each in evolved(atoms, targets, PRIOR, rng, 32, 1, 80).genomes])
        ranks.append(((sample < summaries(truth, targets)).sum(axis=0) + rng.random(3)) / (len(sample) + 1))
    assert min(kstest(each, "uniform").pvalue for each in np.transpose(ranks)) > 0.01
