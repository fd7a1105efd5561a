"""A regression's noise and suspect rows, for people to read."""

import numpy as np
import pandas as pd

from evokern._model.blend import Blend
from evokern._model.model import Model
from evokern._model.rows import Rows

_HEAVY = 6.0  # degrees of freedom


def describe_rows(model: Model) -> pd.DataFrame:
    """With several targets, a row for each target of each training row."""
    blend = model.blend  # a file of release 0.1 has only the blend's sample of the rows
    rows = model.rows or Rows.judged(blend.actual, blend.predicted, blend.z_scores)
    index = pd.RangeIndex(len(rows.actual)) if rows.labels is None else pd.Index(rows.labels)
    index = index if model.rows else index.rename("sample")
    columns = {"actual": rows.actual, "predicted": rows.predicted, "z": rows.z_scores, "outlier": rows.is_outlier}
    frame = pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index.repeat(model.width))
    if model.width > 1:
        frame.insert(0, "target", list(model.target_names or range(model.width)) * len(index))
    return frame[frame["actual"].notna()]


def describe_noise(model: Model) -> list[str]:
    """Sentences on whatever differs from one level of normal noise."""
    if model.classes is not None:
        return []
    sentences = []
    for target, name in enumerate(model.target_names or range(model.width)):
        own, place = (model.parts[target], 0) if model.parts else (model, target)
        found = [*_of_noise(own, place), *_of_range(model.blend, target), *_of_links(model, target)]
        sentences += [f"Target {name!r}: {sentence}" for sentence in found] if model.width > 1 else found
    return sentences


def _of_noise(model: Model, target: int) -> list[str]:
    blend, sentences = model.blend, []
    if model.problem and model.problem.errors is not None:
        sentences.append("Each row was weighted by its known error, with any further noise that the rows show.")
    if blend.formulas and blend.formulas[target].ramps:
        sentences.append(
            f"The noise varies in proportion to {blend.formulas[target].describe(model.schema)}, where "
            "ramp(x, a, b) rises from 0 at a to 1 at b."
        )
    if blend.shapes and (freedom := blend.shapes[target].freedom) < _HEAVY:
        sentences.append(f"The errors have heavy tails, like Student's t with {freedom:.1f} degrees of freedom.")
    if model.noise.trust is not None and (count := int((model.noise.trust == 0).sum())):
        rows = "1 outlier was" if count == 1 else f"{count:,} outliers were"
        sentences.append(f"{rows} left out of the fit.")
    return sentences


def _of_range(blend: Blend, target: int) -> list[str]:
    if not blend.ranges:
        return []
    limits = blend.ranges[target]
    ends = [f"{word} {end:g}" for word, end in (("below", limits.low), ("above", limits.high)) if np.isfinite(end)]
    subject = "The target is a count, and nothing" if limits.is_count else "Nothing"
    return [f"{subject} is predicted {' or '.join(ends)}."] if ends else []


def _of_links(model: Model, target: int) -> list[str]:
    if model.loadings is None:
        return []
    names, loadings = model.target_names or range(model.width), model.loadings
    links = np.eye(model.width) - np.linalg.inv(loadings)
    return [
        f"It borrows from the target {names[other]!r}, of which it takes {links[other, target]:.3g} times the value."
        for other in np.flatnonzero(np.abs(links[:, target]) > 1e-9 * np.abs(loadings[:, target]))
        if other != target and loadings[other, target]
    ]
