import io
import json
import zipfile

import numpy as np
import pytest

from evokern._storage import archive
from evokern._storage.archive import Document, read, write

DOCUMENT = Document({"text": "Zürich \ud800", "n": [1, 0.1]}, [np.arange(6.0).reshape(2, 3).T, np.array(["é", "bc"])])


@pytest.fixture
def path(tmp_path):
    write(tmp_path / "m.evk", "model", DOCUMENT)
    return tmp_path / "m.evk"


def replace_member(path, name, data, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()} | {name: data}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_round_trip_keeps_values_types_and_layout(path):
    content, arrays, _ = read(path, "model")
    assert content == DOCUMENT.content
    for found, given in zip(arrays, DOCUMENT.arrays, strict=True):
        np.testing.assert_array_equal(found, given, strict=True)
        assert (found.strides, found.flags.writeable, found.flags.aligned) == (given.strides, True, True)


def test_numpy_and_json_alone_can_read_it(path):
    with np.load(path) as members:
        assert json.loads(members["header.json"])["format"] == "evokern model"
        assert members["arrays/1"].tolist() == ["é", "bc"]


def test_foreign_byte_order_is_made_native(path):
    replace_member(path, "arrays/0.npy", npy(np.array([1.5], dtype=">f8")))
    np.testing.assert_array_equal(read(path, "model").arrays[0], np.array([1.5]), strict=True)


@pytest.mark.parametrize("data", [b"", b"a,b\n1,2\n", b"\x80\x04N.", b"PK\x05\x06" + bytes(18)])
def test_a_foreign_file_is_refused_by_name(path, data):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"m\.evk: it is not an evokern model"):
        read(path, "model")


def test_a_model_is_no_checkpoint(path):
    with pytest.raises(ValueError, match="it is an evokern model, not an evokern checkpoint"):
        read(path, "checkpoint")


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"none\.evk"):
        read(tmp_path / "none.evk", "model")


def test_every_truncation_is_refused(path):
    whole = path.read_bytes()
    for length in range(2, len(whole), 7):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"m\.evk: it is truncated or damaged"):
            read(path, "model")


def test_a_changed_byte_is_refused_or_harmless(path):
    whole, rng, refusals = path.read_bytes(), np.random.default_rng(0), []
    for position in range(0, len(whole), 3):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ rng.integers(1, 256)]) + whole[position + 1 :])
        try:
            content, arrays, _ = read(path, "model")
        except ValueError as error:
            refusals.append(str(error))
        else:
            assert content == DOCUMENT.content
            assert [array.tolist() for array in arrays] == [array.tolist() for array in DOCUMENT.arrays]
    assert all(refusal.startswith(f"Cannot load {path}: ") and "\n" not in refusal for refusal in refusals)


def test_a_newer_file_is_refused(path):
    replace_member(path, "header.json", json.dumps({"format": "evokern model", "version": 99}))
    with pytest.raises(ValueError, match=r"m\.evk: it has the newer format version 99.*upgrade"):
        read(path, "model")


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_JSON_BYTES"])
def test_the_size_limit_holds_for_reading_and_writing(path, monkeypatch, limit):
    before = path.read_bytes()
    monkeypatch.setattr(archive, limit, 50)
    with pytest.raises(ValueError, match=r"Cannot load .* would unpack to \d+ bytes, and the limit is 50"):
        read(path, "model")
    with pytest.raises(ValueError, match=r"Cannot save .* the limit is 50"):
        write(path, "model", Document("other" * 20, []))
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("arrays/0.npy", npy(np.array([{}], dtype=object))),
        ("arrays/0.npy", npy(np.zeros(1)).replace(b"(1,), }" + b" " * 12, b"(1000000000000,), }")),
        ("arrays/0.npy", npy(np.zeros(1)).replace(b"(1,)", b"(1,(")),
        ("content.json", "[" * 100_000),
        ("content.json", "{"),
    ],
    ids=["pickle", "overstated shape", "broken header", "deep nesting", "broken JSON"],
)
def test_a_bad_member_is_refused(path, name, data):
    replace_member(path, name, data)
    with pytest.raises(ValueError, match="damaged"):
        read(path, "model")


def test_compression_without_a_bound_is_refused(path):
    replace_member(path, "content.json", "1", zipfile.ZIP_BZIP2)
    with pytest.raises(ValueError, match="unknown compression"):
        read(path, "model")
