"""Kernel expressions: leaves over columns, combined with `+`, `*` and `exp`."""

from evokern.kernels._base import Kernel
from evokern.kernels._columns import rank
from evokern.kernels._leaf import Leaf
from evokern.kernels._leaves.additive import Additive
from evokern.kernels._leaves.discrete import Overlap, Tanimoto
from evokern.kernels._leaves.dot import Linear, Polynomial, Sigmoid
from evokern.kernels._leaves.periodic import Periodic
from evokern.kernels._leaves.radial import (
    Gaussian,
    InverseMultiquadric,
    Laplace,
    Matern32,
    Matern52,
    Multiquadric,
    Radial,
)
from evokern.kernels._leaves.strings import Positional, Spectrum
from evokern.kernels._operators import Constant, Exp, Product, Scale, Shift, Sum, exp
from evokern.kernels._text.parsing import parse

__all__ = [
    "Additive",
    "Constant",
    "Exp",
    "Gaussian",
    "InverseMultiquadric",
    "Kernel",
    "Laplace",
    "Leaf",
    "Linear",
    "Matern32",
    "Matern52",
    "Multiquadric",
    "Overlap",
    "Periodic",
    "Polynomial",
    "Positional",
    "Product",
    "Radial",
    "Scale",
    "Shift",
    "Sigmoid",
    "Spectrum",
    "Sum",
    "Tanimoto",
    "exp",
    "parse",
    "rank",
]
