"""The commands and their arguments. Each imports its work when it runs, so that help appears at once."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from evokern import __version__
from evokern._cli.campaigns.options import RegionOptions, RunOptions
from evokern._cli.options import (
    AsJson,
    ColumnOptions,
    DataFile,
    DecisionOptions,
    FileOptions,
    Kinds,
    MachineOptions,
    ModelFile,
    Quiet,
    SearchOptions,
)
from evokern._cli.sections import SectionedCommand, with_sections

app = Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
command = app.command(cls=SectionedCommand)

SavedModel = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="Save the model here, such as model.evk.")
]

WrittenTable = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write to this .csv, .tsv, .xlsx or .parquet file, not to standard output.",
    ),
]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"evokern {__version__}")
        raise Exit


@app.callback(epilog="Start with `evokern demo`. Each command has its own --help.")
def evokern(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Learn from a table of experiments: predict, explain, and choose what to try next."""


@command
def demo(
    output: SavedModel = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write the report, such as demo.html.")] = None,
    measure: Annotated[
        Path | None,
        Option(metavar="FILE", help="Instead, fill the campaign tutorial's workbook with simulated results."),
    ] = None,
) -> None:
    """Learn a physical model from 40 runs, and explain it."""
    if measure is not None:
        from evokern._cli.laboratory import run_measure

        run_measure(measure)
    else:
        from evokern._cli.demo import run_demo

        run_demo(output, report)


@command
@with_sections
def fit(
    data: DataFile,
    *,
    output: SavedModel = None,
    checkpoint: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save the search here as it runs. If the file exists, carry on from it."),
    ] = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
    columns: ColumnOptions,
    search: SearchOptions,
    machine: MachineOptions,
    reading: FileOptions,
) -> None:
    """Learn a model from a table, and save it.

    Ctrl-C ends the search early and keeps the best model so far.
    """
    from evokern._cli.learning.fitting import run_fit

    run_fit(data, reading, columns, search, machine, output=output, checkpoint=checkpoint, as_json=as_json, quiet=quiet)


@command
@with_sections
def predict(
    model: ModelFile,
    data: DataFile,
    *,
    output: WrittenTable = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy this column to the output. Repeatable.")
    ] = None,
    interval: Annotated[
        float | None, Option(metavar="SHARE", help="Add bounds that hold this share of outcomes, such as 0.9.")
    ] = None,
    quantile: Annotated[
        list[float] | None, Option(metavar="SHARE", help="Add the value below which this share falls. Repeatable.")
    ] = None,
    proba: Annotated[bool, Option("--proba", help="Add the probability of each class.")] = False,
    gradient: Annotated[bool, Option("--gradient", help="Add the prediction's slope in each number and date.")] = False,
    decision: DecisionOptions,
    reading: FileOptions,
) -> None:
    """Write a prediction for each row of a file."""
    from evokern._cli.using.predicting import run_predict

    run_predict(
        model,
        data,
        reading,
        decision,
        output=output,
        keep=keep or [],
        interval=interval,
        quantiles=quantile or [],
        proba=proba,
        gradient=gradient,
    )


@command
@with_sections
def suggest(
    source: Annotated[
        str | None,
        Argument(metavar="[RUNS]", help="A table of runs, or a saved model. Leave it out for a first design."),
    ] = None,
    *,
    count: Annotated[
        int | None, Option("-n", metavar="N", help="Suggest this many experiments. The default is 1.")
    ] = None,
    append: Annotated[
        bool, Option("--append", help="Add the rows to RUNS itself. A workbook also remembers the options.")
    ] = False,
    output: WrittenTable = None,
    quiet: Quiet = False,
    runs: RunOptions,
    region: RegionOptions,
    search: SearchOptions,
    machine: MachineOptions,
    reading: FileOptions,
) -> None:
    """Choose the next experiments.

    A row whose target is blank is still pending, and one whose target says `failed` gave no result. So one sheet can
    hold a whole campaign.
    """
    from evokern._cli.campaigns.memory import Plan
    from evokern._cli.campaigns.suggesting import run_suggest

    run_suggest(source, Plan(runs, region, search, reading, count), machine, output=output, append=append, quiet=quiet)


@command
@with_sections
def update(
    model: ModelFile,
    data: DataFile,
    *,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Save the model here, and leave the old file as it is."),
    ] = None,
    target: Annotated[
        list[str] | None,
        Option("--target", "-t", metavar="COLUMN", help="Name the target, if the model does not know it. Repeatable."),
    ] = None,
    weight: Annotated[str | None, Option(metavar="COLUMN", help="Weight each row by this column.")] = None,
    std: Annotated[
        str | None, Option(metavar="COLUMN", help="Take each row's known standard deviation from this column.")
    ] = None,
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep the groups in this column together when validating.")
    ] = None,
    reading: FileOptions,
) -> None:
    """Add rows to a model, keeping its formulas."""
    from evokern._cli.campaigns.updating import run_update

    run_update(model, data, reading, output=output, targets=target or [], weight=weight, std=std, group=group)


@command
def show(
    model: ModelFile,
    exact: Annotated[bool, Option("--exact", help="Write only the formula, in full, to copy or edit.")] = False,
    row: Annotated[int, Option(metavar="N", help="Show the kernel in this row of the leaderboard.")] = 0,
    top: Annotated[int, Option(metavar="N", help="List at most this many effects, kernels and columns.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Show what a model found, then its formula and leaderboard."""
    from evokern._cli.using.showing import run_show

    run_show(model, exact=exact, row=row, top=top, as_json=as_json)


@command
@with_sections
def report(
    model: ModelFile,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Write the page here, such as report.html.")],
    title: Annotated[
        str | None, Option(metavar="TEXT", help="Give the page this title, in place of the model's file name.")
    ] = None,
    decision: DecisionOptions,
) -> None:
    """Explain a model on one web page that needs no network."""
    from evokern._cli.using.reporting import run_report

    run_report(model, output, title, decision)


@command
def export(
    model: ModelFile,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="Write this .xlsx, .onnx or .c file.")],
    deviation: Annotated[bool, Option("--deviation", help="Also give each prediction's standard deviation.")] = False,
) -> None:
    """Write a model as a workbook, ONNX or C, to run without evokern."""
    from evokern._cli.using.exporting import run_export

    run_export(model, output, deviation)


@command
@with_sections
def evaluate(
    data: DataFile,
    *,
    folds: Annotated[int, Option(metavar="N", help="Search and test this many times.")] = 5,
    as_json: AsJson = False,
    quiet: Quiet = False,
    columns: ColumnOptions,
    decision: DecisionOptions,
    search: SearchOptions,
    machine: MachineOptions,
    reading: FileOptions,
) -> None:
    """Measure the error on new rows, beside standard kernels.

    The whole search runs again in each fold and is tested on rows that it never saw.
    """
    from evokern._cli.learning.evaluating import run_evaluate

    run_evaluate(data, reading, columns, search, machine, decision, folds=folds, as_json=as_json, quiet=quiet)


@command
@with_sections
def inspect(data: DataFile, *, kind: Kinds = None, as_json: AsJson = False, reading: FileOptions) -> None:
    """Show how a file is read: its rows and kinds of column."""
    from evokern._cli.inspecting import run_inspect

    run_inspect(data, reading, kind, as_json=as_json)
