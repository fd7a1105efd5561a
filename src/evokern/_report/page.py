"""Filling the templates."""

from collections import Counter
from functools import cache, partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from evokern import __version__, plots
from evokern._explaining.naming import column_names, share_name, target_names
from evokern._explaining.terms import Terms
from evokern._report import figures
from evokern._report.findings import findings, suspect_rows
from evokern._report.measures import classification_measures, number, percent, regression_measures
from evokern._report.profiler.data import profiler_of
from evokern._tables.table import LEFT_OUT
from evokern.kernels._text.outline import outline
from evokern.plots._style import PALETTE
from evokern.search._driver import ENDINGS

_MOST_TARGETS, _MOST_TERMS, _TOP_ROWS = 4, 12, 8
_LONGEST_EXACT = 20_000  # characters of a formula


def render_report(model: Any, *, title: str, positive: str | None = None, threshold: float = 0.5) -> str:
    """One page that needs no other file. For two classes, `positive` is called from a probability of `threshold` up."""
    check_is_fitted(model)
    overview = _overview(model)
    page = _templates().get_template("report.html")
    return page.render(
        overview | suspect_rows(model._model),
        title=title,
        palette=PALETTE,
        profiler=profiler_of(model._model) if overview["found"] else None,
        version=__version__,
        outputs=_outputs(model, positive, threshold),
        panels=figures.effect_panels(model) if overview["found"] else [],
        formula=_formula(model) if overview["found"] else None,
        search=_search(model) if overview["found"] and hasattr(model, "leaderboard_") else None,
    )


def render_summary(model: Any) -> str:
    """A fragment for notebooks, with no plots."""
    overview = _overview(model)
    terms = _terms(Terms.of(model._model)) if overview["found"] else []
    return _templates().get_template("summary.html").render(overview, terms=terms)


@cache
def _templates() -> Environment:
    loader = PackageLoader("evokern._report")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(number=number, percent=percent, share=share_name, thousands="{:,}".format)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def _overview(model: Any) -> dict[str, Any]:
    kinds = list(model.kinds_.values())
    return findings(model._model) | {
        "estimator": type(model).__name__,
        "task": f"Classification into {len(model.classes_)} classes" if is_classifier(model) else _regression(model),
        "n_columns": len(kinds),
        "kinds": Counter(kind for kind in kinds if kind not in LEFT_OUT).most_common(),
        "left_out": [name for name, kind in zip(column_names(model._model), kinds, strict=True) if kind in LEFT_OUT],
        "n_networks": len(model._model.blend.members),
        "best_is_all": model._model.networks == (model._model.best,),
        "is_searched": hasattr(model, "leaderboard_"),
        "n_held_out": len(model._model.blend.actual),
    }


def _terms(terms: Terms) -> list[dict[str, Any]]:
    return [
        {
            "number": term,
            "share": terms.shares[term],
            "sentence": terms.sentence(term),
            "formula": f"{terms.kernels[term]:.3}",
        }
        for term in np.argsort(-terms.shares, kind="stable")[:_MOST_TERMS].tolist()
    ]


def _formula(model: Any) -> dict[str, Any]:
    terms, exact = Terms.of(model._model), str(model.kernel_)
    return {
        "n_terms": len(terms.kernels),
        "terms": _terms(terms),
        "alpha": model.alpha_,
        "is_scaled": getattr(model, "best_estimator_", model).scaling in ("standard", "minmax"),
        "exact": exact if len(exact) <= _LONGEST_EXACT else None,
        "latex": model.kernel_.to_latex(),
        "tree": figures.tree_image(model),
        "panels": figures.term_panels(model, terms),
        "scale": _scale(model, terms),
        "importances": figures.image(partial(plots.importances, model, top=12)),
    }


def _regression(model: Any) -> str:
    names = target_names(model._model)
    if len(names) > 1:
        return f"Regression of {len(names):,} targets"
    return "Regression" if names == ["the target"] else f"Regression of {names[0]}"


def _outputs(model: Any, positive: str | None, threshold: float) -> list[dict[str, Any]]:
    if is_classifier(model):
        images = {
            "confusion": figures.image(partial(plots.predictions, model, positive=positive, threshold=threshold)),
            "probabilities": figures.image(partial(plots.calibration, model, positive=positive)),
        }
        return [{"name": None, "measures": classification_measures(model, positive, threshold), "images": images}]
    names = target_names(model._model)
    checks: dict[str, Any] = {
        "predictions": plots.predictions,
        "residuals": plots.residuals,
        "coverage": plots.calibration,
    }
    return [
        {
            "name": f"Predicting {name}" if len(names) > 1 else None,
            "measures": regression_measures(model._model.blend, output),
            "images": {check: figures.image(partial(plot, model, output=output)) for check, plot in checks.items()},
        }
        for output, name in enumerate(names[:_MOST_TARGETS])
    ]


def _scale(model: Any, terms: Terms) -> str:
    if is_classifier(model):
        return "in log odds" if len(model.classes_) == 2 else "on the logit of the class that it moves most"
    if terms.exponent:
        return f"on the target to the power {terms.exponent:g}"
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
