"""The parts of the distribution of a new observation: its shape, its range, the formula of its noise, the mixture."""
