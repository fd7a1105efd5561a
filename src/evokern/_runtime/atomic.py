"""Writing a file so that a failure or a signal leaves the earlier one whole."""

import contextlib
import io
import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from evokern._runtime.warning import warn

_STOPPING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")]


@contextlib.contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` only if the block ends without an error."""
    check_writable(path)
    if is_stream(path):
        yield (content := io.BytesIO())  # Archives seek, which a pipe refuses and an appended log ignores.
        _send(content.getvalue(), Path(path))
        return
    target = Path(path).resolve()  # Through a symbolic link, not over it.
    draft = target.with_name(f".evokern-{secrets.token_hex(6)}.tmp")
    backup = draft.with_name(draft.stem.lstrip(".") + ".old")
    with signals_held():
        try:
            with open(draft, "xb") as file:
                if target.exists():
                    with contextlib.suppress(OSError):  # Some file systems have no modes.
                        shutil.copymode(target, draft)
                yield file
                _flush(file)
            _replace(target, draft, backup)
        except OSError as error:
            earlier = f"in {backup}" if backup.exists() else "unchanged"
            cause = (error.strerror or str(error)) + (f"; the earlier file is {earlier}" if target.exists() else "")
            raise OSError(error.errno, cause, os.fspath(path)) from error
        finally:
            draft.unlink(missing_ok=True)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the OSError that writing `path` would raise after a long computation."""
    if is_stream(path):
        return
    target = Path(path).resolve()
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
    if not os.access(target.parent, os.W_OK | os.X_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise PermissionError(f"Cannot write {path}: permission denied.")


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Pipes, devices such as /dev/null, and open descriptors such as /dev/stdout are written to, never replaced."""
    return descriptor(path) is not None or Path(path).is_fifo() or Path(path).is_char_device()


def descriptor(path: str | os.PathLike[str]) -> int | None:
    """The number of the open file that a path such as /dev/stdout or /dev/fd/3 stands for."""
    link, seen = Path(path), set()
    while link not in seen:
        seen.add(link)
        folder = Path(os.path.realpath(link.parent))
        if link.name.isdecimal() and folder == Path("/dev/fd").resolve():
            return int(link.name)
        if link.is_symlink():
            link = folder / link.readlink()
    return None


@contextlib.contextmanager
def signals_held() -> Iterator[list[signal.Signals]]:
    """Put off Ctrl-C and requests to terminate until the block ends. Those still in the list then take effect."""
    arrived: list[signal.Signals] = []
    handlers = {each: signal.getsignal(each) for each in _STOPPING}
    handlers = {each: handler for each, handler in handlers.items() if handler not in (None, signal.SIG_IGN)}
    if threading.current_thread() is not threading.main_thread():  # Only that one may set handlers.
        handlers = {}
    for each in handlers:
        signal.signal(each, lambda number, frame: arrived.append(signal.Signals(number)))
    try:
        yield arrived
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        for each in dict.fromkeys(arrived):
            signal.raise_signal(each)


def _send(content: bytes, path: Path) -> None:
    """Opening a descriptor's path anew would erase what a redirection has already put there."""
    number = descriptor(path)
    if number == 1:
        sys.stdout.flush()
    with open(path if number is None else os.dup(number), "wb") as stream:
        stream.write(content)


def _replace(target: Path, draft: Path, backup: Path) -> None:
    try:
        os.replace(draft, target)
    except OSError as error:  # As for a file that is mounted into a container, or another user's in a shared folder.
        if not target.is_file():
            raise
        _overwrite(target, draft, backup)
        warn(f"{target} cannot be replaced by renaming ({error.strerror}), so it was overwritten in place.")


def _overwrite(target: Path, draft: Path, backup: Path) -> None:
    """The backup stays only if the target could be neither written nor restored."""
    try:
        backup.touch(0o600)
        _copy(target, backup)
        open(target, "r+b").close()
    except OSError:
        backup.unlink(missing_ok=True)
        raise
    try:
        _copy(draft, target)
    except OSError:
        _copy(backup, target)
        backup.unlink()
        raise
    backup.unlink()


def _copy(source: Path, target: Path) -> None:
    """Cutting the file only afterwards keeps its blocks, so that on a full disk the earlier content still fits."""
    with open(source, "rb") as content, open(target, "r+b") as file:
        shutil.copyfileobj(content, file)
        file.truncate()
        _flush(file)


def _flush(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
