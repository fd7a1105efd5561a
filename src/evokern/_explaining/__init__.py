"""What a fitted model says about its target: a verdict, effects, an equation, and its columns and terms."""
