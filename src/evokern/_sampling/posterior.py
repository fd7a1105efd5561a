"""From a small regression to a sample of its posterior: candidates, what they predict, and a census of their terms."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, softmax

from evokern._gp.candidate import Candidate
from evokern._gp.problem import Problem
from evokern._likelihoods.transforms import TargetTransform
from evokern._model.census import Census
from evokern._priors import TermPrior
from evokern._runtime.caching import cached
from evokern._sampling.evidence import Atoms, Targets, gram, log_evidences
from evokern._sampling.genome import ON, SMOOTH, Traits, traits
from evokern._sampling.grammar import Grammar
from evokern._sampling.population import Population, evolved
from evokern._tables.bookkeeping import is_block
from evokern._tables.table import LEFT_OUT, STRINGS, Table
from evokern._typing import Array, Floats, Indices
from evokern.kernels._gram import cross_gram
from evokern.kernels._inputs import Inputs

MOST_SETTINGS, _MOST_ROWS, _MOST_COLUMNS, _MOST_TARGETS = 96, 1000, 32, 8
PRIOR = TermPrior()

_SIZE, _GENERATIONS, _DIRECTED = 64, 24, 100
_WORK, _FEWEST_MUTATIONS, _MOST_MUTATIONS = 40**3 * 16, 8, 40
_ALIASED = 0.998  # the correlation of two terms' Gram matrices
_WORTH_BENDING = 1.2  # the highest target over the lowest
_NEVER = 1e-100


def can_sample(problem: Problem) -> bool:
    kinds = [kind for kind in problem.inputs.statistics.kinds if kind not in LEFT_OUT]
    return (
        not problem.is_classification
        and problem.intercept
        and len(problem) <= _MOST_ROWS
        and problem.n_outputs <= _MOST_TARGETS
        and 0 < len(kinds) <= _MOST_COLUMNS
        and not set(kinds) & set(STRINGS)
        and 2 <= len(problem.distinct[0]) < MOST_SETTINGS
        and bool(np.ptp(problem.encoded(None), axis=0).all())
    )


@dataclass(frozen=True, eq=False)
class Posterior:
    """The same rows always give the same sample, so that no conclusion depends on a seed."""

    problem: Problem
    transform: TargetTransform  # the user's, which may be "auto"

    @cached
    def transforms(self) -> list[TargetTransform]:
        targets = self.problem.targets
        if self.transform != "auto":
            return [self.transform]
        if targets.min() < 0 or (targets.max(axis=0) <= _WORTH_BENDING * targets.min(axis=0)).any():
            return [None]
        return [None, "sqrt", "log"] if targets.all() else [None, "sqrt"]

    @cached
    def population(self) -> Population:
        settings = len(self._targets.noise)
        mutations = int(np.clip(_WORK / settings**3, _FEWEST_MUTATIONS, _MOST_MUTATIONS))
        return evolved(
            self._atoms, self._targets, self._prior, np.random.default_rng(0), _SIZE, _GENERATIONS, mutations
        )

    @property
    def nats(self) -> float:
        """The negative log evidence of the whole grammar, on the scale of a tuned candidate's."""
        merging = np.log(self._precisions).sum() + np.log(self._targets.noise).sum()
        return -self.population.log_evidence - self.problem.n_outputs * float(merging) / 2

    @cached
    def census(self) -> Census:
        terms, is_on = self._grammar.terms, self.population.genomes[:, :, ON] > 0
        holds, is_alias = is_on[:, : len(terms)], self._aliases()
        leads = (is_alias * (1 + holds.mean(axis=0) - 1e-9 * np.arange(len(terms)))).argmax(axis=1)
        named = 1.0 * holds @ (leads[:, None] == leads) > 0
        smoothed = is_on[:, [SMOOTH]] & (is_on[:, terms] | (terms < 0)).all(axis=2) & ~named
        positions = np.append(self._grammar.positions, -1)[terms]
        chances = named.mean(axis=0) * self._directions(leads)[leads]
        return Census(positions, leads, chances, smoothed.mean(axis=0), float(holds.any(axis=1).mean()))

    def drawn(self, count: int, probes: Table) -> list[tuple[Traits, TargetTransform, Floats]]:
        """Formulas, each with a transform of the target and its network's outputs at the probes."""
        genomes, targets, rng = self.population.genomes, self._targets, np.random.default_rng(0)
        inputs, found = Inputs(probes, self._settings.statistics), []
        across = self._grammar.atoms(lambda kernel: cross_gram(kernel, inputs, self._settings).ravel())
        for genome in genomes[rng.permutation(len(genomes))[:count]]:
            own = traits(genome, across.terms, across.n_warps, self._prior)
            packed = gram(own, self._atoms)
            system = self._square(packed) + np.diag(targets.noise)
            transform = rng.choice(len(self.transforms), p=softmax(log_evidences(packed, targets)))
            means = np.split(targets.means, len(self.transforms))[transform].T
            ones, weights = np.split(np.linalg.solve(system, np.column_stack([np.ones(len(means)), means])), [1], 1)
            bias = weights.sum(axis=0) / ones.sum()
            outputs = bias + gram(own, across).reshape(len(probes), -1) @ (weights - ones * bias)
            found.append((own, self.transforms[transform], outputs))
        return found

    def candidate(self, found: Traits, transform: TargetTransform) -> Candidate:
        """With weights that sum to 1."""
        total = float(found.variances.sum()) or 1.0
        kernel = self._grammar.kernel(found._replace(variances=found.variances / total))
        alpha = self.problem.typical_weight / total
        return Candidate(kernel._resolve(self._settings.statistics), alpha, target_transform=transform)

    def _directions(self, leads: Indices) -> Floats:
        """For each chain of aliases, the chance that it goes the way that it seems to, in the formulas that hold it.

        Heredity brings in terms of next to no size, which are no finding (Stephens 2017).
        """
        genomes, targets, atoms = self.population.genomes, self._targets, self._atoms
        (sure, counts), chains = np.full((2, len(leads)), 1e-9), np.append(leads, [-1, -1, -1])
        for genome in genomes[:: len(genomes) // _DIRECTED]:
            own = traits(genome, atoms.terms, atoms.n_warps, self._prior)
            packed = gram(own, atoms)
            inverse = np.linalg.inv(self._square(packed) + np.diag(targets.noise))
            inverse -= np.outer(ones := inverse.sum(axis=0), ones / ones.sum())
            rows = np.split(np.arange(len(targets.means)), len(self.transforms))[
                log_evidences(packed, targets).argmax()
            ]
            weights = targets.means[rows] @ inverse
            noises = ((weights * targets.means[rows]).sum(axis=1) + targets.scatter[rows]) / targets.freedom
            for lead in np.unique(leads[own.variances[: len(leads)] > 0]):
                part = self._square(gram(own._replace(variances=own.variances * (chains == lead)), atoms))
                effects = weights @ part
                effects -= effects.mean(axis=1, keepdims=True)
                doubts = noises * ((effects @ (part - part @ inverse @ part)) * effects).sum(axis=1)
                sure[lead] += ndtr((effects**2).sum(axis=1) / np.sqrt(np.abs(doubts) + 1e-300)).max()
                counts[lead] += 1
        return sure / counts

    def _aliases(self) -> Array:
        """For each two terms, whether their straight forms are the same on these runs."""
        lines = np.vstack([self._atoms.lines[:, 0], np.ones(len(self._atoms.rough))])
        squares = np.array([self._square(lines[term].prod(axis=0)) for term in self._grammar.terms])
        squares -= squares.mean(axis=1, keepdims=True)
        flat = (squares - squares.mean(axis=2, keepdims=True)).reshape(len(squares), -1)
        flat /= np.linalg.norm(flat, axis=1, keepdims=True) + 1e-6
        return (flat @ flat.T > _ALIASED) | np.eye(len(flat), dtype=bool)

    def _square(self, packed: Floats) -> Floats:
        return packed[self._places]

    @cached
    def _places(self) -> Array:
        """Of each entry of a symmetric matrix in its packed lower triangle."""
        rows = np.arange(len(self._settings))
        later = np.maximum.outer(rows, rows)
        return later * (later + 1) // 2 + np.minimum.outer(rows, rows)

    @property
    def _settings(self) -> Inputs:
        return self.problem.distinct[0]

    @cached
    def _precisions(self) -> Floats:
        return self.problem.noise.precisions / self.problem.typical_weight

    @cached
    def _prior(self) -> TermPrior:
        """Without replicates, a lack of fit is the same as noise."""
        return PRIOR if len(self._settings) < len(self.problem) else PRIOR._replace(rough=_NEVER)

    @cached
    def _grammar(self) -> Grammar:
        statistics, values = self._settings.statistics, self._settings.table.values
        blocks = [j for j, name in enumerate(statistics.labels) if is_block(name, pd.Series(values[:, j]))]
        return Grammar(statistics, tuple(blocks))

    @cached
    def _atoms(self) -> Atoms:
        lower = np.tril_indices(len(self._settings))
        return self._grammar.atoms(lambda kernel: cross_gram(kernel, self._settings, self._settings)[lower])

    @cached
    def _targets(self) -> Targets:
        problem, precisions, places = self.problem, self._precisions, self.problem.distinct[1]
        values, totals = (
            np.vstack([problem.encoded(each).T for each in self.transforms]),
            np.bincount(places, precisions),
        )
        means = np.array([np.bincount(places, precisions * each) / totals for each in values])
        plain, *jacobians = (
            problem.target_map(each).log_jacobian(problem.targets).sum() for each in (None, *self.transforms)
        )
        odds = np.array([PRIOR.transformed if each else 1.0 for each in self.transforms])
        offsets = (np.array(jacobians) - plain) * (1 - 1 / len(problem)) + np.log(odds / odds.sum())
        return Targets(means, (values - means[:, places]) ** 2 @ precisions, offsets, 1 / totals, len(problem) - 1.0)
