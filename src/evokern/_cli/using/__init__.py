"""The commands that take a saved model."""
