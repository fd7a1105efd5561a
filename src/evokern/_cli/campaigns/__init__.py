"""The commands of a campaign of experiments."""
