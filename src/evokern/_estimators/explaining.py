"""What a fitted estimator can say about itself."""


class Explaining:
    """Mixed into all four estimators."""
