"""The files that a command reads and writes."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from evokern._cli.messages import tell
from evokern._cli.options import FileOptions
from evokern._runtime.atomic import check_writable
from evokern._tables.files.file_format import FileFormat, ReadOptions
from evokern._tables.files.reading import TableFile, read_file
from evokern._tables.kinds import lookalikes
from evokern._tables.table import Kind

_ENDINGS = {
    "model": (".evk",),
    "report": (".html", ".htm"),
    "table": (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq", ".arff", ".json"),
    "deployed model": (".onnx", ".c"),
    "picture or document": (".png", ".svg", ".jpg", ".pdf", ".md", ".docx"),
}
_WRITERS = {"model": "fit", "report": "report", "table": "predict", "deployed model": "export"}


def read(
    path: str, options: FileOptions, kinds: dict[str, str] | None = None, like: FileFormat | None = None
) -> TableFile:
    """Read a table, and tell the user what was skipped or assumed."""
    file = read_file(path, ReadOptions(**asdict(options), kinds=kinds), like)
    for note in file.notes:
        tell(f"Warning: {note}")
    return file


def point_out_lookalikes(frame: pd.DataFrame, kinds: Mapping[str, Kind]) -> None:
    """Levels such as Oslo and oslo are kept apart, which is seldom what was meant."""
    for name in (name for name, kind in kinds.items() if kind == "category"):
        if pair := lookalikes(frame[name]):
            tell(f"Warning: Column {name!r} has both {pair[0]!r} and {pair[1]!r}, which count as different levels.")


def parse_kinds(settings: list[str] | None) -> dict[str, str]:
    return dict(split_setting(setting, "--kind", "zip=category") for setting in settings or ())


def descriptor_files(settings: list[str] | None) -> dict[str, str]:
    return dict(split_setting(setting, "--descriptors", "ligand=ligands.csv") for setting in settings or ())


def read_descriptors(settings: list[str] | None) -> dict[str, pd.DataFrame] | None:
    options = ReadOptions(header=True, kinds={"0": "category"})
    frames = {name: read_file(path, options).frame for name, path in descriptor_files(settings).items()}
    return {name: frame.set_index(frame.columns[0]) for name, frame in frames.items()} or None


def split_setting(setting: str, flag: str, example: str) -> tuple[str, str]:
    """NAME=VALUE, where the name may itself hold an equals sign."""
    name, sign, value = setting.rpartition("=")
    if not sign:
        raise ValueError(f"{flag} takes a name and a value, as in {example}; got {setting!r}.")
    return name, value.strip()


def check_name(output: Path | None, content: str) -> None:
    """Refuse a name that promises another kind of file, which it would also be likely to replace."""
    ending = "" if output is None else Path(output.name.lower().removesuffix(".gz")).suffix
    for other, endings in _ENDINGS.items():
        if ending in endings and other != content:
            hint = f" `evokern {_WRITERS[other]}` writes a {other}." if other in _WRITERS else ""
            raise ValueError(
                f"{output} is named like a {other}, but a {content} would be written there. Choose a name that ends"
                f" in {_ENDINGS[content][0]}.{hint}"
            )


def check_destination(output: Path | None, *others: Path | str | None) -> None:
    """Refuse, before any work is done, an output that cannot be written or would replace another of the files."""
    if output is None:
        return
    if str(output) == "-":
        raise ValueError("This output needs a file name; it cannot go to standard output.")
    check_writable(output)
    for other in (Path(other) for other in others if other is not None):
        if output.resolve() == other.resolve() or (output.is_file() and other.is_file() and output.samefile(other)):
            raise ValueError(f"Cannot write {output}: this command also uses that file. Choose another name.")
