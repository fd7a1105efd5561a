"""The options of `evokern suggest`. Nothing heavy is imported, so that help appears at once."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from evokern._cli.options import Described, Kinds


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """The runs and the goal."""

    target: Annotated[
        list[str] | None, Option("--target", "-t", metavar="COLUMN", help="A column of results. Repeatable.")
    ] = None
    maximize: Annotated[bool, Option("--maximize", help="Seek the highest result; the default.")] = False
    minimize: Annotated[bool, Option("--minimize", help="Seek the lowest result.")] = False
    goal: Annotated[
        list[str] | None,
        Option(
            metavar="[TARGET=]GOAL",
            help="max, min, a value or a class to reach, explore, or pass (the limits). Repeatable, with targets.",
        ),
    ] = None
    drop: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out. Repeatable.")] = None
    kind: Kinds = None
    descriptors: Described = None
    weight: Annotated[str | None, Option(metavar="COLUMN", help="How much each run counts.")] = None
    std: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Each run's known error, as a deviation. Once for each target.")
    ] = None

    @property
    def goals(self) -> list[str]:
        return ["max"] * self.maximize + ["min"] * self.minimize + (self.goal or [])


@dataclass(frozen=True, kw_only=True)
class RegionOptions:
    """What may be tried (by default the ranges and levels of the runs)."""

    bounds: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=RANGE",
            help="LOW:HIGH, LOW:HIGH:STEP, LOW:HIGH:log, levels as A,B,C, or one value. Repeatable.",
        ),
    ] = None
    constraint: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Such as 'a + b + c = 1' or 'cost <= 5'. Repeatable.")
    ] = None
    tolerance: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=SD", help="For --goal pass: how much a setting varies in production. Repeatable."),
    ] = None
    same: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Give the whole batch one value here. Repeatable.")
    ] = None
    candidates: Annotated[str | None, Option(metavar="FILE", help="Choose among the rows of this table.")] = None
    pending: Annotated[str | None, Option(metavar="FILE", help="More experiments that are under way.")] = None
    failed: Annotated[str | None, Option(metavar="FILE", help="More runs that gave no result.")] = None
