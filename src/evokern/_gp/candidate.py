"""What a search proposes, and what it is told."""

import math
from dataclasses import dataclass, field

from evokern._likelihoods.transforms import TargetTransform
from evokern._typing import Floats
from evokern.kernels import Kernel

Ridge = float | tuple[float, ...] | None


@dataclass(frozen=True)
class Candidate:
    """A network to try.

    Attributes
    ----------
    kernel
        Constants that are left out are set from the data.
    alpha
        The ridge; a tuple to choose from by validation; or None to choose freely.
    loss, target_transform
        As in `KernelNetworkClassifier` and `KernelNetworkRegressor`.
    tuning_steps
        The most gradient steps to spend on the kernel's constants and the ridge before scoring.
    min_rcond
        The candidate fails if the reciprocal condition number of K + alpha I is lower.
    is_baseline
        Marks a structure that was not chosen by its score. These stay among the finalists, for the blend.
    is_tied
        Tuning moves each leaf's widths by one factor, and leaves their ratios as they are.
    cutoff
        A score by evidence that is unlikely to get below this is given up as infinite.
    """

    kernel: Kernel
    alpha: Ridge = None
    loss: str = "squared"
    target_transform: TargetTransform = None
    tuning_steps: int = 0
    min_rcond: float = 0.0
    is_baseline: bool = False
    is_tied: bool = False
    cutoff: float = math.inf


@dataclass(frozen=True, eq=False)
class Result:
    """How a candidate did. Lower is better, and a candidate that could not be solved has an infinite error.

    Attributes
    ----------
    candidate
        With its ridge chosen and its constants tuned.
    error
        The validation error.
    score
        What selection uses: the error plus a charge for the constants that were tuned on the same rows. In the
        default search of a regression it comes from the evidence instead.
    optimism
        That charge, as the share by which each validation residual was enlarged.
    work
        The estimated cost, in billions of floating-point operations. It never depends on the clock.
    relevance
        After tuning, for each leaf in order, how strongly the fit depends on each of its columns.
    held_out
        After tuning, the validation predictions, from which the stack is built.
    slopes
        After tuning, the first output's slope in each column at some training rows; None on a very wide table.
    residual_association
        Likewise, how far the residuals follow each column (on the diagonal) and each pair. Chance gives about 1.
    """

    candidate: Candidate
    error: float = math.inf
    score: float = math.inf
    optimism: float = 0.0
    work: float = 0.0
    relevance: tuple[Floats, ...] = field(default=(), repr=False)
    held_out: Floats | None = field(default=None, repr=False)
    slopes: Floats | None = field(default=None, repr=False)
    residual_association: Floats | None = field(default=None, repr=False)
