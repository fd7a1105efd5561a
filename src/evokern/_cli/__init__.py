"""The `evokern` command: its entry point, and what becomes of warnings and errors."""

import os
import re
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TextIO

import typer

from evokern._cli.commands import app
from evokern._cli.messages import tell

_INTERRUPTED, _BROKEN_PIPE = 130, 141  # as a shell reports SIGINT and SIGPIPE

# The estimators check these settings, and open their complaints with the Python name where the user typed a flag.
_POINTER = re.compile(r"\n(.*)\n( *)\^$")
_ARGUMENT = re.compile(
    r"^(?:\w+Search: )?"
    r"(time_budget|ensemble_size|memory_limit|solver|n_jobs|class_weight|generations|population_size|max_leaves)"
    r"(?= must)"
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        with warnings.catch_warnings():
            _show_warnings_plainly()
            status = app(list(arguments) or ["--help"], prog_name="evokern", standalone_mode=False)
        sys.stdout.flush()
    except (BrokenPipeError, SystemExit) as error:
        if isinstance(error, SystemExit) and not isinstance(error.__context__, BrokenPipeError):
            raise  # Typer exits with 1 when it meets a closed pipe
        for stream in (sys.stdout, sys.stderr):
            _flush_or_discard(stream)
        return _BROKEN_PIPE
    except (KeyboardInterrupt, typer.Abort):
        return _INTERRUPTED
    except typer.TyperException as error:
        tell(f"Error: {error.format_message()}")
        return error.exit_code
    except (ValueError, TypeError, OSError, MemoryError, ImportError) as error:
        tell(f"Error: {_cause(error)}")
        return 1
    return status or 0


def _flush_or_discard(stream: TextIO) -> None:
    """Python's last flush would otherwise complain, and change the exit status."""
    with suppress(OSError):
        stream.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _show_warnings_plainly() -> None:
    """One line each, without the source, and once however many folds repeat it."""
    seen: set[str] = set()

    def show(message: Warning | str, *details: object, **more: object) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            tell(f"Warning: {message}")

    warnings.showwarning = show


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return str(error) or "Out of memory. Set a lower --memory-limit."
    cause = _POINTER.sub(_place_in_words, str(error))
    return _ARGUMENT.sub(lambda match: f"--{match[1].removeprefix('n_').replace('_', '-')}", cause)


def _place_in_words(match: re.Match[str]) -> str:
    """An error is one line, in which a ^ under the text would point at nothing."""
    rest = match[1][len(match[2]) :].strip()
    return f" The fault is at {rest!r}." if rest else " The fault is at its end."
