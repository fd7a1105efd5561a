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


def test_a_folder_is_not_writable(tmp_path):
    with pytest.raises(IsADirectoryError):
        check_writable(tmp_path)
