"""Asking a fitted model what to try next."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from evokern._estimators.base import KernelEstimator
from evokern._estimators.evolved import EvolvedKernelClassifier
from evokern._estimators.evolved_base import EvolvedKernel
from evokern._model.model import Model
from evokern._runtime.blas import one_blas_thread
from evokern._suggesting.campaign import Campaign
from evokern._suggesting.request import Request, with_predictions
from evokern._tables.table import Kind
from evokern._typing import Array


def suggest(
    model: KernelEstimator | None,
    *,
    candidates: Any = None,
    bounds: Any = None,
    n: int = 1,
    goal: Any = "max",
    constraints: Any = None,
    tolerances: Any = None,
    same: Any = None,
    pending: Any = None,
    failed: Any = None,
    descriptors: Any = None,
    random_state: Any = None,
) -> pd.DataFrame:
    """The next `n` experiments: the input columns, then `prediction` and its 90% interval, `lower` and `upper`.

    With several targets, each has those three columns, with its name after an underscore. The goal "pass" adds
    `probability_passing`, which is that of `predict_passing`, and failed runs add `probability_failing`. A
    classifier has `proba_` and each class's name in place of the interval.

    Parameters
    ----------
    model : a fitted regressor or classifier, or None
        None gives a first design, which fills `bounds` or spreads over `candidates`, and has no predictions.
    candidates : table or None
        Rows to choose from, which keep their labels. `bounds` and `constraints` then rule some of them out.
    bounds : dict or None
        For a column: `(low, high)`, `(low, high, step)`, a list of levels, or one fixed value. Any other keeps the
        range or the levels of the training rows. A column of whole numbers stays whole, unless an end is a float.
        A range may end in "log" or "linear"; a positive one of three decades or more is otherwise logarithmic.
    n : int
        The size of the batch.
    goal : "max", "min", "explore", "pass" or a number; or a dict or list with one for each of several targets
        A number is a value to reach, and "explore" learns the whole surface. Several goals seek their trade-off.
        "pass" seeks the settings likeliest to meet all the limits among `constraints`. For a classifier, give the
        class that you want, or "explore".
    constraints : str, list of str or None
        Comparisons among the inputs, such as "a + b + c = 1", "heat * time <= 3000" or "count(a, b, c) <= 2", or limits
        on one target, such as "cost <= 5". Columns without names are x0, x1, ..., and targets y, or y0, y1, ...
    tolerances : dict or None
        For the goal "pass": the standard deviation with which a column can be set in production.
    same : list of columns or None
        Columns in which the whole batch has one value.
    pending : table or None
        Experiments that are under way and have no result yet.
    failed : table or None
        Runs that gave no result. A classifier learns from them where else runs would fail.
    descriptors : dict or None
        For a first design: a frame of numbers that describe a column's levels, indexed by level. A model has its own.
    random_state : int, Generator, RandomState or None

    Examples
    --------
    >>> suggest(None, bounds={"heat": (20, 80, 5), "solvent": ["water", "ethanol"]}, n=6, random_state=0).shape
    (6, 2)
    """
    request = Request(
        candidates=candidates,
        bounds=bounds,
        n=n,
        goal=goal,
        constraints=constraints,
        tolerances=tolerances,
        same=same,
        pending=pending,
        failed=failed,
        descriptors=descriptors,
    )
    if isinstance(random_state, np.random.RandomState):  # SciPy's samplers cannot spawn streams from one
        random_state = random_state.randint(2**31 - 1)
    rng = np.random.default_rng(random_state)
    if model is None:
        return request.design(rng)
    with one_blas_thread():
        campaign = campaign_of(model, request, rng)
        return with_predictions(campaign, request.batch(campaign, rng))


def campaign_of(model: Any, request: Request, rng: np.random.Generator) -> Campaign:
    if not isinstance(model, KernelEstimator):
        raise TypeError(
            f"suggest takes one of evokern's regressors or classifiers, or None; got {type(model).__name__}."
        )
    check_is_fitted(model)
    if request.descriptors is not None and len(request.descriptors) > len(model._model.statistics.descriptors):
        raise ValueError("The model was fitted without these descriptors. Give them to the model, and fit it again.")

    def classify(X: pd.DataFrame, is_failed: Array, kinds: dict[Any, Kind]) -> Model:
        seed = int(rng.integers(2**32))
        classifier = EvolvedKernelClassifier(kinds=kinds, descriptors=model.descriptors, n_jobs=1, random_state=seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # those about the columns came with the regression
            return classifier.fit(X, is_failed)._model

    return request.campaign(model._model, classify, rng, is_searched=isinstance(model, EvolvedKernel))
