"""Choosing rows of a large problem. The draws are fixed, so that every fit to one table sees the same rows."""

from typing import NamedTuple

import numpy as np

from evokern._gp.problem import Problem
from evokern._typing import Indices

MAX_HELD_OUT = 20_000

_HELD_OUT_SHARE = 1 / 8
_RESERVED_SHARE = 1 / 8  # of a subsample, divided equally among the classes so that none is lost


class Holdout(NamedTuple):
    """One split, for solvers that have no closed form for their validation."""

    train: Indices  # shuffled, so that any prefix is a fair sample
    test: Indices  # in increasing order


def subsample(problem: Problem, count: int) -> Problem:
    """At most `count` rows, in their order and under the problem's own validation, with rare classes kept."""
    if len(problem) <= count:
        return problem
    order = _shuffled(np.arange(len(problem)))
    if problem.is_classification:
        reserved = max(int(_RESERVED_SHARE * count / problem.targets.shape[1]), 2)
        place = _place_in_class(problem.targets.argmax(axis=1)[order])
        order = order[np.argsort(np.minimum(place, reserved), kind="stable")]
    return problem.subset(np.sort(order[:count]))


def holdout(problem: Problem) -> Holdout:
    """The last folds of the problem's validation, which keeps groups apart and time in order, or else random rows."""
    validation, rows = problem.validation, np.arange(len(problem))
    wanted = min(max(int(_HELD_OUT_SHARE * len(rows)), 1), MAX_HELD_OUT)
    if validation.tests is None:
        test = _spread_over_classes(problem, rows, wanted)
        return Holdout(_shuffled(np.delete(rows, test)), test)
    if validation.trains is not None:
        train, test = validation.trains[-1], validation.tests[-1]
    else:
        enough = int(np.searchsorted(np.cumsum([len(test) for test in validation.tests[::-1]]), wanted)) + 1
        test = np.unique(np.concatenate(validation.tests[-min(enough, max(len(validation.tests) - 1, 1)) :]))
        train = np.delete(rows, test)
    return Holdout(_shuffled(train), _spread_over_classes(problem, test, min(len(test), MAX_HELD_OUT)))


def _shuffled(rows: Indices) -> Indices:
    return np.random.default_rng(0).permutation(rows)


def _place_in_class(classes: Indices) -> Indices:
    """For each row, how many of its class come before it."""
    order = np.argsort(classes, kind="stable")
    place = np.empty(len(classes), dtype=np.intp)
    place[order] = np.arange(len(classes)) - np.searchsorted(classes[order], classes[order])
    return place


def _spread_over_classes(problem: Problem, rows: Indices, count: int) -> Indices:
    """Random rows in which each class has its own share, as calibration needs."""
    rows = _shuffled(rows)[::-1]  # from the end that subsamples reach last
    if not problem.is_classification:
        return np.sort(rows[:count])
    classes = problem.targets.argmax(axis=1)[rows]
    share_of_class = (_place_in_class(classes) + 0.5) / np.bincount(classes)[classes]
    return np.sort(rows[np.argsort(share_of_class, kind="stable")[:count]])
