"""A kernel as LaTeX mathematics."""

import re
from dataclasses import fields
from typing import Any

from evokern.kernels._base import Kernel, in_latex
from evokern.kernels._columns import Transform
from evokern.kernels._leaf import Leaf
from evokern.kernels._operators import Constant, Exp, Product, Scale, Shift, Sum
from evokern.kernels._text.formatting import SHOWN_ENTRIES

_SYMBOLS = {"width": r"\ell", "period": "p", "weight": "w", "offset": "c", "degree": "d"}

# These are set outside \text, where LaTeX, MathJax and KaTeX all read them alike.
_ESCAPES = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"{\backslash}",
    "^": r"{\wedge}",
    "~": r"{\sim}",
    "<": "{<}",
    ">": "{>}",
    "|": "{|}",
}
_SPECIAL = re.compile(f"([{re.escape(''.join(_ESCAPES))}])")


@in_latex.register(Kernel)
def latex(kernel: Kernel, digits: int) -> str:
    def operand(child: Kernel) -> str:
        text = latex(child, digits)
        is_negative = isinstance(child, Scale | Constant) and child.value < 0
        return rf"\left({text}\right)" if is_negative or isinstance(child, Sum | Shift) else text

    match kernel:
        case Sum():
            return _plus(latex(kernel.left, digits), latex(kernel.right, digits))
        case Shift():
            return _plus(latex(kernel.kernel, digits), _value(kernel.value, digits))
        case Product():
            return rf"{operand(kernel.left)} \cdot {operand(kernel.right)}"
        case Scale():
            return rf"{_value(kernel.value, digits)} \cdot {operand(kernel.kernel)}"
        case Exp():
            return rf"\exp\left({latex(kernel.kernel, digits)}\right)"
        case Constant():
            return _value(kernel.value, digits)
        case Leaf():
            return _leaf(kernel, digits)
    raise TypeError(f"{type(kernel).__name__} has no formula; a kernel of your own should subclass Leaf.")


def _plus(left: str, right: str) -> str:
    return f"{left} - {right[1:]}" if right.startswith("-") else f"{left} + {right}"


def _leaf(leaf: Leaf, digits: int) -> str:
    columns = r"\mathbf{x}" if leaf.columns is None else _entries([_column(column, digits) for column in leaf.columns])
    settings = ", ".join(
        f"{_SYMBOLS.get(field.name) or _text(field.name)} = {_value(getattr(leaf, field.name), digits)}"
        for field in fields(leaf)
        if field.name != "columns" and getattr(leaf, field.name) != field.default
    )
    arguments = rf"{columns};\ {settings}" if settings else columns
    return rf"k_{{{_text(type(leaf).__name__)}}}\left({arguments}\right)"


def _column(column: Any, digits: int) -> str:
    if isinstance(column, Transform):
        parts = _entries([_column(part, digits) for part in column.parts])
        values = (getattr(column, field.name) for field in fields(column))  # type: ignore[arg-type]
        settings = [_value(value, digits) for value in values if _is_setting(value, column)]
        return rf"\mathrm{{{column.name}}}({'; '.join([parts, *settings])})"
    return _text(column) if isinstance(column, str) else f"x_{{{column}}}"


def _is_setting(value: Any, transform: Transform) -> bool:
    return value is not None and value is not transform.parts and not any(value is part for part in transform.parts)


def _value(value: Any, digits: int) -> str:
    if isinstance(value, tuple):
        return f"({_entries([_value(entry, digits) for entry in value])})"
    if type(value) is int:
        return str(value)
    if not isinstance(value, float):
        return _text(str(value))
    rounded = float(f"{value:.{digits}g}")
    if rounded == 0 or 1e-4 <= abs(rounded) < 1e6:
        return f"{rounded:.15g}"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return rf"{float(mantissa):.15g} \times 10^{{{int(exponent)}}}"


def _entries(entries: list[str]) -> str:
    shown = entries if len(entries) <= SHOWN_ENTRIES else [*entries[: SHOWN_ENTRIES - 2], r"\ldots", entries[-1]]
    return ", ".join(shown)


def _text(text: str) -> str:
    pieces = _SPECIAL.split(" ".join(text.split()))
    return "".join(_ESCAPES.get(piece) or rf"\text{{{piece}}}" for piece in pieces if piece)
