"""A kernel as a formula, as LaTeX and in words."""

from evokern.kernels._text import formatting, latex, sentences  # noqa: F401 (they register Kernel's methods)
