"""The contract between a search strategy and the driver."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from evokern._gp.candidate import Candidate, Result
from evokern._gp.periods import with_periods
from evokern._likelihoods.transforms import TargetTransform
from evokern._typing import Floats
from evokern.kernels import Kernel, parse
from evokern.kernels._columns import Label
from evokern.kernels._statistics import Scaling, Statistics

_WORK_PER_ROW, _MOST_WORK = 0.7, 700.0

# Plain data, so that it can be checkpointed: dicts with string keys, lists, tuples, numbers, strings, None, arrays,
# kernels, candidates and results.
State = dict[str, Any]

# Given every individual's score, where lower is better, the index of one parent.
SelectionScheme = Callable[[Floats, np.random.Generator], int]


@dataclass(frozen=True)
class Conventions:
    """What a search means by the estimator's "auto" and None."""

    scaling: Scaling = None
    # "mean" centres a regression's targets and gives a classifier no bias.
    fit_intercept: bool | Literal["mean"] = True
    # Shuffled folds, drawn once per search; None is leave-one-out.
    folds: int | None = None
    # "rmse" is relative to the target's deviation, or is that of calibrated class probabilities. "output_mse" is the
    # mean squared error of the raw outputs, against 0/1 codes for classes.
    regression_metric: Literal["rmse", "output_mse"] = "rmse"
    classification_metric: Literal["rmse", "error_rate", "output_mse"] = "rmse"
    ensemble_size: int = 1
    # A ridge that evolves can settle where an indefinite kernel makes the system singular, and must be moved.
    evolves_ridge: bool = False
    # Tuned candidates are costly, so the search sees fewer rows of a large table.
    tunes_constants: bool = False
    # With no `cv` or `groups`, a table that is a time series is validated on forecasts too.
    forecasts_series: bool = False
    # Where the problem has an evidence, that and not the validation error scores the tuned candidates.
    prefers_evidence: bool = False


class Effort(NamedTuple):
    """When a search of no set length ends: at `work`, or once `patience` generations have not gained `clear_gain`."""

    work: float
    patience: int = 4
    clear_gain: float = 0.002  # as a share of the score


@dataclass(frozen=True, eq=False)
class Survey:
    """What a strategy may know about the table. It holds no rows.

    Attributes
    ----------
    task, n_rows
        Whether it is a regression or a classification, and how many rows the search sees.
    columns
        The kind of each usable column, by name or position.
    association
        For each of them, the share of the target's variance that it explains alone.
    periods
        For the columns along which the target seems to repeat, the likeliest periods.
    losses, target_transforms
        Those that candidates may use. A candidate that names another is given the first.
    has_repeats
        Whether rows with the same inputs are common enough for a `Same` term.
    """

    task: Literal["regression", "classification"]
    n_rows: int
    columns: dict[Label, str]
    _statistics: Statistics = field(repr=False)
    association: dict[Label, float] = field(default_factory=dict)
    periods: dict[Label, tuple[float, ...]] = field(default_factory=dict)
    losses: tuple[str, ...] = ("squared",)
    target_transforms: tuple[TargetTransform, ...] = (None,)
    has_repeats: bool = False
    _descriptor_odds: dict[Label, Floats] = field(default_factory=dict, repr=False)

    def resolve(self, kernel: Kernel | str) -> Kernel:
        """Check a kernel or formula against the table, and set the constants that it leaves out."""
        if not isinstance(kernel, Kernel | str):
            raise TypeError(f"Expected a kernel or its formula; got {kernel!r}.")
        kernel, statistics = parse(kernel) if isinstance(kernel, str) else kernel, self._statistics
        timed = with_periods(kernel, statistics, lambda position: self.periods.get(statistics.labels[position], ()))
        return timed._resolve(statistics)

    def _permitted(self, candidate: Candidate) -> Candidate:
        """With the user's loss and target transform, if its own are not among those that it may use."""
        if candidate.loss not in self.losses:
            candidate = replace(candidate, loss=self.losses[0])
        if candidate.target_transform not in self.target_transforms:
            candidate = replace(candidate, target_transform=self.target_transforms[0])
        return candidate


class Search(BaseEstimator, ABC):
    """A strategy that proposes candidates and is told how they did.

    The object holds only settings. All that changes during a run is in the state, and all randomness comes from the
    generator it is handed, so the driver can cache, parallelise, stop, checkpoint and resume any strategy.
    """

    _conventions: ClassVar[Conventions] = Conventions()

    # How many generations to run, the initial one included; None lets the driver stop by work done and progress.
    generations: int | None

    @property
    def _samples(self) -> bool:
        """Whether formulas sampled from the posterior join its finalists, on a small table."""
        return False

    @abstractmethod
    def start(self, survey: Survey, rng: np.random.Generator) -> State:
        """Check the settings and return the initial state."""

    @abstractmethod
    def ask(self, state: State, survey: Survey, rng: np.random.Generator) -> list[Candidate]:
        """The next batch to score. Repeats are answered from a cache; an empty batch ends the search."""

    @abstractmethod
    def tell(self, state: State, results: list[Result]) -> dict[str, float] | None:
        """Take in the batch's results, in order, and return any extra columns for this generation in `history_`."""

    def conclude(self, state: State) -> Candidate | None:
        """The winner, which is scored once more; None takes the best score seen. It must leave the state as it is."""
        return None

    def _effort(self, survey: Survey) -> Effort:
        return Effort(min(_MOST_WORK, _WORK_PER_ROW * survey.n_rows))

    def _could_have_found(self, candidate: Candidate) -> bool:
        """Whether the settings allow a finalist with a term that the fit has added."""
        return False

    def _is_preparing(self, state: State) -> bool:
        """Whether the batch just asked for only prepares the search: it is no generation, and cannot win."""
        return False

    def _check_count(self, name: str, minimum: int) -> None:
        value = getattr(self, name)
        if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < minimum:
            raise ValueError(f"{type(self).__name__}: {name} must be a whole number from {minimum} up; got {value!r}.")

    def _check_share(self, name: str) -> None:
        value = getattr(self, name)
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            raise ValueError(f"{type(self).__name__}: {name} must be between 0 and 1; got {value!r}.")
