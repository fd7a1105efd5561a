"""How targets scatter around a network's outputs, by the name that `loss` gives."""

from evokern._likelihoods.losses.base import Loss
from evokern._likelihoods.losses.hinge import SquaredHinge
from evokern._likelihoods.losses.squared import Squared

LOSSES: dict[str, Loss] = {"squared": Squared(), "squared_hinge": SquaredHinge()}
