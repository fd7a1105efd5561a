"""The report's headline figures, from the out-of-sample predictions that a model keeps."""

from typing import Any, NamedTuple

import numpy as np

from evokern._decisions import binary_measures, confusion, decisions, positive_class
from evokern._explaining.verdict import Verdict
from evokern._model.blend import Blend


class Measure(NamedTuple):
    name: str
    value: float
    note: str
    is_share: bool = False
    is_optimistic: bool = True  # after a search


def regression_measures(blend: Blend, output: int, verdict: Verdict) -> list[Measure]:
    actual, predicted, weights = blend.actual[:, output], blend.predicted[:, output], blend.row_weights
    errors, spread = actual - predicted, actual - np.average(actual, weights=weights)
    roots = np.sqrt(weights / weights.sum())
    rmse, constant = (np.hypot.reduce(roots * values, initial=0) for values in (errors, spread))  # safe at any size
    r2 = 1 - (rmse / constant) ** 2 if np.ptp(actual) else np.nan
    expected = Measure(
        "R² to expect on new rows", verdict.skills[output], "1 is perfect, 0 is no skill", is_optimistic=False
    )
    return [expected] * verdict.found + [
        Measure("R² on held-out rows", r2, "with no allowance for tuning"),
        Measure("Root mean squared error", rmse, f"{number(constant)} for always the mean"),
        Measure("Mean absolute error", np.average(np.abs(errors), weights=weights), "in the target's units"),
    ]


def classification_measures(model: Any, positive: str | None, threshold: float) -> list[Measure]:
    blend = model._model.blend
    counts = confusion(blend, decisions(model, positive, threshold))
    totals = counts.sum(axis=1)
    shares = totals / totals.sum()
    accuracy = Measure("Accuracy", counts.trace() / totals.sum(), f"{shares.max():.1%} for the commonest class", True)
    if len(totals) > 2:
        recalls = counts.diagonal()[totals > 0] / totals[totals > 0]
        losses = -(blend.actual * np.log(np.maximum(blend.predicted, 1e-15))).sum(axis=1)
        constant = -shares @ np.log(np.maximum(shares, 1e-15))
        return [
            accuracy,
            Measure("Balanced accuracy", recalls.mean(), "each class counts equally", True),
            Measure("Log loss", np.average(losses, weights=blend.row_weights), f"{number(constant)} with no skill"),
        ]
    # A merged row may hold copies of both classes, so each row counts once for each, by its share.
    index = positive_class(model, positive)
    is_positive, weights = np.repeat(np.arange(2) == index, len(blend.actual)), blend.actual.T * blend.row_weights
    found = binary_measures(is_positive, np.tile(blend.predicted[:, index], 2), threshold, weights.ravel())
    name = f"“{model.classes_[index]}”"
    return [
        accuracy,
        Measure("Precision", found["precision"], f"for {name}, at a threshold of {threshold:g}", True),
        Measure("Recall", found["recall"], f"for {name}, at a threshold of {threshold:g}", True),
        Measure("Average precision", found["average_precision"], f"{shares[index]:.1%} with no skill", True),
    ]


def number(value: float, digits: int = 3) -> str:
    if not np.isfinite(value):
        return "n/a"
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:#.{digits}g}"


def cell(value: float, digits: int) -> str:
    return "" if np.isnan(value) else "over 1e308" if np.isinf(value) else number(value, digits)


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 1e-9 < share < 0.0005:
        return "<0.1%"
    return f"{min(share, 0.999) if share < 1 - 1e-9 else share:.1%}" if np.isfinite(share) else "n/a"
