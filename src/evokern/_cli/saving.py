"""Saving a model that took long to fit, and that exists nowhere else."""

import os
import signal
import tempfile
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from evokern._cli.messages import tell
from evokern._estimators.saving import save
from evokern._runtime.atomic import is_stream, signals_held


def save_model(model: Any, output: Path) -> None:
    """Signals wait until the model is safe, except at a pipe, which may block for ever."""
    with nullcontext(list[signal.Signals]()) if is_stream(output) else signals_held() as arrived:
        try:
            save(model, output)
        except OSError:
            _rescue(model, output)
            raise
        if arrived:
            tell(f"Warning: {arrived[0].name} arrived while the model was being saved, and waited for that.")
        tell(f"Saved the model to {output}.")
        arrived[:] = [each for each in arrived if each != signal.SIGINT]  # Ctrl-C only ends a fit early


def _rescue(model: Any, output: Path) -> None:
    """Save under a new name in the first folder that takes it. None stands for the temporary folder."""
    for folder in (os.curdir if is_stream(output) else output.parent, None, os.path.expanduser("~")):
        with suppress(OSError):
            handle, name = tempfile.mkstemp(".evk", "rescued-", folder)
            os.close(handle)
            try:
                save(model, name)
            except OSError:
                os.unlink(name)
                continue
            tell(f"Warning: {output} cannot be written, so the model was saved to {name}.")
            return
    tell("Warning: No other folder could take the model either. With --checkpoint, a search need not be repeated.")
