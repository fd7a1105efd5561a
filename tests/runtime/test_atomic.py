import errno
import itertools
import os
import signal

import pytest

from evokern._runtime.atomic import atomic_write, check_writable


def write(path, content, interrupt=False):
    with atomic_write(path) as file:
        file.write(content)
        if interrupt:
            raise KeyboardInterrupt


def test_an_interrupted_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    write(tmp_path / "a", b"old")
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "a", b"new", interrupt=True)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_permissions_are_ordinary_or_kept_and_links_are_followed(tmp_path):
    plain, atomic, link = tmp_path / "plain", tmp_path / "atomic", tmp_path / "link"
    plain.touch()
    write(atomic, b"old")
    assert atomic.stat().st_mode == plain.stat().st_mode
    atomic.chmod(0o600)
    link.symlink_to(atomic)
    write(link, b"new")
    assert (atomic.read_bytes(), atomic.stat().st_mode & 0o777, link.is_symlink()) == (b"new", 0o600, True)


def test_a_share_without_modes_is_written_to(tmp_path, monkeypatch):
    def chmod(*_, **__):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    write(tmp_path / "a", b"old")
    monkeypatch.setattr(os, "chmod", chmod)
    write(tmp_path / "a", b"new")
    assert (tmp_path / "a").read_bytes() == b"new"


def test_a_folder_is_not_writable(tmp_path):
    with pytest.raises(IsADirectoryError):
        check_writable(tmp_path)


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="no paths for descriptors")
def test_a_descriptor_is_appended_to_through_any_link(tmp_path):
    write(tmp_path / "log", b"old")
    with open(tmp_path / "log", "ab") as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        write(tmp_path / "link", b" new")
    assert (tmp_path / "log").read_bytes() == b"old new"


@pytest.fixture
def mounted(tmp_path, monkeypatch):
    """A file that cannot be renamed over."""

    def refuse(source, target):
        raise OSError(errno.EBUSY, "Device or resource busy")

    (tmp_path / "a").write_bytes(b"older")
    monkeypatch.setattr(os, "replace", refuse)
    return tmp_path / "a"


def test_a_mounted_file_is_overwritten(mounted):
    with pytest.warns(UserWarning, match="overwritten in place"):
        write(mounted, b"new")
    assert [path.read_bytes() for path in mounted.parent.iterdir()] == [b"new"]


@pytest.mark.parametrize("failing", [1, 2, 3], ids=["draft", "backup", "target"])
def test_a_full_disk_leaves_a_mounted_file_whole(mounted, monkeypatch, failing):
    calls = itertools.count(1)

    def fsync(descriptor):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space left on device; the earlier file is unchanged"):
        write(mounted, b"a longer file")
    assert [path.read_bytes() for path in mounted.parent.iterdir()] == [b"older"]


def test_a_signal_takes_effect_once_the_file_is_whole(tmp_path):
    seen = []
    before = signal.signal(signal.SIGTERM, lambda *_: seen.extend(path.read_bytes() for path in tmp_path.iterdir()))
    try:
        with atomic_write(tmp_path / "a") as file:
            signal.raise_signal(signal.SIGTERM)
            file.write(b"new")
    finally:
        signal.signal(signal.SIGTERM, before)
    assert seen == [b"new"]
