import os
import subprocess
import sys
from functools import partial
from typing import get_args

import pandas as pd
import pytest

from evokern import EvolvedKernelRegressor, __version__
from evokern._cli.messages import printable
from evokern._cli.options import SearchName
from evokern.search import _BY_NAME


def test_help_imports_nothing_heavy_and_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-X", "importtime", "-m", "evokern", "fit", "--help"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    lines = done.stderr.splitlines()
    assert done.returncode == 141
    assert all(line.startswith("import time:") for line in lines)
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "rich"}


def test_help_lists_the_commands_and_the_shared_options(evokern):
    for name in ("demo", "fit", "predict", "show", "report", "evaluate", "inspect"):
        assert f"\n  {name} " in evokern().out
    for name in ("fit", "predict", "evaluate", "inspect"):
        assert "--day-first / --month-first" in evokern(name, "--help").out
    assert evokern("--version").out == f"evokern {__version__}\n"
    assert set(get_args(SearchName)) == set(_BY_NAME)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fitt"], "No such command 'fitt'"),
        (["fit", "data.csv"], "Missing option '--target'"),
        (["fit", "data.csv", "-t", "y", "--seed", "x"], "--seed"),
        (["inspect", "absent.csv"], "absent.csv"),
        (["show", "absent.evk"], "absent.evk"),
    ],
)
def test_a_mistake_is_one_line(evokern, arguments, message):
    assert message in evokern.error(*arguments)
    assert evokern.attempt(*arguments).err.count("\n") == 1


def test_inspect_gives_kinds_and_values(evokern, tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text("day;amount;shop\n01/02/2024;1,5;a\n03/02/2024;?;b\n04/02/2024;4,25;a\n")
    assert "--day-first" in evokern.error("inspect", path)
    assert evokern("inspect", path, "--day-first", "--json").json() == {
        "rows": 3,
        "header": True,
        "columns": [
            {"name": "day", "kind": "date", "missing": 0, "distinct": 3, "min": "2024-02-01", "max": "2024-02-04"},
            {"name": "amount", "kind": "number", "missing": 1, "distinct": 2, "min": 1.5, "max": 4.25},
            {"name": "shop", "kind": "category", "missing": 0, "distinct": 2, "commonest": ["a", "b"]},
        ],
    }
    shown = evokern("inspect", path, "--month-first", "--kind", "shop=id").out
    assert "2024-01-02 to 2024-04-02" in shown
    assert "left out" in shown


def test_users_text_is_neither_markup_nor_control_codes(evokern, houses, tmp_path):
    names = {"size": "[/b]:smile:", "city": "\x1b[2J", "price": "\x9b1m"}
    path, model = tmp_path / "odd.parquet", tmp_path / "m.evk"
    houses.assign(band="\x1b]0;x\x07").rename(columns=names).to_parquet(path)
    outcomes = [
        evokern("inspect", path),
        evokern.tiny("fit", path, "-t", names["price"], "-o", model),
        evokern("show", model),
        evokern("predict", model, path, "--keep", "band", terminal=True),
        evokern.attempt("fit", path, "-t", "\x1b[2K"),
    ]
    for outcome in outcomes:
        assert not {"\x1b", "\x9b", "\x07"} & set(outcome.out + outcome.err)
    assert "[/b]:smile:" in outcomes[0].out
    assert r"\x1b[2J" in outcomes[2].out
    assert evokern("predict", model, path, "--keep", "band").table()["band"][0] == "\x1b]0;x\x07"
    assert printable("Zürich\u202e\n") == r"Zürich\u202e\n"


def test_a_reader_s_notes_are_plain_warnings(evokern, tmp_path):
    path = tmp_path / "titled.csv"
    path.write_text("Results of 2024\n" + pd.DataFrame({"a": [1.5, 2.5, 4], "b": [3, 1, 7]}).to_csv(index=False))
    outcome = evokern("inspect", path, "--json")
    assert outcome.json()["rows"] == 3
    assert outcome.err.startswith("Warning: ")
    assert outcome.err.count("\n") == 1


@pytest.mark.parametrize("spelling", ["oslo", "Oslo.", "\uff2fslo"])
def test_levels_that_look_alike_are_pointed_out_and_kept_apart(evokern, houses, saved, spelling):
    outcome = evokern("inspect", saved(houses.assign(city=[*houses["city"][:-1], spelling])), "--json")
    assert f"'city' has both 'Oslo' and '{spelling}'" in outcome.err
    assert outcome.json()["columns"][2]["distinct"] == 3


def test_the_demo_writes_no_file(evokern, tmp_path, monkeypatch):
    monkeypatch.setattr("evokern._cli.demo.EvolvedKernelRegressor", partial(EvolvedKernelRegressor, n_jobs=1))
    monkeypatch.chdir(tmp_path)
    out = evokern("demo").out
    errors = {line[0]: float(line[-1]) for line in map(str.split, out.partition("RMSE")[2].splitlines()[1:4])}
    assert errors["evokern"] < errors["plain"] < 0.1 * errors["always"]
    assert "flow rises by about" in out
    assert not list(tmp_path.iterdir())


def test_a_code_for_missing_is_pointed_out_until_it_is_named(evokern, houses, saved):
    path = saved(houses.assign(noise=houses["noise"].mask(houses.index < 3, -9999)))
    path.write_text("1,2,3,4,5,6\n" + path.read_text())
    assert "'noise' has -9999" in evokern("inspect", path, "--skip-rows", 1).err
    outcome = evokern("inspect", path, "--skip-rows", 1, "--missing", -9999, "--json")
    assert (outcome.json()["columns"][3]["missing"], outcome.err) == (3, "")
