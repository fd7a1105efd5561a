"""What the report and the notebook view lead with: the verdict, the effects and the noise."""

from functools import partial
from typing import Any

from evokern import plots
from evokern._explaining.classical.comparing import comparison
from evokern._explaining.classical.table import analyses_of
from evokern._explaining.effects import effects_of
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
    return {
        "found": verdict.found,
        "verdict": verdict_words(model, verdict),
        "effects": [(effect, [names[j] for j in effect.positions]) for effect in notable[:_MOST_EFFECTS]],
        "n_effects": len(notable),
        "idle": listed(idle, 8) if idle else None,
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
