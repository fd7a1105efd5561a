"""A file that holds a search as it runs."""

import os
import time
from pathlib import Path

from evokern._fitting.searching.resuming import Session
from evokern._runtime.atomic import check_writable
from evokern._runtime.warning import warn
from evokern._storage import archive
from evokern._storage.codec import Unstorable, decode, encode
from evokern._storage.records import RECORDS

_MAX_TIME_SHARE = 0.05  # of the search, spent on writing


class Checkpoint:
    def __init__(self, path: archive.FilePath) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"checkpoint must be a file's path or None; got {path!r}.")
        check_writable(path)
        self.path = path
        self._due = 0.0
        self._has_warned = False

    def read(self) -> Session | None:
        """None if there is no file yet, or an empty one such as `mktemp` leaves."""
        if not Path(self.path).is_file() or not Path(self.path).stat().st_size:
            return None
        document = archive.read(self.path, "checkpoint")
        with archive.refusing(self.path):
            session = decode(document, RECORDS)
            if not isinstance(session, Session):
                raise TypeError("it holds no search")
        return session

    def write_if_due(self, session: Session) -> None:
        """Skips generations that are quick beside the writing."""
        if (start := time.monotonic()) >= self._due:
            self.write(session)
            self._due = start + (time.monotonic() - start) / _MAX_TIME_SHARE

    def write(self, session: Session) -> None:
        """A failure is a warning, since a full disk should not end the search that the file was to protect."""
        try:
            archive.write(self.path, "checkpoint", encode(session, RECORDS)[0])
        except (OSError, Unstorable) as error:
            if not self._has_warned:
                self._has_warned = True
                warn(f"The search goes on, but {self.path} could not be updated: {error}")
