"""The papers' strategies, driven by made-up errors."""

import copy
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pytest

from evokern._gp.candidate import Candidate, Result
from evokern._tables.table import Table
from evokern.kernels import Exp, Gaussian, InverseMultiquadric, Laplace, Leaf, Linear, Periodic, Polynomial, Sigmoid
from evokern.kernels._statistics import Statistics
from evokern.search._base import Survey
from evokern.search._papers.composite import LinearCombinationSearch, ProductSearch, SumSearch
from evokern.search._papers.genetic import ELEMENTARY
from evokern.search._papers.grid import GridSearch
from evokern.search._papers.species import SpeciesSearch
from evokern.search._papers.tree import TreeSearch
from evokern.search._papers.tree_variation import mutate

NAMES = tuple("abcdef")
X = np.random.default_rng(0).random((20, 6))
SURVEY = Survey(
    "regression", 20, dict.fromkeys(NAMES, "number"), Statistics.learn(Table(NAMES, ("number",) * 6, X), np.ones(20))
)
EVOLVING = [TreeSearch, SpeciesSearch, SumSearch, LinearCombinationSearch, ProductSearch]


def arbitrary(candidate):
    """A repeatable error that follows no pattern."""
    return 0.1 + sum(str(candidate.kernel).encode()) % 97 / 200


class Run:
    def __init__(self, search, error=arbitrary):
        self.search, self.error, self.rng = search, error, np.random.default_rng(0)
        self.state = search.start(SURVEY, self.rng)
        self.batches, self.history = [], []

    def advance(self, generations):
        target = len(self.history) + generations
        while len(self.history) < target:
            batch = self.search.ask(self.state, SURVEY, self.rng)
            results = [Result(replace(c, alpha=float(np.min(c.alpha))), self.error(c), self.error(c)) for c in batch]
            if (columns := self.search.tell(self.state, results)) is not None:
                self.batches.append(batch)
                self.history.append(columns)
        return self

    def kernels(self, generation=None):
        batches = self.batches if generation is None else [self.batches[generation]]
        return [candidate.kernel for batch in batches for candidate in batch]


def test_the_grid_is_the_papers_and_runs_once():
    run = Run(GridSearch()).advance(1)
    assert Counter(map(type, run.kernels())) == {Gaussian: 16, Polynomial: 14, Linear: 1}
    assert [1 / alpha for alpha in run.batches[0][0].alpha] == [2.0**power for power in range(-5, 11)]
    assert run.kernels()[0](X[0], X[1]) == pytest.approx(np.exp(-np.sum((X[0] - X[1]) ** 2) / 32))
    assert run.search.ask(run.state, SURVEY, run.rng) == []
    assert Run(GridSearch(families="linear")).advance(1).kernels() == [Linear()]


def test_trees_use_the_lower_ridge_of_the_two_grids_and_the_winner_chooses_again():
    search, rng = TreeSearch(), np.random.default_rng(0)
    state = search.start(SURVEY, rng)
    grid = search.ask(state, SURVEY, rng)
    results = [Result(replace(candidate, alpha=2.0**-10), 0.9, 0.9) for candidate in grid]
    results[3], results[20] = (
        Result(replace(grid[3], alpha=4.0), 0.1, 0.1),
        Result(replace(grid[20], alpha=0.5), 0.2, 0.2),
    )
    assert search.tell(state, results) is None
    batch = search.ask(state, SURVEY, rng)
    assert {(candidate.alpha, candidate.min_rcond) for candidate in batch} == {(0.5, 1e-6)}
    search.tell(state, [Result(candidate, score=abs(index - 5)) for index, candidate in enumerate(batch)])
    assert search.conclude(state) == Candidate(batch[5].kernel, grid[0].alpha)


def test_the_first_trees_come_in_thirds_with_the_stated_odds():
    trees = Run(TreeSearch(population_size=1500)).advance(1).kernels()
    assert Counter(tree.depth for tree in trees) == {1: 500, 2: 500, 3: 500}
    assert all(len({child.depth for child in tree.children}) <= 1 for tree in trees)
    leaves = Counter(type(leaf) for tree in trees for leaf in tree.leaves())
    shares = [leaves[kind] / leaves.total() for kind in (Linear, Polynomial, Gaussian, Sigmoid)]
    assert shares == pytest.approx([0.1, 0.3, 0.3, 0.3], abs=0.03)
    assert sum(isinstance(tree, Exp) for tree in trees) / 1000 == pytest.approx(0.05, abs=0.02)


def test_mutation_never_deepens_a_tree():
    grammar, rng = TreeSearch()._grammar(SURVEY), np.random.default_rng(0)
    trees = [grammar.tree(depth, rng) for depth in (1, 2, 3, 5) * 50]
    mutants = [mutate(tree, grammar, rng) for tree in trees]
    assert all(mutant.depth <= tree.depth for tree, mutant in zip(trees, mutants, strict=True))
    assert sum(tree != mutant for tree, mutant in zip(trees, mutants, strict=True)) > 190


def test_the_shorter_tree_wins_when_errors_agree_to_the_tolerance():
    search = TreeSearch(crossover_rate=0, mutation_rate=0)
    run = Run(search, lambda candidate: 0.2 - 1e-5 * candidate.kernel.size).advance(5)
    assert {tree.size for tree in run.kernels(-1)} == {1}
    assert search.conclude(run.state).kernel.size == 1
    assert (run.history[-1]["phenotypic_diversity"], run.history[-1]["entropy"]) == (1, 0)


def test_sharing_keeps_shapes_varied_and_changes_its_factor_every_third_generation():
    plain, shared = (Run(TreeSearch(fitness_sharing=option)).advance(16).history for option in (False, True))
    assert shared[-1]["edit_distance"] > 1.5 * plain[-1]["edit_distance"]
    assert "sharing_factor" not in plain[0]
    factors = [columns["sharing_factor"] for columns in shared]
    changes = np.flatnonzero(np.diff(factors)) + 1
    assert factors[0] == 1
    assert changes.size
    assert not (changes % 3).any()


def test_the_best_tree_is_remembered_without_elites():
    run = Run(TreeSearch(elites=0, mutation_rate=1, tournament_size=1, population_size=6)).advance(15)
    lowest = min(arbitrary(candidate) for batch in run.batches for candidate in batch)
    assert arbitrary(run.search.conclude(run.state)) == lowest


@dataclass(frozen=True, repr=False)
class Cosine(Leaf):
    frequency: float = 1.0
    tunable = ("frequency",)


def test_a_tree_search_can_be_steered():
    weekly = Periodic(columns=["a"], period=7)
    seed = 'Laplace(columns=["b"], width=2.0) + Laplace(columns=["c"], width=1.0)'
    search = TreeSearch(initial=[seed], leaves=["laplace", Cosine, weekly], operators=["sum"], max_depth=3)
    trees = Run(search).advance(6).kernels()
    assert str(trees[0]) == seed
    assert max(tree.depth for tree in trees) == 3
    assert {type(node).__name__ for tree in trees for node in tree.nodes()} == {"Sum", "Laplace", "Cosine", "Periodic"}
    leaves = {leaf for tree in trees for leaf in tree.leaves()}
    assert {(leaf.columns, leaf.period) for leaf in leaves if isinstance(leaf, Periodic)} == {(("a",), 7)}
    assert min(Counter(map(type, leaves))[kind] for kind in (Laplace, Cosine, Periodic)) > 10


def test_odds_and_constants_can_be_replaced():
    search = TreeSearch(leaves={Polynomial: 1, "linear": 0}, operators=[], constants={"degree": [2, 4]})
    assert set(Run(search).advance(3).kernels()) == {Polynomial(degree=2), Polynomial(degree=4)}


def test_the_elementary_kernels_are_those_of_the_slides():
    r2, dot, p = np.sum((X[0] - X[1]) ** 2), X[0] @ X[1], 0.7
    expected = [np.exp(-r2 / p**2), (r2 + p**2) ** -0.5, (r2 + p**2) ** 0.5, np.tanh(p * dot)]
    assert [make(p, None)(X[0], X[1]) for make in ELEMENTARY.values()] == pytest.approx(expected)


@pytest.mark.parametrize("selection", ["tournament", "roulette"])
def test_the_fittest_species_takes_over_and_finds_its_optimum(selection):
    def error(candidate):
        if not isinstance(candidate.kernel, InverseMultiquadric):
            return 10.0
        return 0.1 + abs(candidate.kernel.offset - 1.3) + abs(np.log10(candidate.alpha) + 2) / 7

    run = Run(SpeciesSearch(selection=selection), error).advance(40)
    assert run.history[0] == {f"species_{name}": 10 for name in ELEMENTARY}
    assert run.history[-1]["species_inverse_multiquadric"] == 40
    assert min(map(error, run.batches[-1])) < 0.11


def test_genes_stay_in_their_ranges():
    ranges = {"parameter": (0.5, 0.6), "weight": (2, 3), "alpha": (0.1, 1)}
    search = LinearCombinationSearch(kernels="inverse_multiquadric", ranges=ranges, mutation_rate=1, mutation_scale=1)
    for candidate in Run(search).advance(5).batches[-1]:
        assert 0.1 <= candidate.alpha <= 1
        assert all(2 <= term.value <= 3 and 0.5 <= term.kernel.offset <= 0.6 for term in candidate.kernel.children)


@pytest.mark.parametrize("kind", [SumSearch, LinearCombinationSearch])
def test_crossover_swaps_whole_sub_kernels_with_their_weights(kind):
    run = Run(kind(mutation_rate=0)).advance(2)
    before, after = ({term for kernel in run.kernels(index) for term in kernel.children} for index in (0, 1))
    assert after <= before
    assert not set(run.kernels(1)) <= set(run.kernels(0))


def test_attribute_vectors_cross_at_one_point():
    search, rng = ProductSearch(), np.random.default_rng(0)
    zeros, ones = (search._founder(0, SURVEY, rng) | {"attributes": [bit] * 6} for bit in (0, 1))
    pairs = {tuple(tuple(child["attributes"]) for child in search._cross(zeros, ones, rng)) for _ in range(60)}
    assert pairs == {((0,) * cut + (1,) * (6 - cut), (1,) * cut + (0,) * (6 - cut)) for cut in range(1, 6)}


def test_a_product_shares_out_the_columns_and_evolves_the_split():
    def error(candidate):
        return min(len(set(leaf.columns) ^ {"b", "e"}) for leaf in candidate.kernel.leaves())

    run = Run(ProductSearch(), error).advance(20)
    assert all(sorted(c for leaf in kernel.leaves() for c in leaf.columns) == list(NAMES) for kernel in run.kernels())
    assert {len(kernel.leaves()) for kernel in run.kernels()} == {1, 2}
    assert np.median([error(candidate) for candidate in run.batches[-1]]) == 0


@pytest.mark.parametrize("kind", EVOLVING)
def test_elites_survive_and_the_population_keeps_its_size(kind):
    run = Run(kind(population_size=11, mutation_rate=1)).advance(10)
    assert {len(batch) for batch in run.batches} == {11}
    assert (np.diff([min(map(arbitrary, batch)) for batch in run.batches]) <= 0).all()


@pytest.mark.parametrize("search", [*(kind() for kind in EVOLVING), TreeSearch(fitness_sharing=True)], ids=repr)
def test_five_and_five_generations_equal_ten(search):
    halted = Run(search.set_params(population_size=12, generations=5)).advance(5)
    resumed = copy.deepcopy(halted)
    resumed.search.set_params(generations=10)
    assert resumed.advance(5).batches == Run(resumed.search).advance(10).batches


@pytest.mark.parametrize("kind", EVOLVING)
def test_a_selection_scheme_of_ones_own_is_used(kind):
    search = kind(selection=lambda scores, rng: scores.argmax(), crossover_rate=0, mutation_rate=0, elites=0)
    run = Run(search).advance(2)
    assert set(run.batches[1]) == {max(run.batches[0], key=arbitrary)}


@pytest.mark.parametrize("size", [1, 2, 9])
@pytest.mark.parametrize("search", [*(kind() for kind in EVOLVING), TreeSearch(fitness_sharing=True)], ids=repr)
def test_a_search_goes_on_when_every_candidate_fails(search, size):
    run = Run(search.set_params(population_size=size, selection="roulette"), lambda candidate: np.inf).advance(5)
    assert len(run.batches[-1]) == size
    assert np.isfinite(list(run.history[-1].values())).all()


@pytest.mark.parametrize(
    ("search", "message"),
    [
        (GridSearch(families="rbf"), "families must be one or more of 'gaussian'"),
        (GridSearch(alphas=[]), "alphas is empty"),
        (GridSearch(gammas=[0]), "gammas must be positive"),
        (TreeSearch(population_size=0), "population_size must be"),
        (TreeSearch(mutation_rate=2), "mutation_rate must be"),
        (TreeSearch(selection="best"), "selection must be"),
        (TreeSearch(leaves=["rbf"]), "Gaussian"),
        (TreeSearch(leaves=[]), "at least one leaf"),
        (TreeSearch(leaves={"linear": -1}), "negative"),
        (TreeSearch(leaves=["spectrum"]), "needs a text column"),
        (TreeSearch(operators=["minus"]), "operators must be"),
        (TreeSearch(constants={"width": [1]}), "constants must be"),
        (TreeSearch(constants={"gamma": [-1]}), "gamma.* must be positive"),
        (TreeSearch(initial=['Gaussian(columns=["z"])']), "column 'z'"),
        (TreeSearch(initial=["exp(Linear())"], max_depth=1), "has depth 2"),
        (TreeSearch(initial_depths=[0]), "initial_depths must be"),
        (TreeSearch(fitness_sharing="yes"), "fitness_sharing"),
        (SpeciesSearch(kernels=["laplace"]), "kernels must be"),
        (SumSearch(ranges={"alpha": (0, 1)}), "alpha.* must be positive"),
        (ProductSearch(ranges={"parameter": (2, 1)}), "low <= high"),
    ],
)
def test_bad_settings_are_named_before_the_search_starts(search, message):
    with pytest.raises(ValueError, match=message):
        search.start(SURVEY, np.random.default_rng(0))
