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

# The experimenter's terms, which are sampled on small tables.


class TermPrior(NamedTuple):
    """A size is the log of a term's variance over that of the noise, and scatters by 1 around the formula's level."""

    # Sometimes no column matters. Often all do, since someone chose them; and otherwise about half.
    no_columns: float = 0.2
    all_columns: float = 0.2
    # The odds of an interaction, by heredity (Chipman 1996): with all its columns active, all but one, or fewer. The
    # last two are shared among the columns, so that a wide table does not expect more surprises than a narrow one.
    children: float = 1.0
    cousins: float = 0.25
    orphans: float = 0.05
    triples: float = 0.1  # a factor on those odds
    # An effect that is worth a run is a few times the noise, and each further column in a term makes it smaller.
    size: float = 1.5
    common_spread: float = 1.5
    per_order: float = 1.0
    # The chance that a main effect or an interaction is straight. A curve adds less than its line, as a parabola.
    straight: float = 0.4
    straight_pair: float = 0.7
    bend: float = -0.5
    wide: float = 0.65
    unwarped: float = 0.7  # that a column acts on the scale on which its values are spaced: as it is, or in logs
    # A smoother over the active columns takes what no short list of terms can. Its widths are logs of deviations.
    smooth: float = 0.2
    smooth_size: float = 1.0
    width: float = 1.0
    width_spread: float = 0.6
    # Replicates may share an error, the lack of fit. It is mostly about as large as the noise, but has heavy tails.
    rough: float = 0.1
    rough_spread: float = 1.3
    transformed: float = 0.3  # the odds of each transform of the target against none
