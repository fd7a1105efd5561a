"""All that a fit learns, as one value."""

from dataclasses import dataclass, field, replace
from typing import Any

from evokern._gp.candidate import Candidate
from evokern._gp.noise import LearnedNoise
from evokern._gp.problem import Problem
from evokern._model.blend import Blend
from evokern._model.rows import Rows
from evokern._tables.schema import Schema
from evokern._tables.table import Table
from evokern._typing import Array, Floats
from evokern.kernels._statistics import Statistics


@dataclass(frozen=True, eq=False)
class FittedNetwork:
    """One network, calibrated alone as `blend`, with what it takes to fit it again."""

    candidate: Candidate  # with the ridge that was chosen
    solver: str
    centres: int | None
    jitter: float
    blend: Blend
    rows: Rows | None = None  # of a regression, unless the table is large


@dataclass(frozen=True, eq=False)
class Model:
    """`blend` predicts, and `networks` are its members in order. `best` is the formula shown, and need not be one."""

    schema: Schema
    classes: Array | None  # None for a regression
    is_flat: bool  # whether a regression's y had one dimension
    problem: Problem | None  # the training rows, or `Exact.most_rows` of them; files of release 0.1 may have none
    best: FittedNetwork
    networks: tuple[FittedNetwork, ...]
    blend: Blend
    file_format: dict[str, Any] | None = None  # of the file that the command line fitted it to
    optimism: float | None = None  # the share by which its search shrank the held-out residuals, if there was one
    target_names: tuple[str, ...] = ()  # if a regression's y had any
    noise: LearnedNoise = field(default_factory=LearnedNoise)
    rows: Rows | None = None  # a regression's
    whole: Problem | None = None  # `problem` with its outliers, if it has left any out and is no subsample
    # Targets with gaps are fitted one by one: f = sum over p of parts[p]'s one function * loadings[p], each row of
    # `loadings` having an entry per target. The parts are independent. `blend` then gives only the mean of f.
    parts: tuple["Model", ...] = ()
    loadings: Floats | None = None

    @property
    def statistics(self) -> Statistics:
        return self.blend.members[0].network.centres.statistics

    @property
    def width(self) -> int:
        """The number of targets or classes."""
        return self.blend.actual.shape[1]

    def predict(self, table: Table) -> Floats:
        """Target values or class probabilities, shape (rows, width)."""
        return self.blend.predict(table)

    def alone(self, network: FittedNetwork) -> "Model":
        return replace(
            self,
            best=network,
            networks=(network,),
            blend=network.blend,
            file_format=None,
            optimism=None,
            rows=network.rows,
        )
