"""Nested cross-validation: the whole search, and tuned standard kernels beside it, tested on rows that none saw."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn import metrics
from sklearn.base import clone, is_classifier
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold

from evokern._decisions import binary_measures, roc_auc
from evokern._estimators.evolved_base import EvolvedKernel
from evokern._fitting.chronology import whole_time_folds
from evokern._fitting.interruption import INTERRUPTED
from evokern._fitting.preparation import LeftOutWarning
from evokern._fitting.repeats import merge_copies
from evokern._gp.validation import Split
from evokern._likelihoods.transforms import moments
from evokern._runtime.warning import warn
from evokern._tables.names import KindOverrides
from evokern._tables.schema import Schema
from evokern._typing import Array, Floats, Indices
from evokern.kernels import Gaussian, Kernel, Linear, Polynomial
from evokern.search import Candidate, Result, Search, Survey
from evokern.search._base import State

SEARCH = "search"

COVERAGE = 0.9

_FEWEST_TO_TRAIN = 10  # the search inside a fold validates on its rows too
_LEAST_PROBABILITY = 1e-15  # keeps the log loss finite for a class that the training rows lacked


@dataclass(frozen=True, eq=False)
class Dataset:
    """The arguments of `fit`."""

    X: pd.DataFrame
    y: Array
    weights: Floats | None = None
    groups: Array | None = None
    target_names: tuple[str, ...] = ()
    errors: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices) -> "Dataset":
        weights, groups, errors = (
            each if each is None else each[rows] for each in (self.weights, self.groups, self.errors)
        )
        return Dataset(self.X.iloc[rows], self.y[rows], weights, groups, self.target_names, errors)

    def fit(self, model: EvolvedKernel) -> EvolvedKernel:
        known = {} if self.errors is None else {"y_std": self.errors}
        return model.fit(self.X, self.y, sample_weight=self.weights, groups=self.groups, **known)

    def by_target(self) -> tuple[Floats, Floats]:
        """A regression's targets and each cell's weight, both of shape (targets, rows). A gap is 0 in both."""
        targets = self.y.reshape(len(self), -1).T
        return np.nan_to_num(targets), (1.0 if self.weights is None else self.weights) * ~np.isnan(targets)


class Decision(NamedTuple):
    """Of two classes, `positive` is chosen where its probability is at least `threshold`."""

    positive: Any
    threshold: float

    def of(self, classes: Array, probabilities: Floats) -> Array:
        index = classes.tolist().index(self.positive)
        return classes[np.where(probabilities[:, index] >= self.threshold, index, 1 - index)]


class Fold(NamedTuple):
    kernel: Kernel  # the search's best
    measures: dict[str, dict[str, float]]  # by model, then by measure
    decided: Array | None  # the class that the search gives each test row


def outer_folds(
    data: Dataset,
    count: int,
    seed: int,
    *,
    classify: bool,
    times: Array | None = None,
    kinds: KindOverrides | None = None,
) -> list[Split]:
    """Training and test rows: later rows if there are sorted `times`, else whole groups if any, else shuffled rows."""
    if count < 2:
        raise ValueError(f"Cross-validation needs at least 2 folds; got {count}.")
    if not _are_enough(len(data), count, in_order=times is not None):
        raise ValueError(f"{len(data)} rows are too few for {count} folds.")
    if times is not None:
        folds = _later_rows(times, count)
    elif data.groups is not None:
        folds = _whole_groups(data.groups, count, seed)
    else:
        folds = _shuffled_rows(data, count, seed, classify, kinds)
    for number, (train, _) in enumerate(folds, 1):
        if classify and len(classes := pd.unique(data.y[train]).tolist()) < 2:
            raise ValueError(f"Fold {number} would train on the class {classes[0]!r} alone, and needs two.")
    return folds


def _are_enough(rows: int, count: int, in_order: bool = False) -> bool:
    """Folds may test on single rows if that leaves enough to train on. In order, the first trains on one fold's."""
    return rows >= 2 * (count + 1) or (not in_order and rows >= count and rows * (1 - 1 / count) >= _FEWEST_TO_TRAIN)


def _later_rows(times: Array, count: int) -> list[Split]:
    folds = whole_time_folds(times, count, _FEWEST_TO_TRAIN)
    if len(folds) < 2:
        raise ValueError("So many rows share a time that there are not two folds to test on.")
    if len(folds) < count:
        warn(f"Rows that share a time stay together, so there are only {len(folds)} folds.")
    return folds


def _whole_groups(groups: Array, count: int, seed: int) -> list[Split]:
    codes, labels = pd.factorize(groups)
    if len(labels) < 4:
        raise ValueError(f"Nested validation by group needs at least 4 groups, and there are {len(labels)}.")
    if len(labels) < count:
        warn(f"There are only {len(labels)} groups, so there are as many folds.")
    return list(GroupKFold(min(count, len(labels)), shuffle=True, random_state=seed).split(codes, groups=codes))


def _shuffled_rows(data: Dataset, count: int, seed: int, classify: bool, kinds: KindOverrides | None) -> list[Split]:
    """A row and its copies go to one side, or the test would be of memory."""
    targets = (pd.factorize(data.y)[0] if classify else data.y).reshape(len(data), -1).astype(float)
    merged = merge_copies(Schema.infer(data.X, kinds).encode(data.X), targets)
    y = data.y[np.unique(merged, return_index=True)[1]]
    if not _are_enough(len(y), count):
        raise ValueError(f"Without their copies, {len(y)} rows are too few for {count} folds.")
    can_stratify = classify and np.unique(y, return_counts=True)[1].max() >= count
    splits = (StratifiedKFold if can_stratify else KFold)(count, shuffle=True, random_state=seed).split(y, y)
    return [(np.flatnonzero(np.isin(merged, train)), np.flatnonzero(np.isin(merged, test))) for train, test in splits]


def evaluate_fold(
    model: EvolvedKernel, data: Dataset, train_rows: Indices, test_rows: Indices, decision: Decision | None = None
) -> Fold:
    """Fit a clone of the model, and the baselines, to the training rows; measure them all on the test rows."""
    train, test = data.take(train_rows), data.take(test_rows)
    searched = _fit_in_full(clone(model), train)
    models = {SEARCH: searched, **fit_baselines(searched, train)}
    measures = {name: measure(each, test, decision) for name, each in models.items()}
    if not is_classifier(searched):
        return Fold(searched.kernel_, measures, None)
    return Fold(searched.kernel_, measures, _decided(searched.classes_, searched.predict_proba(test.X), decision))


def confusion_table(data: Dataset, splits: list[Split], folds: list[Fold]) -> pd.DataFrame:
    """The weight of all folds' test rows, with a row for each actual class and a column for each that was decided."""
    tested, classes = data.take(np.concatenate([test for _, test in splits])), np.unique(data.y)
    actual, decided = (classes.searchsorted(y) for y in (tested.y, np.concatenate([fold.decided for fold in folds])))
    counts = metrics.confusion_matrix(actual, decided, labels=range(len(classes)), sample_weight=tested.weights)
    return pd.DataFrame(counts, classes, classes)


def fit_baselines(searched: EvolvedKernel, train: Dataset) -> dict[str, Any]:
    """The standard kernels, with an intercept and standardised inputs, and a constant.

    Each is tuned with the validation, weights and scoring that the search had, and with no limit on time.
    """
    plain = {"loss": "squared"} if is_classifier(searched) else {"target_transform": None, "noise": "constant"}
    template = clone(searched).set_params(
        scaling="standard", fit_intercept=True, ensemble_size=1, time_budget=None, verbose=0, **plain
    )
    usable = sum(kind in Gaussian._accepts for kind in searched.kinds_.values())
    models = {
        name: _fit_in_full(clone(template).set_params(search=_BestOf(kernels)), train)
        for name, kernels in (_standard_kernels(usable) if usable else {}).items()  # none of them reads strings
    }
    if not is_classifier(searched):
        return models | {"constant": _Normal(train)}
    return models | {"constant": DummyClassifier().fit(train.X, train.y, sample_weight=train.weights)}


def measure(model: Any, test: Dataset, decision: Decision | None = None) -> dict[str, float]:
    """The main measure comes first."""
    if hasattr(model, "classes_"):
        return _class_measures(model.classes_, model.predict_proba(test.X), test, decision)
    (actual, weights), predicted = test.by_target(), model.predict(test.X).reshape(len(test), -1).T
    low, high = model.predict_interval(test.X, COVERAGE).reshape(len(test), -1, 2).T
    counted = slice(None) if test.weights is None else test.weights > 0  # the others' densities may be infinite
    densities = model.log_density(test.X, test.y)[counted]
    distribution = {
        "log_density": float(np.average(densities, weights=None if test.weights is None else test.weights[counted])),
        "coverage": float(np.average((low <= actual) & (actual <= high), weights=weights)),
    }

    def each_target(metric: Callable[..., float], fewest: int = 1) -> Floats:
        columns = zip(actual, predicted, weights, strict=True)
        return np.array(
            [metric(y, guess, sample_weight=w) if sum(w > 0) >= fewest else np.nan for y, guess, w in columns]
        )

    errors, r2 = each_target(metrics.root_mean_squared_error), pd.Series(each_target(metrics.r2_score, 2)).mean()
    if len(errors) > 1:  # each target has its own units, so only R^2 can be averaged
        names = (f"rmse_{name}" for name in test.target_names)
        return {"r2": r2} | dict(zip(names, errors, strict=True)) | distribution
    return {"rmse": errors[0], "mae": each_target(metrics.mean_absolute_error)[0], "r2": r2} | distribution


def _class_measures(
    classes: Array, probabilities: Floats, test: Dataset, decision: Decision | None
) -> dict[str, float]:
    is_actual = test.y[:, None] == classes  # all false in the row of a class that the model never saw
    is_wrong, detection = _decided(classes, probabilities, decision) != test.y, {}
    if decision is not None:
        is_positive, probability = test.y == decision.positive, probabilities @ (classes == decision.positive)
        detection = binary_measures(is_positive, probability, decision.threshold, test.weights)
    surprise = -np.log(np.maximum((probabilities * is_actual).sum(axis=1), _LEAST_PROBABILITY))
    error_rate, log_loss = (float(np.average(values, weights=test.weights)) for values in (is_wrong, surprise))
    area = roc_auc(is_actual, probabilities, test.weights)
    return {"error_rate": error_rate, "log_loss": log_loss, "roc_auc": area, **detection}


def _decided(classes: Array, probabilities: Floats, decision: Decision | None) -> Array:
    return decision.of(classes, probabilities) if decision else classes[probabilities.argmax(axis=1)]


def _fit_in_full(model: EvolvedKernel, train: Dataset) -> EvolvedKernel:
    """Ctrl-C only ends one search early, but a comparison with that search would be unfair, so it ends them all."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", INTERRUPTED)
        warnings.filterwarnings("ignore", category=LeftOutWarning)  # a rare value may be absent from a fold
        train.fit(model)
    if model.stop_reason_ == "interrupted":
        raise KeyboardInterrupt
    return model


def _standard_kernels(n_columns: int) -> dict[str, list[Kernel]]:
    typical = n_columns**0.5  # the length of a standardised row
    return {
        "gaussian": [Gaussian(width=typical * 2.0**power) for power in (-6, -5, -4, -3, -2, -1, -0.5, 0, 0.5, 1, 2, 4)],
        "polynomial": [
            Polynomial(degree=degree, offset=1.0, width=typical * factor)
            for degree in (2, 3, 5)
            for factor in (0.5, 1.5, 4.0)
        ],
        "linear": [Linear()],
    }


class _Normal:
    """Each target's training mean and deviation, whatever the inputs."""

    def __init__(self, train: Dataset) -> None:
        pairs = zip(*train.by_target(), strict=True)
        found = [moments(values[weights > 0, None], weights[weights > 0]) for values, weights in pairs]
        self._distribution = norm(*np.hstack(found))

    def predict(self, X: pd.DataFrame) -> Floats:
        return np.tile(self._distribution.mean(), (len(X), 1))

    def predict_interval(self, X: pd.DataFrame, coverage: float) -> Floats:
        return np.tile(np.transpose(self._distribution.interval(coverage)), (len(X), 1, 1))

    def log_density(self, X: pd.DataFrame, y: Floats) -> Floats:
        return np.nansum(self._distribution.logpdf(y.reshape(len(X), -1)), axis=1)


class _BestOf(Search):
    """Scores some kernels once, each with a freely chosen ridge."""

    generations = 1

    def __init__(self, kernels: Sequence[Kernel]) -> None:
        self.kernels = kernels

    def start(self, survey: Survey, rng: np.random.Generator) -> State:
        return {}

    def ask(self, state: State, survey: Survey, rng: np.random.Generator) -> list[Candidate]:
        return [Candidate(survey.resolve(kernel)) for kernel in self.kernels]

    def tell(self, state: State, results: list[Result]) -> dict[str, float]:
        return {}
