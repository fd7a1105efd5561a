"""Reading a file of any format."""

from typing import Any

from evokern._storage import archive, format_1
from evokern._storage.codec import decode
from evokern._storage.records import RECORDS


def read(path: archive.FilePath, purpose: archive.Purpose) -> Any:
    document = archive.read(path, purpose)
    with archive.refusing(path):
        return format_1.migrated(document) if document.version == 1 else decode(document, RECORDS)
