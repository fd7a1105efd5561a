"""One network on one table: likelihoods, noise, solvers, validation and tuning."""
