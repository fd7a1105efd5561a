"""The default search: evolve the structure, and tune each candidate's constants by gradient."""

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from evokern._network.candidate import Candidate, Result
from evokern._network.priors import KN
from evokern.kernels import Constant, Exp, Kernel, Product, Sum
from evokern.search import _variation as variation
from evokern.search._base import Conventions, Search, SelectionScheme, State, Survey
from evokern.search._genome import Term, to_kernel, to_terms
from evokern.search._leaders import structure
from evokern.search._palette import Palette
from evokern.search._seeds import seeds
from evokern.search._selection import selection_scheme

_OPERATOR_TYPES = {"sum": Sum, "product": Product, "exp": Exp}
_ALWAYS_ALLOWED = ("scale", "shift")  # every term has a weight, and the intercept is a shift
_TOURNAMENT_SIZE = KN.get("tournament", 3)
_ATTEMPTS_PER_CHILD = 30
_REMEMBERED_STRUCTURES = 4096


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

    _conventions = Conventions(ensemble_size=KN.get("members", 12))

    def __init__(
        self,
        *,
        population_size: int = KN.get("pop", 12),
        generations: int | None = KN.get("gens"),
        initial: Sequence[Kernel | str] = (),
        leaves: Sequence[Any] | None = None,
        operators: Sequence[str] | None = None,
        max_leaves: int = 6,
        selection: str | SelectionScheme = "tournament",
        tuning_steps: int = KN.get("steps", 10),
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
        if self.generations is not None:
            self._check_count("generations", 1)
        if unknown := set(self.operators or ()) - {*_OPERATOR_TYPES, *_ALWAYS_ALLOWED}:
            raise ValueError(f"operators must be among {list(_OPERATOR_TYPES)}; got {sorted(unknown)}.")
        selection_scheme(self.selection, _TOURNAMENT_SIZE)
        return {"survivors": [], "tried": []}

    def ask(self, state: State, survey: Survey, rng: np.random.Generator) -> list[Candidate]:
        palette, survivors = Palette.of(survey, self.leaves), state["survivors"]
        if survivors:
            given, proposals = [], self._children(survivors, palette, rng)
        else:
            given, proposals = self._given(survey), self._founders(palette, rng)
        room = max(self.population_size - len(given), 0)
        allowed = filter(self._allows, islice(proposals, _ATTEMPTS_PER_CHILD * self.population_size))
        batch = given + list(islice(_untried(allowed, state["tried"]), room))
        del state["tried"][:-_REMEMBERED_STRUCTURES]
        return batch

    def tell(self, state: State, results: list[Result]) -> dict[str, float]:
        solved = [replace(result, held_out=None) for result in results if math.isfinite(result.score)]
        survivors = state["survivors"] = sorted([*state["survivors"], *solved], key=lambda result: result.score)
        del survivors[self.population_size :]
        leaves = [result.candidate.kernel.leaves() for result in survivors]
        return {
            "mean_leaves": sum(map(len, leaves)) / max(len(leaves), 1),
            "leaf_families": len({type(leaf) for own in leaves for leaf in own}),
        }

    def _given(self, survey: Survey) -> list[Candidate]:
        formulas = [self.initial] if isinstance(self.initial, str | Kernel) else self.initial
        return [self._founder(to_terms(survey.resolve(formula)), survey) for formula in formulas]

    def _founder(self, terms: list[Term], survey: Survey) -> Candidate:
        return Candidate(to_kernel(terms), None, survey.losses[0], survey.target_transforms[0], self.tuning_steps)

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

    def _children(self, survivors: list[Result], palette: Palette, rng: np.random.Generator) -> Iterator[Candidate]:
        survey, select = palette.survey, selection_scheme(self.selection, _TOURNAMENT_SIZE)
        scores = np.array([result.score for result in survivors])
        operators = [(operator, odds) for operator, odds, brings in variation.OPERATORS if self._may_use(brings)]
        odds = np.array([odds for _, odds in operators])

        def child(parent: Result, operator: variation.Operator) -> Iterator[Candidate]:
            terms = operator(variation.Breeding(parent, survivors[select(scores, rng)], palette, rng))
            if terms:
                yield replace(parent.candidate, kernel=to_kernel(terms), tuning_steps=self.tuning_steps)

        # The leader is always offered the changes that most often help, before chance takes over.
        yield _recast(survivors[0].candidate, survey)
        yield from child(survivors[0], variation.prune)
        if len(survey.losses) > 1:
            simplest = sorted(survivors, key=lambda result: len(result.candidate.kernel.leaves()))
            yield from (_recast(result.candidate, survey) for result in simplest[:2])
        while True:
            parent = survivors[select(scores, rng)]
            if rng.random() < 0.1:
                yield _recast(parent.candidate, survey)
            yield from child(parent, operators[rng.choice(len(odds), p=odds / odds.sum())][0])

    def _may_use(self, operator: str | None) -> bool:
        return operator is None or self.operators is None or operator in self.operators

    def _allows(self, candidate: Candidate) -> bool:
        banned = tuple(kind for name, kind in _OPERATOR_TYPES.items() if not self._may_use(name))
        kernel = candidate.kernel
        return len(kernel.leaves()) <= self.max_leaves and not any(isinstance(node, banned) for node in kernel.nodes())


def _recast(candidate: Candidate, survey: Survey) -> Candidate:
    """The same kernel under the next loss and target transform."""

    def following(value: Any, choices: tuple[Any, ...]) -> Any:
        return choices[(choices.index(value) + 1) % len(choices)]

    loss = following(candidate.loss, survey.losses)
    return replace(
        candidate, loss=loss, target_transform=following(candidate.target_transform, survey.target_transforms)
    )


def _untried(candidates: Iterable[Candidate], tried: list[int]) -> Iterator[Candidate]:
    for candidate in candidates:
        if (checksum := zlib.crc32(structure(candidate).encode())) not in tried:
            tried.append(checksum)
            yield candidate
