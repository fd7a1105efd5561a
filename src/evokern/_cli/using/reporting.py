"""`evokern report`."""

from pathlib import Path
from typing import Any

from evokern._cli.files import check_destination, check_name
from evokern._cli.messages import tell
from evokern._cli.options import DecisionOptions
from evokern._decisions import positive_class
from evokern._estimators.saving import load
from evokern._report.page import render_report
from evokern._runtime.atomic import atomic_write


def run_report(model_path: Path, output: Path, title: str | None, decision: DecisionOptions) -> None:
    check_destination(output, model_path)
    check_name(output, "report")
    model = load(model_path)
    if decision.given:
        positive_class(model, decision.positive)  # refuses a model that has no two classes
    write_report(model, output, title=title or model_path.name, positive=decision.positive, threshold=decision.cut)


def write_report(model: Any, output: Path, **options: Any) -> None:
    page = render_report(model, **options)
    with atomic_write(output) as file:
        file.write(page.encode(errors="replace"))
    tell(f"Wrote the report to {output}.")
