"""From a file to a data frame, and from a data frame to typed numeric columns."""
