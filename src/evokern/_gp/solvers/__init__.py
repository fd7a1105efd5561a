"""The ways to solve for a network's weights, and the choice among them."""
