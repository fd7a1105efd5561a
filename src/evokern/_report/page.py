"""Filling the templates."""

from collections import Counter
from functools import cache, partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from evokern import __version__, plots
from evokern._decisions import decisions
from evokern._explaining.laws import is_kernel_idle
from evokern._explaining.naming import column_names, p_name, share_name, target_names
from evokern._explaining.summaries import notable_levels
from evokern._explaining.terms import Terms
from evokern._explaining.verdict import verdict_of
from evokern._report import figures
from evokern._report.classes import accuracy_caveat, recognition
from evokern._report.equations import equations, law_of
from evokern._report.findings import classical, findings
from evokern._report.leaderboard import search_of
from evokern._report.measures import cell, classification_measures, number, percent, regression_measures
from evokern._report.profiler.data import profiler_of
from evokern._report.suspects import suspect_rows, widths
from evokern._tables.table import LEFT_OUT
from evokern.plots._style import PALETTE

_MOST_TARGETS, _MOST_TERMS = 4, 12
_LONGEST_EXACT = 20_000  # characters of a formula


def render_report(model: Any, *, title: str, positive: str | None = None, threshold: float = 0.5) -> str:
    """One page that needs no other file. For two classes, `positive` is called from a probability of `threshold` up."""
    check_is_fitted(model)
    overview = _overview(model)
    fitted, found, is_searched = model._model, overview["found"], overview["is_searched"]
    own: dict[str, Any]
    if is_classifier(model):
        classes = recognition(fitted, decisions(model, positive, threshold)) if found else None
        own = {"classes": classes, "caveat": found and accuracy_caveat(fitted, is_searched), "panels": []}
    else:
        own = {
            "classical": classical(model),
            "suspects": suspect_rows(fitted),
            "widths": widths(fitted)[:_MOST_TARGETS],
            "panels": figures.effect_panels(model) if found else [],
        }
    page = _templates().get_template("report.html")
    return page.render(
        overview | own,
        title=title,
        palette=PALETTE,
        equations=equations(fitted) if found else [],
        version=__version__,
        is_classifier=is_classifier(model),
        n_targets=fitted.width,
        profiler=profiler_of(fitted) if found else None,
        levels=notable_levels(fitted) if found else [],
        outputs=_outputs(model, positive, threshold),
        formula=_formula(model) if overview["has_terms"] else None,
        search=search_of(model) if overview["has_terms"] and is_searched else None,
    )


def render_summary(model: Any) -> str:
    """A fragment for notebooks, with no plots."""
    overview = _overview(model)
    terms = _terms(Terms.of(model._model)) if overview["has_terms"] else []
    known = equations(model._model, may_search=False)  # a notebook shows this after every fit
    return _templates().get_template("summary.html").render(overview, terms=terms, equations=known)


@cache
def _templates() -> Environment:
    loader = PackageLoader("evokern._report")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(
        cell=cell, p_name=p_name, number=number, percent=percent, share=share_name, thousands="{:,}".format
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment


def _overview(model: Any) -> dict[str, Any]:
    kinds, overview = list(model.kinds_.values()), findings(model._model)
    return overview | {
        "law": law_of(model._model),
        "has_terms": overview["found"] and not is_kernel_idle(model._model),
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
    names, verdict = target_names(model._model), verdict_of(model._model)
    checks: dict[str, Any] = {
        "predictions": plots.predictions,
        "residuals": plots.residuals,
        "coverage": plots.calibration,
    }
    return [
        {
            "name": f"Predicting {name}" if len(names) > 1 else None,
            "measures": regression_measures(model._model.blend, output, verdict),
            "images": {check: figures.image(partial(plot, model, output=output)) for check, plot in checks.items()},
        }
        for output, name in enumerate(names[:_MOST_TARGETS])
    ]


def _scale(model: Any, terms: Terms) -> str:
    if is_classifier(model):
        return "in log odds" if len(model.classes_) == 2 else "as a logit for each class"
    if terms.exponent:
        return f"of the target to the power {terms.exponent:g}"
    return "in the target's units" if terms.floor is None else "on a log scale where 0.1 is about 10% more"
