"""How observations scatter around a network's outputs."""
