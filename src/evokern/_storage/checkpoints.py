"""A file that holds searches as they run."""

import os
import time
from pathlib import Path

from evokern._fitting.searching.resuming import Session
from evokern._runtime.atomic import check_writable
from evokern._runtime.warning import warn
from evokern._storage import archive, files
from evokern._storage.codec import Unstorable, encode, meets
from evokern._storage.records import RECORDS
from evokern._storage.records.expectations import mapping

_MAX_TIME_SHARE = 0.05  # of the search, spent on writing


class Checkpoint:
    """One search's place in the file. Linked targets take several searches, each under its own name."""

    def __init__(self, path: archive.FilePath, name: str = "") -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"checkpoint must be a file's path or None; got {path!r}.")
        check_writable(path)
        self.path, self.name = path, name
        self._sessions: dict[str, Session] = {}
        self._due = 0.0
        self._has_warned = False

    def read(self) -> Session | None:
        """None if there is no file yet, or an empty one such as `mktemp` leaves."""
        if not Path(self.path).is_file() or not Path(self.path).stat().st_size:
            return None
        self._sessions = files.read(self.path, "checkpoint")
        with archive.refusing(self.path):
            if not meets(self._sessions, mapping(str, Session), {}):
                raise TypeError("it holds no search")
        return self._sessions.get(self.name)

    def write_if_due(self, session: Session) -> None:
        """Skips generations that are quick beside the writing."""
        if (start := time.monotonic()) >= self._due:
            self.write(session)
            self._due = start + (time.monotonic() - start) / _MAX_TIME_SHARE

    def write(self, session: Session) -> None:
        """A failure is a warning, since a full disk should not end the search that the file was to protect."""
        try:
            archive.write(self.path, "checkpoint", encode(self._sessions | {self.name: session}, RECORDS)[0])
        except (OSError, Unstorable) as error:
            if not self._has_warned:
                self._has_warned = True
                warn(f"The search goes on, but {self.path} could not be updated: {error}")
