"""Schemes that pick one parent from a population's scores. Lower is better, and a failure scores infinity."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from evokern._typing import Floats
from evokern.search._base import SelectionScheme


def tournament(scores: Floats, rng: np.random.Generator, size: int) -> int:
    """The best of `size` individuals drawn with replacement; a tie goes to the one drawn first."""
    entrants = (rng.random(size) * len(scores)).astype(np.intp)  # several times faster than rng.integers
    return int(entrants[scores[entrants].argmin()])


def roulette(scores: Floats, rng: np.random.Generator) -> int:
    """One individual, with odds proportional to 1 / (its score).

    A scorer such as R^2 gives negative scores, which have no such odds; their ranks stand in for them.
    """
    best = scores.min()
    if best < 0:
        odds = np.isfinite(scores) / (1 + ranks(scores))
    elif 0 < best < np.inf:
        odds = best / scores
    else:
        odds = scores == best
    wheel = np.cumsum(odds)
    return int(wheel.searchsorted(rng.random() * wheel[-1], side="right"))


def pick(entries: Sequence[Any], rng: np.random.Generator) -> Any:
    """One entry, with equal odds; many times faster than `rng.choice`."""
    return entries[int(rng.random() * len(entries))]


def ranks(scores: Floats) -> Floats:
    """How many of the scores are lower than each."""
    return np.sort(scores).searchsorted(scores).astype(float)


def selection_scheme(selection: str | SelectionScheme, tournament_size: int) -> SelectionScheme:
    """The scheme that a search's `selection` setting stands for."""
    if callable(selection):
        return partial(_checked, selection)
    if selection == "tournament":
        return partial(tournament, size=tournament_size)
    if selection == "roulette":
        return roulette
    raise ValueError(f'selection must be "tournament", "roulette" or a function of (scores, rng); got {selection!r}.')


def _checked(scheme: SelectionScheme, scores: Floats, rng: np.random.Generator) -> int:
    index = scheme(scores.copy(), rng)
    if not isinstance(index, int | np.integer) or not 0 <= index < len(scores):
        raise ValueError(f"selection must return an index from 0 to {len(scores) - 1}; got {index!r}.")
    return int(index)
