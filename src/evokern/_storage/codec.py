"""Python values as an archive's JSON and arrays, and back. Only the types of a given list of records can be built."""

import hashlib
import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from types import UnionType
from typing import Any, NamedTuple

import numpy as np

from evokern._storage.archive import ARRAY_KINDS, Document
from evokern._typing import Array

# A type, or a test that is also given the lengths that the record's earlier fields have bound to names.
Expectation = type | UnionType | Callable[[Any, dict[str, int]], bool]

_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}


class Unstorable(ValueError):
    """A value has no form in a file."""


class Expendable(NamedTuple):
    """Wraps an entry of a dict or a record that is left out if it cannot be stored. `label` names it to the user."""

    value: Any
    label: str


@dataclass(frozen=True)
class Record:
    """How one type is stored: under a name that never changes, as fields with stated types.

    By default the fields are attributes of the object and keywords of its type, so a field that a file lacks takes its
    default. `check` tests what must hold between fields.
    """

    name: str
    type: type
    fields: Mapping[str, Expectation]
    check: Callable[[Any], bool] | None = None
    take: Callable[[Any], dict[str, Any]] | None = None
    build: Callable[..., Any] | None = None
    subclasses: bool = False

    def fields_of(self, value: Any) -> dict[str, Any]:
        return self.take(value) if self.take else {name: getattr(value, name) for name in self.fields}

    def value_of(self, fields: dict[str, Any]) -> Any:
        sizes: dict[str, int] = {}
        for name, field in fields.items():
            if name not in self.fields:
                raise ValueError(f"its {self.name} has the unknown field {name!r}; it may need a newer evokern")
            if not meets(field, self.fields[name], sizes):
                raise TypeError(f"the field {name!r} of its {self.name} has the wrong type, shape or range")
        value = (self.build or self.type)(**fields)
        if self.check and not self.check(value):
            raise TypeError(f"the parts of its {self.name} do not fit together")
        return value


def meets(value: Any, expected: Expectation, sizes: dict[str, int]) -> bool:
    return isinstance(value, expected) if isinstance(expected, type | UnionType) else expected(value, sizes)


def encode(value: Any, records: Iterable[Record]) -> tuple[Document, list[str]]:
    """The document, and the labels of the expendable entries that it leaves out."""
    encoder = _Encoder(records)
    root = encoder.encode(value)
    return Document({"records": encoder.stored, "root": root}, encoder.arrays), list(dict.fromkeys(encoder.dropped))


def decode(document: Document, records: Iterable[Record]) -> Any:
    """A record can refer only to those before it, so there are no cycles."""
    by_name = {record.name: record for record in records}
    decoder = _Decoder(document.arrays, [])
    for stored in document.content["records"]:
        if stored["type"] not in by_name:
            raise ValueError(f"it holds the unknown type {stored['type']!r}; it may need a newer evokern")
        fields = {name: decoder.decode(field) for name, field in stored["fields"].items()}
        decoder.built.append(by_name[stored["type"]].value_of(fields))
    return decoder.decode(document.content["root"])


class _Encoder:
    """Stores equal records, and equal arrays, once."""

    def __init__(self, records: Iterable[Record]) -> None:
        self.stored: list[dict[str, Any]] = []
        self.arrays: list[Array] = []
        self.dropped: list[str] = []
        self._records = {record.type: record for record in records}
        self._seen: dict[int, tuple[int, Any]] = {}  # holds each object, so that its id is not reused
        self._record_positions: dict[str, int] = {}
        self._array_positions: dict[tuple[Any, ...], int] = {}

    def encode(self, value: Any) -> Any:
        if type(value) is str:  # by far the commonest on a wide table
            return value
        if record := self._record_for(value):
            return {"record": self._store_record(value, record)}
        match value:
            case np.generic():
                return {"scalar": self._store_array(np.asarray(value))}
            case float() if not math.isfinite(value):
                return {"float": str(value)}
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.encode(item) for item in value]
            case tuple() | set() | frozenset():
                tag = next(tag for tag, kind in _COLLECTIONS.items() if isinstance(value, kind))
                return {tag: [self.encode(item) for item in value]}
            case range():
                return {"range": [value.start, value.stop, value.step]}
            case Mapping():
                return {"dict": [[self.encode(key), item] for key, item in self._entries(value)]}
            case np.ndarray() if value.dtype == object and value.ndim == 1:
                return {"objects": [self.encode(item) for item in value]}
            case np.ndarray():
                return {"array": self._store_array(value)}
            case PurePath():
                return {"path": str(value)}
        raise Unstorable(f"a file cannot hold a value of type {type(value).__name__}")

    def _record_for(self, value: Any) -> Record | None:
        for kind in type(value).__mro__:
            if (record := self._records.get(kind)) and (record.subclasses or kind is type(value)):
                return record
        return None

    def _entries(self, mapping: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
        entries = []
        for key, item in mapping.items():
            try:
                entries.append((key, self.encode(item.value if isinstance(item, Expendable) else item)))
            except Unstorable:
                if not isinstance(item, Expendable):
                    raise
                self.dropped.append(item.label)
        return entries

    def _store_record(self, value: Any, record: Record) -> int:
        if id(value) not in self._seen:
            stored = {"type": record.name, "fields": dict(self._entries(record.fields_of(value)))}
            position = self._record_positions.setdefault(json.dumps(stored), len(self.stored))
            if position == len(self.stored):
                self.stored.append(stored)
            self._seen[id(value)] = position, value
        return self._seen[id(value)][0]

    def _store_array(self, array: Array) -> int:
        if array.dtype.kind not in ARRAY_KINDS:
            raise Unstorable(f"a file cannot hold an array of type {array.dtype}")
        digest = hashlib.sha256(array.ravel("A").view(np.uint8).data).digest()
        position = self._array_positions.setdefault(
            (array.dtype, array.shape, np.isfortran(array), digest), len(self.arrays)
        )
        if position == len(self.arrays):
            self.arrays.append(array)
        return position


class _Decoder(NamedTuple):
    arrays: list[Array]
    built: list[Any]

    def decode(self, node: Any) -> Any:
        match node:
            case str():
                return node
            case list():
                return [self.decode(item) for item in node]
            case {"record": int(position)}:
                return self.built[position]
            case {"array": int(position)}:
                return self.arrays[position]
            case {"scalar": int(position)}:
                return self.arrays[position].reshape(())[()]
            case {"float": "inf" | "-inf" | "nan" as text}:
                return float(text)
            case {"range": [int(start), int(stop), int(step)]}:
                return range(start, stop, step)
            case {"dict": list(entries)}:
                return {self.decode(key): self.decode(item) for key, item in entries}
            case {"objects": list(items)}:
                return np.fromiter(map(self.decode, items), dtype=object, count=len(items))
            case {"path": str(text)}:
                return Path(text)
            case dict():
                ((tag, items),) = node.items()
                return _COLLECTIONS[tag](map(self.decode, items))
        return node
