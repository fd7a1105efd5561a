"""The progress bar, on standard error."""

import time
from types import TracebackType

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column

from evokern._network.candidate import Result
from evokern.search._driver import Limits, Run


class ProgressDisplay:
    """A live bar with the best formula so far on a terminal; elsewhere a line whenever a generation improves on it."""

    def __init__(self, run: Run, limits: Limits, deadline: float, verbose: int) -> None:
        self._run, self._limits, self._verbose = run, limits, verbose
        self._start, self._deadline = time.time(), deadline
        self._best = run.leaders[0] if run.leaders else None
        self._printed: Result | None = None
        self._console = Console(stderr=True, markup=False, highlight=False)
        formula = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
        live = bool(verbose) and (self._console.is_terminal or self._console.is_jupyter)
        self._bar = Progress(
            BarColumn(16), TimeElapsedColumn(), formula, console=self._console, expand=True, transient=True
        )
        self._task = self._bar.add_task("searching", total=1.0) if live else None

    def __enter__(self) -> "ProgressDisplay":
        if self._task is not None:
            self._bar.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._task is not None:
            self._bar.stop()

    def show_result(self, result: Result) -> None:
        if self._verbose and (self._best is None or result.score < self._best.score):
            self._best = result
            self._refresh()

    def show_generation(self) -> None:
        self._best = self._run.leaders[0] if self._run.leaders else None
        self._refresh()
        if self._verbose > 1 or (self._verbose and self._task is None and self._best is not self._printed):
            self._printed = self._best
            self._console.print(f"generation {self._run.generation}: {self._describe()}", soft_wrap=True)

    def _refresh(self) -> None:
        if self._task is not None:
            limits, run = self._limits, self._run
            planned = run.generation / limits.generations if limits.generations else run.work / limits.work
            elapsed = (time.time() - self._start) / max(self._deadline - self._start, 1e-9)
            self._bar.update(self._task, completed=min(max(planned, elapsed), 1.0), description=self._describe())

    def _describe(self) -> str:
        if self._best is None:
            return "no candidate could be solved yet"
        return f"score {self._best.score:.4g} (optimistic)  {self._best.candidate.kernel.simplify():.3}"
