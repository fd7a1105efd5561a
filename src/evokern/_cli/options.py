"""The options that several commands share. Nothing heavy is imported, so that help appears at once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

SearchName = Literal["auto", "tree", "species", "sum", "linear_combination", "product", "grid"]

DataFile = Annotated[
    str,
    Argument(
        metavar="DATA", help="A table as CSV or other text, Excel, Parquet, ARFF or libsvm. Give - for standard input."
    ),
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
        help="Describe a column's levels by the numbers in this table, whose first column names them. Repeatable.",
    ),
]


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """Reading the file (evokern works these out unless you give them)."""

    sheet: Annotated[
        str | None, Option(metavar="SHEET", help="Read this Excel sheet. Give its name, or its position from 0.")
    ] = None
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Say whether the first row holds the names.")
    ] = None
    separator: Annotated[
        str | None, Option(metavar="MARK", help="Split columns at this character, or at tab or space.")
    ] = None
    decimal: Annotated[str | None, Option(metavar="MARK", help="Take a point or a comma as the decimal mark.")] = None
    dayfirst: Annotated[
        bool | None, Option("--day-first/--month-first", help="Say whether 01/02/2024 is in February or January.")
    ] = None
    encoding: Annotated[str | None, Option(metavar="NAME", help="Read the text in this encoding, such as cp1251.")] = (
        None
    )
    skip_rows: Annotated[
        str | None, Option(metavar="ROWS", help="Leave out this many rows at the top, or ranges such as 2-3,40-.")
    ] = None
    missing: Annotated[
        list[str] | None, Option(metavar="VALUE", help="Read this as no value, such as -9999. Repeatable.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """Columns (by name, or by position from 0)."""

    target: Annotated[list[str], Option("--target", "-t", metavar="COLUMN", help="Predict this column. Repeatable.")]
    task: Annotated[
        Literal["regression", "classification"] | None,
        Option("--task", metavar="TASK", help="Choose regression or classification. By default the target decides."),
    ] = None
    drop: Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out. Repeatable.")] = None
    kind: Kinds = None
    descriptors: Described = None
    weight: Annotated[str | None, Option(metavar="COLUMN", help="Weight each row by this column.")] = None
    std: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="Take each row's known standard deviation from this column. Give one for each target.",
        ),
    ] = None
    group: Annotated[
        str | None, Option(metavar="COLUMN", help="Keep each group, such as a patient, together when validating.")
    ] = None
    time_order: Annotated[
        bool, Option("--time-order", help="Validate by predicting later rows of the file from earlier ones.")
    ] = False
    order_by: Annotated[
        str | None, Option(metavar="COLUMN", help="Validate as --time-order does, but sort by this column first.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """The search."""

    search: Annotated[
        SearchName,
        Option(
            metavar="NAME",
            help="Search by auto, or by a published method: tree, species, sum, linear_combination, product or grid.",
        ),
    ] = "auto"
    time_budget: Annotated[float | None, Option(metavar="SECONDS", help="Spend at most this long on one fit.")] = None
    seed: Annotated[
        int, Option(metavar="N", help="Start the random choices from this number, so that a run can be repeated.")
    ] = 0
    generations: Annotated[int | None, Option(metavar="N", help="Run this many generations.")] = None
    population_size: Annotated[int | None, Option(metavar="N", help="Keep this many kernels to breed from.")] = None
    initial: Annotated[list[str] | None, Option(metavar="FORMULA", help="Start from this kernel. Repeatable.")] = None
    leaves: Annotated[
        list[str] | None,
        Option("--leaf", metavar="NAME", help="Build only from these simple kernels, such as Gaussian. Repeatable."),
    ] = None
    operators: Annotated[
        list[str] | None,
        Option(
            "--operator", metavar="NAME", help="Join leaves only by these operators: sum, product or exp. Repeatable."
        ),
    ] = None
    max_leaves: Annotated[int | None, Option(metavar="N", help="Allow at most this many leaves in a formula.")] = None
    ensemble_size: Annotated[int | None, Option(metavar="N", help="Blend at most this many kernels.")] = None
    scoring: Annotated[str | None, Option(metavar="NAME", help="Choose kernels by this scikit-learn scorer.")] = None
    law: Annotated[
        str | None,
        Option(
            metavar="TEXT", help='Fit this law, such as "vmax * conc / (km + conc)", and a kernel for what it misses.'
        ),
    ] = None
    noise: Annotated[
        Literal["auto", "constant", "varying", "robust"],
        Option(
            metavar="KIND",
            help="Take the noise as constant, varying (with the inputs) or robust (to outliers), or let auto decide.",
        ),
    ] = "auto"
    target_range: Annotated[
        str,
        Option(
            metavar="LOW:HIGH",
            help="Keep predictions in a range, such as 0:100 or 0:. auto recognises counts, and none sets no range.",
        ),
    ] = "auto"
    class_weight: Annotated[
        list[str] | None, Option(metavar="LABEL=W", help="Give a class this weight, or say balanced. Repeatable.")
    ] = None


@dataclass(frozen=True, kw_only=True)
class MachineOptions:
    """Resources."""

    jobs: Annotated[
        int | None, Option("--jobs", "-j", metavar="N", help="Use this many cores. The default is all.")
    ] = None
    memory_limit: Annotated[
        str | None, Option(metavar="SIZE", help="Keep the matrices within this much memory, such as 4GB.")
    ] = None
    solver: Annotated[
        str, Option(metavar="NAME", help="Fit by exact, or for large tables by cg or nystrom. auto chooses by size.")
    ] = "auto"
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Search on this Dask scheduler.")] = None


@dataclass(frozen=True, kw_only=True)
class DecisionOptions:
    """Two classes."""

    positive: Annotated[
        str | None,
        Option(metavar="LABEL", help="Detect this class. The default is one named like yes, or else the rarer."),
    ] = None
    threshold: Annotated[
        float | None, Option(metavar="P", help="Call a row positive from this probability up. The default is 0.5.")
    ] = None

    @property
    def given(self) -> bool:
        return self.positive is not None or self.threshold is not None

    @property
    def cut(self) -> float:
        return 0.5 if self.threshold is None else self.threshold
