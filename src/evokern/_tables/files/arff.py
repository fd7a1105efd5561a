"""Weka's ARFF files. SciPy's reader lacks strings and sparse rows."""

import re
from collections.abc import Iterator

import pandas as pd

from evokern._tables.names import check_distinct
from evokern._tables.table import Kind

MISSING = frozenset({""})  # Only ? marks a gap, and it is emptied here.
QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# The % that ends a level such as 50% starts no comment: files have it unquoted, against the specification.
COMMENT = re.compile(rf"(?<![^\s,{{])({QUOTED})|(?:(?<![^\s'\"}}])%|%(?![,}}]|$)).*")
WEIGHT = re.compile(r"[,\s]\s*\{\s*([\d.eE+-]+)\s*\}$")
# Java's letters for a date, as strptime's. Where there are several, a longer run of the letter takes a later one.
DATE_FIELDS = {"y": "YyYY", "Y": "YyYY", "M": "mmbB", "L": "mmbB", "E": "aaaA", "d": "d", "D": "j"}
DATE_FIELDS |= {"H": "H", "h": "I", "m": "M", "s": "S", "S": "f", "a": "p", "Z": "z", "X": "z", "z": "Z"}


def is_arff(text: str) -> bool:
    first_line = re.search(r"(?m)^[ \t]*([^\s%].*)", text)
    return first_line is not None and first_line[1].lower().startswith("@relation")


def read_arff(text: str, notes: list[str]) -> tuple[pd.DataFrame, dict[str, Kind]]:
    """The cells as text, and the kinds that the file declares."""
    lines = ((number, _without_comment(line)) for number, line in enumerate(text.split("\n"), start=1))
    lines = ((number, line) for number, line in lines if line)
    attributes = list(_attributes(lines))
    names = [name for name, _ in attributes]
    check_distinct(names)
    levels = {name: _levels(type_) for name, type_ in attributes if type_.startswith("{")}
    # A sparse row leaves out zeros, and a nominal attribute's zero is its first level.
    zeros = [levels[name][0] if name in levels else "0" for name in names]
    rows = {number: _row(number, line, zeros) for number, line in _without_weights(lines, notes)}
    kinds: dict[str, Kind] = dict.fromkeys(levels, "category")
    kinds |= {name: "number" for name, type_ in attributes if type_.lower().startswith(("num", "real", "int"))}
    table = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype="string[pyarrow]")
    for name, type_ in attributes:
        if "?" not in levels.get(name, ()):
            table[name] = table[name].replace("?", "")
        if declared := re.fullmatch(r"(?i)date\s+(.+)", type_):
            table[name] = _iso_dates(table[name], _value(declared[1]))
    return table, kinds


def _without_comment(line: str) -> str:
    line = line.strip()
    return COMMENT.sub(lambda match: match[1] or "", line).strip() if "%" in line else line


def _attributes(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[str, str]]:
    for number, line in lines:
        if line.lower().startswith("@data"):
            return
        if attribute := re.match(rf"(?i)@attribute\s+({QUOTED}|[^\s{{]+)\s*(.+)", line):
            if attribute[2].lower() == "relational":
                raise ValueError(f"Row {number} declares a relational attribute, a table in a cell. Flatten it first.")
            yield _value(attribute[1]), attribute[2]
    raise ValueError("The ARFF file has no @data line.")


def _levels(declaration: str) -> list[str]:
    levels = _between_commas(listed := declaration.strip("{}"))
    return levels if len(levels) > 1 else _between_spaces(listed) or levels


def _without_weights(lines: Iterator[tuple[int, str]], notes: list[str]) -> Iterator[tuple[int, str]]:
    is_told = False
    for number, line in lines:
        weight = WEIGHT.search(line) if line.endswith("}") else None
        if weight and not is_told and not re.fullmatch(r"1\.?0*", weight[1]):
            notes.append(
                f"Ignored the instance weights, such as {{{weight[1]}}} in row {number}. To use them, put them in a"
                " column, and give that as sample_weight (--weight)."
            )
            is_told = True
        yield number, line[: weight.start()].strip() if weight else line


def _row(number: int, line: str, zeros: list[str]) -> list[str]:
    if not line.startswith("{"):
        row = _between_commas(line)  # First, since files have unquoted values such as New York.
        if len(row) != len(zeros) or "'" in line or '"' in line:  # A quoted value may hold the commas.
            spaced = _between_spaces(line)
            row = spaced if len(spaced) == len(zeros) else row
        if len(row) != len(zeros):
            raise ValueError(f"Row {number} has {len(row)} fields, but {len(zeros)} attributes are declared.")
        return row
    row = list(zeros)
    for index, value in re.findall(rf"(\d+)\s+({QUOTED}|[^,}}\t]+)", line):
        if int(index) >= len(row):
            raise ValueError(f"Row {number} sets attribute {index}, but only {len(row)} are declared.")
        row[int(index)] = _value(value)
    return row


def _between_commas(line: str) -> list[str]:
    return [_value(value) for value in re.findall(rf"\s*({QUOTED}|[^,]*)\s*,", line + ",")]


def _between_spaces(line: str) -> list[str]:
    """As Weka splits: at any run of commas, tabs and spaces."""
    return [_value(value) for value in re.findall(rf"{QUOTED}|[^,\s]+", line)]


def _value(written: str) -> str:
    written = written.strip()
    if not written.startswith(("'", '"')) or not re.fullmatch(QUOTED, written):
        return "" if written == "?" else written
    return re.sub(r"\\(['\"\\%nrt])", lambda escape: ESCAPES.get(escape[1], escape[1]), written[1:-1])


def _iso_dates(text: pd.Series, java_pattern: str) -> pd.Series:
    """Cells that do not follow the pattern are left as they are."""
    pattern = re.sub(r"'([^']*)'|([A-Za-z])\2*|%", _strptime_field, java_pattern)
    try:
        dates = pd.to_datetime(text, format=pattern, errors="coerce", utc="%z" in pattern or "%Z" in pattern)
    except (ValueError, re.error):
        return text
    return text.mask(dates.notna(), dates.astype(str))


def _strptime_field(match: re.Match[str]) -> str:
    if choices := DATE_FIELDS.get(match[2]):
        return "%" + choices[min(len(match[0]), len(choices)) - 1]
    return (match[0] if match[1] is None else match[1] or "'").replace("%", "%%")
