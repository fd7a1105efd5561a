"""The classical analysis of a designed experiment: least squares on a polynomial, with F tests."""
