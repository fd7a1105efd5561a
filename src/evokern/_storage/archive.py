"""The versioned zip of JSON and `.npy` arrays that holds a model or a checkpoint. Reading one executes nothing."""

import contextlib
import io
import json
import math
import os
import threading
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any, Literal, NamedTuple

import numpy as np

from evokern import __version__
from evokern._runtime.atomic import atomic_write
from evokern._typing import Array

FilePath = str | os.PathLike[str]
Purpose = Literal["model", "checkpoint"]

VERSION = 2
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_JSON_BYTES = 2**30
ARRAY_KINDS = "biufSUMm"  # no objects, which NumPy would pickle

_HEADER, _CONTENT = "header.json", "content.json"
_FILTERING = threading.Lock()  # warning filters belong to the whole process
_CHUNK_BYTES = 2**24
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, UnicodeError)
_CONTENT_FAULTS = (TypeError, LookupError, AttributeError, ArithmeticError, SyntaxError, tokenize.TokenError)


class Document(NamedTuple):
    """`content` is JSON that refers to `arrays` by position."""

    content: Any
    arrays: list[Array]
    version: int = VERSION


def write(path: FilePath, purpose: Purpose, document: Document) -> None:
    header = {"format": f"evokern {purpose}", "version": document.version, "written_by": __version__}
    header["arrays"] = len(document.arrays)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, value in ((_HEADER, header), (_CONTENT, document.content)):
            with archive.open(name, "w") as member:
                member.write(json.dumps(value, allow_nan=False, separators=(",", ":")).encode())
        for index, array in enumerate(document.arrays):
            with archive.open(f"arrays/{index}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, array, version=(1, 0), allow_pickle=False)
        if excess := _excess(archive):
            raise ValueError(f"Cannot save {path}: {excess}.")


def read(path: FilePath, purpose: Purpose) -> Document:
    with open(os.fspath(path), "rb") as opened, refusing(path):
        file = opened if opened.seekable() else io.BytesIO(opened.read())
        if file.read(2) != b"PK":
            raise ValueError(f"it is not an evokern {purpose}")
        with zipfile.ZipFile(file) as archive:
            if _HEADER not in archive.namelist():
                raise ValueError(f"it is not an evokern {purpose}")
            if excess := _excess(archive):
                raise ValueError(excess)
            version = _checked_version(header := _read_json(archive, _HEADER), purpose)
            arrays = [_read_array(archive, f"arrays/{index}.npy") for index in range(header["arrays"])]
            return Document(_read_json(archive, _CONTENT), arrays, version)


@contextlib.contextmanager
def refusing(path: FilePath) -> Iterator[None]:
    """Turn whatever a bad file causes into one line that names it."""
    try:
        yield
    except (*_ZIP_FAULTS, *_CONTENT_FAULTS, json.JSONDecodeError) as error:
        raise ValueError(f"Cannot load {path}: it is truncated or damaged ({_one_line(error)}).") from error
    except ValueError as error:
        raise ValueError(f"Cannot load {path}: {_one_line(error)}.") from None


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:400].rstrip(".")


def _excess(archive: zipfile.ZipFile) -> str | None:
    members = archive.infolist()
    limits = (("contents", "", MAX_UNPACKED_BYTES), ("text", ".json", MAX_JSON_BYTES))
    for what, suffix, limit in limits:
        if (size := sum(member.file_size for member in members if member.filename.endswith(suffix))) > limit:
            return f"its {what} would unpack to {size:,} bytes, and the limit is {limit:,}"
    return None


def _checked_version(header: Any, purpose: Purpose) -> int:
    found = header.get("format") if isinstance(header, dict) else None
    if found != f"evokern {purpose}":
        other = f"an {found}, " if found in ("evokern model", "evokern checkpoint") else ""
        raise ValueError(f"it is {other}not an evokern {purpose}")
    version = header["version"]
    if type(version) is not int or version < 1:
        raise TypeError("no format version")
    if version > VERSION:
        raise ValueError(
            f"it has the newer format version {version}, and evokern {__version__} reads up to "
            f"{VERSION}; upgrade evokern"
        )
    return version


def _open_member(archive: zipfile.ZipFile, name: str) -> tuple[IO[bytes], int]:
    info = archive.getinfo(name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack without a bound
        raise zipfile.BadZipFile(f"{name} has an unknown compression")
    return archive.open(info), info.file_size


def _read_json(archive: zipfile.ZipFile, name: str) -> Any:
    member, size = _open_member(archive, name)
    with member:
        return json.loads(member.read(size))


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """Unlike `numpy.load`, this takes memory as bytes arrive, and not on the word of the array's header."""
    member, size = _open_member(archive, name)
    with member:
        np.lib.format.read_magic(member)
        with _FILTERING, warnings.catch_warnings(action="ignore"):  # NumPy warns of odd headers
            shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(member)
        if dtype.kind not in ARRAY_KINDS or math.prod(shape) * dtype.itemsize != size - member.tell():
            raise TypeError(f"{name} is not the plain array that it claims to be")
        data = bytearray()
        while chunk := member.read(_CHUNK_BYTES):
            data += chunk
    array = np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran else "C")
    return array.astype(dtype.newbyteorder("="), copy=False)
