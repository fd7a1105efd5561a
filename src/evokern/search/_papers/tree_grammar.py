"""Random kernel trees: which leaves and operators are drawn, how often, and with what constants."""

from bisect import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from evokern.kernels import Exp, Gaussian, Kernel, Leaf, Linear, Polynomial, Product, Scale, Shift, Sigmoid, Sum
from evokern.kernels._constants import finite_number
from evokern.kernels._leaf import leaf_type
from evokern.search._base import Survey
from evokern.search._options import chosen_names, listed, with_overrides
from evokern.search._papers.grid import gaussian
from evokern.search._selection import pick

LeafChoice = str | type[Leaf] | Leaf
Distribution = Sequence[float] | Callable[[np.random.Generator], float]

# The paper gives no figures. These are the settings of its first author's Lynx toolbox.
LEAF_ODDS: dict[Any, float] = {Linear: 0.1, Polynomial: 0.3, Gaussian: 0.3, Sigmoid: 0.3}
OPERATOR_ODDS = {"sum": 0.3, "product": 0.3, "scale": 0.2, "shift": 0.15, "exp": 0.05}
CONSTANTS: dict[str, Distribution] = {
    "degree": range(1, 16),
    "gamma": [digit / 10**places for digit in range(1, 10) for places in range(1, 6)],
    "offset": (0.1, 1.0, 10.0),
    "scale": lambda rng: rng.random(),
    "shift": lambda rng: rng.random(),
    "stretch": lambda rng: 10 ** rng.uniform(-1, 1),  # not in the paper: for leaves other than its four
}


class Grammar:
    """Draws random trees from a search's `leaves`, `operators`, `constants` and `initial_depths`."""

    def __init__(
        self, survey: Survey, leaves: Any, operators: Any, constants: Any, depths: Sequence[int], max_depth: int
    ) -> None:
        self._constants = _checked_constants(constants)
        leaf_odds = _odds("leaves", leaves, LEAF_ODDS, _leaf_or_type)
        self._leaves = _Lottery([(self._leaf_maker(leaf, survey), odds) for leaf, odds in leaf_odds])
        self._operators = _Lottery(_odds("operators", operators, OPERATOR_ODDS, _operator))
        if not self._leaves.entries:
            raise ValueError("leaves must hold at least one leaf with odds above 0.")
        self.depths = [min(depth, max_depth if self._operators.entries else 1) for depth in depths]

    def tree(self, depth: int, rng: np.random.Generator) -> Kernel:
        """A full tree: every leaf is at this depth."""
        if depth == 1:
            return self._leaves.draw(rng)(rng)
        operator, operand = self._operators.draw(rng), self.tree(depth - 1, rng)
        match operator:
            case "sum":
                return Sum(operand, self.tree(depth - 1, rng))
            case "product":
                return Product(operand, self.tree(depth - 1, rng))
            case "scale":
                return Scale(operand, self._constant("scale", rng))
            case "shift":
                return Shift(operand, self._constant("shift", rng))
        return Exp(operand)

    def tree_within(self, max_depth: int, rng: np.random.Generator) -> Kernel:
        """A tree of one of the initial depths that are within the bound."""
        return self.tree(pick([depth for depth in self.depths if depth <= max_depth] or [max_depth], rng), rng)

    def _constant(self, name: str, rng: np.random.Generator, *, positive: bool = False) -> Any:
        source = self._constants[name]
        value = source(rng) if callable(source) else pick(source, rng)
        finite_number(f"constants[{name!r}]", value, positive=positive)
        return value

    def _leaf_maker(self, leaf: type[Leaf] | Leaf, survey: Survey) -> Callable[[np.random.Generator], Kernel]:
        if isinstance(leaf, Leaf):
            return partial(self._stretched, survey.resolve(leaf), [n for n in leaf.tunable if getattr(leaf, n) is None])
        resolved = survey.resolve(leaf())
        if leaf in LEAF_ODDS:
            return partial(self._paper_leaf, leaf)
        return partial(self._stretched, resolved, leaf.tunable)

    def _paper_leaf(self, kind: type[Leaf], rng: np.random.Generator) -> Leaf:
        if kind is Linear:
            return Linear()
        if kind is Polynomial:
            return Polynomial(degree=self._constant("degree", rng))
        gamma = self._constant("gamma", rng, positive=True)
        return gaussian(gamma) if kind is Gaussian else Sigmoid(width=gamma**-0.5, offset=self._constant("offset", rng))

    def _stretched(self, leaf: Any, fields: Sequence[str], rng: np.random.Generator) -> Leaf:
        factors = {name: self._constant("stretch", rng, positive=True) for name in fields}
        return replace(leaf, **{name: np.multiply(getattr(leaf, name), by).tolist() for name, by in factors.items()})


class _Lottery:
    def __init__(self, odds: list[tuple[Any, float]]) -> None:
        self.entries = [entry for entry, _ in odds]
        self._bounds = list(accumulate(weight for _, weight in odds))

    def draw(self, rng: np.random.Generator) -> Any:
        return self.entries[bisect(self._bounds, rng.random() * self._bounds[-1])]


def _odds(setting: str, value: Any, usual: dict[Any, float], read: Callable[[Any], Any]) -> list[tuple[Any, float]]:
    """A mapping gives its own odds. In a list each entry keeps its usual odds, and a newcomer gets the highest."""
    if value is None:
        return list(usual.items())
    if not isinstance(value, Mapping):
        return [(entry, usual.get(entry, max(usual.values()))) for entry in map(read, listed(value))]
    odds = [(read(key), finite_number(f"The odds of {key!r} in {setting}", weight)) for key, weight in value.items()]
    if any(weight < 0 for _, weight in odds):
        raise ValueError(f"The odds in {setting} cannot be negative; got {value!r}.")
    return [(entry, weight) for entry, weight in odds if weight]


def _operator(name: Any) -> str:
    return chosen_names("operators", name, OPERATOR_ODDS)[0]


def _leaf_or_type(choice: Any) -> type[Leaf] | Leaf:
    if isinstance(choice, Leaf) or (isinstance(choice, type) and issubclass(choice, Leaf)):
        return choice
    if isinstance(choice, str):
        return leaf_type(choice)
    raise ValueError(f"leaves must hold leaf classes, their names, or single leaves; got {choice!r}.")


def _checked_constants(constants: Any) -> dict[str, Any]:
    merged = with_overrides("constants", constants, CONSTANTS)
    sources = {name: source if callable(source) else listed(source) for name, source in merged.items()}
    for name, source in sources.items():
        if not source:
            raise ValueError(f"constants[{name!r}] is empty.")
    return sources
