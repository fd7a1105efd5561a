"""The nodes of an expression. They are frozen values, and Python's operators build them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

Node = TypeVar("Node", bound="Expression")


class Expression:
    """The operators leave out a term of 0 and a factor of 1, so that a derivative stays short."""

    operands: tuple["Expression", ...]

    def __add__(self, other: "Operand") -> "Expression":
        other = as_expression(other)
        return other if self == ZERO else self if other == ZERO else call("+", self, other)

    def __sub__(self, other: "Operand") -> "Expression":
        other = as_expression(other)
        return -other if self == ZERO else self if other == ZERO else call("-", self, other)

    def __mul__(self, other: "Operand") -> "Expression":
        other = as_expression(other)
        if ZERO in (self, other):
            return ZERO
        return other if self == ONE else self if other == ONE else call("*", self, other)

    def __truediv__(self, other: "Operand") -> "Expression":
        other = as_expression(other)
        return self if self == ZERO or other == ONE else call("/", self, other)

    def __pow__(self, other: "Operand") -> "Expression":
        other = as_expression(other)
        return ONE if other == ZERO else self if other == ONE else call("**", self, other)

    def __neg__(self) -> "Expression":
        return Number(0.0 - self.value) if isinstance(self, Number) else call("negative", self)

    def __radd__(self, other: float) -> "Expression":
        return as_expression(other) + self

    def __rsub__(self, other: float) -> "Expression":
        return as_expression(other) - self

    def __rmul__(self, other: float) -> "Expression":
        return as_expression(other) * self

    def __rtruediv__(self, other: float) -> "Expression":
        return as_expression(other) / self

    def walk(self) -> Iterator["Expression"]:
        """Every node from left to right, each after its operands."""
        for operand in self.operands:
            yield from operand.walk()
        yield self

    def find(self, kind: type[Node]) -> list[Node]:
        """The distinct nodes of one kind, as they are first written."""
        return list(dict.fromkeys(node for node in self.walk() if isinstance(node, kind)))

    def replace(self, replacements: Mapping[Node, "Operand"]) -> "Expression":
        if self in replacements:
            return as_expression(replacements[self])  # type: ignore[index]
        if isinstance(self, Call):
            return Call(self.function, tuple(operand.replace(replacements) for operand in self.operands))
        return self


Operand = Expression | float


@dataclass(frozen=True)
class Number(Expression):
    value: float
    operands = ()


@dataclass(frozen=True)
class Constant(Expression):
    """A number that is still to be fitted."""

    name: str
    operands = ()


@dataclass(frozen=True)
class Column(Expression):
    name: str
    position: int
    operands = ()


@dataclass(frozen=True)
class Level(Expression):
    """1 where a category has the level with this `code`, and 0 elsewhere. `label` is how the level is written."""

    column: Column
    code: int
    label: str | float

    @property
    def operands(self) -> tuple[Expression, ...]:  # type: ignore[override]
        return (self.column,)


@dataclass(frozen=True)
class Call(Expression):
    """An operator or a function, by its key in `FUNCTIONS`. A comparison gives 1 or 0."""

    function: str
    operands: tuple[Expression, ...]


ZERO, ONE = Number(0.0), Number(1.0)


def as_expression(operand: Operand) -> Expression:
    return operand if isinstance(operand, Expression) else Number(float(operand))


def call(function: str, *operands: Operand) -> Call:
    return Call(function, tuple(map(as_expression, operands)))
