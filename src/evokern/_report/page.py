"""Filling the templates."""

from collections import Counter
from functools import cache, partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from evokern import __version__, plots
from evokern._explaining.terms import Terms
from evokern._report import figures
from evokern._report.measures import classification_measures, number, percent, regression_measures
from evokern._tables.table import LEFT_OUT
from evokern.kernels._text.outline import outline
from evokern.plots._style import column_names, target_names
from evokern.search._driver import ENDINGS

_MOST_TARGETS, _MOST_TERMS, _TOP_ROWS, _TOP_COLUMNS = 4, 12, 8, 5
_LONGEST_EXACT = 20_000  # characters of a formula


def render_report(model: Any, *, title: str, positive: str | None = None, threshold: float = 0.5) -> str:
    """One page that needs no other file. For two classes, `positive` is called from a probability of `threshold` up."""
    check_is_fitted(model)
    terms, exact = Terms.of(model._model), str(model.kernel_)
    page = _templates().get_template("report.html")
    return page.render(
        _overview(model, terms),
        title=title,
        version=__version__,
        outputs=_outputs(model, positive, threshold),
        importances=figures.image(partial(plots.importances, model, top=12)),
        tree=figures.tree_image(model),
        effects=figures.effect_panels(model, terms),
        scale=_scale(model, terms),
        exact=exact if len(exact) <= _LONGEST_EXACT else None,
        latex=model.kernel_.to_latex(),
        search=_search(model) if hasattr(model, "leaderboard_") else None,
    )


def render_summary(model: Any) -> str:
    """A fragment for notebooks, with no plots."""
    ranked = sorted(zip(column_names(model), model.feature_importances_, strict=True), key=lambda pair: -pair[1])
    leading = [(name, share) for name, share in ranked[:_TOP_COLUMNS] if share > 0]
    return _templates().get_template("summary.html").render(_overview(model, Terms.of(model._model)), leading=leading)


@cache
def _templates() -> Environment:
    loader = PackageLoader("evokern._report")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(number=number, percent=percent, thousands="{:,}".format)
    return environment


def _overview(model: Any, terms: Terms) -> dict[str, Any]:
    described = [
        {
            "number": term,
            "share": terms.shares[term],
            "sentence": terms.sentence(term),
            "formula": f"{terms.kernels[term]:.3}",
        }
        for term in np.argsort(-terms.shares, kind="stable")[:_MOST_TERMS].tolist()
    ]
    kinds = list(model.kinds_.values())
    return {
        "estimator": type(model).__name__,
        "task": f"Classification into {len(model.classes_)} classes" if is_classifier(model) else _regression(model),
        "n_columns": len(kinds),
        "kinds": Counter(kind for kind in kinds if kind not in LEFT_OUT).most_common(),
        "left_out": [name for name, kind in zip(column_names(model), kinds, strict=True) if kind in LEFT_OUT],
        "n_networks": len(model._model.blend.members),
        "best_is_all": model._model.networks == (model._model.best,),
        "n_terms": len(terms.kernels),
        "terms": described,
        "alpha": model.alpha_,
        "is_scaled": getattr(model, "best_estimator_", model).scaling in ("standard", "minmax"),
        "n_held_out": len(model._model.blend.actual),
    }


def _regression(model: Any) -> str:
    names = target_names(model)
    if len(names) > 1:
        return f"Regression of {len(names):,} targets"
    return f"Regression of {names[0]}" if model._model.file_format else "Regression"


def _outputs(model: Any, positive: str | None, threshold: float) -> list[dict[str, Any]]:
    if is_classifier(model):
        measures = classification_measures(model, positive, threshold)
        picture = figures.image(partial(plots.predictions, model, positive=positive, threshold=threshold))
        return [{"name": None, "measures": measures, "image": picture}]
    names = target_names(model)
    return [
        {
            "name": f"Predicting {name}" if len(names) > 1 else None,
            "measures": regression_measures(model._model.blend, output),
            "image": figures.image(partial(plots.predictions, model, output=output)),
        }
        for output, name in enumerate(names[:_MOST_TARGETS])
    ]


def _scale(model: Any, terms: Terms) -> str:
    if is_classifier(model):
        return "in log odds" if len(model.classes_) == 2 else "on the logit of the class that it moves most"
    return "in the target's units" if terms.floor is None else "on a log scale, where 0.1 is about 10% more"


def _search(model: Any) -> dict[str, Any]:
    board, history = model.leaderboard_, model.history_
    shown = board[(board.index < _TOP_ROWS) | board["on_front"] | (board["weight"] > 0)]
    kernels = [model._evolution.finalists[row].kernel for row in shown.index]
    shown = shown.assign(formula=[f"{kernel:.3}" for kernel in kernels], outline=list(map(outline, kernels)))
    return {
        "name": model.search if isinstance(model.search, str) else type(model.search).__name__,
        "last": history.iloc[-1].to_dict() if len(history) else None,
        "ending": ENDINGS[model.stop_reason_],
        "images": figures.search_images(model),
        "rows": shown.reset_index(names="row").to_dict("records"),
        "n_rows": len(board),
    }
