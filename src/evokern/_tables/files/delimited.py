"""Splitting text into rows at a separator, which is found if it is not given."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain

from evokern._tables.files.notation import looks_numeric
from evokern._tables.files.rows import Rows

WHITESPACE = " "
ONE_COLUMN = "\0"  # Decoded text never holds it.
SEPARATORS = ("\t", ";", "|", ",")  # The comma is last, since it also occurs in numbers and in sentences.
SEPARATOR_NAMES = {"tab": "\t", r"\t": "\t", "space": WHITESPACE, "whitespace": WHITESPACE, r"\s+": WHITESPACE}
SAMPLE_CHARACTERS = 200_000
SAMPLE_LINES = 200
FEWEST_PREAMBLE_LINES, PREAMBLE_LINES = 6, 500  # Fewer are titles, which the layout tells from a ragged header.
NUMBERS = re.compile(r"\s*(?:[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eEdD][-+]?\d+)?(?:\s+|$))+")


def without_preamble(text: str, notes: list[str]) -> str:
    """Empty the lines of prose that stand above a block of numbers between spaces, as in files of reference data."""
    lines = text[:SAMPLE_CHARACTERS].split("\n")[: PREAMBLE_LINES + SAMPLE_LINES]
    widths = [len(line.split()) if NUMBERS.fullmatch(line) else 0 for line in lines[:-1]]
    width = max(set(widths[-20:]) - {0}, key=widths.count, default=0)
    start = widths.index(width) if width > 1 else 0
    if start > PREAMBLE_LINES or widths[start : start + 3] != [width] * 3:
        return text
    while start and len(lines[start - 1].split()) == width:  # The header, its units, and rows with words.
        start -= 1
    if start and (label := re.match(r"\s*\w+:\s", lines[start - 1])) and len(lines[start - 1].split()) == width + 1:
        start -= 1
        lines[start] = lines[start][label.end() :]
    prose = [line for line in lines[:start] if line.strip() and not line.startswith("#")]
    if len(prose) < FEWEST_PREAMBLE_LINES or any(len(line.split()) == width for line in prose[-1:]):
        return text
    notes.append(f"Skipped the text above the table, which starts in row {start + 1}.")
    return "\n" * start + "\n".join([lines[start], *text.split("\n", start + 1)[start + 1 :]])


def split_rows(text: str, separator: str | None, known_names: Collection[str] = ()) -> Rows:
    if declared := re.match(r'"?sep=(.)"?(?=\n)', text):  # Excel's way to name the separator.
        text, separator = text[declared.end() :], separator or declared[1]
    if separator is None:
        separator = _guess_separator(text, known_names)
    separator = SEPARATOR_NAMES.get(separator, separator)
    if len(separator) != 1 or separator in '"\n':
        raise ValueError(f"The separator must be one character, 'tab' or 'space', not {separator!r}.")
    return Rows.collect(_rows(text, separator), separator)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = (match[0] for match in re.finditer(r".*\n|.+", text))
    if separator == WHITESPACE:
        yield from enumerate(map(_split_at_whitespace, lines), start=1)
        return
    csv.field_size_limit(2**31 - 1)  # a genome is a long cell
    # The two added line ends come out as an empty row, unless an open quote swallows them.
    reader = csv.reader(chain(lines, "\n\n"), delimiter=separator, skipinitialspace=True)
    line, last_line, row = 1, 1, []
    try:
        for row in reader:
            yield line, row
            last_line, line = line, reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"Row {line} cannot be read, perhaps because of an unclosed quote: {error}.") from error
    if row:
        raise ValueError(f"Row {last_line} opens a quote that is never closed.")


def _split_at_whitespace(line: str) -> list[str]:
    line = line.removeprefix("# ")  # How NumPy and gnuplot mark a header.
    if '"' not in line:
        return line.split()
    return [bare or quoted.replace('""', '"') for quoted, bare in re.findall(r'"((?:[^"]|"")*)"|(\S+)', line)]


def _guess_separator(text: str, known_names: Collection[str]) -> str:
    end = text.find("\n", SAMPLE_CHARACTERS)
    lines = [line for line in (text if end < 0 else text[:end]).split("\n") if line.strip()]
    lines = ([line for line in lines if not line.startswith("# ")] or lines)[:SAMPLE_LINES]
    if not lines or lines[0].strip(' "') in known_names:
        return ONE_COLUMN
    regularity = {separator: _regularity(_sample_rows(lines, separator)) for separator in (*SEPARATORS, WHITESPACE)}
    best = max(SEPARATORS, key=regularity.__getitem__)
    words = [word for line in lines for word in _split_at_whitespace(line)]
    if regularity[best] < 0.4:
        is_numeric = sum(map(looks_numeric, words)) > len(words) / 2 > len(lines) / 2
        if regularity[WHITESPACE] >= 0.8 or is_numeric:
            return WHITESPACE
        return best if best in lines[0] else ONE_COLUMN
    if regularity[WHITESPACE] >= min(regularity[best], 0.8) and _is_false_separator(best, lines, words):
        return WHITESPACE
    if best == "," and "," not in lines[0] and all(re.fullmatch(r"-?\d+(,\d+)?", line) for line in lines[1:]):
        raise ValueError(
            f"{lines[-1]!r} may be one number or two columns. Set separator= (--separator) to ';' for one, ',' for two."
        )
    return best


def _is_false_separator(separator: str, lines: list[str], words: list[str]) -> bool:
    """In a file aligned with spaces, commas may be decimal marks, and a tab may be just more space."""
    if separator == ",":
        return all(re.fullmatch(r"[-+]?[\d.]+,[\d.]+(?:[eE][-+]?\d+)?", word) for word in words if "," in word)
    return separator == "\t" and all(re.search(r"[\d.] {2,}[-\d]", line) for line in lines[-3:])


def _sample_rows(lines: list[str], separator: str) -> list[list[str]]:
    rows = []
    with suppress(ValueError):  # The sample may end inside a quoted cell.
        for _, row in _rows("\n".join(lines), separator):
            rows.append(row)
    return [row for row in rows if row]


def _regularity(rows: list[list[str]]) -> float:
    """The share of rows that have the commonest number of cells above one."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    return max(counts.values()) / len(rows) if counts else 0.0
