"""Running a search: where it starts, what it shows, and when it ends."""
