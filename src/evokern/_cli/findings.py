"""What a model found, for the terminal: the verdict, the effects, the levels, the equation and the noise."""

from typing import Any

from evokern._cli.display import INDENT, Display, figures, words
from evokern._explaining.effects import effects_of
from evokern._explaining.equations import equation_of, shown_equations
from evokern._explaining.laws import constant_rows, constants_of, law_remark, missed_by_law
from evokern._explaining.naming import column_names, listed, share_name, target_names
from evokern._explaining.summaries import idle_columns, leads_words, notable_effects, notable_levels
from evokern._explaining.verdict import verdict_of, verdict_words
from evokern._model.describing import describe_noise
from evokern._model.model import Model


def show_verdict(display: Display, model: Model) -> bool:
    """Returns whether the model found anything."""
    verdict = verdict_of(model)
    display.paragraph(verdict_words(model, verdict), style="bold")
    return verdict.found


def show_findings(display: Display, model: Model, top: int) -> bool:
    """As `show_verdict`, and then the largest effects that are not noise, their levels, and any equation."""
    found = show_verdict(display, model)
    show_law(display, model)
    if not found:
        display.paragraph(leads_words(model))
        return False
    _show_effects(display, model, top)
    for levels in notable_levels(model):
        count = len(levels.rows)
        display.heading(f"Levels of {levels.column}", f"the highest {top} of {count}" if count > top else "")
        headers = f"mean of {levels.target}", "90% interval", "chance of being highest"
        display.table([words("level", shrink=True), *map(figures, headers)], levels.rows[:top], wrap=True)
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


def _show_effects(display: Display, model: Model, top: int) -> None:
    notable = notable_effects(model)
    display.heading("Effects", f"{top} of {len(notable)}" if len(notable) > top else "")
    if not notable:
        display.footnote("No one column or interaction has an effect that can be told from noise.")
        return
    lines = notable[:top]
    headers = ["probability", "share", *["size", "90% interval"] * any(line.size for line in lines)]
    rows = []
    for line in lines:
        cells = line.probability, share_name(line.effect.share), line.size, line.interval
        rows += [[line.name, line.effect.verdict, *cells[: len(headers)]], *([f"  or {each}"] for each in line.aliases)]
    display.table([words("effect", shrink=True), words("verdict"), *map(figures, headers)], rows, wrap=True)
    if descriptions := [line.description for line in lines if line.description]:
        display.line()
    for description in descriptions:
        display.paragraph(description, first=f"{INDENT}- ", rest=INDENT * 2)
    if idle := [column_names(model)[j] for j in idle_columns(model)]:
        display.footnote(f"No effect can be told from noise for {listed(idle, 8)}.")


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
        | {name: getattr(each, name) for name in ("probability", "size", "size_low", "size_high")}
        | {"aliases": [[names[j] for j in alias] for alias in each.aliases]}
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
