"""Fitted kernels as programs of a few operations on vectors: the form that exports print and quick predictions run."""
