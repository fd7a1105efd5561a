"""Estimators for a kernel that you give."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from evokern._estimators.base import KernelEstimator
from evokern._estimators.classification import Classifier
from evokern._estimators.explaining import Explaining
from evokern._estimators.regression import Regressor
from evokern._fitting.given import fit_given
from evokern._fitting.linked_targets import fit_targets
from evokern._fitting.training import Data
from evokern._likelihoods.transforms import TargetTransform
from evokern._model.model import Model
from evokern.kernels import Kernel, parse
from evokern.search._base import Conventions

_PARAMETERS = """kernel : Kernel, str or None
        A kernel or its formula. None is a Matern 5/2 kernel with widths from the data, plus a leaf for each column of
        strings. Constants that are left out are set from the data, and none is tuned.
    alpha : "auto", float or list of float
        The ridge in (K + alpha I) w = y. A larger one smooths more, and 0 passes through every row.
    cv : int, splitter or None
        The validation that chooses the ridge and calibrates. None is exact leave-one-out.
    scaling : "auto", "standard", "minmax" or None
        With "standard" or "minmax" the formula acts on scaled columns; otherwise on their own units.
    fit_intercept : "auto", bool or "mean"
        True, the default here, is an unpenalised bias. "mean" only centres the targets.
    kinds : dict or None
        Kinds of column to use in place of the inferred ones, by name or position, such as {"zip": "category"}.
    descriptors : dict or None
        For a column of categories, a frame of numbers that describe its levels, indexed by level. Levels that are
        alike then share what is learned, and one that was never run can be predicted.
    solver : "auto", "exact", "cg" or "nystrom"
        "auto" solves exactly up to 8,000 rows, by conjugate gradients up to 40,000, and past that on Nystrom centres,
        each as far as `memory_limit` allows. Conjugate gradients leave an indefinite kernel to "nystrom".
    n_centers : int or None
        The centres of the Nystrom model, or of the preconditioner for "cg". With "auto" a number selects "nystrom".
    memory_limit : int, str or None
        For the solver's matrices, in bytes or as "4GB". None is half of the machine's or container's memory."""

_ATTRIBUTES = """kernel_ : Kernel
        The kernel, with the constants that were left out filled in.
    alpha_, jitter_ : float
        The ridge, and what had to be added to it, with a warning, because the system was singular.
    solver_ : str
        The solver that was used.
    kinds_ : dict
        The kind of each column."""


@dataclass(repr=False, eq=False)
class KernelNetwork(KernelEstimator):
    kernel: Kernel | str | None = None

    def _fit(self, data: Data) -> Self:
        if not isinstance(self.kernel, Kernel | str | None):
            raise TypeError(f"kernel must be an evokern kernel, its formula, or None; got {self.kernel!r}.")
        kernel = parse(self.kernel) if isinstance(self.kernel, str) else self.kernel
        settings = self._settings()
        self._hold(
            fit_targets(data, settings, Conventions(), math.inf, lambda own, its, *_: fit_given(own, kernel, its))
        )
        self._learn_names(data.X)
        return self

    def _hold(self, model: Model) -> None:
        super()._hold(model)
        self.jitter_ = model.best.jitter


@dataclass(repr=False, eq=False)
class KernelNetworkRegressor(Regressor, Explaining, KernelNetwork):
    __doc__ = f"""Kernel ridge regression that chooses its own ridge, with an intercept and calibrated uncertainty.

    Parameters
    ----------
    {_PARAMETERS}
    target_transform : None, "log", "shifted_log", "sqrt" or float
        Fit the log of the target, its root, or that power of it, from -10 to 10 but not 0. The target must be
        positive, though a root or a positive power allows zeros. "shifted_log" takes any target: it is the log of the
        height above the floor that makes it least skewed, which does not depend on the target's origin. Far outside
        the training targets, each inverse continues as a straight line. Predictions are in the target's own units.
    target_range : None, "auto" or (low, high)
        Bounds, either of them None, that no prediction, interval or draw leaves. "auto" recognises counts.
    noise : "constant", "varying", "robust" or "auto"
        "varying" learns a formula for its size, "robust" leaves outliers out, and "auto" does either where it pays.
    law : str or None
        An expression in the columns, such as "vmax * conc / (km + conc)", which becomes the model's mean. Any other
        name is a constant, which is fitted with no starting value; k[column] has one value for each level. The kernel
        then fits what the law misses. `target_transform` may be "log", to compare the logs of the law and the target.

    Attributes
    ----------
    {_ATTRIBUTES}
    """

    _: KW_ONLY
    target_transform: TargetTransform = None
    target_range: Any = None
    noise: Any = "constant"
    law: str | None = None


@dataclass(repr=False, eq=False)
class KernelNetworkClassifier(Classifier, Explaining, KernelNetwork):
    __doc__ = f"""Regularized least-squares classification, one output per class, with calibrated probabilities.

    Parameters
    ----------
    {_PARAMETERS}
    loss : "squared" or "squared_hinge"
        The hinge ignores rows beyond the margin, which suits nearly separable classes.
    class_weight : None, "balanced" or dict
        Multiplies each row's weight, in the fit and in the calibration.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, in the order of the columns of `predict_proba`.
    {_ATTRIBUTES}
    """

    _: KW_ONLY
    loss: str = "squared"
    class_weight: Any = None
