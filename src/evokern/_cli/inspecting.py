"""`evokern inspect`."""

from typing import Any

import pandas as pd

from evokern._cli.display import Display, figures, words, write_json
from evokern._cli.files import parse_kinds, point_out_lookalikes, read
from evokern._cli.messages import counted
from evokern._cli.options import FileOptions
from evokern._tables import cells
from evokern._tables.table import LEFT_OUT, Kind

_EXAMPLES = 6


def run_inspect(path: str, reading: FileOptions, kinds: list[str] | None, *, as_json: bool) -> None:
    file = read(path, reading, parse_kinds(kinds))
    found = dict(zip(file.format.names, file.format.kinds, strict=True))
    point_out_lookalikes(file.frame, found)
    columns = [_describe(file.frame[name], kind) for name, kind in found.items()]
    if as_json:
        write_json({"rows": len(file.frame), "header": file.format.header, "columns": columns})
        return
    display = Display()
    header = "" if file.format.header else ", with no header"
    display.paragraph(f"{counted(len(file.frame), 'row')} and {counted(len(columns), 'column')}{header}.")
    display.line()
    name = words("column", most=max(display.width - 50, 10))
    display.table(
        [figures("#"), name, words("kind"), figures("missing"), words("values", shrink=True)],
        (
            [position, column["name"], column["kind"], column["missing"], _values(column)]
            for position, column in enumerate(columns)
        ),
    )
    if any(kind in LEFT_OUT for kind in file.format.kinds):
        display.line()
        display.paragraph(
            "Ids, bookkeeping and constants are left out of a fit. Change a kind with --kind COLUMN=KIND."
        )


def _describe(column: pd.Series, kind: Kind) -> dict[str, Any]:
    present = column.dropna()
    facts = {"name": column.name, "kind": kind, "missing": len(column) - len(present)}
    if kind == "number":
        numbers = pd.Series(cells.to_numbers(present))
        return facts | {
            "distinct": (present if present.dtype.kind in "iu" else numbers).nunique(),
            "min": numbers.min(),
            "max": numbers.max(),
        }
    if kind == "date":
        dates = pd.Series(cells.from_days(cells.to_days(present)))
        first, last = (str(date).removesuffix(" 00:00:00") for date in (dates.min(), dates.max()))
        return facts | {"distinct": dates.nunique(), "min": first, "max": last}
    counts = pd.Series(cells.to_strings(present)).value_counts()
    return facts | {"distinct": len(counts), "commonest": counts.index[:_EXAMPLES].tolist()}


def _values(column: dict[str, Any]) -> str:
    if "commonest" in column:
        more = ", ..." if column["distinct"] > _EXAMPLES else ""
        return f"{column['distinct']:,} distinct: {', '.join(column['commonest'])}{more}"
    spec = ".10g" if column["kind"] == "number" else ""
    return f"{column['min']:{spec}} to {column['max']:{spec}}" if column["distinct"] else ""
