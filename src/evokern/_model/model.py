"""All that a fit learns, as one value."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from evokern._gp.candidate import Candidate
from evokern._gp.noise import LearnedNoise
from evokern._gp.problem import Problem
from evokern._laws.law import Law
from evokern._likelihoods.latent import Latent
from evokern._model.blend import Blend
from evokern._model.census import NO_CENSUS, Census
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
    rows: Rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """`blend` predicts, and `networks` are its members in order. `best` is the formula shown, and need not be one."""

    schema: Schema
    classes: Array | None  # None for a regression
    is_flat: bool  # whether a regression's y had one dimension
    target_names: tuple[str, ...]  # if a regression's y had any
    blend: Blend
    networks: tuple[FittedNetwork, ...]
    best: FittedNetwork
    optimism: float  # the share by which a search shrank the held-out residuals
    census: Census = NO_CENSUS
    noise: LearnedNoise
    rows: Rows
    whole: Problem  # the training rows
    problem: Problem  # the same without their outliers
    has_all_rows: bool  # of a large table, those two hold only a sample
    file_format: dict[str, Any] = field(default_factory=dict)  # of the file that the command line fitted it to

    @property
    def statistics(self) -> Statistics:
        return self.blend.members[0].network.centres.statistics

    @property
    def width(self) -> int:
        """The number of targets or classes."""
        return self.blend.actual.shape[1]

    @property
    def law(self) -> Law | None:
        """The user's, which is the mean of every member."""
        mean = self.blend.members[0].network.mean
        return mean if isinstance(mean, Law) else None

    def predict(self, table: Table) -> Floats:
        """Target values or class probabilities, shape (rows, width)."""
        return self.blend.predict(table)

    def latents(self, table: Table) -> list[Latent]:
        """What the members believe of each target, which that target's likelihood turns into a distribution."""
        return self.blend.latents(table)

    def independent_parts(self) -> list[tuple["Model", Floats]]:
        """The noise-free function is the sum of these models' functions, each times its loading on every target."""
        return [(self, np.ones(self.width))]

    def source_of(self, target: int) -> tuple["Model", int]:
        """The model that was fitted to the rows where a target is known, and the target's position in it."""
        return self, target

    def alone(self, network: FittedNetwork) -> "Model":
        own = {"blend": network.blend, "networks": (network,), "best": network, "rows": network.rows}
        return replace(self, **own, optimism=0.0, census=NO_CENSUS, file_format={})  # type: ignore[arg-type]
