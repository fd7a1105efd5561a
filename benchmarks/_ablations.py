"""Variations on the default search that show what evolution and time add. Each maps to an estimator's arguments."""

import math
from dataclasses import replace

from evokern.kernels import Constant, combination
from evokern.search import AutoSearch, Candidate, Result
from evokern.search._auto.breeding import WARPS, Breeding
from evokern.search._auto.genome import Term
from evokern.search._selection import pick


class _ToTheEnd(AutoSearch):
    """Spends all of its work, so that rivals get the same."""

    def _effort(self, survey):
        return super()._effort(survey)._replace(patience=10**6)


class RandomStructures(_ToTheEnd):
    """After the same first generation, children come from the same grammar but owe nothing to any parent."""

    def _tidied(self, state, palette, rng):
        return []

    def _bred(self, survivors, palette, rng):
        blank, leader = Result(Candidate(Constant())), survivors[0]
        breeding = Breeding(blank, blank, palette, rng)
        cutoff = survivors[-1].score if len(survivors) == self.population_size else math.inf
        while True:
            sizes = rng.choice([1, 1, 1, 2], size=rng.integers(1, 4))
            terms = [Term(1.0, tuple(_random_leaf(breeding) for _ in range(size))) for size in sizes]
            transform = pick([leader.candidate.target_transform, pick(palette.survey.target_transforms, rng)], rng)
            yield replace(self._child(leader, terms), alpha=None, target_transform=transform, cutoff=cutoff)


def _random_leaf(breeding):
    leaf, rng, features = breeding.new_leaf(0.5), breeding.rng, breeding.palette.features
    labels, choice = list(features.ordered), rng.random()
    if choice < 0.6 or len(labels) < 2 or len(labels) > 24 or not breeding.palette.may_transform(leaf):
        return leaf
    if choice < 0.85:
        warp = pick(WARPS, rng)
        parts = [features.warped(label, warp) for label in labels]
        units = combination(parts).units(breeding.palette.survey._statistics)
        columns = [
            combination(parts, (units * rng.normal(size=len(parts))).tolist()) for _ in range(rng.integers(1, 3))
        ]
    else:
        first, second = (labels[index] for index in rng.permutation(len(labels))[:2])
        columns = [features.joined(first, second, rng.random() < 0.5) or features.joined(first, second, False)]
    return breeding.palette.recolumned(leaf, columns)


ABLATIONS = {
    "first_generation": {"search": AutoSearch(generations=1)},
    "bred_to_the_end": {"search": _ToTheEnd()},
    "random_structures": {"search": RandomStructures()},
}
