"""The classical table, for the terminal."""

from typing import Any

import numpy as np

from evokern._cli.display import INDENT, Display, figures, significant, words
from evokern._explaining.classical.comparing import comparison
from evokern._explaining.classical.table import analyses_of
from evokern._explaining.naming import p_name, target_names
from evokern._model.model import Model


def show_classical(display: Display, model: Model) -> None:
    analyses = analyses_of(model)
    for target, analysis in zip(target_names(model), analyses, strict=False):
        display.heading(f"Classical table for {target}", "least squares, with factors coded from -1 to 1")
        display.table(
            [words("term", shrink=True), *map(figures, ("coefficient", "df", "sum of squares", "F", "p"))],
            (
                [
                    " = ".join([row.term, *row.aliases]),
                    _figure(row.coefficient, 4),
                    "" if np.isnan(row.sum_sq) else row.df,
                    _figure(row.sum_sq, 4),
                    _figure(row.F, 3),
                    p_name(row.p),
                ]
                for row in analysis.rows
            ),
            wrap=True,
        )
        display.footnote(" ".join(analysis.remarks()))
    for sentence in comparison(model, analyses) if analyses else ():
        display.paragraph(sentence, first=INDENT, rest=INDENT)


def classical_as_data(model: Model) -> dict[str, Any]:
    if model.classes is not None:
        return {}
    pairs = zip(target_names(model), analyses_of(model), strict=False)
    return {"anova": {target: [row._asdict() for row in analysis.rows] for target, analysis in pairs}}


def _figure(value: float, digits: int) -> str:
    return "" if np.isnan(value) else significant(value, digits)
