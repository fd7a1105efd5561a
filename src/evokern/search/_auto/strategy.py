"""The default search: evolve the structure, and tune each candidate's constants by gradient."""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from evokern._inference.candidate import Candidate, Result
from evokern._inference.problem import Problem
from evokern._inference.scoring import Scorer
from evokern._inference.tuning.priors import ROWS_PER_FREE_WIDTH
from evokern._typing import Floats
from evokern.kernels import Constant, Exp, Kernel, Product, Sum
from evokern.search._auto import variation
from evokern.search._auto.genome import Term, to_kernel, to_terms
from evokern.search._auto.palette import Palette
from evokern.search._auto.polishing import polished, representative
from evokern.search._auto.seeds import seeds
from evokern.search._base import Conventions, ScoreAll, Search, SelectionScheme, State, Survey
from evokern.search._leaders import structure
from evokern.search._options import listed
from evokern.search._selection import selection_scheme

_OPERATOR_TYPES = {"sum": Sum, "product": Product, "exp": Exp}
_ALWAYS_ALLOWED = ("scale", "shift")  # every term has a weight, and the intercept is a shift
_TOURNAMENT_SIZE = 3
_ATTEMPTS_PER_CHILD = 30
_REMEMBERED_STRUCTURES = 4096
_RECAST_FOUNDERS = 4
_WORK_PER_PLACE = 12.0

Proposal = tuple[Candidate, float]  # with the work that it is likely to take


class AutoSearch(Search):
    """Evolves sums of products of leaves on subsets of the columns, starting from structures that are often strong.

    Parameters
    ----------
    population_size : int
        Children per generation, and the number of survivors that breed.
    generations : int or None
        None ends the search when it stops gaining, or at an amount of work that suits the table.
    initial : sequence of kernels or formulas
        Joins the first generation, whatever the restrictions below.
    leaves : sequence or None
        Leaf classes, their names, or leaves whose fixed settings are to be kept, such as `Laplace(norm=1)`.
    operators : sequence or None
        Any of "sum", "product" and "exp".
    max_leaves : int
        The most leaves in a formula.
    selection : "tournament", "roulette" or callable
        A callable takes the survivors' scores and a NumPy generator, and returns the index of a parent.
    tuning_steps : int
        The most gradient steps for each candidate.
    """

    _conventions = Conventions(ensemble_size=16, tunes_constants=True, forecasts_series=True)

    def __init__(
        self,
        *,
        population_size: int = 12,
        generations: int | None = None,
        initial: Sequence[Kernel | str] | None = (),
        leaves: Sequence[Any] | None = None,
        operators: Sequence[str] | None = None,
        max_leaves: int = 6,
        selection: str | SelectionScheme = "tournament",
        tuning_steps: int = 10,
    ) -> None:
        self.population_size = population_size
        self.generations = generations
        self.initial = initial
        self.leaves = leaves
        self.operators = operators
        self.max_leaves = max_leaves
        self.selection = selection
        self.tuning_steps = tuning_steps

    def start(self, survey: Survey, rng: np.random.Generator) -> State:
        for name in ("population_size", "max_leaves", "tuning_steps"):
            self._check_count(name, 1)
        if unknown := set(listed(self.operators or ())) - {*_OPERATOR_TYPES, *_ALWAYS_ALLOWED}:
            raise ValueError(f"operators must be among {list(_OPERATOR_TYPES)}; got {sorted(unknown)}.")
        selection_scheme(self.selection, _TOURNAMENT_SIZE)
        return {"founders": [], "survivors": [], "tried": []}

    def ask(self, state: State, survey: Survey, rng: np.random.Generator) -> list[Candidate]:
        palette, survivors = Palette.of(survey, self.leaves), state["survivors"]
        proposals: Iterator[Proposal]
        if survivors:
            batch, proposals = [], chain(_recast_leaders(state, survey), self._children(survivors, palette, rng))
        else:
            batch, proposals = self._given(survey), ((founder, 0.0) for founder in self._founders(palette, rng))
        # Where candidates are costly, smaller generations leave work for more of them.
        work_left, fewest = _WORK_PER_PLACE * self.population_size, self.population_size // 3
        for candidate, work in islice(proposals, _ATTEMPTS_PER_CHILD * self.population_size):
            if len(batch) >= self.population_size or (work_left < 0 and len(batch) >= fewest):
                break
            if self._allows(candidate) and _is_new(candidate, state["tried"]):
                batch.append(candidate)
                work_left -= work
        del state["tried"][:-_REMEMBERED_STRUCTURES]
        return batch if survivors else _tied_where_rows_are_few(batch, survey)

    def tell(self, state: State, results: list[Result]) -> dict[str, float]:
        solved = [replace(result, held_out=None) for result in results if math.isfinite(result.score)]
        state["founders"] = state["founders"] or _fittest(solved, _RECAST_FOUNDERS)
        survivors = state["survivors"] = _fittest([*state["survivors"], *solved], self.population_size)
        leaves = [result.candidate.kernel.leaves() for result in survivors]
        return {
            "mean_leaves": sum(map(len, leaves)) / max(len(leaves), 1),
            "leaf_families": len({type(leaf) for own in leaves for leaf in own}),
        }

    def _representative(self, problem: Problem, finalists: list[Result], stack: Floats) -> int:
        return representative(problem, finalists, stack)

    def _polished(self, winner: Result, scorer: Scorer, score_all: ScoreAll) -> Result:
        return polished(winner, scorer, score_all, self._allows)

    def _given(self, survey: Survey) -> list[Candidate]:
        formulas = [] if self.initial is None else listed(self.initial)
        return [self._founder(to_terms(survey.resolve(formula)), survey) for formula in formulas]

    def _founder(self, terms: list[Term], survey: Survey) -> Candidate:
        loss, transform = survey.losses[0], survey.target_transforms[0]
        return Candidate(to_kernel(terms), None, loss, transform, self.tuning_steps, is_baseline=True)

    def _founders(self, palette: Palette, rng: np.random.Generator) -> Iterator[Candidate]:
        survey = palette.survey
        for index, terms in enumerate(seeds(palette)):
            yield (founder := self._founder(terms, survey))
            if index < 3:
                yield replace(founder, target_transform=survey.target_transforms[-1])
        blank = Result(Candidate(Constant()))
        breeding = variation.Breeding(blank, blank, palette, rng)
        while True:
            yield self._founder([Term(1.0, (breeding.new_leaf(0.7),)) for _ in range(rng.integers(1, 3))], survey)

    def _children(self, survivors: list[Result], palette: Palette, rng: np.random.Generator) -> Iterator[Proposal]:
        select = selection_scheme(self.selection, _TOURNAMENT_SIZE)
        scores = np.array([result.score for result in survivors])
        operators = [(operator, odds) for operator, odds, brings in variation.OPERATORS if self._may_use(brings)]
        odds = np.array([odds for _, odds in operators])
        parent = survivors[0]
        operator: variation.Operator = variation.prune  # always offered to the leader, before chance takes over
        while True:
            mate = survivors[select(scores, rng)]
            terms = operator(variation.Breeding(parent, mate, palette, rng))
            kernel = to_kernel(terms) if terms else parent.candidate.kernel
            child = replace(parent.candidate, kernel=kernel, tuning_steps=self.tuning_steps, is_baseline=False)
            if operator is variation.crossover and not mate.candidate.is_tied:
                child = replace(child, is_tied=False)  # or the mate's tuned widths would come free of charge
            yield child, parent.work
            parent, operator = survivors[select(scores, rng)], operators[rng.choice(len(odds), p=odds / odds.sum())][0]

    def _may_use(self, operator: str | None) -> bool:
        return operator is None or self.operators is None or operator in listed(self.operators)

    def _allows(self, candidate: Candidate) -> bool:
        banned = tuple(kind for name, kind in _OPERATOR_TYPES.items() if not self._may_use(name))
        kernel = candidate.kernel
        return len(kernel.leaves()) <= self.max_leaves and not any(isinstance(node, banned) for node in kernel.nodes())


def _tied_where_rows_are_few(founders: list[Candidate], survey: Survey) -> list[Candidate]:
    """A width for each column can be bent to suit the few rows at the border of a class, far more than scores show.

    So there the baselines have tied widths, and the first few also run free, to count only for a clear gain.
    """
    if survey.task != "classification" or survey.n_rows >= ROWS_PER_FREE_WIDTH * len(survey.columns):
        return founders
    free = [replace(founder, is_baseline=False) for founder in founders[: 1 + len(founders) // 3]]
    return [replace(founder, is_tied=True) for founder in founders] + free


def _recast_leaders(state: State, survey: Survey) -> Iterator[Proposal]:
    """Try the other loss or target transform on the best kernels; on more of them once it has proved to help."""
    leader, founders = state["survivors"][0], state["founders"]
    simplest = min(founders, key=lambda result: len(result.candidate.kernel.leaves()))
    other = {"loss": survey.losses[-1], "target_transform": survey.target_transforms[-1]}
    it_helps = any(replace(best.candidate, **other) == best.candidate for best in state["survivors"][:2])
    for result in [founders[0], simplest, *([leader, *founders] if it_helps else [])]:
        if (recast := replace(result.candidate, **other)) != result.candidate:
            yield recast, 2 * result.work


def _fittest(results: list[Result], count: int) -> list[Result]:
    return sorted(results, key=lambda result: result.score)[:count]


def _is_new(candidate: Candidate, tried: list[int]) -> bool:
    checksum = zlib.crc32(structure(candidate).encode())
    if checksum in tried:
        return False
    tried.append(checksum)
    return True
