"""What the report and the notebook view lead with: the verdict, the effects and the noise."""

from functools import partial
from typing import Any

from evokern import plots
from evokern._explaining.classical.comparing import comparison
from evokern._explaining.classical.table import analyses_of
from evokern._explaining.effects import REAL
from evokern._explaining.naming import column_names, listed, target_names
from evokern._explaining.summaries import idle_columns, leads_words, notable_effects
from evokern._explaining.verdict import verdict_of, verdict_words
from evokern._likelihoods.transforms import TargetMap
from evokern._model.describing import describe_noise
from evokern._model.model import Model
from evokern._report.figures import image

_MOST_EFFECTS = 12


def findings(model: Model) -> dict[str, Any]:
    verdict, names = verdict_of(model), column_names(model)
    notable = notable_effects(model) if verdict.found else []
    idle = [names[j] for j in idle_columns(model)] if verdict.found else []
    return {
        "found": verdict.found,
        "verdict": verdict_words(model, verdict),
        "effects": notable[:_MOST_EFFECTS],
        "has_interactions": any(len(line.effect.positions) > 1 for line in notable[:_MOST_EFFECTS]),
        "has_unsure": any(line.effect.verdict == "unsure" for line in notable[:_MOST_EFFECTS]),
        "is_transformed": _transformed_weight(model) > 0.5,
        "real": REAL,
        "leads": "" if verdict.found else leads_words(model),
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


def _transformed_weight(model: Model) -> float:
    responses = (member.response for member in model.blend.members)
    return float(model.blend.weights @ [isinstance(each, TargetMap) and each.floor is not None for each in responses])
