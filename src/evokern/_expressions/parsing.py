"""Reading an expression from text. Python's parser finds its shape, and only arithmetic is let through."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd

from evokern._expressions.functions import NAMED
from evokern._expressions.tree import ONE, Call, Column, Constant, Expression, Level, Number, call
from evokern._tables.levels import UNSEEN, Levels
from evokern._tables.names import find_column, first_few

LevelsByPosition = Mapping[int, Sequence[str]]

_SIGNS = {
    **{"≤": "<=", "≥": ">=", "≠": "!=", "=": "==", "^": "**", "²": "**2.0", "³": "**3.0", "·": "*", "÷": "/"},
    **{"\N{MINUS SIGN}": "-", "\N{EN DASH}": "-", "\N{MULTIPLICATION SIGN}": "*"},
}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_ALIASES = {"ln": "log", "atan": "arctan", "asin": "arcsin"}
_RANGES = {"<": (-np.inf, 0.0), "<=": (-np.inf, 0.0), ">": (0.0, np.inf), ">=": (0.0, np.inf), "==": (0.0, 0.0)}
_DEEPEST = 250  # so that every walk of the tree stays within Python's limit on recursion


@dataclass(frozen=True)
class Condition:
    """low <= expression <= high, and if it `is_strict`, it was written with < or >."""

    expression: Expression
    low: float
    high: float
    is_strict: bool = False


def parse(
    text: str,
    columns: Sequence[str],
    levels: LevelsByPosition | None = None,
    what: str = "law",
    splits_levels: bool = True,
) -> Expression:
    """A name that is no column is a `Constant`, and `name[category]` is one for each level if it `splits_levels`.

    `levels` has the levels of each category, in the order of their codes. `what` names the text in an error.
    """
    reader = _Reader(text, columns, levels or {}, what, has_constants=True)
    reader.splits_levels = splits_levels
    expression = reader.expression(reader.tree)
    if isinstance(reader.tree, ast.Compare) and "==" in reader.masked and expression.find(Constant):
        sign = reader.places[reader.masked.index("==")]
        raise reader.error("Write only the side that gives the target, as in 'a * x' for 'y = a * x'.", sign)
    return expression


def parse_conditions(
    text: str, columns: Sequence[str], levels: LevelsByPosition | None = None, what: str = "constraint"
) -> list[Condition]:
    """One for each comparison in a chain such as `0 <= a * b <= 5`. Every name must be a column, and < means <=."""
    reader = _Reader(text, columns, levels or {}, what, has_constants=False)
    if not isinstance(reader.tree, ast.Compare):
        raise reader.error("It must compare two things, as in 'a + b = 1', '0 <= a * b <= 5' or 'cost <= 3'.")
    conditions = []
    for comparison in reader.comparisons(reader.tree):
        match comparison:
            case Call(sign, (left, right)) if sign in _RANGES:
                conditions.append(Condition(call("-", left, right), *_RANGES[sign], sign in ("<", ">")))
            case Call("!="):
                raise reader.error("Only a category can be told to differ from a value; use <= or >=.")
            case _:
                conditions.append(Condition(comparison, 1.0, 1.0))
    return conditions


class _Reader:
    """Each name is masked before Python sees it, so a column may be called `flow (ml/min)`, `lambda` or `dose_µg`."""

    splits_levels = True

    def __init__(
        self, text: str, columns: Sequence[str], levels: LevelsByPosition, what: str, has_constants: bool
    ) -> None:
        if not isinstance(text, str):
            raise TypeError(f"A {what} is given as text, not as {text!r}.")
        self.text, self.columns, self.levels = text, list(columns), levels
        self.what, self.has_constants = what, has_constants
        self.names: list[re.Match[str]] = []
        self.places: list[int] = []  # in `text`, of each character that Python reads
        self.masked = masked = self._mask()
        try:
            self.tree = ast.parse(masked, mode="eval").body
        except SyntaxError as error:
            place = self.places[error.offset - 1] if error.offset and error.offset <= len(masked) else len(text)
            raise self.error(_syntax_hint(error, masked), place) from None
        except (RecursionError, MemoryError):
            raise self.error("It is too long.") from None

    def _mask(self) -> str:
        # Only a name that is a number needs its quotes.
        bare = [re.escape(name) for name in sorted(self.columns, key=len, reverse=True) if re.search(r"[^\d.\s]", name)]
        letter = r"[^\W²³]"
        pattern = (
            rf"""(?P<name>`(?:[^`]|``)+`|"[^"]*"|'[^']*'|“[^”]*”|(?:{"|".join(bare) or "(?!)"})(?!{letter})"""
            rf"|(?!\d){letter}+)|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
            r"|(?P<sign>\*\*|[<>=!]=|[-+*/()\[\],<>])|\S"
        )
        masked = ""
        for match in re.finditer(pattern, self.text):
            if match["name"]:
                piece = f"_{len(self.names)}"
                self.names.append(match)
            elif match["number"]:
                if not np.isfinite(number := float(match[0])):
                    raise self.error("This number is too large.", match.start())
                piece = repr(number)
            elif not (piece := match["sign"] or _SIGNS.get(match[0], "")):
                is_quote = match[0] in "`'\""
                reason = "This quote is never closed." if is_quote else f"{match[0]!r} has no meaning here."
                raise self.error(reason, match.start())
            masked += f"{piece} "
            self.places += [match.start()] * (len(piece) + 1)
        return masked

    def error(self, reason: str, where: ast.expr | int | None = None) -> ValueError:
        message = f"Cannot read the {self.what} {self.text!r}. {reason}"
        if where is None:
            return ValueError(message)
        place = where if isinstance(where, int) else self.places[where.col_offset]
        start = max(0, place - 40)
        line = re.sub(r"\s", " ", self.text[start : place + 30])
        return ValueError(f"{message}\n    {line}\n    {' ' * (place - start)}^")

    def expression(self, node: ast.expr, depth: int = 0) -> Expression:
        if depth > _DEEPEST:
            raise self.error("It is too long.")
        match node:
            case ast.Constant(value=float() as value):
                return Number(value)
            case ast.Name():
                return self._named(node)
            case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign):
                operand = self.expression(node.operand, depth + 1)
                return -operand if isinstance(sign, ast.USub) else operand
            case ast.BinOp() if type(node.op) in _OPERATORS:
                left, right = self.expression(node.left, depth + 1), self.expression(node.right, depth + 1)
                return call(_OPERATORS[type(node.op)], left, right)
            case ast.Compare():
                return reduce(Expression.__mul__, self.comparisons(node, depth + 1))
            case ast.Call(func=ast.Name() as name, keywords=[]):
                function = self._function(name, len(node.args))
                return call(function, *(self.expression(each, depth + 1) for each in node.args))
            case ast.Call(keywords=[]):
                bracket = self.masked.index("(", node.func.end_col_offset)
                raise self.error("Write * between things that are multiplied.", self.places[bracket])
            case ast.Subscript(value=ast.Name() as name, slice=ast.Name() as category) if self.has_constants:
                return self._by_level(name, category)
            case ast.Tuple(elts=[first, *_]):
                comma = self.places[self.masked.index(",", first.end_col_offset)]
                raise self.error("A comma has no meaning here. Write decimals with a point.", comma)
        raise self.error("Only numbers, names, + - * / ** and functions such as exp(x) may be used.", node)

    def comparisons(self, node: ast.Compare, depth: int = 0) -> list[Expression]:
        pairs = zip(node.ops, pairwise([node.left, *node.comparators]), strict=True)
        return [self._comparison(_COMPARISONS[type(sign)], left, right, depth) for sign, (left, right) in pairs]

    def _comparison(self, sign: str, left: ast.expr, right: ast.expr, depth: int) -> Expression:
        for side, other in ((left, right), (right, left)):
            if sign in ("==", "!=") and (category := self._category(side)):
                level = self._level(category, other)
                return level if sign == "==" else ONE - level
        return call(sign, self.expression(left, depth), self.expression(right, depth))

    def _spelling(self, node: ast.Name) -> tuple[str, bool]:
        """The name without its quotes, and whether it had any."""
        text = self.names[int(node.id[1:])][0]
        if text in self.columns or text[0] not in "`'\"“":
            return text, False
        return (text[1:-1].replace("``", "`") if text[0] == "`" else text[1:-1]), True

    def _category(self, node: ast.expr) -> Column | None:
        if isinstance(node, ast.Name) and (name := self._spelling(node)[0]) in self.columns:
            return Column(name, position) if (position := self.columns.index(name)) in self.levels else None
        return None

    def _named(self, node: ast.Name) -> Expression:
        name, is_quoted = self._spelling(node)
        if category := self._category(node):
            example = f"({name} == {self.levels[category.position][-1]!r})"
            other = f", or give a constant one value for each level, as in k[{name}]" * self.has_constants
            raise self.error(
                f"It uses {name!r}, which is not a number. Test for a level, as in {example}{other}.", node
            )
        if name in self.columns:
            return Column(name, self.columns.index(name))
        if name in ("pi", "π") and not is_quoted:
            return Number(np.pi)
        if self.has_constants and not is_quoted:
            return Constant(name)
        try:
            find_column(name, self.columns)
        except ValueError as error:
            raise self.error(str(error), node) from None
        raise self.error(f"There is no column {name!r}.", node)

    def _function(self, node: ast.Name, count: int) -> str:
        written = self._spelling(node)[0]
        name = _ALIASES.get(written.lower(), written.lower())
        if name not in NAMED:
            hint = f"To multiply, write {written} * (...). The functions are {', '.join(NAMED)}."
            raise self.error(f"There is no function {written!r}. {hint}", node)
        if count != (NAMED[name].arity or max(count, 1)):
            raise self.error(f"{name} takes {NAMED[name].arity or 'at least 1'} argument(s), not {count}.", node)
        return name

    def _level(self, category: Column, node: ast.expr) -> Level:
        names = self.levels[category.position]
        label: str | float
        if isinstance(node, ast.Name):
            label = self._spelling(node)[0]
        elif isinstance(number := self.expression(node), Number):
            label = number.value
        else:
            raise self.error(f"{category.name!r} is a category, and can only be compared with one of its levels.", node)
        code = int(Levels(names).codes(pd.Series([label]))[0])
        if code == UNSEEN:
            known = first_few([*map(repr, names)])
            raise self.error(f"{category.name!r} has no level {label!r}. Its levels are {known}.", node)
        return Level(category, code, label)

    def _by_level(self, name: ast.Name, node: ast.Name) -> Expression:
        if not isinstance(constant := self._named(name), Constant):
            raise self.error("Only a constant can take one value for each level.", name)
        if not (category := self._category(node)):
            raise self.error(f"{self._spelling(node)[0]!r} is not a column of categories.", node)
        if not self.splits_levels:
            return Constant(f"{constant.name}[{category.name}]")
        terms = [
            Constant(f"{constant.name}[{level}]") * Level(category, code, level)
            for code, level in enumerate(self.levels[category.position])
        ]
        return _balanced_sum(terms)


def _balanced_sum(terms: list[Expression]) -> Expression:
    half = len(terms) // 2
    return _balanced_sum(terms[:half]) + _balanced_sum(terms[half:]) if half else terms[0]


def _syntax_hint(error: SyntaxError, masked: str) -> str:
    if not masked:
        return "It is empty."
    if masked.count("(") != masked.count(")") or masked.count("[") != masked.count("]"):
        return "This bracket has no partner."
    if "nested" in error.msg:
        return "It is too long."
    return "Something is missing here, such as * between things that are multiplied."
