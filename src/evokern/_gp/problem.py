"""The training data as the solvers see it, and how predictions on it are judged."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from evokern._gp.noise import Noise
from evokern._gp.observations import Observations
from evokern._gp.validation import Validation
from evokern._likelihoods.softmax import Softmax, class_codes
from evokern._likelihoods.transforms import TargetMap, TargetTransform, moments
from evokern._runtime.caching import cached
from evokern._typing import Floats, Indices
from evokern.kernels._inputs import Inputs

Response = TargetMap | Softmax

# (predictions, targets, weights) -> error, where lower is better. For classes, the first two are shares that sum to 1.
Metric = Callable[[Floats, Floats, Floats], float]


@dataclass(frozen=True, eq=False)
class Problem:
    """`targets` is (rows, targets) in the user's units, or (rows, classes) with each row's share of each class.

    `metric` is a function, or one of the names that `Conventions` describes, or "mse" in the targets' own units.
    `typical_weight` is the weight of one ordinary row, before any copies were merged; `unmerged` holds the
    rows from before that. `weights` say how much each row's error counts. Unless there is a `noise_model`, they are
    also the rows' precisions. `errors` are the known standard errors of one observation of a single target.
    """

    inputs: Inputs
    targets: Floats
    weights: Floats
    validation: Validation
    is_classification: bool = False
    fit_intercept: bool | Literal["mean"] = True
    metric: str | Metric = "rmse"
    typical_weight: float = 1.0
    unmerged: Observations | None = None
    noise_model: Noise | None = None
    errors: Floats | None = None
    _maps: dict[TargetTransform, TargetMap] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def intercept(self) -> bool:
        return self.fit_intercept is True

    @property
    def noise(self) -> Noise:
        return self.noise_model or Noise(self.weights)

    @cached
    def trust(self) -> Floats:
        """Each row's precision over its weight."""
        return self.noise.precisions / self.weights if self.noise_model else np.broadcast_to(1.0, len(self))

    def reweighted(self, trust: Floats) -> "Problem":
        """With these factors on the rows' precisions, and without the rows where that is 0."""
        rows = np.flatnonzero(trust)
        problem = replace(self, noise_model=None if (trust[rows] == 1).all() else Noise(self.weights * trust))
        return problem if len(rows) == len(self) else problem.subset(rows)

    @property
    def n_outputs(self) -> int:
        """Two classes share one."""
        return 1 if self.is_classification and self.targets.shape[1] == 2 else self.targets.shape[1]

    def subset(self, rows: Indices) -> "Problem":
        """Some of the rows, in increasing order."""
        inputs, validation = self.inputs.take(rows), self.validation.restrict(rows)
        return replace(
            self,
            inputs=inputs,
            targets=self.targets[rows],
            weights=self.weights[rows],
            validation=validation,
            unmerged=self.unmerged and self.unmerged.of(rows),
            noise_model=self.noise_model and self.noise_model.take(rows),
            errors=None if self.errors is None else self.errors[rows],
        )

    @cached
    def observed(self) -> Observations:
        """Every row as it was given."""
        return self.observations(np.arange(len(self)))

    def observations(self, rows: Indices) -> Observations:
        if self.unmerged:
            return self.unmerged.of(rows)
        return Observations(np.arange(len(rows)), self.targets[rows], self.weights[rows])

    def encoded(self, transform: TargetTransform, targets: Floats | None = None) -> Floats:
        """What the network's outputs are fitted to: the problem's own targets, or others on their scale."""
        targets = self.targets if targets is None else targets
        return class_codes(targets) if self.is_classification else self.target_map(transform).encode(targets)

    def scatter(self, transform: TargetTransform) -> tuple[Floats | float, int]:
        """Each output's weighted sum of squares within merged rows, and how many rows merging took away."""
        if not (seen := self.unmerged):
            return 0.0, 0
        own = self.encoded(transform, seen.targets)
        precisions = seen.weights * self.trust[seen.rows]
        return precisions @ (own - self.encoded(transform)[seen.rows]) ** 2, len(seen.rows) - len(self)

    def response(
        self,
        outputs: Floats,
        transform: TargetTransform,
        rows: Indices | None = None,
        variances: Floats | None = None,
        alpha: float = 0.0,
    ) -> Response:
        """The map from outputs to predictions, calibrated on held-out outputs and their `variances` under `alpha`."""
        rows = self.validation.rows if rows is None else rows
        if self.is_classification:
            return Softmax.learn(outputs, self.targets[rows], self.weights[rows], temperature_only=not self.intercept)
        noises = self.noise.diagonal(alpha, rows)
        shares = None if variances is None else noises / (noises + np.abs(variances) + 1e-300)
        return self.target_map(transform).calibrated(outputs, self.targets[rows], self.weights[rows], shares)

    def predictions(self, outputs: Floats, transform: TargetTransform, rows: Indices | None = None) -> Floats:
        return self.response(outputs, transform, rows).predict(outputs)

    def error_of_outputs(self, outputs: Floats, transform: TargetTransform, rows: Indices | None = None) -> float:
        """The metric on held-out outputs, by default those of the validation rows. Infinite if any is not finite."""
        rows = self.validation.rows if rows is None else rows
        if not np.isfinite(outputs).all():
            return np.inf
        if self.is_classification and self.metric == "output_mse":
            return _mean_square((outputs - class_codes(self.targets[rows])) / 2, self.weights[rows])
        if self.is_classification and self.metric == "error_rate" and not self.intercept:
            # A temperature cannot change the winning class, so calibration is skipped.
            return self.error(outputs * [-1, 1] if outputs.shape[1] == 1 else outputs, rows)
        return self.error(self.predictions(outputs, transform, rows), rows)

    def error(self, predictions: Floats, rows: Indices | None = None) -> float:
        rows = self.validation.rows if rows is None else rows
        targets, weights = self.targets[rows], self.weights[rows]
        if callable(self.metric):
            error = self.metric(predictions, targets, weights)
        elif self.metric == "error_rate":
            error = weights @ (1 - targets[np.arange(len(rows)), predictions.argmax(axis=1)]) / weights.sum()
        else:
            error = _mean_square((predictions - targets) / (1.0 if self.metric == "mse" else self.units), weights)
            error = np.sqrt(error) if self.metric == "rmse" else error
        return float(error) if np.isfinite(error) else np.inf

    @cached
    def units(self) -> Floats:
        """What makes errors on different targets comparable."""
        return np.ones(self.targets.shape[1]) if self.is_classification else moments(self.targets, self.weights)[1]

    @cached
    def distinct(self) -> tuple[Inputs, Indices]:
        """The distinct rows of inputs, and each row's place among them."""
        table = self.inputs.table
        strings = [np.unique(column, return_inverse=True)[1] for column in table.strings.values()]
        bits = np.column_stack([table.values, *strings]).view(np.int64)  # so that one gap equals another
        _, first, places = np.unique(bits, axis=0, return_index=True, return_inverse=True)
        order = np.argsort(first)  # as in the table, so that a fold in one piece stays nearly so
        return self.inputs.take(first[order]), np.argsort(order)[places.ravel()]

    def target_map(self, transform: TargetTransform) -> TargetMap:
        if transform not in self._maps:
            centred = self.fit_intercept is not False
            self._maps[transform] = TargetMap.learn(self.targets, self.weights, transform, centred=centred)
        return self._maps[transform]


def _mean_square(residuals: Floats, weights: Floats) -> float:
    return float((weights @ residuals**2).mean() / weights.sum())
