"""Noise on the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from evokern import load
from evokern._cli import main

QUICK = ["--generations", "1", "--population-size", "2", "--jobs", "1", "--quiet"]


@pytest.fixture
def runs(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": rng.random(40), "sd": np.resize([0.01, 0.05], 40)})
    frame["yield"] = 0.3 + 0.4 * frame.dose + frame.sd * rng.normal(size=40)
    frame["assay"] = (2 * frame["yield"]).mask(frame.index >= 16)
    frame.to_csv(tmp_path / "runs.csv", index=False)
    return tmp_path / "runs.csv"


def run(capsys, *arguments):
    status = main(list(map(str, arguments)))
    return status, *capsys.readouterr()


def test_errors_a_range_and_quantiles(runs, capsys):
    path, options = runs.with_name("model.evk"), ["--std", "sd", "--noise", "robust", "--target-range", "0:1"]
    assert run(capsys, "fit", runs, "-t", "yield", "--drop", "assay", "-o", path, *options, *QUICK)[0] == 0
    model = load(path)
    assert (model.noise, model.target_range, model.n_features_in_) == ("robust", (0, 1), 1)
    assert_allclose(model._model.problem.errors[:2], [0.01, 0.05])
    printed = run(capsys, "predict", path, runs, "--quantile", 0.05, "--quantile", 0.95, "--interval", 0.9)[1]
    table = pd.read_csv(io.StringIO(printed))
    assert_allclose(table[["quantile_0.05", "quantile_0.95"]], table[["lower", "upper"]])
    assert "between 0 and 1" in run(capsys, "predict", path, runs, "--quantile", 95)[2]


@pytest.mark.usefixtures("few_baselines")
def test_evaluate_measures_the_distribution_of_targets_with_gaps(runs, capsys):
    options = ["-t", "yield", "-t", "assay", "--drop", "sd", "--folds", 2, "--json"]
    report = json.loads(run(capsys, "evaluate", runs, *options, *QUICK)[1])
    search, constant = report["models"]["search"], report["models"]["constant"]
    assert report["rows"] == 40
    assert search["log_density"]["mean"] > constant["log_density"]["mean"] + 0.5
    assert 0.7 < search["coverage"]["mean"] <= 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--std", "assay"], "'assay' has none in data row 17"),
        (["--std", "sd", "--std", "sd"], "once for each target"),
        (["--std", "yield"], "cannot also be given to --std"),
        (["--target-range", "0-1"], "written like 0:100"),
        (["--target-range", ":0.5"], "outside the target_range"),
    ],
)
def test_bad_options_are_named(runs, capsys, options, message):
    status, _, errors = run(capsys, "fit", runs, "-t", "yield", *options, *QUICK)
    assert status != 0
    assert message in errors
