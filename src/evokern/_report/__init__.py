"""A fitted model as HTML: the report page, and the summary that notebooks show."""
