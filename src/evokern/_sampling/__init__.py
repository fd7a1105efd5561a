"""Evolution as sampling: on a small table, a population drawn from the posterior over formulas and their constants."""
