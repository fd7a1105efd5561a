"""A kernel as a formula, as LaTeX and in words."""
