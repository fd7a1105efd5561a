"""Outputs that fail, and signals that arrive, after the work is done."""

import errno
import os
import signal
import sys
from pathlib import Path

import pytest

from evokern import load
from evokern._cli import main, saving


def test_a_model_that_cannot_be_saved_is_rescued(evokern, data, tmp_path, monkeypatch):
    def save(model, path, save=saving.save):
        if tmp_path / "full" in Path(path).parents:
            raise OSError(errno.ENOSPC, "No space left on device")
        save(model, path)

    (tmp_path / "full").mkdir()
    monkeypatch.setattr(saving, "save", save)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    tiny = ("--generations", 1, "--population-size", 3, "--jobs", 1)
    outcome = evokern.attempt("fit", data, "-t", "price", "-o", tmp_path / "full" / "m.evk", *tiny)
    (rescued,) = tmp_path.rglob("*.evk")
    assert outcome.status == 1
    assert f"saved to {rescued}" in outcome.err
    assert load(rescued).n_features_in_ == 5


def test_ctrl_c_while_saving_waits(regressor, tmp_path, monkeypatch, capsys):
    def save(model, path, save=saving.save):
        signal.raise_signal(signal.SIGINT)
        save(model, path)

    monkeypatch.setattr(saving, "save", save)
    saving.save_model(model := load(regressor), tmp_path / "m.evk")
    assert load(tmp_path / "m.evk").kernel_ == model.kernel_
    assert "SIGINT arrived" in capsys.readouterr().err


def test_a_full_disk_under_a_workbook_is_one_line(evokern, regressor, data, tmp_path):
    resource = pytest.importorskip("resource")
    (output := tmp_path / "out.xlsx").write_bytes(b"old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    evokern("predict", regressor, data)  # so that nothing else is left to write
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        message = evokern.error("predict", regressor, data, "-o", output)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert message.endswith("out.xlsx: File too large; the earlier file is unchanged.")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("command", ["predict", "show"])
def test_a_closed_pipe_exits_141(regressor, data, tmp_path, monkeypatch, command):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as out, open(tmp_path / "err", "w") as err, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", out)
        patch.setattr(sys, "stderr", err)
        assert main([command, str(regressor), *[str(data)] * (command == "predict")]) == 141
    assert (tmp_path / "err").read_text() == ""


@pytest.mark.parametrize(
    ("command", "name", "hint"),
    [
        ("fit", "x.html", "`evokern report`"),
        ("fit", "runs.CSV.gz", "like a table"),
        ("demo", "x.onnx", "`evokern export`"),
        ("report", "other.evk", "ends in .html"),
    ],
)
def test_a_name_that_promises_another_kind_of_file_is_refused(evokern, data, regressor, tmp_path, command, name, hint):
    (output := tmp_path / name).write_text("kept")
    arguments = {"fit": (data, "-t", "price"), "demo": (), "report": (regressor,)}[command]
    assert hint in evokern.error(command, *arguments, "-o", output)
    assert output.read_text() == "kept"
