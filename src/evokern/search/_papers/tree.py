"""Genetic programming of kernel trees: RN-GP and RN-GP-FS of Scardapane et al. (2014)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np

from evokern._gp.candidate import Candidate, Result
from evokern._typing import Floats, Indices
from evokern.kernels import Kernel, Leaf
from evokern.kernels._constants import finite_number
from evokern.search._base import Search, SelectionScheme, State, Survey
from evokern.search._options import listed, with_overrides
from evokern.search._papers.diversity import Shapes, adapted_factor, bin_shares, entropy, shared_errors
from evokern.search._papers.grid import CONVENTIONS_2014, GridSearch
from evokern.search._papers.tree_grammar import Distribution, Grammar, LeafChoice
from evokern.search._papers.tree_variation import crossover, mutate, placed_nodes
from evokern.search._selection import ranks, selection_scheme

SHARING = {"factor": 1.0, "interval": 3, "entropy_ratio": 0.5}


@dataclass(kw_only=True, repr=False, eq=False)
class TreeSearch(Search):
    """Evolves trees of kernels by genetic programming: RN-GP of Scardapane et al. (2014), with its settings.

    `history_` gains `phenotypic_diversity`, `entropy`, `edit_distance` (the mean, to the best tree), the best tree's
    `best_depth` and `best_length`, and with sharing the `sharing_factor`.

    Parameters
    ----------
    population_size, generations
        How many trees a generation has, and how many generations to run, the first included.
    selection, tournament_size
        "tournament", in which the shorter tree wins a tie; "roulette"; or a function `(scores, rng) -> index`.
    crossover_rate, mutation_rate, elites
        The best `elites` pass unchanged. Of the rest, a share is bred by crossover and the others are copies; each
        may then be mutated.
    max_depth, initial_depths
        A leaf has depth 1. The first generation holds full trees of each initial depth in equal numbers.
    initial
        Kernels or formulas to put in the first generation.
    leaves
        Leaf classes, their names or instances; or a mapping from those to odds. An instance keeps its columns and the
        constants it states. The default is Linear 0.1, and Polynomial, Gaussian and Sigmoid 0.3 each.
    operators
        Names, or a mapping from names to odds: "sum" 0.3, "product" 0.3, "scale" 0.2, "shift" 0.15, "exp" 0.05.
    constants
        Other sources for the random "degree", "gamma", "offset", "scale" or "shift": a list to choose from, or a
        function of the generator. Other leaves' constants are the data's typical value times a random "stretch".
    decimals
        Errors are compared after rounding to this many.
    min_rcond
        A tree fails if the reciprocal condition number of K + alpha I is lower.
    fitness_sharing
        True penalises crowded trees (RN-GP-FS). A mapping also sets the first "factor" (1), the "interval" between
        its updates (3) or the "entropy_ratio" below which it grows (0.5).
    ridge_grid
        The search uses the lowest ridge among the winners of this grid's families, by default the Gaussian and the
        polynomial. The best tree's ridge is then chosen again from the grid's `alphas`.
    """

    _conventions = CONVENTIONS_2014

    population_size: int = 70
    generations: int | None = 50
    selection: str | SelectionScheme = "tournament"
    tournament_size: int = 6
    crossover_rate: float = 0.9
    mutation_rate: float = 0.2
    elites: int = 2
    max_depth: int = 6
    initial_depths: Sequence[int] = (1, 2, 3)
    initial: Sequence[Kernel | str] | None = None
    leaves: Sequence[LeafChoice] | Mapping[Any, float] | None = None
    operators: Sequence[str] | Mapping[str, float] | None = None
    constants: Mapping[str, Distribution] | None = None
    decimals: int = 3
    min_rcond: float = 1e-6
    fitness_sharing: bool | Mapping[str, float] = False
    ridge_grid: GridSearch | None = None

    def start(self, survey: Survey, rng: np.random.Generator) -> State:
        self._check_settings()
        grammar, trees = self._grammar(survey), self._seeds(survey)
        depths = grammar.depths
        trees += [grammar.tree(depths[index % len(depths)], rng) for index in range(self.population_size - len(trees))]
        return {
            "generation": 0,
            # The grid's kernels have nothing to act on in a table of text; each tree then chooses its own ridge.
            "awaiting_grid": any(kind in Leaf._accepts for kind in survey.columns.values()),
            "alpha": self._grid()._alphas(),
            "trees": trees,
            "best": None,
        }

    def ask(self, state: State, survey: Survey, rng: np.random.Generator) -> list[Candidate]:
        if state["awaiting_grid"]:
            return self._grid()._candidates()
        if state["generation"]:
            state["trees"] = self._breed(state, survey, rng)
        return [Candidate(tree, state["alpha"], min_rcond=self.min_rcond) for tree in state["trees"]]

    def _is_preparing(self, state: State) -> bool:
        return bool(state["awaiting_grid"])

    def tell(self, state: State, results: list[Result]) -> dict[str, float] | None:
        if state["awaiting_grid"]:
            alphas: list[Any] = [winner.candidate.alpha for winner in self._grid()._family_winners(results)]
            state.update(awaiting_grid=False, alpha=min(alphas, default=state["alpha"]))
            return None
        trees = state["trees"]
        errors = np.array([round(float(result.score), self.decimals) for result in results])
        # The best so far goes last, for the distances to it and to lose to a better tree only.
        contenders = [*trees, state["best"]["tree"]] if state["best"] else trees
        shapes = Shapes(contenders)
        best = self._update_best(state, trees, errors, shapes.lengths)
        shares = bin_shares(errors, self.decimals)
        columns = {
            "phenotypic_diversity": len(shares),
            "entropy": entropy(shares),
            "edit_distance": float(shapes.distances_to(best)[: len(trees)].mean()),
            "best_depth": contenders[best].depth,
            "best_length": int(shapes.lengths[best]),
        }
        scores = errors
        if self.fitness_sharing:
            columns["sharing_factor"] = factor = self._update_sharing(state, errors, columns["entropy"])
            scores = shared_errors(errors, shapes.distances()[: len(trees), : len(trees)], factor)
        lengths = shapes.lengths[: len(trees)]
        state.update(generation=state["generation"] + 1, errors=errors, scores=scores, lengths=lengths)
        return columns

    def conclude(self, state: State) -> Candidate | None:
        return Candidate(state["best"]["tree"], self._grid()._alphas()) if state["best"] else None

    def _breed(self, state: State, survey: Survey, rng: np.random.Generator) -> list[Kernel]:
        trees, scores, lengths = state["trees"], state["scores"], state["lengths"]
        if self.selection == "tournament":
            scores = ranks(scores) + lengths / (lengths.max() + 1)  # length decides ties, and nothing else
        select, grammar = selection_scheme(self.selection, self.tournament_size), self._grammar(survey)
        nodes_of = cache(lambda index: placed_nodes(trees[index]))  # a few parents win most tournaments

        elites = [trees[index] for index in np.lexsort((lengths, state["errors"]))[: self.elites]]
        elites = elites[: self.population_size - 1]
        n_children = self.population_size - len(elites)
        n_crossed = round(self.crossover_rate * n_children)
        children: list[Kernel] = []
        while len(children) < n_crossed:
            children += crossover(nodes_of(select(scores, rng)), nodes_of(select(scores, rng)), self.max_depth, rng)
        children[n_crossed:] = [trees[select(scores, rng)] for _ in range(n_children - n_crossed)]
        for index in np.flatnonzero(rng.random(n_children) < self.mutation_rate):
            children[index] = mutate(children[index], grammar, rng)
        return elites + children

    @staticmethod
    def _update_best(state: State, trees: list[Kernel], errors: Floats, lengths: Indices) -> int:
        """Keep the best tree so far, and return its index; an earlier generation's follows the present trees."""
        index = int(np.lexsort((lengths[: len(trees)], errors))[0])
        if state["best"] and (state["best"]["error"], lengths[-1]) <= (errors[index], lengths[index]):
            return len(trees)
        state["best"] = {"tree": trees[index], "error": float(errors[index])}
        return index

    def _update_sharing(self, state: State, errors: Floats, entropy_now: float) -> float:
        settings, before = self._sharing(), state.get("sharing")
        if before is None or state["generation"] % settings["interval"] == 0:
            solved = errors[np.isfinite(errors)]
            mean_error = float(solved.mean()) if solved.size else np.inf
            factor = settings["factor"]
            if before is not None:
                entropies, mean_errors = (before["entropy"], entropy_now), (before["mean_error"], mean_error)
                factor = adapted_factor(before["factor"], entropies, mean_errors, settings["entropy_ratio"])
            state["sharing"] = {"factor": factor, "entropy": entropy_now, "mean_error": mean_error}
        return state["sharing"]["factor"]

    def _grammar(self, survey: Survey) -> Grammar:
        return Grammar(survey, self.leaves, self.operators, self.constants, listed(self.initial_depths), self.max_depth)

    def _grid(self) -> GridSearch:
        return GridSearch(families=("gaussian", "polynomial")) if self.ridge_grid is None else self.ridge_grid

    def _sharing(self) -> dict[str, Any]:
        overrides = None if isinstance(self.fitness_sharing, bool) else self.fitness_sharing
        return with_overrides("fitness_sharing, unless True or False,", overrides, SHARING)

    def _seeds(self, survey: Survey) -> list[Kernel]:
        seeds = [] if self.initial is None else [survey.resolve(seed) for seed in listed(self.initial)]
        if len(seeds) > self.population_size:
            raise ValueError(f"initial holds {len(seeds)} kernels, but population_size is {self.population_size}.")
        for seed in seeds:
            if seed.depth > self.max_depth:
                raise ValueError(f"The initial kernel {seed:.3} has depth {seed.depth}; max_depth is {self.max_depth}.")
        return seeds

    def _check_settings(self) -> None:
        for name in ("population_size", "tournament_size", "max_depth", "decimals"):
            self._check_count(name, 1)
        self._check_count("elites", 0)
        for name in ("crossover_rate", "mutation_rate", "min_rcond"):
            self._check_share(name)
        selection_scheme(self.selection, self.tournament_size)
        depths = listed(self.initial_depths)
        if not depths or not all(isinstance(depth, Integral) and int(depth) >= 1 for depth in depths):
            raise ValueError(f"initial_depths must be whole numbers from 1 up; got {self.initial_depths!r}.")
        if not isinstance(self._grid(), GridSearch):
            raise TypeError(f"ridge_grid must be a GridSearch or None; got {self.ridge_grid!r}.")
        for name, value in self._sharing().items():
            finite_number(f"fitness_sharing[{name!r}]", value, positive=True)
