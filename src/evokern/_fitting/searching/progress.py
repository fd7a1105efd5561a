"""The progress bar, on standard error."""

import sys
import time
from types import TracebackType

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from evokern._gp.candidate import Result
from evokern.search._driver import Limits, Run

_FORMULA_LINES = 3
_BAR_WIDTH = 16


class ProgressDisplay:
    """A live bar with the best formula so far on a terminal; elsewhere a line whenever a generation improves on it."""

    def __init__(self, run: Run, limits: Limits, deadline: float, verbose: int) -> None:
        self._run, self._limits, self._verbose = run, limits, verbose
        self._start, self._deadline = time.time(), deadline
        self._best: Result | None = None
        self._formula = ""
        self._printed: Result | None = None
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._live: Live | None = None

    def __enter__(self) -> "ProgressDisplay":
        self._show_leader()
        if self._verbose and (self._console.is_interactive or self._console.is_jupyter):
            self._live = Live(
                console=self._console,
                get_renderable=self._render,
                transient=True,
                redirect_stdout=sys.stdout.isatty(),  # what a callback prints into a pipe must stay in that pipe
            )
            self._live.start(refresh=True)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._live:
            self._live.stop()

    def show_result(self, result: Result) -> None:
        if self._verbose and result.score < (self._best.score if self._best else float("inf")):
            self._show(result)

    def show_generation(self) -> None:
        self._show_leader()
        if self._verbose > 1 or (self._verbose and not self._live and self._best is not self._printed):
            self._printed = self._best
            self._console.print(f"generation {self._run.generation}: {self._score()}  {self._formula}", soft_wrap=True)

    def _show_leader(self) -> None:
        if self._verbose:
            self._show(self._run.leaders[0] if self._run.leaders else None)

    def _show(self, best: Result | None) -> None:
        self._best, self._formula = best, f"{best.candidate.kernel.simplify():.3}" if best else ""

    def _score(self) -> str:
        return f"score {best.score:.4g} (optimistic)" if (best := self._best) else "no candidate solved yet"

    def _render(self) -> Group:
        """The short line comes last, so that the terminal's echo of Ctrl-C does not wrap and strand the bar."""
        formula = Text(self._formula)
        formula.truncate(_FORMULA_LINES * self._console.width, overflow="ellipsis")
        limits, run, seconds = self._limits, self._run, time.time() - self._start
        planned = run.generation / limits.generations if limits.generations else run.work / limits.effort.work
        share = max(planned, seconds / max(self._deadline - self._start, 1e-9))
        status = Table.grid(padding=(0, 1))
        status.add_row(
            ProgressBar(1.0, share, _BAR_WIDTH), f"{seconds:.0f} s  generation {run.generation}  {self._score()}"
        )
        return Group(formula, status)
