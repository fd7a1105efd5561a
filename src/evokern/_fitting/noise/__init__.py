"""Learning what the noise is like, from residuals on rows that a network did not see."""
