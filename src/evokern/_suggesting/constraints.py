"""Reading constraints such as `a + 2 * b <= 1` and `cost <= 5`. They are parsed, and never executed."""

import ast
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from evokern._tables.names import find_column
from evokern._typing import Floats

_EXAMPLES = "as in 'a + b + c = 1', '0 <= a - 2 * b <= 5' or 'cost <= 3'"
_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "\N{MINUS SIGN}": "-", "\N{MULTIPLICATION SIGN}": "*"})
_RANGES = {
    ast.Lt: (-np.inf, 0.0),
    ast.LtE: (-np.inf, 0.0),
    ast.Gt: (0.0, np.inf),
    ast.GtE: (0.0, np.inf),
    ast.Eq: (0.0, 0.0),
}


@dataclass(frozen=True, eq=False)
class Constraint:
    """low <= coefficients @ values <= high"""

    text: str
    coefficients: Floats
    low: float
    high: float


def read_constraints(given: Any, inputs: Sequence[str], targets: Sequence[str]) -> tuple[list[Constraint], Floats]:
    """Those among the inputs, and each target's lowest and highest allowed value, shape (targets, 2)."""
    texts = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    linear, limits = [], np.tile([-np.inf, np.inf], (len(targets), 1))
    for each in (each for text in texts for each in _parse(text, [*inputs, *targets])):
        of_inputs, of_targets = np.split(each.coefficients, [len(inputs)])
        if not of_targets.any():
            linear.append(Constraint(each.text, of_inputs, each.low, each.high))
            continue
        if np.count_nonzero(each.coefficients) > 1:
            raise ValueError(f"The constraint {each.text!r} joins a target to another column; limit one target alone.")
        if each.low == each.high:
            raise ValueError(f"The constraint {each.text!r} fixes a target. Give it a range, or make that its goal.")
        target = np.flatnonzero(of_targets)[0]
        low, high = np.sort(np.array([each.low, each.high]) / of_targets[target])
        limits[target] = max(limits[target, 0], low), min(limits[target, 1], high)
        if limits[target, 0] >= limits[target, 1]:
            raise ValueError(f"The constraints leave no range for the target {targets[target]!r}.")
    return linear, limits


def _parse(text: Any, names: Sequence[str]) -> Iterable[Constraint]:
    if not isinstance(text, str):
        raise TypeError(f"A constraint is text, {_EXAMPLES}; got {text!r}.")
    try:
        tree = ast.parse(_with_placeholders(text, names), mode="eval").body
        if not isinstance(tree, ast.Compare) or any(type(sign) not in _RANGES for sign in tree.ops):
            raise SyntaxError
        with np.errstate(all="ignore"):
            sides = [_linear(side, len(names)) for side in (tree.left, *tree.comparators)]
            differences = [left - right for left, right in pairwise(sides)]
        if not all(np.isfinite(each).all() and each[:-1].any() for each in differences):
            raise ValueError("Each comparison needs a column, and finite numbers.")
    except (SyntaxError, RecursionError, MemoryError, OverflowError):
        raise ValueError(f"Cannot read the constraint {text!r}. Compare sums of columns, {_EXAMPLES}.") from None
    except ValueError as error:
        raise ValueError(f"Cannot read the constraint {text!r}. {error}") from None
    for sign, difference in zip(tree.ops, differences, strict=True):
        low, high = _RANGES[type(sign)]
        yield Constraint(text, difference[:-1], low - difference[-1], high - difference[-1])


def _with_placeholders(text: str, names: Sequence[str]) -> str:
    """Python's syntax, with `_3` for the fourth name. Only a name that is a number needs its quotes."""
    bare = [re.escape(name) for name in sorted(names, key=len, reverse=True) if re.search(r"[^\d.\s]", name)]
    pattern = rf"""([`"'])(.+?)\1|(?<![\w.])(?:{"|".join(bare) or "(?!)"})(?!\w)|(?<![\w.])[^\W\d]\w*"""

    def placeholder(match: re.Match[str]) -> str:
        name = match[2] or match[0]
        if name not in names and name.isdecimal():
            raise ValueError(f"There is no column {name!r}.")
        return f" _{find_column(name, names)} "

    return re.sub(r"(?<![<>=!])=(?!=)", "==", re.sub(pattern, placeholder, text).translate(_SIGNS)).strip()


def _linear(node: ast.expr, count: int) -> Floats:
    """The coefficient of each name, and then the constant term."""
    match node:
        case ast.Name(id=name):
            return (np.arange(count + 1) == int(name[1:])).astype(float)
        case ast.Constant(value=int() | float() as value):
            return np.append(np.zeros(count), float(value))
        case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign, operand=operand):
            return _linear(operand, count) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(op=ast.Add() | ast.Sub() as sign):
            return _linear(node.left, count) + _linear(node.right, count) * (-1 if isinstance(sign, ast.Sub) else 1)
        case ast.BinOp(op=sign):
            left, right = _linear(node.left, count), _linear(node.right, count)
            if isinstance(sign, ast.Mult | ast.Div) and not right[:-1].any():
                return left * right[-1] if isinstance(sign, ast.Mult) else left / right[-1]
            if isinstance(sign, ast.Mult) and not left[:-1].any():
                return left[-1] * right
            raise ValueError("It must be linear: a column may only be multiplied or divided by a number.")
    raise SyntaxError
