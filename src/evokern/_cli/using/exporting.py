"""`evokern export`."""

from pathlib import Path

from evokern._cli.files import check_destination
from evokern._cli.messages import tell
from evokern._estimators.exporting import export
from evokern._estimators.saving import load


def run_export(model_path: Path, output: Path, deviation: bool) -> None:
    check_destination(output, model_path)
    export(load(model_path), output, deviation=deviation)
    tell(f"Wrote {output}. It holds the training rows.")
