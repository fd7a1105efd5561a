"""One small expression tree, for laws, equations and constraints. Text is parsed into it, and never executed."""
