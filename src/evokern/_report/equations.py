"""A law and equations for the page: typeset, with their constants, and as text to copy."""

from typing import Any

from markupsafe import Markup

from evokern._explaining.equations import shown_equations
from evokern._explaining.laws import constant_rows, constants_of, law_as_equation, law_remark
from evokern._explaining.naming import target_names
from evokern._expressions.printing import to_mathml
from evokern._laws.finding import Finding
from evokern._model.model import Model


def equations(model: Model, may_search: bool = True) -> list[dict[str, Any]]:
    return [_entry(target, finding) for target, finding in shown_equations(model, may_search).items()]


def law_of(model: Model) -> dict[str, Any] | None:
    if not model.law:
        return None
    return {
        "typeset": Markup(to_mathml(model.law.outline, target_names(model)[0])),
        "rows": constant_rows(constants_of(model)),
        "text": str(law_as_equation(model)),
        "remark": law_remark(model),
    }


def _entry(target: str, finding: Finding) -> dict[str, Any]:
    entry = {"target": target, "remark": finding.remark, "text": None}
    if not (equation := finding.equation):
        return entry
    rows = [
        (name, f"{value:.{equation.digits}g}", f"{equation.standard_errors[name]:.2g}")
        for name, value in equation.constants.items()
    ]
    return entry | {"text": str(equation), "typeset": Markup(to_mathml(equation.law, target)), "rows": rows}
