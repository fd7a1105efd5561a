"""One regularization network: factorise, score, tune and predict."""
