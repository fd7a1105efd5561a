"""What the report and the notebook view lead with: the verdict, the effects, the equation and the noise."""

from functools import partial
from typing import Any

from evokern import plots
from evokern._explaining.classical.comparing import comparison
from evokern._explaining.classical.table import analyses_of
from evokern._explaining.effects import effects_of
from evokern._explaining.equations import Equation, equations_of
from evokern._explaining.naming import column_names, listed, target_names
from evokern._explaining.verdict import verdict_of, verdict_words
from evokern._model.describing import describe_noise
from evokern._model.model import Model
from evokern._report.figures import image

_MOST_EFFECTS = 12


def findings(model: Model) -> dict[str, Any]:
    verdict, names = verdict_of(model), column_names(model)
    effects = effects_of(model) if verdict.found else []
    notable = [effect for effect in effects if effect.verdict != "noise"]
    named = {position for effect in notable for position in effect.positions}
    idle = [names[each.positions[0]] for each in effects if len(each.positions) == 1 and each.positions[0] not in named]
    equations = zip(target_names(model), equations_of(model), strict=True) if model.classes is None else ()
    return {
        "found": verdict.found,
        "verdict": verdict_words(model, verdict),
        "effects": [(effect, [names[j] for j in effect.positions]) for effect in notable[:_MOST_EFFECTS]],
        "n_effects": len(notable),
        "idle": listed(idle, 8) if idle else None,
        "equations": [_equation(target, equation) for target, equation in equations if equation],
        "noise": describe_noise(model),
    }


def classical(estimator: Any) -> dict[str, Any] | None:
    model = estimator._model
    if not (analyses := analyses_of(model)):
        return None
    tables = [
        {
            "target": target,
            "rows": analysis.rows,
            "significant": [term.name for term, is_significant in analysis.is_significant.items() if is_significant],
            "remarks": analysis.remarks(),
            "half_normal": analysis.contrasts and image(partial(plots.half_normal, estimator, output=output)),
        }
        for output, (target, analysis) in enumerate(zip(target_names(model), analyses, strict=True))
    ]
    return {"tables": tables, "comparison": comparison(model, analyses)}


def _equation(target: str, equation: Equation) -> dict[str, Any]:
    first, kind = ("Factor", "Power of ") if equation.is_product else ("Constant", "")
    names = [first, *(kind + term for term in equation.terms[1:])]
    rows = zip(names, equation.coefficients, equation.standard_errors, strict=True)
    return {
        "target": target,
        "text": str(equation),
        "error": equation.error,
        "rows": [(name, f"{value:.{equation.digits}g}", f"{error:.2g}") for name, value, error in rows if value],
    }
