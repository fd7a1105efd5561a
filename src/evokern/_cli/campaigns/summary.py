"""Where a campaign stands: its best run, the model's optimum, the next experiments, and what is left to gain."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from evokern._cli.display import INDENT, Display, significant
from evokern._model.distribution import interval
from evokern._model.linked import Linked
from evokern._suggesting.campaign import Campaign
from evokern._suggesting.request import COVERAGE, target_names
from evokern._suggesting.standing import best_runs, chance_of_gain, optimum, reasons, worth_having
from evokern._tables.decoding import to_frame
from evokern._tables.files.imitating import like_file
from evokern._tables.files.reading import TableFile
from evokern._tables.table import LEFT_OUT
from evokern._typing import Array

_MOST_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Summary:
    campaign: Campaign
    file: TableFile  # whose spelling the settings take
    inputs: tuple[str, ...]  # its names for the model's columns
    display: Display = field(default_factory=Display)

    def show(self, batch: Array, rng: np.random.Generator) -> None:
        campaign = self.campaign
        is_seeking = campaign.model.classes is None and not (campaign.goal.is_exploring or campaign.is_blind)
        if is_seeking:
            self._best_runs()
            self._optima(batch, rng)
        self.display.heading("Next experiments")
        rows = zip(self._settings(campaign.options.frame(batch)), reasons(campaign, batch), strict=True)
        for number, ((settings, reason), chances) in enumerate(zip(rows, self._chances(batch), strict=True), start=1):
            self._line(f"{number}. {settings}: {reason}{chances}")
        if is_seeking:
            self._outlook(batch, rng)

    def _best_runs(self) -> None:
        campaign, goal = self.campaign, self.campaign.goal
        remarks = ["none beats another in all"] * (len(goal.aims) > 1)
        remarks += ["as the model estimates"] * isinstance(campaign.model, Linked)
        title = "Runs that pass" if goal.is_passing else f"Best run{'s' * (len(goal.aims) > 1)} so far"
        self.display.heading(title, "; ".join(remarks))
        best = best_runs(campaign)
        runs = to_frame(campaign.model.schema, campaign.runs.take(best[:_MOST_SHOWN]))
        for measured, settings in zip(campaign.measured[best], self._settings(runs), strict=False):
            results = (
                f"{name} {value:.6g}" for name, value in zip(target_names(campaign.model), measured, strict=True)
            )
            self._line(f"{', '.join(results)} at {settings}")
        if not 0 < len(best) <= _MOST_SHOWN:
            more = f"and {len(best) - _MOST_SHOWN} more"
            self.display.footnote(more if len(best) else "No run keeps to the bounds and limits yet.")

    def _optima(self, batch: Array, rng: np.random.Generator) -> None:
        campaign, goal, names = self.campaign, self.campaign.goal, target_names(self.campaign.model)
        for aim in range(max(len(goal.aims), 1)):
            choice = optimum(campaign, aim, batch, rng)
            table = campaign.options.table(choice)
            predicted, bounds = campaign.model.predict(table)[0], interval(campaign.model, table, COVERAGE)[0]
            title = "Predicted optimum" + (f" of {names[goal.aims[aim]]}" if len(goal.aims) > 1 else "")
            self.display.heading(title, f"with {COVERAGE:.0%} intervals")
            figures = zip(names, *(map(significant, each) for each in (predicted, *bounds.T)), strict=True)
            results = ", ".join(f"{name} {value} ({low} to {high})" for name, value, low, high in figures)
            self._line(f"{results} at {self._settings(campaign.options.frame(choice))[0]}{self._chances(choice)[0]}")
            if not goal.is_met(predicted):
                self.display.footnote("Nothing is predicted to keep to the limits, and this comes closest.")

    def _outlook(self, batch: Array, rng: np.random.Generator) -> None:
        campaign, goal = self.campaign, self.campaign.goal
        names, worth = target_names(campaign.model), worth_having(campaign)
        gains = " or ".join(f"{significant(worth[target], 2)} in {names[target]}" for target in goal.aims)
        event = f"some setting beats the best so far by more than {gains}"
        if goal.is_passing:
            event = "the limits can truly be met, but only by a setting that you have not yet tried,"
        self.display.heading("Worth going on?")
        self.display.footnote(f"The chance that {event} is {_percent(chance_of_gain(campaign, batch, rng))}.")

    def _chances(self, choices: Array) -> list[str]:
        campaign, parts = self.campaign, {}
        if np.isfinite(campaign.goal.limits).any():
            name = "passing" if (classes := campaign.model.classes) is None else classes[campaign.goal.concerned[0]]
            parts[name] = campaign.specification.probability(campaign.options.table(choices))
        if campaign.failures:
            parts["giving no result"] = campaign.failing(choices)
        rows = range(len(choices))
        return ["".join(f"; {_percent(own[row])} chance of {name}" for name, own in parts.items()) for row in rows]

    def _settings(self, rows: pd.DataFrame) -> list[str]:
        kinds = dict(zip(self.inputs, self.campaign.model.schema.kinds, strict=True))
        rows = rows.set_axis(self.inputs, axis=1)[[name for name, kind in kinds.items() if kind not in LEFT_OUT]]
        for name in (name for name in rows if rows[name].dtype.kind == "f"):
            is_date = kinds[name] == "date"
            rows[name] = pd.to_datetime(rows[name], unit="D") if is_date else rows[name].map("{:.6g}".format).map(float)
        cells = like_file(rows, self.file).to_dict("records")
        return [", ".join(f"{name} = {cell or 'blank'}" for name, cell in row.items()) for row in cells]

    def _line(self, text: str) -> None:
        self.display.paragraph(text, first=INDENT, rest=INDENT + "   ")


def _percent(chance: float) -> str:
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"
