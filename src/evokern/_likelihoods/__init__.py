"""How observations scatter around the outputs of networks. `base` has the interface."""
