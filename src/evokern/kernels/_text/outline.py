"""A formula in brief."""

from collections.abc import Callable

from evokern.kernels._base import Kernel
from evokern.kernels._columns import Column, Label, Transform
from evokern.kernels._leaf import Leaf
from evokern.kernels._operators import Exp, Product, Scale, Shift, Sum

_NAMED_COLUMNS = 2


def summands(kernel: Kernel) -> list[Kernel]:
    """The parts of the outermost sum, to be shown one under another."""
    return [*summands(kernel.left), *summands(kernel.right)] if isinstance(kernel, Sum) else [kernel]


def outline(kernel: Kernel) -> str:
    """The structure without its constants, as in Gaussian(5 columns) + Linear(age)."""
    match kernel:
        case Sum():
            return " + ".join(map(outline, summands(kernel)))
        case Product():
            return " * ".join(map(_factor, kernel.children))
        case Scale() | Shift():
            return outline(kernel.kernel)
        case Exp():
            return f"exp({outline(kernel.kernel)})"
        case Leaf() if kernel.columns is not None:
            is_few = len(kernel.columns) <= _NAMED_COLUMNS
            columns = ", ".join(map(brief, kernel.columns)) if is_few else f"{len(kernel.columns)} columns"
            return f"{type(kernel).__name__}({columns})"
    return type(kernel).__name__


def _factor(kernel: Kernel) -> str:
    if isinstance(kernel, Scale | Shift):
        return _factor(kernel.kernel)
    return f"({outline(kernel)})" if isinstance(kernel, Sum) else outline(kernel)


def brief(column: Column, name: Callable[[Label], str] = str) -> str:
    """A column or a transform without its constants, as in log(age)."""
    if not isinstance(column, Transform):
        return name(column)
    parts = [brief(part, name) for part in column.parts]
    return f"{column.name}({', '.join(parts) if len(parts) <= _NAMED_COLUMNS else f'{len(parts)} columns'})"
