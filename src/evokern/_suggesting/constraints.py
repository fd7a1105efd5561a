"""Constraints among the inputs, such as `heat * time <= 3000`, and limits on a target, such as `cost <= 5`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evokern._expressions.calculus import derivative, evaluate, linear_form
from evokern._expressions.parsing import Condition, LevelsByPosition, parse_conditions
from evokern._expressions.tree import Call, Column, Expression
from evokern._runtime.caching import cached
from evokern._typing import Floats


@dataclass(frozen=True, eq=False)
class Constraint:
    """low <= expression <= high. Points have shape (rows, columns)."""

    text: str
    expression: Expression
    low: float
    high: float

    @cached
    def positions(self) -> list[int]:
        return [column.position for column in self._slopes]

    @cached
    def counted(self) -> list[int]:
        """The columns whose zeros it counts."""
        counts = (node for node in self.expression.find(Call) if node.function == "count")
        return [each.position for node in counts for each in node.operands if isinstance(each, Column)]

    def replaces(self, other: "Constraint") -> bool:
        """Whether it is on a multiple of the same straight sum."""
        width = max(self.positions + other.positions) + 1
        own, theirs = linear_form(self.expression, width), linear_form(other.expression, width)
        if not (own and theirs):
            return False
        return bool(abs(own[0] @ theirs[0]) > 0.9999 * np.linalg.norm(own[0]) * np.linalg.norm(theirs[0]))

    def shortfall(self, points: Floats) -> Floats:
        """What must be added to the expression to meet the constraint; NaN where it is undefined."""
        values = evaluate(self.expression, points)
        with np.errstate(invalid="ignore"):
            return values.clip(self.low, self.high) - values

    def gradient(self, points: Floats) -> Floats:
        found = np.zeros(points.shape)
        for column, slope in self._slopes.items():
            found[:, column.position] = evaluate(slope, points)
        return np.where(np.isfinite(found), found, 0.0)

    @cached
    def _slopes(self) -> dict[Column, Expression]:
        return {column: derivative(self.expression, column) for column in self.expression.find(Column)}


def read_constraints(
    given: Any, inputs: Sequence[str], targets: Sequence[str], levels: LevelsByPosition | None = None
) -> tuple[list[Constraint], Floats]:
    """Those among the inputs, and each target's lowest and highest allowed value, shape (targets, 2)."""
    texts = [] if given is None else list(given) if isinstance(given, list | tuple) else [given]
    constraints, limits = [], np.tile([-np.inf, np.inf], (len(targets), 1))
    for text in texts:
        for condition in parse_conditions(text, [*inputs, *targets], levels):
            for each in _without_abs(condition):
                columns = each.expression.find(Column)
                form = linear_form(each.expression, len(inputs) + len(targets))
                if not columns or (form and not (np.isfinite([*form[0], form[1]]).all() and form[0].any())):
                    raise ValueError(f"Each comparison in the constraint {text!r} needs a column, and finite numbers.")
                if max(column.position for column in columns) < len(inputs):
                    constraints.append(_constraint(text, each))
                    continue
                if len(columns) > 1 or not form:
                    raise ValueError(
                        f"The constraint {text!r} has a target in a formula; limit one target alone, as in 'cost <= 5'."
                        " To limit a formula, give its values a column of their own, and make that a target."
                    )
                target = columns[0].position - len(inputs)
                low, high = _limit(text, each, form[0][columns[0].position], form[1])
                limits[target] = max(limits[target, 0], low), min(limits[target, 1], high)
                if limits[target, 0] >= limits[target, 1]:
                    raise ValueError(f"The constraints leave no range for the target {targets[target]!r}.")
    return constraints, limits


def _without_abs(condition: Condition) -> Iterator[Condition]:
    """abs(a) <= b is the two conditions a <= b and -a <= b, which are straight if a is."""
    match condition:
        case Condition(Call("-", (Call("abs", (inner,)), bound)), low) if low == -np.inf:
            yield from (replace(condition, expression=each - bound) for each in (inner, -inner))
        case _:
            yield condition


def _constraint(text: str, condition: Condition) -> Constraint:
    """For a setting, < means <=. A count is whole, so there it means one fewer."""
    found = Constraint(text, condition.expression, condition.low, condition.high)
    margin = 1e-9 * (condition.is_strict and set(found.counted) == set(found.positions))
    return replace(found, low=found.low + margin, high=found.high - margin)


def _limit(text: str, condition: Condition, slope: float, offset: float) -> Floats:
    """A strict limit leaves out its end, which matters for a count, or for a bound that results reach."""
    if condition.low == condition.high:
        raise ValueError(f"The constraint {text!r} fixes a target. Give it a range, or make that its goal.")
    ends = np.sort((np.array([condition.low, condition.high]) - offset) / slope)
    return np.where(np.isfinite(ends) & condition.is_strict, np.nextafter(ends, [np.inf, -np.inf]), ends)
