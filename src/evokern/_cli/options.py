"""The options that several commands share. Nothing heavy is imported, so that help appears at once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

SearchName = Literal["auto", "tree", "species", "sum", "linear_combination", "product", "grid"]

DataFile = Annotated[
    str, Argument(metavar="DATA", help="CSV or other text, Excel, Parquet, ARFF or libsvm; - is standard input.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model saved by `evokern fit`.")]
AsJson = Annotated[bool, Option("--json", help="Write the result as JSON.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]
Kinds = Annotated[
    list[str] | None,
    Option(
        "--kind",
        metavar="COLUMN=KIND",
        help="Read a column as number, category, date, text, sequence, id or constant. Repeatable.",
    ),
]
Described = Annotated[
    list[str] | None,
    Option(
        "--descriptors",
        metavar="COLUMN=FILE",
        help="Numbers that describe a column's levels: a table with the levels in its first column. Repeatable.",
    ),
]


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """Reading the file (worked out unless given)."""

    sheet: Annotated[str | None, Option(metavar="SHEET", help="An Excel sheet, by name or position from 0.")] = None
    header: Annotated[bool | None, Option("--header/--no-header", help="Whether the first row holds names.")] = None
    separator: Annotated[str | None, Option(metavar="MARK", help="One character, tab, or space.")] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="The decimal mark: a point or a comma.")] = None
    dayfirst: Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text encoding, such as cp1251.")] = None
    skip_rows: Annotated[
        str | None, Option(metavar="ROWS", help="Leave out so many rows at the top, or ranges such as 2-3,40-.")
    ] = None
    missing: Annotated[
        list[str] | None, Option(metavar="VALUE", help="A code for no value, such as -9999. Repeatable.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """Columns (by name, or by position from 0)."""

    target: Annotated[list[str], Option("--target", "-t", metavar="COLUMN", help="What to predict. Repeatable.")]
    task: Annotated[
        Literal["regression", "classification"] | None,
        Option("--task", metavar="TASK", help="regression or classification; else inferred."),
    ] = None
    drop: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out. Repeatable.")] = None
    kind: Kinds = None
    descriptors: Described = None
    weight: Annotated[str | None, Option(metavar="COLUMN", help="How much each row counts.")] = None
    std: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Each row's known error, as a deviation. Once for each target.")
    ] = None
    group: Annotated[str | None, Option(metavar="COLUMN", help="Validate on whole groups, such as patients.")] = None
    time_order: Annotated[bool, Option("--time-order", help="Validate on rows later in the file.")] = False
    order_by: Annotated[str | None, Option(metavar="COLUMN", help="Validate on rows later in this column.")] = None


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """The search."""

    search: Annotated[
        SearchName, Option(metavar="NAME", help="auto, tree, species, sum, linear_combination, product or grid.")
    ] = "auto"
    time_budget: Annotated[float | None, Option(metavar="SECONDS", help="The most time for one fit.")] = None
    seed: Annotated[int, Option(metavar="N", help="The seed of everything random.")] = 0
    generations: Annotated[int | None, Option(metavar="N", help="How many generations to run.")] = None
    population_size: Annotated[int | None, Option(metavar="N", help="Candidates that are kept to breed.")] = None
    initial: Annotated[list[str] | None, Option(metavar="FORMULA", help="A kernel to start from. Repeatable.")] = None
    leaves: Annotated[
        list[str] | None, Option("--leaf", metavar="NAME", help="Use only these leaves, such as Gaussian. Repeatable.")
    ] = None
    operators: Annotated[
        list[str] | None, Option("--operator", metavar="NAME", help="Use only these: sum, product, exp. Repeatable.")
    ] = None
    max_leaves: Annotated[int | None, Option(metavar="N", help="The most leaves in a formula.")] = None
    ensemble_size: Annotated[int | None, Option(metavar="N", help="The most kernels to blend.")] = None
    scoring: Annotated[str | None, Option(metavar="NAME", help="Select by this scikit-learn scorer.")] = None
    noise: Annotated[
        Literal["auto", "constant", "varying", "robust"],
        Option(metavar="KIND", help="auto, constant, varying (with the inputs) or robust (to outliers)."),
    ] = "auto"
    target_range: Annotated[
        str, Option(metavar="LOW:HIGH", help="Bounds on the target, such as 0:100 or 0:. auto finds counts; or none.")
    ] = "auto"
    class_weight: Annotated[
        list[str] | None, Option(metavar="LABEL=W", help="A class's weight (repeatable), or balanced.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class MachineOptions:
    """Resources."""

    jobs: Annotated[int | None, Option("--jobs", "-j", metavar="N", help="Workers; every core by default.")] = None
    memory_limit: Annotated[str | None, Option(metavar="SIZE", help="Memory for the matrices, such as 4GB.")] = None
    solver: Annotated[str, Option(metavar="NAME", help="auto, exact, cg or nystrom.")] = "auto"
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Search on this Dask scheduler.")] = None


@dataclass(frozen=True, kw_only=True)
class DecisionOptions:
    """Two classes."""

    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The class to detect; by default the yes, or else the rarer.")
    ] = None
    threshold: Annotated[
        float | None, Option(metavar="P", help="Call a row positive from this probability up; 0.5 by default.")
    ] = None

    @property
    def given(self) -> bool:
        return self.positive is not None or self.threshold is not None

    @property
    def cut(self) -> float:
        return 0.5 if self.threshold is None else self.threshold
