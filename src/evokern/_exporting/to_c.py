"""A lowered model as one C99 file. Each step is a call of a small loop from the template."""

from collections.abc import Iterable, Iterator
from importlib.resources import files

import numpy as np
from jinja2 import Environment, StrictUndefined

from evokern import __version__
from evokern._exporting.models import Lowered
from evokern._lowering.program import Program
from evokern._lowering.vectors import Vector
from evokern._typing import Array

_PER_LINE = 4
_UNARY = {
    "exp": "exp(x)",
    "log": "log(x)",
    "sqrt": "sqrt(x)",
    "sin": "sin(x)",
    "tanh": "tanh(x)",
    "isnan": "x != x",
}
_BINARY = {
    "add": "x + y",
    "subtract": "x - y",
    "multiply": "x * y",
    "divide": "x / y",
    "minimum": "x < y || x != x ? x : y",  # so that a NaN stays one
    "maximum": "x > y || x != x ? x : y",
    "less": "x < y",
}


def printed(model: Lowered) -> bytes:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["literal"] = _literal
    template = environment.from_string(files(__package__).joinpath("model.c.jinja").read_text(encoding="ascii"))
    body = _Body(model.program)
    used = {step.operation for step in model.program.steps}
    text = template.render(version=__version__, model=model, body=body, used=used, unary=_UNARY, binary=_BINARY)
    return text.encode("ascii")


def _literal(text: str) -> str:
    """Anything that could end the string, or form a trigraph, is written in octal."""
    encoded = text.encode(errors="replace")
    return '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in encoded) + '"'


class _Body:
    """The arrays of a program's numbers, and the statements that use them."""

    def __init__(self, program: Program) -> None:
        self.arrays: list[str] = []
        self._places, self._names = program.places, dict[Vector, str]()
        self.statements = [statement for step in program.steps for statement in self._statements(step)]
        self.statements.append(f"copy(out, {program.result.length}, {self._names[program.result]});")

    def _statements(self, step: Vector) -> Iterator[str]:
        if step.operation == "constant":
            self._names[step] = self._array(step.data)
            return
        start, operands = self._places[step], [self._names[operand] for operand in step.operands]
        self._names[step] = f"w + {start}"
        if step.operation == "row":
            yield f"copy(w + {start}, {step.length}, row);"
        elif step.operation == "join":
            for name, part in zip(operands, step.operands, strict=True):
                yield f"copy(w + {start}, {part.length}, {name});"
                start += part.length
        else:
            arguments = ", ".join(self._arguments(step, operands))
            yield f"do_{step.operation}(w + {start}, {step.length}, {arguments});"

    def _arguments(self, step: Vector, operands: list[str]) -> Iterable[str]:
        count = str(step.operands[0].length)
        match step.operation:
            case "take":
                return *operands, self._array(step.data)
            case "largest":
                return *operands, count
            case "distances" | "squared_distances":
                return *operands, count, self._array(step.data)
            case "matmul":
                is_triangle = len(step.data) == step.length and not np.tril(step.data, -1).any()
                entries = step.data[np.triu_indices(step.length)] if is_triangle else step.data
                return *operands, count, self._array(entries), str(int(is_triangle))
        return (f"{name}, {int(each.length > 1)}" for name, each in zip(operands, step.operands, strict=True))

    def _array(self, values: Array) -> str:
        name, flat = f"c{len(self.arrays)}", values.ravel()
        lines = (", ".join(map(repr, flat[i : i + _PER_LINE].tolist())) for i in range(0, len(flat), _PER_LINE))
        numbers = ",\n    ".join(lines).replace("inf", "HUGE_VAL")
        self.arrays.append(
            f"static const {'double' if flat.dtype == float else 'long'} {name}[] = {{\n    {numbers}}};"
        )
        return name
