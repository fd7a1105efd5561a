"""Formulas laid out for a terminal."""

from evokern.kernels import Exp, Kernel, Leaf, Product, Scale, Shift, Sum
from evokern.kernels._columns import Column, Ranked

_NAMED_COLUMNS = 2


def terms(kernel: Kernel) -> list[Kernel]:
    """The parts of the outermost sum, to be shown one under another."""
    return [*terms(kernel.left), *terms(kernel.right)] if isinstance(kernel, Sum) else [kernel]


def outline(kernel: Kernel) -> str:
    """The structure without its constants, as in Gaussian(5 columns) + Linear(age)."""
    match kernel:
        case Sum():
            return " + ".join(map(outline, terms(kernel)))
        case Product():
            return " * ".join(map(_factor, kernel.children))
        case Scale() | Shift():
            return outline(kernel.kernel)
        case Exp():
            return f"exp({outline(kernel.kernel)})"
        case Leaf() if kernel.columns is not None:
            is_few = len(kernel.columns) <= _NAMED_COLUMNS
            columns = ", ".join(map(_column, kernel.columns)) if is_few else f"{len(kernel.columns)} columns"
            return f"{type(kernel).__name__}({columns})"
    return type(kernel).__name__


def _factor(kernel: Kernel) -> str:
    if isinstance(kernel, Scale | Shift):
        return _factor(kernel.kernel)
    return f"({outline(kernel)})" if isinstance(kernel, Sum) else outline(kernel)


def _column(column: Column) -> str:
    return f"rank({column.label})" if isinstance(column, Ranked) else str(column)
