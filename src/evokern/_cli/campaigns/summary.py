"""Where a campaign stands: its best run, and the model's optimum."""

import numpy as np
import pandas as pd

from evokern._cli.display import INDENT, Display, significant
from evokern._model.distribution import interval
from evokern._model.linked import Linked
from evokern._suggesting.campaign import Campaign
from evokern._suggesting.request import COVERAGE, target_names
from evokern._suggesting.standing import best_runs, optimum
from evokern._tables.cells import from_days
from evokern._tables.decoding import to_frame
from evokern._tables.table import LEFT_OUT, Table

_MOST_SHOWN = 8


def show_standing(campaign: Campaign, inputs: tuple[str, ...], rng: np.random.Generator) -> None:
    """`inputs` names the model's columns."""
    if campaign.goal.is_exploring:
        return
    display, model, names = Display(), campaign.model, target_names(campaign.model)

    def show(results: list[str], settings: str) -> None:
        display.paragraph(f"{', '.join(results)} at {settings}", first=INDENT, rest=2 * INDENT)

    best, aims = best_runs(campaign), campaign.goal.aims
    remarks = ["none beats another in all"] * (len(aims) > 1) + ["as the model estimates"] * isinstance(model, Linked)
    display.heading(f"Best run{'s' * (len(aims) > 1)} so far", "; ".join(remarks))
    for row in best[:_MOST_SHOWN]:
        measured = zip(names, campaign.measured[row], strict=True)
        settings = _settings(campaign, campaign.runs.take(np.array([row])), inputs)
        show([f"{name} {value:.6g}" for name, value in measured], settings)
    if not 0 < len(best) <= _MOST_SHOWN:
        display.footnote(
            f"and {len(best) - _MOST_SHOWN} more" if len(best) else "No run keeps to the bounds and limits."
        )

    for aim, target in enumerate(aims):
        table = campaign.options.table(optimum(campaign, aim, rng))
        predicted, bounds = model.predict(table)[0], interval(model, table, COVERAGE)[0]
        title = "Predicted optimum" if len(aims) == 1 else f"Predicted optimum of {names[target]}"
        display.heading(title, f"with {COVERAGE:.0%} intervals")
        figures = zip(names, *(map(significant, each) for each in (predicted, *bounds.T)), strict=True)
        show(
            [f"{name} {value} ({low} to {high})" for name, value, low, high in figures],
            _settings(campaign, table, inputs),
        )
        if not campaign.goal.is_met(predicted):
            display.footnote("Nothing is predicted to keep to the limits, and this comes closest.")


def _settings(campaign: Campaign, row: Table, names: tuple[str, ...]) -> str:
    def text(kind: str, cell: object) -> str:
        if isinstance(cell, str) or pd.isna(cell):
            return cell if isinstance(cell, str) and cell else "blank"
        return str(from_days(np.array(cell))).removesuffix("T00:00:00") if kind == "date" else f"{cell:.6g}"

    cells = zip(names, row.kinds, to_frame(campaign.model.schema, row).iloc[0], strict=True)
    return ", ".join(f"{name} = {text(kind, cell)}" for name, kind, cell in cells if kind not in LEFT_OUT)
