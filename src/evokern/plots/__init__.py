"""Matplotlib plots of a fitted `model`.

Each function draws on the axes `ax`, or on a new figure if none are given, and returns the axes. Where there are
several targets or classes, `output` is the position of the one to draw. A column is given by its name or its position.
"""

from evokern.plots._checks import calibration, residuals
from evokern.plots._effects import contour, main_effect
from evokern.plots._fit import importances, predictions
from evokern.plots._half_normal import half_normal
from evokern.plots._search import diversity, front, progress
from evokern.plots._terms import effect
from evokern.plots._tree import kernel_tree

__all__ = [
    "calibration",
    "contour",
    "diversity",
    "effect",
    "front",
    "half_normal",
    "importances",
    "kernel_tree",
    "main_effect",
    "predictions",
    "progress",
    "residuals",
]
