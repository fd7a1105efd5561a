"""How targets scatter around a network's outputs, by the name that `loss` gives."""

from evokern._inference.likelihoods.base import Likelihood
from evokern._inference.likelihoods.hinge import SquaredHinge
from evokern._inference.likelihoods.squared import Squared

LIKELIHOODS: dict[str, Likelihood] = {"squared": Squared(), "squared_hinge": SquaredHinge()}
