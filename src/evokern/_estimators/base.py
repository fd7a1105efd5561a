"""What all four estimators share: the settings, and reading X."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from evokern._estimators.explaining import Explaining
from evokern._fitting.preparation import check_groups, check_weights, kept_apart, split_rows, validation_for
from evokern._fitting.repeats import merge_copies
from evokern._inference.candidate import Ridge
from evokern._inference.observations import Observations
from evokern._inference.problem import Problem
from evokern._inference.solvers.methods import SOLVERS
from evokern._model.blend import Blend
from evokern._runtime.resources import memory_in_bytes
from evokern._runtime.warning import warn
from evokern._tables.names import first_few
from evokern._tables.schema import Schema
from evokern._tables.table import LEFT_OUT, Table
from evokern._typing import Array, Floats
from evokern.kernels._columns import Label
from evokern.kernels._inputs import Inputs
from evokern.kernels._statistics import Scaling, Statistics
from evokern.search._base import Conventions


class LeftOutWarning(UserWarning):
    """A column is an identifier or a constant, and the model does not use it."""


@dataclass(kw_only=True, repr=False, eq=False)
class KernelEstimator(Explaining, BaseEstimator, ABC):
    """A dataclass, so that each argument is declared once and inherited."""

    alpha: Any = "auto"
    cv: Any = None
    scaling: Scaling | Literal["auto"] = "auto"
    fit_intercept: bool | str = "auto"
    kinds: Mapping[Label, str] | None = None
    solver: str = "auto"
    n_centers: int | None = None
    memory_limit: float | str | None = None

    _is_classifier: ClassVar[bool]
    if TYPE_CHECKING:
        _blend: Blend = field(init=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_blend")

    @abstractmethod
    def _read_targets(self, y: Any, weights: Floats) -> tuple[Floats, Floats]:
        """Record what `predict` must know of y. Returns `Problem.targets` and the weights, class weights included."""

    @abstractmethod
    def _objective(self) -> tuple[str, str | None]:
        """The loss and the target transform, each checked; "auto" leaves it to the search."""

    def _ridge(self) -> Ridge:
        if isinstance(self.alpha, str) and self.alpha == "auto":
            return None
        is_list = isinstance(self.alpha, list | tuple) or np.ndim(self.alpha) == 1
        choices = list(self.alpha) if is_list else [self.alpha]
        if not choices or not all(isinstance(alpha, Real) and 0 <= float(alpha) < np.inf for alpha in choices):
            raise ValueError(f"alpha must be 'auto', a number from 0 up, or a list of such; got {self.alpha!r}.")
        return tuple(map(float, choices)) if len(choices) > 1 else float(choices[0])

    def _memory(self) -> float:
        """The limit in bytes. This also checks the solver's other settings."""
        check_choice("solver", self.solver, SOLVERS)
        if self.n_centers is not None and not (isinstance(self.n_centers, Integral) and self.n_centers > 1):
            raise ValueError(f"n_centers must be a whole number from 2 up, or None; got {self.n_centers!r}.")
        return memory_in_bytes(self.memory_limit)

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        cv: Any,
        conventions: Conventions,
        named: Iterable[Label] = (),
    ) -> Problem:
        """Check the data and record their columns. `named` lists columns that a formula uses explicitly."""
        check_choice("scaling", self.scaling, ("auto", "standard", "minmax", None))
        check_choice("fit_intercept", self.fit_intercept, ("auto", True, False, "mean"))
        self.__dict__.pop("_blend", None)  # a failed refit must not leave the old model behind new columns
        self.__dict__.pop("_file_format", None)  # the command line's note on the file of the previous fit
        X = _as_table_like(X)
        self._schema = Schema.infer(X, self.kinds)
        validate_data(self, _header(X), y, skip_check_array=True)
        table = self._schema.encode(X)
        y = np.asarray(y)
        if y.dtype.kind == "T":  # NumPy's StringDType, which scikit-learn does not read
            y = y.astype(object)
        if y.ndim == 0 or len(y) != len(table):
            raise ValueError(f"X has {len(table)} rows, but y has {len(y) if y.ndim else 'none'}.")
        targets, weights = self._read_targets(y, check_weights(sample_weight, len(table)))
        groups, kept = check_groups(groups, len(table)), np.flatnonzero(weights)
        if len(kept) < 2:
            raise ValueError("Found 1 sample with a non-zero weight, and a network needs at least 2.")
        if len(kept) < len(table):
            table, targets, weights = table.take(kept), targets[kept], weights[kept]

        scaling = conventions.scaling if self.scaling == "auto" else self.scaling
        statistics = Statistics.learn(table, weights, scaling)
        named_positions = [statistics.position(label) for label in named]
        self._report_left_out(statistics, named_positions)

        splits = split_rows(cv, X, y, groups, self._is_classifier)
        apart = (labels[kept] for labels in kept_apart(cv, splits, groups, len(y)))
        merged = merge_copies(table, targets, apart, named_positions)
        first, totals = np.unique(merged, return_index=True)[1], np.bincount(merged, weights).astype(float)
        unmerged = None
        if len(first) < len(merged):
            order = np.argsort(merged, kind="stable")
            unmerged = None if self._is_classifier else Observations(merged[order], targets[order], weights[order])
            targets = np.column_stack([np.bincount(merged, weights * column) / totals for column in targets.T])
        intercept = conventions.fit_intercept if self.fit_intercept == "auto" else self.fit_intercept
        return Problem(
            inputs=Inputs(table.take(first), statistics),  # a copy, so that the caller may change X
            targets=targets,
            weights=totals,
            validation=validation_for(splits, kept[first], len(y)),
            is_classification=self._is_classifier,
            fit_intercept="mean" if intercept == "mean" else bool(intercept),
            typical_weight=float(weights.mean()),
            unmerged=unmerged,
        )

    def _report_left_out(self, statistics: Statistics, named: list[int]) -> None:
        left_out = {j: kind for j, kind in enumerate(statistics.kinds) if kind in LEFT_OUT and j not in named}
        if len(left_out) == len(statistics.kinds):
            raise ValueError("Every column of X is constant or an identifier, so there is nothing to learn from.")
        self.kinds_ = dict(zip(statistics.labels, statistics.kinds, strict=True))
        chosen = {statistics.position(label) for label in self.kinds or ()}
        if news := [f"{statistics.labels[j]!r} ({kind})" for j, kind in left_out.items() if j not in chosen]:
            warn(f"Left out: {first_few(news)}. Set a column's kind to use it.", LeftOutWarning)

    def _encode(self, X: Any) -> Table:
        check_is_fitted(self)
        X = _as_table_like(X)
        if hasattr(X, "shape") and len(X.shape) == 2:
            validate_data(self, _header(X), reset=False, skip_check_array=True)
        return self._schema.encode(X)


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def _as_table_like(X: Any) -> Any:
    """Lists keep their mixed cells, and anything else that only offers `__array__` becomes one."""
    is_known = hasattr(X, "columns") or hasattr(X, "shape") or isinstance(X, list | tuple)
    return X if is_known else np.asarray(X)


def _header(X: Any) -> Array:
    """What scikit-learn records names from. It refuses labels of mixed types, which here mean positions."""
    labels = list(getattr(X, "columns", ()))
    is_mixed = len({isinstance(label, str) for label in labels}) > 1
    return np.empty((1, len(labels))) if is_mixed else X
