"""How each training row looks to a regression that did not see it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from evokern._model.blend import Blend
from evokern._typing import Array, Floats

_FALSE_ALARMS = 0.004  # for each table of normal residuals


@dataclass(frozen=True, eq=False)
class Rows:
    """In the order of `fit`, with shape (rows, targets). NaN where a row was never held out."""

    actual: Floats
    predicted: Floats
    z_scores: Floats
    is_outlier: Array
    labels: Array | None = None  # the index of a frame, if it holds whole numbers or text
    is_sample: bool = False  # of the rows, in no particular order

    @classmethod
    def of_sample(cls, blend: Blend) -> "Rows":
        if not blend.likelihoods:  # a label has no residual to judge
            return cls(nothing := np.empty((0, 0)), nothing, nothing, nothing > 0)
        return replace(cls.judged(blend.actual, blend.predicted, blend.z_scores), is_sample=True)

    @classmethod
    def judged(cls, actual: Floats, predicted: Floats, z_scores: Floats, is_left_out: Array | None = None) -> "Rows":
        """An outlier's z is beyond the reach of normal noise. A row left out is one somewhere."""
        is_left_out = np.zeros(len(actual), dtype=bool) if is_left_out is None else is_left_out
        sizes, is_judged = np.nan_to_num(np.abs(z_scores)), ~np.isnan(z_scores[:, 0])
        is_worst = is_left_out[:, None] & (sizes == sizes.max(axis=1, keepdims=True))
        return cls(actual, predicted, z_scores, is_worst | (sizes > outlier_threshold(is_judged.sum())))


def outlier_threshold(n_rows: int) -> float:
    """The size of z that normal residuals seldom reach anywhere in a table."""
    return float(-stdtrit(max(n_rows - 2, 1), _FALSE_ALARMS / 2 / n_rows))
