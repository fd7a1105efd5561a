"""The canonical form: a sum of scaled products, sorted, with like terms and like factors merged.

Products are not multiplied out, because that can make a formula exponentially longer.
"""

import math
import re
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from evokern.kernels._base import Kernel, additive_terms, simplified
from evokern.kernels._columns import Column, Transform, label_of
from evokern.kernels._leaf import Leaf
from evokern.kernels._leaves.additive import Additive
from evokern.kernels._leaves.dot import Linear, Polynomial
from evokern.kernels._leaves.radial import Gaussian, Laplace
from evokern.kernels._operators import Constant, Exp, Product, Scale, Shift, Sum
from evokern.kernels._transforms.blocks import Block

Factors = tuple[Kernel, ...]
Terms = dict[Factors, float]  # the coefficient of each product; the empty product is the constant


@simplified.register(Kernel)
def simplify(kernel: Kernel) -> Kernel:
    return _assemble(_expand(kernel))


@additive_terms.register(Kernel)
def terms(kernel: Kernel) -> list[Kernel]:
    return [product(*term) for term in _in_order(_expand(kernel))] or [Constant(0.0)]


def product(factors: Factors, coefficient: float) -> Kernel:
    if not factors:
        return Constant(coefficient)
    if coefficient == 1:
        return reduce(Product, factors)
    if isinstance(factors[0], Sum | Shift):  # simplifying again would multiply a scaled sum out
        return Scale(reduce(Product, factors), coefficient)
    # Scaling the first factor lets `0.5 * a * b` print without brackets.
    scaled: Factors = (Scale(factors[0], coefficient), *factors[1:])
    return reduce(Product, scaled)


def _in_order(expanded: Terms) -> list[tuple[Factors, float]]:
    if len(expanded) == 1:
        return list(expanded.items())
    return sorted(expanded.items(), key=lambda term: (not term[0], -term[1], [str(factor) for factor in term[0]]))


def _assemble(expanded: Terms) -> Kernel:
    parts = [product(factors, coefficient) for factors, coefficient in _in_order(expanded) if factors]
    if not parts:
        return Constant(expanded.get((), 0.0))
    total = reduce(Sum, parts)
    return Shift(total, expanded[()]) if () in expanded else total


def _expand(kernel: Kernel) -> Terms:
    match kernel:
        case Additive(columns=(_,) as columns, width=float() | (_,), weight=float() | (_,)) if _is_lone(kernel):
            alone = Gaussian(columns) if kernel.shape == "gaussian" else Laplace(columns, norm=1)
            return {(_canonical_leaf(replace(alone, width=kernel.width)),): float(np.sum(kernel.weight))}
        case Leaf():
            return {(_canonical_leaf(kernel),): 1.0}
        case Constant():
            return _add({}, {(): kernel.value})
        case Sum():
            return _add(_expand(kernel.left), _expand(kernel.right))
        case Shift():
            return _add(_expand(kernel.kernel), {(): kernel.value})
        case Scale():
            return _scale(_expand(kernel.kernel), kernel.value)
        case Product():
            return _multiply(_expand(kernel.left), _expand(kernel.right))
        case Exp():
            inner = simplify(kernel.kernel)
            if isinstance(inner, Constant) and abs(inner.value) < 100:
                return {(): math.exp(inner.value)}
            return {(Exp(inner),): 1.0}
    return {(kernel,): 1.0}


def _is_lone(leaf: Additive) -> bool:
    return type(leaf) is Additive and not isinstance(leaf.columns[0], Block)


def _add(left: Terms, right: Terms) -> Terms:
    total = {factors: left.get(factors, 0.0) + right.get(factors, 0.0) for factors in left | right}
    return {factors: coefficient for factors, coefficient in total.items() if coefficient}


def _scale(expanded: Terms, factor: float) -> Terms:
    return {factors: factor * coefficient for factors, coefficient in expanded.items() if factor * coefficient}


def _multiply(left: Terms, right: Terms) -> Terms:
    for number, other in ((left, right), (right, left)):
        if set(number) <= {()}:
            return _scale(other, number.get((), 0.0))
    factors: list[Kernel] = []
    coefficient = 1.0
    for side in (left, right):
        own_factors, own_coefficient = next(iter(side.items())) if len(side) == 1 else ((_assemble(side),), 1.0)
        factors += own_factors
        coefficient *= own_coefficient
    merged: list[Kernel] = []
    for factor in sorted(factors, key=str):
        for index, earlier in enumerate(merged):
            if (combined := _merge(earlier, factor)) is not None:
                merged[index] = combined
                break
        else:
            merged.append(factor)
    return _scale({tuple(sorted(merged, key=str)): 1.0}, coefficient)


def _merge(a: Any, b: Any) -> Kernel | None:
    """The single leaf that equals the product of two, if there is one."""
    if type(a) is type(b) is Gaussian and a.columns == b.columns and None not in (a.width, b.width):
        if np.ndim(a.width) and np.ndim(b.width) and len(a.width) != len(b.width):
            return None
        width = 1 / np.hypot(1 / np.asarray(a.width), 1 / np.asarray(b.width))
        return _canonical_leaf(replace(a, width=width.tolist()))
    if {type(a), type(b)} <= {Linear, Polynomial}:
        bases = {(side.columns, side.width, side.centered, getattr(side, "offset", 0.0)) for side in (a, b)}
        if len(bases) == 1:
            columns, width, centered, offset = bases.pop()
            degree = getattr(a, "degree", 1) + getattr(b, "degree", 1)
            return Polynomial(columns, width=width, centered=centered, offset=offset, degree=degree)
    return None


def _canonical_leaf(leaf: Leaf) -> Leaf:
    if type(leaf) is Polynomial and leaf.degree == 1 and leaf.offset == 0:
        leaf = Linear(leaf.columns, width=leaf.width, centered=leaf.centered)
    # The order of the columns may matter to a leaf of the user's own.
    if leaf.columns is None or not type(leaf).__module__.startswith("evokern."):
        return leaf
    order = sorted(range(len(leaf.columns)), key=lambda index: _column_order(leaf.columns[index]))
    changes: dict[str, Any] = {"columns": tuple(leaf.columns[index] for index in order)}
    for name in leaf._per_column:
        if isinstance(values := getattr(leaf, name), tuple):
            changes[name] = values[0] if len(set(values)) == 1 else tuple(values[index] for index in order)
    return replace(leaf, **changes)


def _column_order(column: Column) -> tuple[bool, str, str, str]:
    """Positions, then names as people sort them: x2 before x10."""
    label = label_of(column)
    padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(label).casefold())
    return isinstance(label, str), padded, str(label), repr(column) if isinstance(column, Transform) else ""
