"""Evolve a readable kernel for kernel ridge regression and classification."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evokern._estimators.evolved import EvolvedKernelClassifier, EvolvedKernelRegressor
    from evokern._estimators.exporting import export
    from evokern._estimators.networks import KernelNetworkClassifier, KernelNetworkRegressor
    from evokern._estimators.saving import load, save
    from evokern._estimators.suggesting import suggest
    from evokern._tables.files.reading import read_table

__version__ = "0.2.0"

__all__ = [
    "EvolvedKernelClassifier",
    "EvolvedKernelRegressor",
    "KernelNetworkClassifier",
    "KernelNetworkRegressor",
    "export",
    "load",
    "read_table",
    "save",
    "suggest",
]

# Imported on first use, so that `evokern --help` does not wait for scikit-learn.
_HOMES = {
    "EvolvedKernelClassifier": "_estimators.evolved",
    "EvolvedKernelRegressor": "_estimators.evolved",
    "KernelNetworkClassifier": "_estimators.networks",
    "KernelNetworkRegressor": "_estimators.networks",
    "export": "_estimators.exporting",
    "load": "_estimators.saving",
    "read_table": "_tables.files.reading",
    "save": "_estimators.saving",
    "suggest": "_estimators.suggesting",
}


def __getattr__(name: str) -> Any:
    if name in ("kernels", "plots", "search"):
        return import_module(f"evokern.{name}")
    if name in _HOMES:
        return getattr(import_module(f"evokern.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'evokern' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__", "kernels", "plots", "search"]
