"""What the tuned fit believes before it sees any rows, and why."""

import math
from typing import NamedTuple


class TruncatedNormal(NamedTuple):
    """A prior of this `deviation` on a constant's offset from its typical value, cut off at `low` and `high`.

    The offset of a positive constant is the log of its ratio to the typical value. That of a signed one is the
    difference, in its own unit.
    """

    deviation: float
    low: float
    high: float
    signed: bool = False


# The constants of a kernel.

# A width or a period is usually within a factor of 7 of what its column suggests. At the far end the column is idle.
LENGTH = TruncatedNormal(2.0, -9.0, 9.0)
# The terms of a sum can differ in size by many decades, and one that is not needed must be able to vanish.
AMPLITUDE = TruncatedNormal(5.0, -24.0, 6.0)
# In a combination of standardised columns, each counts about as much as the others, in either direction.
COMBINATION_WEIGHT = TruncatedNormal(1.0, -30.0, 30.0, signed=True)
# Halfway between the log and the straight line, so that a reciprocal and a square are equally surprising.
TYPICAL_EXPONENT, EXPONENT = 0.5, TruncatedNormal(0.75, -2.5, 2.5, signed=True)

# The logs of one leaf's widths scatter around their own mean, by a variance that is learned. It is expected to be this
# much, a factor of about 2, with as much confidence as so many columns would give.
WIDTH_VARIANCE, WIDTH_CONFIDENCE = 0.56, 3.0
# A label says little, and the few rows at the border of a class are easy to fit. So a classifier's widths start nearly
# equal, and part only as the rows for each column grow.
LEAST_CLASS_WIDTH_VARIANCE, CLASS_WIDTH_VARIANCE_PER_ROW, CLASS_WIDTH_CONFIDENCE = 0.04, 0.0036, 10.0

# The ridge, which is the noise's variance beside a kernel with a unit diagonal.

TYPICAL_RIDGE, LEAST_RIDGE = 0.1, 1e-12  # with less, the rounding of K shows in the evidence
# Nearly flat, since a simulator has no noise and an assay may have little else.
RIDGE = TruncatedNormal(12.0, math.log(LEAST_RIDGE / TYPICAL_RIDGE), 9.0)
# Labels never call for less, and the hinge's Newton steps fail there.
CLASS_RIDGE = TruncatedNormal(5.0, -16.0, 9.0)

# The structure of a formula, as the nats that it takes to spell it out.

NATS_PER_LEAF = 1.5  # that the formula goes on, and with which kind of leaf
COLUMN_CHOICE_SHARE = 0.7  # of the full cost of naming columns, since most choices are near to one another

# The noise. Each is a standard deviation around normal noise of one size.

HEAVINESS = 0.15  # of 1 / the degrees of freedom, so that a handful of them is no surprise
LOG_SKEW = 0.1  # narrow, because a transform of the target has usually taken the skew out
NOISE_SLOPE = 4.0  # of the change in the log variance along a ramp: a sevenfold deviation is no surprise
# Of the logs of a negative binomial's softness, doubt, linear and quadratic terms. It starts close to Poisson's, and
# the last two are vague so that clustered counts can leave it.
TYPICAL_COUNT_TERMS, COUNT_PRECISIONS = (0.5, 0.5, 0.02, 0.02), (1.0, 1.0, 0.1, 0.1)

# The map from a classifier's outputs to probabilities. The shared scale is nearly free, but a single class may have
# few rows, so its own scale and offset are held near the others'.
SCALE_PRECISION, CLASS_SCALE_PRECISION, CLASS_OFFSET_PRECISION = 1e-3, 0.3, 1.0
