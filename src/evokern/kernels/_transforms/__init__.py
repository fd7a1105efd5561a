"""Functions of columns, which any leaf can read in place of a column."""

from evokern.kernels._transforms.blocks import Band, Derivative, Normalized
from evokern.kernels._transforms.combination import Combination
from evokern.kernels._transforms.levels import Descriptor
from evokern.kernels._transforms.powers import Log, Power
from evokern.kernels._transforms.products import ColumnProduct, Ratio
from evokern.kernels._transforms.ranks import Ranked

__all__ = [
    "Band",
    "ColumnProduct",
    "Combination",
    "Derivative",
    "Descriptor",
    "Log",
    "Normalized",
    "Power",
    "Ranked",
    "Ratio",
]
