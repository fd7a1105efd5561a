"""Writing an expression, as Python and as MathML."""

import json
import keyword
from html import escape

from evokern._expressions.functions import COMPARISONS
from evokern._expressions.tree import Call, Column, Constant, Expression, Level, Number

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)
_BINDING = {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT, "negative": _SIGN, "**": _POWER}
_SYMBOLS = {"-": "\N{MINUS SIGN}", "*": "·", "==": "=", "!=": "≠", "<=": "≤", ">=": "≥", "<": "&lt;", ">": "&gt;"}


def to_python(node: Expression) -> str:
    """Text that `parse` and `DataFrame.eval` both read."""
    match node:
        case Number(value):
            return _number(value)
        case Constant(name):
            return name
        case Column(name):
            return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name.replace('`', '``')}`"
        case Level(column, _, label):
            return f"({to_python(column)} == {_label(label)})"
        case Call("negative", (operand,)):
            return f"-{_python_within(operand, _POWER)}"
        case Call("**", (base, Number(value))) if value < 0:  # a float, as NumPy's integers have no negative powers
            return f"{_python_within(base, _ATOM)}**{value!r}"
        case Call("**", (base, exponent)):
            return f"{_python_within(base, _ATOM)}**{_python_within(exponent, _ATOM)}"
        case Call(sign, (left, right)) if sign in COMPARISONS:
            return f"({to_python(left)} {sign} {to_python(right)})"
        case Call(sign, (left, right)) if sign in _BINDING:
            return f"{_python_within(left, _BINDING[sign])} {sign} {_python_within(right, _right_binding(sign, right))}"
    assert isinstance(node, Call)
    return f"{node.function}({', '.join(map(to_python, node.operands))})"


def to_mathml(expression: Expression, subject: str | None = None) -> str:
    """A <math> element, in which every name is escaped. It may be set equal to a `subject`."""
    left = f"<mi>{escape(subject)}</mi><mo>=</mo>" if subject else ""
    return f'<math display="block">{left}{_typeset(expression)}</math>'


def _typeset(node: Expression) -> str:
    """One element, as a fraction or a power needs of each of its parts."""
    match node:
        case Number(value):
            return _typeset_number(value)
        case Constant(name) | Column(name):
            return f"<mi>{escape(name)}</mi>"
        case Level(column, _, label):
            text = escape(label) if isinstance(label, str) else _label(label)
            return _bracket(f"{_typeset(column)}<mo>=</mo><mtext>{text}</mtext>", "[]")
        case Call("negative", (operand,)):
            return f"<mrow><mo>{_SYMBOLS['-']}</mo>{_typeset_within(operand, _PRODUCT)}</mrow>"
        case Call("/", (top, bottom)):
            return f"<mfrac>{_typeset(top)}{_typeset(bottom)}</mfrac>"
        case Call("**", (base, exponent)):
            is_bare = _binding(base) == _ATOM and not (isinstance(base, Number) and "e" in _number(base.value))
            return f"<msup>{_typeset(base) if is_bare else _bracket(_typeset(base))}{_typeset(exponent)}</msup>"
        case Call("sqrt", (operand,)):
            return f"<msqrt>{_typeset(operand)}</msqrt>"
        case Call(sign, (left, right)) if sign in COMPARISONS:
            return _bracket(f"{_typeset(left)}<mo>{_SYMBOLS[sign]}</mo>{_typeset(right)}", "[]")
        case Call(sign, (left, right)) if sign in _BINDING:
            after = _typeset_within(right, _SUM if sign == "+" else _PRODUCT)
            return f"<mrow>{_typeset_within(left, _BINDING[sign])}<mo>{_SYMBOLS.get(sign, sign)}</mo>{after}</mrow>"
    assert isinstance(node, Call)
    return f"<mrow><mi>{node.function}</mi>{_bracket('<mo>,</mo>'.join(map(_typeset, node.operands)))}</mrow>"


def _binding(node: Expression) -> int:
    if isinstance(node, Number) and node.value < 0:
        return _SIGN
    return _BINDING.get(node.function, _ATOM) if isinstance(node, Call) else _ATOM


def _right_binding(sign: str, right: Expression) -> int:
    """a + (b + c) needs no brackets, and nor does a * (b * c)."""
    return _BINDING[sign] + (not (sign in "+*" and isinstance(right, Call) and right.function == sign))


def _python_within(node: Expression, binding: int) -> str:
    return to_python(node) if _binding(node) >= binding else f"({to_python(node)})"


def _typeset_within(node: Expression, binding: int) -> str:
    return _typeset(node) if _binding(node) >= binding else _bracket(_typeset(node))


def _bracket(inside: str, pair: str = "()") -> str:
    return f"<mrow><mo>{pair[0]}</mo>{inside}<mo>{pair[1]}</mo></mrow>"


def _number(value: float) -> str:
    """The shortest text that gives the value back."""
    short = f"{value:g}"
    return short if float(short) == value else repr(float(value)).removesuffix(".0")


def _label(label: str | float) -> str:
    if isinstance(label, str):
        return repr(label) if '"' in label else json.dumps(label, ensure_ascii=False)
    return str(label) if isinstance(label, bool) else _number(label)


def _typeset_number(value: float) -> str:
    digits, _, power = _number(value).partition("e")
    text = f"<mn>{digits}</mn>"
    if power:
        text = f"<mrow>{text}<mo>\N{MULTIPLICATION SIGN}</mo><msup><mn>10</mn><mn>{int(power)}</mn></msup></mrow>"
    return text.replace("-", _SYMBOLS["-"])
