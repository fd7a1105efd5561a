"""Finding the constants of an expression with no starting values."""

from dataclasses import dataclass

import numpy as np

from evokern._expressions.calculus import is_linear
from evokern._expressions.functions import COMPARISONS
from evokern._expressions.tree import Call, Column, Constant, Expression, Number
from evokern._laws.least_squares import Curve, Runs
from evokern._typing import Floats

_SPREADS = (0.5, 1.5, 1.5, 4.0)  # of the log of a start about its likely size
_NEGATIVE = 0.25  # people write their laws so that most constants are positive
_ALIKE = {"+", "-", "min", "max", *COMPARISONS}  # whose operands have one unit
_SAME_FIT = 1e-7  # of the sum of squares


def linear_first(expression: Expression) -> tuple[list[str], int]:
    """The constants' names, starting with those in which it is jointly linear, and the number of those."""
    constants, linear = expression.find(Constant), set[Constant]()
    for constant in constants:
        if is_linear(expression, linear | {constant}):
            linear.add(constant)
    return [each.name for each in sorted(constants, key=lambda each: each not in linear)], len(linear)


@dataclass(frozen=True, eq=False)
class Guesses:
    """The likely size of each constant, and for one that is set against a column, such as a peak's centre, values."""

    sizes: Floats
    places: dict[int, Floats]

    @classmethod
    def of(cls, expression: Expression, names: list[str], runs: Runs) -> "Guesses":
        """As in dimensional analysis: the terms of a sum are of one size, and a function's argument is about 1.

        The log of each part's size is linear in the logs of the constants', so these come from least squares.
        """
        unit = np.eye(len(names) + 1)  # the last entry is the part that is known
        balances, places = [], {}

        def log_size(node: Expression) -> Floats:
            sizes = list(map(log_size, node.operands))
            match node:
                case Constant(name):
                    return unit[names.index(name)]
                case Number(value):
                    return unit[-1] * np.log(abs(value) or 1)
                case Column(_, position):
                    return unit[-1] * _log_size(runs.columns[position])
                case Call("*"):
                    return sizes[0] + sizes[1]
                case Call("/"):
                    return sizes[0] - sizes[1]
                case Call("**", (_, Number(value))):
                    return sizes[0] * value
                case Call("**"):
                    balances.append(sizes[1])
                    return sizes[0]
                case Call("negative" | "abs" | "sqrt" as function):
                    return sizes[0] / (2 if function == "sqrt" else 1)
                case Call(function, (left, right)) if function in _ALIKE:
                    balances.append(sizes[0] - sizes[1])
                    for one, other in ((left, right), (right, left)):
                        if isinstance(one, Constant) and isinstance(other, Column):
                            places[names.index(one.name)] = runs.columns[other.position]
                    return (sizes[0] + sizes[1]) / 2 * (function not in COMPARISONS)
                case Call():
                    balances.extend(sizes)
            return 0 * unit[-1]

        balances.append(log_size(expression) - unit[-1] * _log_size(runs.target))
        system = np.array(balances)
        return cls(np.exp(np.linalg.lstsq(system[:, :-1], -system[:, -1])[0].clip(-300, 300)), places)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        shape = count, len(self.sizes)
        starts = self.sizes * np.exp(rng.choice(_SPREADS, shape) * rng.standard_normal(shape))
        for j, values in self.places.items():
            starts[:, j] = np.where(
                rng.random(count) < 0.5, rng.uniform(values.min(), values.max(), count), starts[:, j]
            )
        return np.where(rng.random(shape) < _NEGATIVE, -starts, starts)

    def surprise(self, constants: Floats) -> Floats:
        """Lower for the more natural of two solutions that fit alike, as a width and its negative do."""
        return (np.abs(np.log(np.abs(constants) / self.sizes + 1e-300)) + 3 * (constants < 0)).sum(axis=-1)


def best_constants(curve: Curve, guesses: Guesses, runs: Runs, rng: np.random.Generator, breadth: int) -> Floats | None:
    """Descends from the best of many guesses, then again with some constants of the leaders guessed afresh.

    `breadth` is the number of descents in a round. Returns None if no guess gave a value at every row.
    """
    n_guessed = len(guesses.sizes) - curve.n_linear
    ends, squares, stalled = np.empty((0, len(guesses.sizes))), np.empty(0), 0
    while stalled <= min(n_guessed - 1, breadth // 8) or not len(ends):
        starts = guesses.draw(16 * breadth if n_guessed else 1, rng)
        if len(ends):
            kept = rng.random(starts.shape) > rng.uniform(0.5 / n_guessed, 1, (len(starts), 1))
            kept[np.arange(len(starts)), rng.integers(curve.n_linear, starts.shape[1], len(starts))] = False
            starts = np.where(kept, ends[rng.integers(min(len(ends), 4), size=len(starts))], starts)
        starts, first = curve.descend(runs, starts, 0)
        if not (n_sound := np.isfinite(first).sum()) and not len(ends):
            return None
        # The starts that fit best are often in one valley, so as many again are taken from all the rest.
        chosen = np.union1d(np.arange(min(breadth, n_sound)), np.linspace(0, n_sound / 2, breadth, dtype=int))
        starts = curve.descend(runs, starts[chosen], 12)[0]
        found, own = curve.descend(runs, starts[: max(breadth // 4, 2)], 8 * breadth, 1e-10)
        stalled = 0 if not len(ends) or own[0] < (1 - 1e-4) * squares[0] else stalled + 1
        ends, squares = np.vstack([ends, found]), np.append(squares, own)
        ends, squares = ends[np.argsort(squares)], np.sort(squares)
    ties = ends[squares <= (1 + _SAME_FIT) * squares[0] + (1e-14 * np.linalg.norm(runs.roots * runs.target)) ** 2]
    return ties[np.argmin(guesses.surprise(ties))]


def _log_size(values: Floats) -> float:
    return float(np.log(np.abs(values).mean() or 1))
