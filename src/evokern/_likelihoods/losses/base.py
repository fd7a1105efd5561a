"""What solvers, scores and searches ask of a loss."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

from evokern._typing import Floats


class LeastSquares(NamedTuple):
    """A loss near some outputs f, as curvature * (targets - f)^2 / 2. Each array has an entry for each row."""

    targets: Floats
    curvature: Floats
    curvature_slope: Floats  # its derivative in f


class Loss(ABC):
    """The loss of each output on its own, given the targets as `Problem.encoded` has them."""

    # A quadratic loss takes one solve for all outputs, and has its held-out outputs and its evidence in closed form.
    # Any other is minimised by Newton's method, one output at a time.
    is_quadratic: ClassVar[bool] = False
    # A search that is free to choose tries it on these tasks, up to this many outputs.
    tasks: ClassVar[tuple[str, ...]]
    most_outputs: ClassVar[float] = math.inf

    @abstractmethod
    def least_squares(self, targets: Floats, outputs: Floats) -> LeastSquares:
        """The second-order expansion around `outputs`."""

    def clipped(self, outputs: Floats) -> Floats:
        """Within the range where they affect the loss. Newton's method has converged when these stand still."""
        return outputs

    def residuals(self, targets: Floats, outputs: Floats) -> Floats:
        """How far held-out outputs fall short."""
        return targets - outputs
