"""Model files and checkpoints: the archive, the codec, and the records that are the format."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name in ("load", "save"):
        return getattr(import_module("evokern"), name)
    raise AttributeError(name)
