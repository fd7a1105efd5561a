"""Records for likelihoods, and for the maps from outputs to predictions."""

from evokern._likelihoods.counts import Counts, NegativeBinomial
from evokern._likelihoods.empirical import Empirical
from evokern._likelihoods.heavy_tailed import HeavyTailed
from evokern._likelihoods.noise_formula import NoiseFormula, Ramp
from evokern._likelihoods.ranges import Range
from evokern._likelihoods.softmax import Softmax
from evokern._likelihoods.student import Student
from evokern._likelihoods.transforms import TargetMap
from evokern._storage.codec import Expectation, Record
from evokern._storage.records.expectations import each, finite, floats, not_negative, optional, positive

_SHARED: dict[str, Expectation] = {"inflation": float, "variation": NoiseFormula, "range": Range}

RECORDS = (
    Record(
        "empirical",
        Empirical,
        {**_SHARED, "z_scores": floats("rows"), "weights": positive("rows")},
        lambda own: len(own.weights) > 0,
    ),
    Record("heavy-tailed", HeavyTailed, {**_SHARED, "shape": Student}),
    Record("counts", Counts, {**_SHARED, "shape": Student, "events": NegativeBinomial}),
    Record(
        "student",
        Student,
        {"freedom": not_negative, "skew": not_negative},
        lambda shape: shape.freedom > 2 and shape.skew > 0,
    ),
    Record(
        "range",
        Range,
        {"low": float, "high": float, "reaches_low": bool, "reaches_high": bool, "is_count": bool},
        lambda limits: limits.low <= limits.high,
    ),
    Record(
        "negative binomial", NegativeBinomial, dict.fromkeys(("softness", "doubt", "linear", "quadratic"), not_negative)
    ),
    Record("ramp", Ramp, {"position": int, "start": float, "stop": float}, lambda ramp: ramp.start <= ramp.stop),
    Record(
        "noise formula",
        NoiseFormula,
        {
            "ramps": each(Ramp, "ramps"),
            "slopes": each(float, "ramps"),
            "centre": float,
            "offset": float,
            "reach": float,
        },
    ),
    Record(
        "target map",
        TargetMap,
        {
            "centre": finite("targets"),
            "unit": positive("targets"),
            "floor": optional(finite("targets")),
            "smearing": optional(finite("targets")),
            "upper_knot": optional(finite("targets")),
            "exponent": float,
            "lower_knot": optional(finite("targets")),
            "scale": optional(positive("targets")),
        },
    ),
    Record("calibration", Softmax, {"scale": finite("classes"), "offset": finite("classes")}),
)
