"""Reading a formula back. The text is parsed as Python syntax and walked; none of it is ever executed."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from inspect import signature
from typing import Any, cast

from evokern.kernels._base import Kernel
from evokern.kernels._columns import TRANSFORM_TYPES
from evokern.kernels._leaf import LEAF_TYPES
from evokern.kernels._operators import Constant, exp

MAX_LENGTH = 50_000_000
MAX_NESTING = 100

_TOO_DEEP = f"it is nested more than {MAX_NESTING} levels deep"

_ENTRY = r'(?:"[^"\\\x00-\x1f]*+"|-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:e[-+]?[0-9]++)?)'  # the same in JSON and Python
_STRING_OR_COMMENT = r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|#[^\r\n]*+"""
_LONG_LIST = re.compile(rf"(\[{_ENTRY}(?:, {_ENTRY}){{99,}}+\])|{_STRING_OR_COMMENT}", re.DOTALL)


def parse(formula: str) -> Kernel:
    """The kernel that a formula describes, so that `parse(str(kernel)) == kernel`.

    A formula may have up to 50,000,000 characters and 100 levels of nesting.
    """
    return parse_with_lists(formula, ())


def parse_with_lists(formula: str, lists: Iterable[Iterable[Any]]) -> Kernel:
    """In this formula `[b'0']` stands for the first of the lists, and so on."""
    if not isinstance(formula, str):
        raise TypeError(f"A formula is a string; got {type(formula).__name__}.")
    if len(formula) > MAX_LENGTH:
        raise ValueError(f"The formula has {len(formula):,} characters; the limit is {MAX_LENGTH:,}.")
    try:
        kernel = _value(_syntax_tree(formula, {b"%d" % i: tuple(each) for i, each in enumerate(lists)}), depth=1)
        if not isinstance(kernel, Kernel):
            raise ValueError("it holds no kernel")
    except (SyntaxError, ValueError, TypeError, OverflowError, RecursionError, MemoryError) as error:
        too_deep = isinstance(error, RecursionError | MemoryError) or "too many nested" in str(error)
        reason = _TOO_DEEP if too_deep else getattr(error, "msg", str(error))
        excerpt = formula if len(formula) <= 60 else formula[:57] + "..."
        raise ValueError(f"Cannot read the formula {excerpt!r}: {reason.rstrip('.')}.") from None
    return kernel


def _syntax_tree(formula: str, lists: dict[bytes, tuple[Any, ...]]) -> ast.expr:
    """Long plain lists are set aside too, and read as JSON, which on a wide table is many times faster."""

    def set_aside(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        lists[key := b"%d" % len(lists)] = tuple(json.loads(match[1]))
        return f"[{key!r}]"

    if '"""' not in formula and "'''" not in formula:
        formula = _LONG_LIST.sub(set_aside, formula)
    with warnings.catch_warnings():  # Python's advice on escapes and literals is not ours
        warnings.filterwarnings("ignore", module="<formula>")  # harmless if a race between threads leaves it
        tree = ast.parse(f"({formula.strip()}\n)", "<formula>", mode="eval")
    for node in ast.walk(tree) if lists else ():
        if isinstance(node, ast.Constant) and isinstance(node.value, bytes):
            node.value = lists.get(node.value, node.value)  # type: ignore[assignment]
    return tree.body


def _value(node: ast.expr, depth: int) -> Any:
    if depth > MAX_NESTING:
        raise ValueError(_TOO_DEEP)
    match node:
        case ast.Constant(value=int() | float() | str() | None):
            return node.value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.List(elts=[ast.Constant(value=set_aside)]) if isinstance(cast(object, set_aside), tuple):
            return set_aside
        case ast.List() | ast.Tuple():
            return tuple(_value(entry, depth + 1) for entry in node.elts)
        case ast.BinOp(op=ast.Add() | ast.Mult()):
            left, right = _operand(node.left, depth + 1), _operand(node.right, depth + 1)
            return left + right if isinstance(node.op, ast.Add) else left * right
        case ast.Call(func=ast.Name(id=name)) if all(keyword.arg for keyword in node.keywords):
            keywords = {str(keyword.arg): _value(keyword.value, depth + 1) for keyword in node.keywords}
            if len(keywords) < len(node.keywords):
                raise ValueError(f"{name} is given an argument twice")
            function = _function(name)
            settings = signature(function).parameters
            if unknown := [key for key in keywords if key not in settings]:
                raise ValueError(f"{name} has no setting named {unknown[0]}; it has {', '.join(settings)}")
            return function(*(_value(argument, depth + 1) for argument in node.args), **keywords)
        case ast.Name(id=name):
            raise ValueError(f"{name} needs brackets if it is a kernel, or quotes if it is a column")
    raise ValueError("a formula holds only kernels, numbers, +, * and exp")


def _operand(node: ast.expr, depth: int) -> Any:
    value = _value(node, depth)
    if not isinstance(value, Kernel | int | float):
        raise ValueError("only kernels and numbers can be added or multiplied")
    return value if isinstance(value, Kernel) else float(value)


def _function(name: str) -> Callable[..., Any]:
    known: dict[str, Callable[..., Any]] = {**LEAF_TYPES, **TRANSFORM_TYPES, "Constant": Constant, "exp": exp}
    if name in known:
        return known[name]
    hint = "".join(f"did you mean {match}? " for match in get_close_matches(name, known, n=1))
    raise ValueError(f"there is no kernel named {name} ({hint}A class of your own must be imported first)")
