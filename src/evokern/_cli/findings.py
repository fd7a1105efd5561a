"""What a model found, for the terminal: the verdict, the effects, the equation and the noise."""

from typing import Any

from evokern._cli.display import INDENT, Display, figures, words
from evokern._explaining.effects import effects_of
from evokern._explaining.equations import equation_of, shown_equations
from evokern._explaining.laws import constant_rows, constants_of, law_remark, missed_by_law
from evokern._explaining.naming import column_names, share_name, target_names
from evokern._explaining.verdict import verdict_of, verdict_words
from evokern._model.describing import describe_noise
from evokern._model.model import Model


def show_verdict(display: Display, model: Model) -> bool:
    """Returns whether the model found anything."""
    verdict = verdict_of(model)
    display.paragraph(verdict_words(model, verdict), style="bold")
    return verdict.found


def show_findings(display: Display, model: Model, top: int) -> bool:
    """As `show_verdict`, and then the largest effects that are not noise, and any equation."""
    found = show_verdict(display, model)
    show_law(display, model)
    if not found:
        return False
    notable = [effect for effect in effects_of(model) if effect.verdict != "noise"]
    display.heading("Effects", f"{top} of {len(notable)}" if len(notable) > top else "")
    if notable:
        rows = [
            [
                share_name(each.share),
                f"{share_name(each.low)} to {share_name(each.high)}",
                each.verdict,
                each.description,
            ]
            for each in notable[:top]
        ]
        display.table(
            [figures("share"), figures("90% interval"), words("verdict"), words("", shrink=True)], rows, wrap=True
        )
    else:
        display.footnote("No one column or pair has an effect that can be told from noise.")
    for target, finding in shown_equations(model).items():
        display.heading(f"Equation for {target}", "" if finding.equation else "none")
        if finding.equation:
            display.paragraph(str(finding.equation), first=INDENT, rest=INDENT * 2)
        display.footnote(finding.remark)
    return True


def show_law(display: Display, model: Model) -> None:
    if not model.law:
        return
    display.heading("Law")
    display.paragraph(model.law.text, first=INDENT, rest=INDENT * 2)
    if len(constants := constants_of(model)):
        columns = [words("constant"), figures("estimate"), figures("standard error"), figures("95% interval")]
        display.table(columns, constant_rows(constants))
        display.footnote(law_remark(model))


def law_as_data(model: Model) -> dict[str, Any]:
    if not model.law:
        return {}
    constants = constants_of(model).to_dict("index")
    return {"law": model.law.text, "constants": constants, "law_misses": missed_by_law(model)}


def show_noise(display: Display, model: Model) -> None:
    if sentences := describe_noise(model):
        display.heading("Noise")
        for sentence in sentences:
            display.paragraph(sentence, first=INDENT, rest=INDENT)


def findings_as_data(model: Model) -> dict[str, Any]:
    verdict, names = verdict_of(model), column_names(model)
    effects = [
        {"columns": [names[j] for j in each.positions], "share": each.share, "share_low": each.low}
        | {"share_high": each.high, "verdict": each.verdict, "description": each.description}
        for each in effects_of(model)
    ]
    facts = {"found": verdict.found, "verdict": verdict_words(model, verdict), "effects": effects}
    if model.classes is not None:
        return facts
    found = {target: equation_of(model, place) for place, target in enumerate(target_names(model))}
    return facts | {
        "equations": {target: str(each.equation) for target, each in found.items() if each.equation},
        "equation_remarks": {target: each.remark for target, each in found.items()},
        "noise": describe_noise(model),
    }
