"""`evokern fit`."""

import sys
import time
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from evokern._cli.display import Display, write_json
from evokern._cli.files import check_destination, check_name
from evokern._cli.findings import show_law, show_noise, show_verdict
from evokern._cli.learning.estimator import build_estimator, workers
from evokern._cli.learning.training import read_training
from evokern._cli.messages import tell
from evokern._cli.options import ColumnOptions, FileOptions, MachineOptions, SearchOptions
from evokern._cli.saving import save_model
from evokern._cli.using.showing import describe, show_kernel, show_search
from evokern._explaining.laws import is_kernel_idle
from evokern._runtime.atomic import descriptor


def run_fit(
    path: str,
    reading: FileOptions,
    columns: ColumnOptions,
    search: SearchOptions,
    machine: MachineOptions,
    *,
    output: Path | None,
    checkpoint: Path | None,
    as_json: bool,
    quiet: bool,
) -> None:
    check_destination(output, path, checkpoint)
    check_destination(checkpoint, path)
    check_name(output, "model")
    # A checkpoint holds one search, of all targets.
    training = read_training(path, reading, columns, search.law, gaps=checkpoint is None)
    model = build_estimator(training, search, machine).set_params(checkpoint=checkpoint, verbose=int(not quiet))
    if output is None:
        tell("Warning: There is no --output, so the model will not be saved.")

    started = time.monotonic()
    with workers(machine):
        training.data.fit(model)
    seconds = time.monotonic() - started

    model.set_params(checkpoint=None, verbose=0)  # these belong to this run, and not in the saved model
    model._model = replace(model._model, file_format=training.format.to_data())
    if output is not None:
        save_model(model, output)
    with redirect_stdout(sys.stderr if output is not None and descriptor(output) == 1 else sys.stdout):
        if as_json:
            facts = {"model": output and str(output), "rows": len(training.data), "seconds": seconds}
            write_json(facts | describe(model))
        else:
            display = Display()
            found = show_verdict(display, model._model)
            show_law(display, model._model)
            if found and not is_kernel_idle(model._model):
                show_kernel(display, model.kernel_, model.alpha_)
            show_noise(display, model._model)
            show_search(display, model)
