"""Kernel expressions: leaves over columns, combined with `+`, `*` and `exp`.

The leaves share these arguments:

- `columns` is a list of names, positions or transforms such as `log("price")`. None means all that suit the leaf.
- `width` is how far a column must move to change the function much, in the column's own units. None sets it from the
  data. Like `period` and `weight`, it is one number, or one for each column.
- `centered` first subtracts each column's training mean.

For two rows a and b, r^2 is the sum over the columns of ((a - b) / width)^2, and s is the sum of a b / width^2.
"""

from evokern.kernels import _canonical, _direct, _gaussian_process  # noqa: F401 (they register Kernel's methods)
from evokern.kernels._base import Kernel
from evokern.kernels._leaf import Leaf
from evokern.kernels._leaves.additive import Additive
from evokern.kernels._leaves.centred import Contrast, Curve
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
    Near,
    Radial,
)
from evokern.kernels._leaves.same import Same
from evokern.kernels._leaves.strings import Positional, Spectrum
from evokern.kernels._operators import Constant, Exp, Product, Scale, Shift, Sum, exp
from evokern.kernels._text.parsing import parse
from evokern.kernels._transforms import Band as band
from evokern.kernels._transforms import ColumnProduct as product
from evokern.kernels._transforms import Combination as combination
from evokern.kernels._transforms import Derivative as derivative
from evokern.kernels._transforms import Descriptor as descriptor
from evokern.kernels._transforms import Log as log
from evokern.kernels._transforms import Normalized as normalized
from evokern.kernels._transforms import Power as power
from evokern.kernels._transforms import Ranked as rank
from evokern.kernels._transforms import Ratio as ratio

__all__ = [
    "Additive",
    "Constant",
    "Contrast",
    "Curve",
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
    "Near",
    "Overlap",
    "Periodic",
    "Polynomial",
    "Positional",
    "Product",
    "Radial",
    "Same",
    "Scale",
    "Shift",
    "Sigmoid",
    "Spectrum",
    "Sum",
    "Tanimoto",
    "band",
    "combination",
    "derivative",
    "descriptor",
    "exp",
    "log",
    "normalized",
    "parse",
    "power",
    "product",
    "rank",
    "ratio",
]
