"""A regression's noise and suspect rows, for people to read."""

import numpy as np
import pandas as pd

from evokern._model.linked import Linked
from evokern._model.model import Model


def describe_rows(model: Model) -> pd.DataFrame:
    """With several targets, a row for each target of each training row."""
    rows = model.rows
    index = pd.RangeIndex(len(rows.actual)) if rows.labels is None else pd.Index(rows.labels)
    index = index.rename("sample") if rows.is_sample else index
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
        limits = model.blend.likelihoods[target].range
        found = [*_of_noise(*model.source_of(target)), *limits.describe(), *_of_links(model, target)]
        sentences += [f"Target {name!r}: {sentence}" for sentence in found] if model.width > 1 else found
    return sentences


def _of_noise(model: Model, target: int) -> list[str]:
    sentences = []
    if model.problem.errors is not None:
        sentences.append("Each row was weighted by its known error, with any further noise that the rows show.")
    sentences += model.blend.likelihoods[target].describe(model.schema)
    is_transformed = any(each.candidate.target_transform for each in model.networks)
    if is_transformed and model.blend.likelihoods[target].variation.ramps:
        sentences.append("The target is transformed, so the noise also changes with the size of the prediction.")
    if model.noise.trust is not None and (count := int((model.noise.trust == 0).sum())):
        rows = "1 outlier was" if count == 1 else f"{count:,} outliers were"
        sentences.append(f"{rows} left out of the fit.")
    return sentences


def _of_links(model: Model, target: int) -> list[str]:
    if not isinstance(model, Linked):
        return []
    names, loadings = model.target_names or range(model.width), model.loadings
    links = np.eye(model.width) - np.linalg.inv(loadings)
    return [
        f"It borrows from the target {names[other]!r}, of which it takes {links[other, target]:.3g} times the value."
        for other in np.flatnonzero(np.abs(links[:, target]) > 1e-9 * np.abs(loadings[:, target]))
        if other != target and loadings[other, target]
    ]
