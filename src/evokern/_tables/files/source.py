"""From a path to bytes, and from bytes to text."""

import io
import os
import re
import sys
from pathlib import Path

import chardet
from xopen import xopen

# A table has too few words to tell one code page from another, so the others must be named.
UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
WESTERN = ("cp1252", "iso8859-1")
SET_ENCODING = "Name it with encoding= (--encoding), such as cp1250, cp1251, gbk or shift_jis."


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The content of a file, or of standard input for "-"."""
    try:
        return sys.stdin.buffer.read() if str(path) == "-" else Path(path).expanduser().read_bytes()
    except OSError as error:
        raise type(error)(f"Cannot read {path}: {(error.strerror or str(error)).lower()}.") from error


def decompress(content: bytes) -> bytes:
    try:
        with xopen(io.BytesIO(content), "rb", threads=0) as file:
            return file.read()
    except MemoryError:
        raise
    except Exception as error:  # Each codec has errors of its own.
        raise ValueError("The compressed file is damaged or cut short.") from error


def decode(content: bytes, encoding: str | None, notes: list[str]) -> tuple[str, str]:
    """Text with plain line ends and without the marks that editors leave around it; and its encoding."""
    found = encoding or _detect(content)
    try:
        text = content.decode(found or "utf-8")
    except LookupError as error:
        raise ValueError(f"{encoding!r} is not a known encoding. {SET_ENCODING}") from error
    except UnicodeError as error:
        if found is None:
            raise ValueError(
                "This is a binary file, not a table in CSV, TSV, Excel, Parquet, ARFF or libsvm format."
            ) from error
        raise ValueError(f"The file's encoding is not {found}. {SET_ENCODING}") from error
    if encoding is None and found in WESTERN and not text.isascii():
        notes.append(f"The file is not UTF-8, and was read as Western European. Is it another encoding? {SET_ENCODING}")
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").replace("\ufeff", "").rstrip("\x1a")
    if fenced := re.fullmatch(r"\s*```\w*(\n.*\n)```\s*", text, flags=re.DOTALL):
        text = fenced[1]
    if not text.strip():
        raise ValueError("The file is empty.")
    return text, found or "utf-8"


def _detect(content: bytes) -> str | None:
    whole = len(content) + 1
    return chardet.detect(content, max_bytes=whole, include_encodings=UNICODE + WESTERN, compat_names=False)["encoding"]
