"""Asking a fitted regressor what to try next."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from evokern._estimators.evolved_base import EvolvedKernel
from evokern._estimators.regression import Regressor
from evokern._runtime.blas import one_blas_thread
from evokern._suggesting.campaign import Campaign
from evokern._suggesting.request import Request


def suggest(
    model: Regressor | None,
    *,
    candidates: Any = None,
    bounds: Any = None,
    n: int = 1,
    goal: Any = "max",
    constraints: Any = None,
    pending: Any = None,
    random_state: Any = None,
) -> pd.DataFrame:
    """The next `n` experiments: the input columns, then `prediction` and its 90% interval, `lower` and `upper`.

    With several targets, each has those three columns, with its name after an underscore.

    Parameters
    ----------
    model : a fitted regressor, or None
        None gives a first design, which fills `bounds` or spreads over `candidates`, and has no predictions.
    candidates : table or None
        Rows to choose from, which keep their labels. `bounds` and `constraints` then rule some of them out.
    bounds : dict or None
        For a column: `(low, high)`, `(low, high, step)`, a list of levels, or one fixed value. Any other keeps the
        range or the levels of the training rows. A column of whole numbers stays whole, unless an end is a float.
    n : int
        The size of the batch.
    goal : "max", "min", "explore" or a number; or a dict or list with one for each of several targets
        A number is a value to reach, and "explore" learns the whole surface. Several goals seek their trade-off.
    constraints : str, list of str or None
        Linear in the inputs, as in "a + b + c = 1", or limits on one target, as in "cost <= 5". Columns without names
        are x0, x1, ..., and targets y, or y0, y1, ...
    pending : table or None
        Experiments that are under way and have no result yet.
    random_state : int, Generator, RandomState or None

    Examples
    --------
    >>> suggest(None, bounds={"heat": (20, 80, 5), "solvent": ["water", "ethanol"]}, n=6, random_state=0).shape
    (6, 2)
    """
    request = Request(candidates=candidates, bounds=bounds, n=n, goal=goal, constraints=constraints, pending=pending)
    rng = np.random.default_rng(random_state)
    if model is None:
        return request.design(rng)
    with one_blas_thread():
        return request.experiments(campaign_of(model, request), rng)


def campaign_of(model: Any, request: Request) -> Campaign:
    if not isinstance(model, Regressor):
        raise TypeError(f"suggest takes one of evokern's regressors, or None; got {type(model).__name__}.")
    check_is_fitted(model)
    return request.campaign(model._model, is_searched=isinstance(model, EvolvedKernel))
