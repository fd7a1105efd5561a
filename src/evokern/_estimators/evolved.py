"""Estimators that search for their kernel."""

from dataclasses import dataclass
from typing import Any

from evokern._estimators.classification import Classifier
from evokern._estimators.evolved_base import EvolvedKernel
from evokern._estimators.explaining import Explaining
from evokern._estimators.networks import KernelNetworkClassifier, KernelNetworkRegressor
from evokern._estimators.regression import Regressor
from evokern._likelihoods.transforms import TargetTransform

_PARAMETERS = """search : str or Search, default="auto"
        "auto", "tree", "species", "sum", "linear_combination", "product", "grid", or an object from `evokern.search`.
    time_budget : float or None, default=None
        The seconds that the whole of `fit` may take. With None the search ends when it stops gaining, or after an
        amount of work that suits the table.
    ensemble_size : int or "auto", default="auto"
        The most networks to blend; 1 predicts with `best_estimator_` alone. "auto" is 16 for the default search, and 1
        for the others.
    scoring : str, scorer or None, default=None
        A scikit-learn scorer, or its name, that selects among candidates. Constants are still tuned on the evidence,
        and the blend's weights on squared error. None is the search's own score: see `leaderboard_`. A named scorer
        such as "f1" takes the label 1 as positive, or else the "yes" of a pair such as no and yes, or else the rarer
        class. A scorer may pass its X to `predict`, `predict_proba` or `decision_function`, but cannot read its
        columns. If it needs a class that no held-out row has, it is given a weightless row of it.
    alpha : "auto", float or list of float, default="auto"
        The ridge in (K + alpha I) w = y. A larger one smooths more, and 0 passes through every row. "auto" chooses it
        freely, and a list gives the values to choose from.
    cv : int, splitter or None, default=None
        How rows are held out to choose, blend and calibrate the kernels. With None, the default search leaves out one
        row at a time. A number means unshuffled folds, as in scikit-learn.
    scaling : "auto", "standard", "minmax" or None, default="auto"
        How the columns are scaled before a formula sees them. "auto" is min-max for the papers' searches, and
        otherwise keeps the columns' own units.
    fit_intercept : "auto", bool or "mean", default="auto"
        True is an unpenalised bias, and "mean" only centres the targets. "auto" follows the paper for the papers'
        searches, and is otherwise True.
    kinds : dict or None, default=None
        Kinds of column to use in place of the inferred ones, by name or position, such as {"zip": "category"}.
    descriptors : dict or None, default=None
        For a column of categories, a frame of numbers that describe its levels, indexed by level. Levels that are
        alike then share what is learned, and one that was never run can be predicted.
    solver : "auto", "exact", "cg" or "nystrom", default="auto"
        How the final networks are fitted. "auto" solves exactly up to 8,000 rows, by conjugate gradients up to 40,000,
        and past that on Nystrom centres, each as far as `memory_limit` and `time_budget` allow.
    n_centers : int or None, default=None
        The centres of the Nystrom model, or of the preconditioner for "cg". With "auto" a number selects "nystrom".
    memory_limit : int, str or None, default=None
        The memory that the matrices may take, in bytes or as "4GB". None is half of the machine's or the
        container's memory.
    n_jobs : int or None, default=None
        The number of workers. None follows an active joblib configuration, Dask included, or else uses every core.
    random_state : int, Generator, RandomState or None, default=None
        Without a `time_budget`, a seed gives one result whatever the number of workers.
    callback : callable or None, default=None
        Called with an `evokern.search.Progress` after each generation; returning True ends the search.
    checkpoint : path or None, default=None
        A file to which the search saves itself as it runs, and from which the same call carries on.
    warm_start : bool, default=False
        Whether another `fit` on the same data continues the search.
    verbose : int, default=0
        1 shows progress on standard error: on a terminal a bar with the best formula so far, and elsewhere a line for
        each improvement. 2 adds a line for every generation."""

_ATTRIBUTES = """best_estimator_ : KernelNetworkRegressor or KernelNetworkClassifier
        The best single network, fitted; under a score by evidence, the plainest that the rows can hardly tell from
        the best. It need not be in `ensemble_`. Its clone refits to the same predictions.
    kernel_ : Kernel
        That network's kernel.
    alpha_ : float
        Its ridge.
    solver_ : str
        The solver that fitted it.
    ensemble_ : list of (float, network)
        The weights and networks that `predict` blends.
    leaderboard_ : pandas.DataFrame
        The winner, then the other finalists. A row has the network's `formula`, `alpha`, and `loss` or
        `target_transform`; its `size` in leaves and operators, not counting weights; its `score`; its `weight` in
        `predict`; and `on_front`, whether it beats every row that is no larger. After a search on a subsample, `rows`
        says how many rows each was last scored on, and only scores on equal rows are comparable.

        A lower score is better. The default search's is exp(nats / rows), where the nats are the negative log of the
        evidence times a prior over structures. With `cv`, `groups`, `scoring` or a nonzero `alpha`, on a series, and
        in other searches, it is a validation error. Being the best of many, it is no estimate of the error on new rows.
    history_ : pandas.DataFrame
        One row for each generation.
    stop_reason_ : str
        "generations": it ran as many as were asked for. "converged": it stopped gaining, or had nothing more to try.
        "work": it used the default amount. "time_budget": with a ConvergenceWarning if the score was still falling.
        "callback". "interrupted": by Ctrl-C, during the search or the fits after it.
    feature_importances_ : ndarray of shape (n_features_in_,)
        How much the predictions depend on each column.
    kinds_ : dict
        The kind of each column.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of str
        Their names, if all are strings."""


@dataclass(kw_only=True, repr=False, eq=False)
class EvolvedKernelRegressor(Regressor, Explaining, EvolvedKernel):
    __doc__ = f"""Finds kernels for a regression, and blends the best of them.

    Parameters
    ----------
    {_PARAMETERS}
    target_transform : "auto", None, "log", "shifted_log", "sqrt" or float, default="auto"
        As in `KernelNetworkRegressor`. "auto" lets the search try the log, the root and the powers -1 and 2 of a
        positive target, the root of one with zeros, and the shifted log of a skewed one.
    target_range : "auto", (low, high) or None, default="auto"
        Bounds, either of them None, that no prediction, interval or draw leaves. "auto" recognises counts.
    noise : "auto", "constant", "varying" or "robust", default="auto"
        "varying" learns a formula for its size, "robust" leaves outliers out, and "auto" does either where it pays.
    law : str or None, default=None
        An expression in the columns, such as "vmax * conc / (km + conc)", which becomes the model's mean. Any other
        name is a constant, which is fitted with no starting value; k[column] has one value for each level. The kernel
        then fits what the law misses. `target_transform` may be "log", to compare the logs of the law and the target.

    Attributes
    ----------
    {_ATTRIBUTES}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = EvolvedKernelRegressor(time_budget=5, random_state=0).fit(X, y)
    >>> model.predict_interval(X[:3]).shape
    (3, 2)
    """

    target_transform: TargetTransform = "auto"
    target_range: Any = "auto"
    noise: str = "auto"
    law: str | None = None

    _network_type = KernelNetworkRegressor


@dataclass(kw_only=True, repr=False, eq=False)
class EvolvedKernelClassifier(Classifier, Explaining, EvolvedKernel):
    __doc__ = f"""Finds kernels for a classification, and blends the calibrated probabilities of the best of them.

    Parameters
    ----------
    {_PARAMETERS}
    loss : "auto", "squared" or "squared_hinge", default="auto"
        The hinge ignores rows beyond the margin, which suits nearly separable classes. "auto" lets the search choose.
    class_weight : None, "balanced" or dict, default=None
        Multiplies each row's weight, in selection, in the fit and in the calibration.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, in the order of the columns of `predict_proba`.
    {_ATTRIBUTES}

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = EvolvedKernelClassifier(time_budget=5, random_state=0).fit(X, y)
    >>> model.predict_proba(X[:2]).shape
    (2, 3)
    """

    loss: str = "auto"
    class_weight: Any = None

    _network_type = KernelNetworkClassifier
