"""Fitting the constants of an expression with no starting values, and evolving an equation where none is given."""
