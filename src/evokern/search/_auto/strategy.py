"""The default search: evolve the structure, and tune each candidate's constants by gradient."""

import math
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from evokern._gp.candidate import Candidate, Result
from evokern._gp.tuning.priors import ROWS_PER_FREE_WIDTH
from evokern._gp.work import typical_tuning_work
from evokern._likelihoods.losses import LOSSES
from evokern.kernels import Constant, Exp, Kernel, Product, Same, Sum
from evokern.search._auto import variation
from evokern.search._auto.breeding import Breeding, varying_terms
from evokern.search._auto.genome import Term, to_kernel, to_terms
from evokern.search._auto.palette import Palette
from evokern.search._auto.pruning import plainer
from evokern.search._auto.seeds import seeds
from evokern.search._base import Conventions, Effort, Search, SelectionScheme, State, Survey
from evokern.search._leaders import structure
from evokern.search._options import listed
from evokern.search._selection import pick, selection_scheme

_OPERATOR_TYPES = {"sum": Sum, "product": Product, "exp": Exp}
_ALWAYS_ALLOWED = ("scale", "shift")  # every term has a weight, and the intercept is a shift
_TOURNAMENT_SIZE = 3
_ATTEMPTS_PER_CHILD = 30
_REMEMBERED_STRUCTURES = 4096
_REPEATS_WEIGHT = 0.05

# Amounts of work: for each place in the population, in the first generation and in a later one; for a whole search,
# with more for each row; and that which may pass without a clear gain.
_FOUNDING_WORK, _BREEDING_WORK = 12.0, 4.0
_SEARCH_WORK, _SEARCH_WORK_PER_ROW, _PATIENT_WORK = 24.0, 0.5, 60.0
_DECISIVE = 0.8
_CLEAR_NATS, _CLEAR_SHARE = 1.0, 0.005
# A child may need other constants than its parent's, and at a tiny ridge the way there is too narrow for Newton.
_RIDGE_LIFT, _LIFTED_RIDGE = 100.0, 1e-3


@dataclass(kw_only=True, repr=False, eq=False)
class AutoSearch(Search):
    """Evolves sums of products of leaves on subsets of the columns, starting from structures that are often strong.

    Parameters
    ----------
    population_size : int
        The number of survivors that breed. A generation has half as many children, or fewer where each is costly.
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
    sampling : bool
        Whether a small regression also samples sums of main effects and interactions. These may have many leaves, so
        they are left out if `max_leaves` is lowered, or if `leaves` or `operators` is given.
    """

    _conventions = Conventions(ensemble_size=16, tunes_constants=True, forecasts_series=True, prefers_evidence=True)

    population_size: int = 12
    generations: int | None = None
    initial: Sequence[Kernel | str] | None = ()
    leaves: Sequence[Any] | None = None
    operators: Sequence[str] | None = None
    max_leaves: int = 6
    selection: str | SelectionScheme = "tournament"
    tuning_steps: int = 10
    sampling: bool = True

    @property
    def _samples(self) -> bool:
        is_narrowed = self.max_leaves < AutoSearch.max_leaves or (self.leaves, self.operators) != (None, None)
        return self.sampling and not is_narrowed

    def start(self, survey: Survey, rng: np.random.Generator) -> State:
        for name in ("population_size", "max_leaves", "tuning_steps"):
            self._check_count(name, 1)
        if unknown := set(listed(self.operators or ())) - {*_OPERATOR_TYPES, *_ALWAYS_ALLOWED}:
            raise ValueError(f"operators must be among {list(_OPERATOR_TYPES)}; got {sorted(unknown)}.")
        selection_scheme(self.selection, _TOURNAMENT_SIZE)
        return {"survivors": [], "founders": [], "tried": [], "tidied": math.inf}

    def ask(self, state: State, survey: Survey, rng: np.random.Generator) -> list[Candidate]:
        palette, survivors, places = Palette.of(survey, self.leaves), state["survivors"], self.population_size
        if survivors:
            batch, proposals = self._tidied(state, palette, rng), self._children(state, palette, rng)
            most, fewest, work = max(places // 2, min(places, 2)), places // 4, _BREEDING_WORK * places
        else:
            batch, proposals = self._given(palette), self._founders(palette, rng)
            most, fewest, work = 4 * places // 3, places // 2, _FOUNDING_WORK * places
        size = np.clip(work // _candidate_work(survey), max(fewest, 1), most)
        for candidate in islice(proposals, _ATTEMPTS_PER_CHILD * places):
            if len(batch) >= size:
                break
            if self._allows(candidate) and _is_new(candidate, state["tried"]):
                batch.append(candidate)
        del state["tried"][:-_REMEMBERED_STRUCTURES]
        return batch

    def tell(self, state: State, results: list[Result]) -> dict[str, float]:
        solved = [replace(result, held_out=None) for result in results if math.isfinite(result.score)]
        if survivors := state["survivors"]:
            # Another loss is tuned on the very errors that score it, so breeding on it piles luck upon luck. The
            # population moves to it only for a gain that luck cannot explain.
            others = [result for result in solved if result.candidate.loss != survivors[0].candidate.loss]
            solved = [result for result in solved if result not in others]
            if any(result.error < _DECISIVE * min(each.error for each in survivors) for result in others):
                state["survivors"], solved = [], others
        state["founders"] = state["founders"] or _best_and_simplest(solved)
        survivors = state["survivors"] = _fittest([*state["survivors"], *solved], self.population_size)
        leaves = [result.candidate.kernel.leaves() for result in survivors]
        return {
            "mean_leaves": sum(map(len, leaves)) / max(len(leaves), 1),
            "leaf_families": len({type(leaf) for own in leaves for leaf in own}),
        }

    def conclude(self, state: State) -> Candidate | None:
        for leader in state["survivors"][:1]:
            kernel = plainer(leader.candidate.kernel, iter(leader.relevance))
            if kernel != leader.candidate.kernel:
                return replace(leader.candidate, kernel=kernel, is_baseline=False)
        return None

    def _effort(self, survey: Survey) -> Effort:
        patience = int(np.clip(_PATIENT_WORK / (6 * _candidate_work(survey)), 2, 6))
        clear_gain = max(_CLEAR_NATS / survey.n_rows, _CLEAR_SHARE)
        return Effort(_SEARCH_WORK + _SEARCH_WORK_PER_ROW * survey.n_rows, patience, clear_gain)

    def _could_have_found(self, candidate: Candidate) -> bool:
        return self.leaves is None and self._allows(candidate)

    def _given(self, palette: Palette) -> list[Candidate]:
        formulas = [] if self.initial is None else listed(self.initial)
        return [self._founder(to_terms(palette.survey.resolve(formula)), palette.survey) for formula in formulas]

    def _founder(self, terms: list[Term], survey: Survey, transform: int = 0) -> Candidate:
        loss, target_transform = survey.losses[0], survey.target_transforms[transform]
        return Candidate(
            to_kernel(terms),
            None,
            loss,
            target_transform,
            self.tuning_steps,
            is_baseline=True,
            is_tied=_ties_widths(loss, survey),
        )

    def _founders(self, palette: Palette, rng: np.random.Generator) -> Iterator[Candidate]:
        survey, blank = palette.survey, Result(Candidate(Constant()))
        repeats = [Term(_REPEATS_WEIGHT, (Same(),))] * (
            survey.has_repeats and self.leaves is None and self._may_use("sum")
        )
        has_seeds = self.leaves is None
        for terms, is_transformed in seeds(palette):
            yield self._founder([*terms, *repeats], survey, is_transformed)
        breeding = Breeding(blank, blank, palette, rng)
        while not has_seeds:  # as when the user chose the leaves
            yield self._founder(
                [*(Term(1.0, (breeding.new_leaf(0.7),)) for _ in range(rng.integers(1, 3))), *repeats], survey
            )

    def _tidied(self, state: State, palette: Palette, rng: np.random.Generator) -> list[Candidate]:
        """A clearly better leader is pruned. If nothing goes, it is tuned further, in case it had run out of steps."""
        leader = state["survivors"][0]
        if not leader.score < state["tidied"] * (1 - self._effort(palette.survey).clear_gain):
            return []
        state["tidied"] = leader.score
        child = self._child(leader, variation.tidy(Breeding(leader, leader, palette, rng)))
        is_worth_more = _candidate_work(palette.survey) < _BREEDING_WORK or not LOSSES[child.loss].is_quadratic
        return [child] if _is_new(child, state["tried"]) or is_worth_more else []

    def _children(self, state: State, palette: Palette, rng: np.random.Generator) -> Iterator[Candidate]:
        return chain(_under_other_loss(state, palette.survey), self._bred(state["survivors"], palette, rng))

    def _bred(self, survivors: list[Result], palette: Palette, rng: np.random.Generator) -> Iterator[Candidate]:
        select, scores = (
            selection_scheme(self.selection, _TOURNAMENT_SIZE),
            np.array([each.score for each in survivors]),
        )
        offered = variation.OPERATORS | (variation.FOR_DESCRIPTORS if palette.survey._descriptor_odds else {})
        operators, odds = list(offered), np.cumsum(list(offered.values()))
        cutoff = survivors[-1].score if len(survivors) == self.population_size else math.inf
        while True:
            parent, mate = survivors[select(scores, rng)], survivors[select(scores, rng)]
            for _ in operators:  # until one applies
                operator = operators[odds.searchsorted(rng.random() * odds[-1])]
                if terms := operator(Breeding(parent, mate, palette, rng)):
                    break
            child = replace(self._child(parent, terms), cutoff=cutoff)
            if operator is variation.transform_target:
                child = replace(child, target_transform=pick(palette.survey.target_transforms, rng))
            if LOSSES[child.loss].is_quadratic and isinstance(child.alpha, float) and child.alpha < _LIFTED_RIDGE:
                child = replace(child, alpha=min(_RIDGE_LIFT * child.alpha, _LIFTED_RIDGE))
            yield child

    def _child(self, parent: Result, terms: list[Term] | None) -> Candidate:
        kernel = parent.candidate.kernel
        repeats = [term for term in to_terms(kernel) if term.is_for_repeats]
        kernel = to_kernel([*terms, *repeats]) if terms else kernel
        return replace(parent.candidate, kernel=kernel, tuning_steps=self.tuning_steps, is_baseline=False)

    def _may_use(self, operator: str) -> bool:
        return self.operators is None or operator in listed(self.operators)

    def _allows(self, candidate: Candidate) -> bool:
        banned = tuple(kind for name, kind in _OPERATOR_TYPES.items() if not self._may_use(name))
        kernel = candidate.kernel
        return len(kernel.leaves()) <= self.max_leaves and not any(isinstance(node, banned) for node in kernel.nodes())


def _candidate_work(survey: Survey) -> float:
    return typical_tuning_work(survey.n_rows, len(survey.columns))


def _best_and_simplest(founders: list[Result]) -> list[Candidate]:
    """The best in turn with the best of a single leaf, which is what nearly separable classes tend to need."""
    singles = [result for result in founders if len(varying_terms(result.candidate.kernel)) == 1]
    pairs = zip_longest(_fittest(founders, 3), _fittest(singles, 3))
    return [result.candidate for result in chain.from_iterable(pairs) if result]


def _under_other_loss(state: State, survey: Survey) -> Iterator[Candidate]:
    """Try the other loss on three founders, and on more of them once it has taken over."""
    founders, other = state["founders"], survey.losses[-1]
    for candidate in founders if state["survivors"][0].candidate.loss == other else founders[:3]:
        if candidate.loss != other:
            yield replace(candidate, loss=other, is_tied=_ties_widths(other, survey))


def _ties_widths(loss: str, survey: Survey) -> bool:
    """With no evidence to hold them, free widths are bent to suit the few rows at the border of a class."""
    return not LOSSES[loss].is_quadratic and survey.n_rows < ROWS_PER_FREE_WIDTH * len(survey.columns)


def _fittest(results: list[Result], count: int) -> list[Result]:
    """The best of each structure."""
    best: dict[str, Result] = {}
    for result in sorted(results, key=lambda result: result.score):
        if len(best) < count:
            best.setdefault(structure(result.candidate), result)
    return list(best.values())


def _is_new(candidate: Candidate, tried: list[int]) -> bool:
    checksum = zlib.crc32(structure(candidate).encode())
    if checksum in tried:
        return False
    tried.append(checksum)
    return True
