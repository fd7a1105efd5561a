"""A kernel as the Python expression that builds it."""

import json
import re
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any

from evokern.kernels._base import Kernel, as_formula
from evokern.kernels._columns import Transform
from evokern.kernels._leaf import Leaf
from evokern.kernels._operators import Constant, Exp, Product, Scale, Shift, Sum

SHOWN_ENTRIES = 6  # of a long list, in a formula for display

_LONG_LIST = 1000  # entries
_SUMS, _PRODUCTS = (Sum, Shift), (Product, Scale)


@as_formula.register(Kernel)
def formula(kernel: Kernel, spec: str = "") -> str:
    """The exact formula; with a spec such as ".3", rounded to that many digits and with long lists cut short."""
    precision = re.fullmatch(r"\.(\d+)g?", spec)
    if spec and not precision:
        return format(formula(kernel), spec)
    return _expression(kernel, partial(_literal, digits=int(precision[1]) if precision else None))


def formula_and_lists(kernel: Kernel) -> tuple[str, list[tuple[Any, ...]]]:
    """The exact formula with its long lists of one type set aside, as `parse_with_lists` takes them."""
    lists: list[tuple[Any, ...]] = []

    def literal(value: Any) -> str:
        if (
            isinstance(value, tuple)
            and len(value) >= _LONG_LIST
            and len(set(map(type, value))) == 1
            and _is_plain(value)
        ):
            lists.append(value)
            return f"[b'{len(lists) - 1}']"
        return _literal(value, None)

    return _expression(kernel, literal), lists


def _expression(kernel: Kernel, literal: Callable[[Any], str]) -> str:
    def operand(child: Kernel, needs_brackets: tuple[type, ...] = ()) -> str:
        text = _expression(child, literal)
        return f"({text})" if isinstance(child, needs_brackets) else text

    match kernel:
        case Sum():
            return f"{operand(kernel.left)} + {operand(kernel.right, _SUMS)}"
        case Shift():
            return f"{operand(kernel.kernel)} + {literal(kernel.value)}"
        case Product():
            return f"{operand(kernel.left, _SUMS)} * {operand(kernel.right, _SUMS + _PRODUCTS)}"
        case Scale():
            return f"{literal(kernel.value)} * {operand(kernel.kernel, _SUMS + _PRODUCTS)}"
        case Exp():
            return f"exp({operand(kernel.kernel)})"
        case Constant():
            return f"Constant({literal(kernel.value)})"
        case Leaf():
            given = [field.name for field in fields(kernel) if getattr(kernel, field.name) != field.default]
            arguments = ", ".join(f"{name}={literal(getattr(kernel, name))}" for name in given)
            return f"{type(kernel).__name__}({arguments})"
    raise TypeError(f"{type(kernel).__name__} has no formula; a kernel of your own should subclass Leaf.")


def _literal(value: Any, digits: int | None) -> str:
    if isinstance(value, tuple):
        if digits is None and _is_plain(value):
            return json.dumps(value, ensure_ascii=False)  # the same text, and on a wide table far sooner
        shown = value if digits is None or len(value) <= SHOWN_ENTRIES else value[: SHOWN_ENTRIES - 2]
        rest = f", ... {len(value) - len(shown)} more" if len(shown) < len(value) else ""
        return f"[{', '.join(_literal(entry, digits) for entry in shown)}{rest}]"
    if isinstance(value, Transform):
        return value.spelled(lambda argument: _literal(argument, digits))
    if isinstance(value, str):
        quoted = repr(value)
        return quoted if '"' in value else f'"{quoted[1:-1]}"'
    if isinstance(value, float) and digits is not None:
        return f"{float(f'{value:.{digits}g}'):.12g}"
    return repr(value)


def _is_plain(entries: tuple[Any, ...]) -> bool:
    types = set(map(type, entries))
    return types <= {int, float} or (types == {str} and (text := "".join(entries)).isprintable() and '"' not in text)
