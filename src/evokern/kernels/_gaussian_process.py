"""A kernel as the equal one in `sklearn.gaussian_process.kernels`."""

import math
from collections.abc import Sequence
from functools import reduce
from operator import add, mul
from typing import Any

import numpy as np
from sklearn.gaussian_process import kernels as gp

from evokern._typing import Floats
from evokern.kernels._base import Kernel, in_sklearn
from evokern.kernels._columns import Transform
from evokern.kernels._leaf import Leaf
from evokern.kernels._leaves.additive import Additive
from evokern.kernels._leaves.dot import Linear, Polynomial
from evokern.kernels._leaves.periodic import Periodic
from evokern.kernels._leaves.radial import Gaussian, InverseMultiquadric, Laplace, Matern32, Matern52
from evokern.kernels._operators import Constant, Product, Scale, Shift, Sum

_SMOOTHNESS: dict[type[Leaf], float] = {Laplace: 0.5, Matern32: 1.5, Matern52: 2.5}
_EXPORTED = (Gaussian, *_SMOOTHNESS, InverseMultiquadric, Linear, Polynomial, Periodic, Additive)


class OnColumns(gp.Kernel):
    """`kernel` on `X[:, columns] / units`. scikit-learn's own kernels always read every column."""

    def __init__(self, kernel: gp.Kernel, columns: tuple[int, ...] | None, units: Any = 1.0) -> None:
        self.kernel, self.columns, self.units = kernel, columns, units

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        nested = {f"kernel__{name}": value for name, value in self.kernel.get_params().items()} if deep else {}
        return {"kernel": self.kernel, "columns": self.columns, "units": self.units, **nested}

    @property
    def hyperparameters(self) -> list[gp.Hyperparameter]:
        return [inner._replace(name=f"kernel__{inner.name}") for inner in self.kernel.hyperparameters]

    def __call__(self, X: Any, Y: Any = None, eval_gradient: bool = False) -> Any:
        return self.kernel(self._select(X), None if Y is None else self._select(Y), eval_gradient=eval_gradient)

    def diag(self, X: Any) -> Floats:
        return self.kernel.diag(self._select(X))

    def is_stationary(self) -> bool:
        return self.kernel.is_stationary()

    def __repr__(self) -> str:
        return f"OnColumns({self.kernel!r}, columns={self.columns}, units={self.units})"

    def _select(self, X: Any) -> Floats:
        X = np.atleast_2d(X)
        return (X if self.columns is None else X[:, list(self.columns)]) / np.asarray(self.units)


@in_sklearn.register(Kernel)
def export(kernel: Kernel, names: Sequence[str] | None) -> gp.Kernel:
    match kernel:
        case Sum():
            return export(kernel.left, names) + export(kernel.right, names)
        case Product():
            return export(kernel.left, names) * export(kernel.right, names)
        case Scale():
            return _constant(kernel.value) * export(kernel.kernel, names)
        case Shift():
            return export(kernel.kernel, names) + _constant(kernel.value)
        case Constant():
            return _constant(kernel.value)
        case Leaf() if type(kernel) in _EXPORTED:
            return _leaf(kernel, _positions(kernel, names))
    raise _no_equivalent(type(kernel).__name__)


def _leaf(leaf: Any, positions: tuple[int, ...] | None) -> gp.Kernel:
    for name in leaf.tunable:
        if getattr(leaf, name) is None:
            raise ValueError(f"{type(leaf).__name__} leaves out its {name}; give one, or export a model's kernel_.")
    if isinstance(leaf, Periodic | Additive) or getattr(leaf, "norm", 2) == 1:
        return _column_by_column(leaf, positions)
    if isinstance(leaf, Linear | Polynomial):
        return _on(_dot_product(leaf), positions, leaf.width)
    if isinstance(leaf, InverseMultiquadric):
        shape = gp.RationalQuadratic(leaf.offset, 0.5, _bounds(leaf.offset), alpha_bounds="fixed")
        return _constant(1 / leaf.offset) * _on(shape, positions, leaf.width)
    return _on(_radial(leaf.width, _SMOOTHNESS.get(type(leaf))), positions)


def _column_by_column(leaf: Any, positions: tuple[int, ...] | None) -> gp.Kernel:
    if positions is None:
        raise ValueError(f"{type(leaf).__name__} is exported column by column; pass the names of X's columns.")
    parts = []
    for index, position in enumerate(positions):
        own = {name: float(np.full(len(positions), getattr(leaf, name))[index]) for name in leaf.tunable}
        if isinstance(leaf, Periodic):
            length = 2 * math.pi * own["width"] / own["period"]
            part = gp.ExpSineSquared(length, own["period"], _bounds(length), _bounds(own["period"]))
        elif isinstance(leaf, Additive):
            part = _constant(own["weight"]) * _radial(own["width"], None if leaf.shape == "gaussian" else 0.5)
        else:
            part = _radial(own["width"], 0.5)
        parts.append(OnColumns(part, (position,)))
    return reduce(add if isinstance(leaf, Additive) else mul, parts)


def _radial(width: Any, smoothness: float | None) -> gp.Kernel:
    length = np.array(width) if np.size(width) > 1 else float(np.ravel(width)[0])
    return gp.RBF(length, _bounds(length)) if smoothness is None else gp.Matern(length, _bounds(length), smoothness)


def _dot_product(leaf: Linear | Polynomial) -> gp.Kernel:
    if leaf.centered:
        raise _no_equivalent(f"a centered {type(leaf).__name__}, which needs the training means")
    dot = gp.DotProduct(0.0, "fixed")
    if isinstance(leaf, Linear):
        return dot
    return (dot + _constant(leaf.offset) if leaf.offset else dot) ** leaf.degree


def _positions(leaf: Leaf, names: Sequence[str] | None) -> tuple[int, ...] | None:
    if leaf.columns is None:
        return None if names is None else tuple(range(len(names)))
    known = {name: position for position, name in enumerate(() if names is None else names)}
    for column in leaf.columns:
        if isinstance(column, Transform):
            raise _no_equivalent(f"{column!r}, which needs the training rows")
        if isinstance(column, str) and column not in known:
            raise ValueError(f"The kernel uses column {column!r}; pass the names of X's columns, with it among them.")
    return tuple(known.get(column, column) for column in leaf.columns)


def _on(kernel: gp.Kernel, positions: tuple[int, ...] | None, units: Any = 1.0) -> gp.Kernel:
    return kernel if positions is None and units == 1.0 else OnColumns(kernel, positions, units)


def _constant(value: float) -> gp.Kernel:
    if value < 0:
        raise _no_equivalent(f"the negative number {value:g}")
    return gp.ConstantKernel(value, _bounds(value) if value else "fixed")


def _bounds(value: Any) -> tuple[float, float]:
    """scikit-learn's usual range, moved to the value, which is in a column's own units and may lie outside it."""
    return 1e-5 * float(np.min(value)), 1e5 * float(np.max(value))


def _no_equivalent(what: str) -> ValueError:
    return ValueError(f"scikit-learn's Gaussian-process kernels have no equivalent of {what}.")
