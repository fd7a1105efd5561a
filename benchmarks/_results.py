"""What every benchmark needs: results that survive an interruption, and the means to report them."""

import contextlib
import json
import os
import platform
import subprocess
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

RESULTS = Path("results")

Record = dict[str, Any]


class Store:
    """A JSON-lines file with one record per finished job. The `key` fields of a record name its job."""

    def __init__(self, path: Path, key: Sequence[str]) -> None:
        self.path, self._key = path, key
        self._records: dict[tuple[Any, ...], Record] = {}
        for line in path.read_text(encoding="utf-8").splitlines() if path.exists() else ():
            with contextlib.suppress(json.JSONDecodeError):  # cut short by a kill, so that job runs again
                record = json.loads(line)
                self._records[self._name(record)] = record

    def __contains__(self, job: Record) -> bool:
        return self._name(job) in self._records

    @property
    def records(self) -> list[Record]:
        return list(self._records.values())

    def add(self, record: Record) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                file.write(b"\n")
            file.write(json.dumps(record).encode() + b"\n")
        self._records[self._name(record)] = record

    def _name(self, job: Record) -> tuple[Any, ...]:
        return tuple(job[field] for field in self._key)


@cache
def commit() -> str:
    """Of the checkout that is being measured."""
    git = ["git", "-C", str(Path(__file__).parent), "rev-parse", "--short", "HEAD"]
    return subprocess.run(git, capture_output=True, text=True, check=False).stdout.strip()


def hardware() -> str:
    """The processor, the memory and the libraries that timings depend on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("NumPy", "SciPy", "scikit-learn"))
    memory = psutil.virtual_memory().total / 2**30
    return f"{_processor()}, {cores} cores, {memory:.0f} GB; Python {platform.python_version()}, {libraries}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _processor() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
