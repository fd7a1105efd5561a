"""The commands that fit models to a table."""
