"""Vectors put in order, each computed once, with a place for each in a workspace."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from hashlib import sha256

from evokern._lowering.vectors import Vector
from evokern._runtime.caching import cached


@dataclass(frozen=True, eq=False)
class Program:
    """`steps` come after their operands, and the last is the result."""

    steps: list[Vector]

    @classmethod
    def of(cls, result: Vector) -> "Program":
        """Equal expressions are merged, so that leaves and members share their features."""
        needed, pending = {result}, [result]
        while pending:
            fresh = set(pending.pop().operands) - needed
            needed |= fresh
            pending += fresh
        distinct: dict[Hashable, Vector] = {}
        merged: dict[Vector, Vector] = {}
        for vector in sorted(needed, key=lambda each: each.serial):
            operands = tuple(merged[operand] for operand in vector.operands)
            key = vector.operation, operands, sha256(vector.data.data).digest()
            if key not in distinct:
                distinct[key] = vector if operands == vector.operands else replace(vector, operands=operands)
            merged[vector] = distinct[key]
        return cls(list(distinct.values()))

    @property
    def result(self) -> Vector:
        return self.steps[-1]

    @cached
    def size(self) -> int:
        """How many numbers it holds."""
        return sum(step.data.size for step in self.steps)

    @cached
    def places(self) -> dict[Vector, int]:
        """Where each step but the constants starts in the workspace. A place is used again once its vector is spent."""
        last_user = {operand: step for step in self.steps for operand in step.operands}
        places: dict[Vector, int] = {}
        free: dict[int, list[int]] = defaultdict(list)
        end = 0
        for step in self.steps:
            if step.operation == "constant":
                continue
            if free[step.length]:
                places[step] = free[step.length].pop()
            else:
                places[step], end = end, end + step.length
            for operand in dict.fromkeys(step.operands):
                if operand in places and last_user[operand] is step:
                    free[operand.length].append(places[operand])
        return places

    @cached
    def workspace(self) -> int:
        """Its length."""
        return max((place + step.length for step, place in self.places.items()), default=1)
