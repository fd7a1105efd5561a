"""A lowered program as spreadsheet formulas that all lie in one row, so that the row can be filled down.

A vector over the training rows stays one expression on ranges, until a SUMPRODUCT adds it up. It takes a cell for each
entry only where that expression would be too long, or would need IF, which older spreadsheets apply to no range.
A gap is #N/A.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from xlsxwriter.utility import xl_col_to_name

from evokern._lowering.program import Program
from evokern._lowering.vectors import Vector
from evokern._typing import Floats
from evokern.kernels._leaves.loops import NO_CAP

CONSTANTS = "constants"  # the name of their worksheet
ROW = 2

_LONGEST, _DEEPEST = 6000, 25  # Excel allows a formula 8,192 characters and 64 levels of functions
_SHORT = 12  # a vector this short is given cells if it is needed twice
_HUGE = 1e300  # stands for infinity
_SUM, _PRODUCT, _ATOM = range(3)


class _Spelling(NamedTuple):
    """`binding` is how tightly the result holds together, and `needs` how tightly each operand must."""

    entry: str
    whole: str | None
    binding: int = _ATOM
    needs: tuple[int, ...] = (_SUM,) * 3


def _alike(text: str, binding: int = _ATOM, needs: tuple[int, ...] = (_SUM,) * 3) -> _Spelling:
    return _Spelling(text, text, binding, needs)


_SPELLINGS = {
    "add": _alike("{0}+{1}", _SUM, (_SUM, _PRODUCT)),
    "subtract": _alike("{0}-{1}", _SUM, (_SUM, _PRODUCT)),
    "multiply": _alike("{0}*{1}", _PRODUCT, (_PRODUCT, _ATOM)),
    "divide": _alike("{0}/{1}", _PRODUCT, (_PRODUCT, _ATOM)),
    "square": _alike("{0}^2", _PRODUCT, (_ATOM,)),
    "less": _alike("({0}<{1})*1", _PRODUCT),
    "minimum": _Spelling("MIN({0},{1})", "(({0}<{1})*{0}+({0}>={1})*{1})", _ATOM, (_ATOM, _ATOM)),
    "maximum": _Spelling("MAX({0},{1})", "(({0}>{1})*{0}+({0}<={1})*{1})", _ATOM, (_ATOM, _ATOM)),
    "where": _Spelling("IF({0}>0,{1},{2})", None),
    "isnan": _Spelling("IF(ISNA({0}),1,0)", None),
    "log": _alike("LN({0})"),
    **{name: _alike(name.upper() + "({0})") for name in ("abs", "exp", "sqrt", "sin", "tanh")},
}


@dataclass(frozen=True)
class Formula:
    """`entry(k)` computes one entry, and `whole` all of them. A `depth` of 0 means cells or plain numbers."""

    length: int
    entry: Callable[[int], str]
    whole: str
    binding: int = _ATOM
    depth: int = 0

    def __getitem__(self, place: int) -> "Formula":
        return _single(self.entry(place if self.length > 1 else 0), self.binding, self.depth)

    def bound(self, binding: int) -> str:
        return self.whole if self.binding >= binding else f"({self.whole})"


class Formulas:
    """`cells` run rightwards from the column `start`. Each of `constants` is a row of their worksheet."""

    def __init__(self, start: int) -> None:
        self.start, self.cells = start, list[str]()
        self.constants: list[Sequence[float | str]] = []

    def run(self, program: Program, row: list[str]) -> list[str]:
        """The formulas of the results, from those of the inputs."""
        uses, known = Counter(each for step in program.steps for each in step.operands), dict[Vector, Formula]()
        for step in program.steps:
            operands = [known[each] for each in step.operands]
            found = self.placed(row) if step.operation == "row" else self._step(step, operands)
            known[step] = self._stored(found) if uses[step] > 1 and found.length <= _SHORT else found
        return [each.whole for each in _entries(known[program.result])]

    def placed(self, entries: Iterable[str]) -> Formula:
        first = self.start + len(self.cells)
        self.cells += entries
        names = [f"{xl_col_to_name(column)}{ROW}" for column in range(first, self.start + len(self.cells))]
        return Formula(len(names), names.__getitem__, names[0] if len(names) == 1 else f"{names[0]}:{names[-1]}")

    def listed(self, values: Sequence[float | str]) -> str:
        """The range that holds these constants."""
        self.constants.append(values)
        line = len(self.constants)
        return f"{CONSTANTS}!$A${line}:${xl_col_to_name(len(values) - 1)}${line}"

    def _step(self, step: Vector, operands: list[Formula]) -> Formula:
        match step.operation:
            case "constant":
                return self._constant(step.data)
            case "take" if step.length == 1:
                return operands[0][int(step.data[0])]
            case "take":
                return self.placed(map(operands[0].entry, step.data.tolist()))
            case "join":
                return self.placed(each.whole for part in operands for each in _entries(part))
            case "largest":
                return _single(f"MAX({self._stored(operands[0]).whole})", depth=1)
            case "matmul" if step.length <= operands[0].length > 1:
                x = operands[0] if step.length <= _SHORT else self._stored(operands[0])
                return self.placed(f"SUMPRODUCT({x.bound(_PRODUCT)}*{self._constant(c).whole})" for c in step.data.T)
            case "matmul":
                pairs = zip(_entries(self._stored(operands[0])), step.data, strict=True)
                return self._sum(self._apply("multiply", x, self._constant(line)) for x, line in pairs)
            case "distances" | "squared_distances":
                pairs = zip(_entries(self._stored(operands[0])), step.data, strict=True)
                return self._sum(self._gap(x, line[1:], line[0], step.operation != "distances") for x, line in pairs)
        return self._apply(step.operation, *operands)

    def _gap(self, x: Formula, centres: Floats, cap: float, is_squared: bool) -> Formula:
        gap = self._apply("subtract", x, self._constant(centres))
        gap = gap if is_squared and cap == NO_CAP else self._apply("abs", gap)
        gap = gap if cap == NO_CAP else self._apply("minimum", gap, self._constant(np.array([cap])))
        return self._apply("square", gap) if is_squared else gap

    def _sum(self, terms: Iterable[Formula]) -> Formula:
        return reduce(lambda total, term: self._apply("add", total, term), terms)

    def _apply(self, operation: str, *given: Formula) -> Formula:
        spelling, length = _SPELLINGS[operation], max(each.length for each in given)
        operands = [self._stored(each) if each.length < length or each.depth > _DEEPEST else each for each in given]

        def spelled(text: str, parts: Iterable[Formula]) -> str:
            return text.format(*map(Formula.bound, parts, spelling.needs))

        def entry(place: int) -> str:
            return spelled(spelling.entry, (each[place] for each in operands))

        text = spelling.entry if length == 1 else spelling.whole
        while len(whole := spelled(text or spelling.entry, operands)) > _LONGEST:
            longest = max(range(len(operands)), key=lambda place: len(operands[place].whole))
            operands[longest] = self._stored(operands[longest])
        if text is None:
            return self.placed(map(entry, range(length)))
        pairs = zip(operands, spelling.needs, strict=False)
        depth = max(each.depth + (each.binding < need or spelling.binding == _ATOM) for each, need in pairs)
        if length == 1:
            return _single(whole, spelling.binding, max(depth, 1))
        return Formula(length, entry, whole, spelling.binding, max(depth, 1))

    def _stored(self, formula: Formula) -> Formula:
        return self.placed(map(formula.entry, range(formula.length))) if formula.depth else formula

    def _constant(self, values: Floats) -> Formula:
        numbers = np.where(np.abs(values) < 1 / _HUGE, 0.0, np.clip(values, -_HUGE, _HUGE)).tolist()
        if len(numbers) == 1:
            return _single(literal(numbers[0]))
        return Formula(len(numbers), lambda place: literal(numbers[place]), self.listed(numbers))


def literal(number: float) -> str:
    text = "NA()" if np.isnan(number) else repr(float(number)).upper().removesuffix(".0")
    return f"({text})" if text.startswith("-") else text


def _single(text: str, binding: int = _ATOM, depth: int = 0) -> Formula:
    return Formula(1, lambda _: text, text, binding, depth)


def _entries(formula: Formula) -> list[Formula]:
    return [formula[place] for place in range(formula.length)]
