"""From a path to bytes, and from bytes to text."""

import bz2
import codecs
import gzip
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

COMPRESSIONS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    **{b"BZh%d1AY" % level: bz2.decompress for level in range(1, 10)},
    b"\xfd7zXZ\x00": lzma.decompress,
}
BYTE_ORDER_MARKS = {  # UTF-32 comes first, because its mark starts like that of UTF-16.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
SAMPLE_BYTES = 8192
SET_ENCODING = "Name it with encoding= (--encoding), such as cp1250, cp1251, gbk or shift_jis."


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The unpacked content of a file, or of standard input for "-"."""
    try:
        content = sys.stdin.buffer.read() if str(path) == "-" else Path(path).expanduser().read_bytes()
    except OSError as error:
        raise type(error)(f"Cannot read {path}: {(error.strerror or str(error)).lower()}.") from error
    for magic, decompress in COMPRESSIONS.items():
        if content.startswith(magic):
            try:
                return decompress(content)
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
                raise ValueError("The compressed file is damaged or cut short.") from error
    return content


def decode(content: bytes, encoding: str | None, notes: list[str]) -> str:
    """Text with plain line ends, and without the marks that editors and exports leave around it."""
    encoding = encoding or _guess_encoding(content, notes)
    try:
        text = content.decode(encoding)
    except LookupError as error:
        raise ValueError(f"{encoding!r} is not a known encoding. {SET_ENCODING}") from error
    except UnicodeError as error:
        raise ValueError(f"The file's encoding is not {encoding}. {SET_ENCODING}") from error
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").replace("\ufeff", "").rstrip("\x1a")
    if fenced := re.fullmatch(r"\s*```\w*(\n.*\n)```\s*", text, flags=re.DOTALL):
        text = fenced[1]
    if not text.strip():
        raise ValueError("The file is empty.")
    return text


def _guess_encoding(content: bytes, notes: list[str]) -> str:
    for mark, encoding in BYTE_ORDER_MARKS.items():
        if content.startswith(mark):
            return encoding
    sample = content[:SAMPLE_BYTES]
    for offset, encoding in enumerate(("utf-16-be", "utf-16-le")):
        high, low = sample[offset::2], sample[1 - offset :: 2]
        if high.count(0) > 0.6 * len(high) and low.count(0) < 0.02 * len(low) and not _is_binary(low):
            return encoding
    if _is_binary(sample):
        raise ValueError("This is a binary file, not a table in CSV, TSV, Excel, Parquet, ARFF or libsvm format.")
    if _decodes(content, "utf-8"):
        return "utf-8"
    # Western languages have scattered accents; whole words outside ASCII mean another script.
    if re.search(rb"[\x80-\xff]{4}", content):
        raise ValueError(f"The file is not UTF-8, and its encoding cannot be told. {SET_ENCODING}")
    notes.append("The file is not UTF-8 and was read as Western European; encoding= (--encoding) changes that.")
    return "cp1252" if _decodes(content, "cp1252") else "latin-1"


def _is_binary(sample: bytes) -> bool:
    controls = len(re.findall(rb"[\x01-\x08\x0e-\x19\x1c-\x1f]", sample))
    return controls > 0.01 * len(sample) or sample.count(0) > 0.2 * len(sample)


def _decodes(content: bytes, encoding: str) -> bool:
    try:
        content.decode(encoding)
    except UnicodeDecodeError:
        return False
    return True
