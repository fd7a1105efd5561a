import contextlib
import io
import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from evokern._cli import main

TINY = ("--generations", 1, "--population-size", 3, "--jobs", 1, "--quiet")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def table(self, **options):
        return pd.read_csv(io.StringIO(self.out), **options)


class Command:
    """Runs `evokern` in this process, and expects it to succeed unless asked for its error."""

    def attempt(self, *arguments, terminal=False):
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        out.isatty = lambda: terminal
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = main(list(map(str, arguments)))
        return Outcome(status, out.buffer.getvalue().decode(), err.getvalue())

    def __call__(self, *arguments, **options):
        outcome = self.attempt(*arguments, **options)
        assert outcome.status == 0, outcome.err
        return outcome

    def tiny(self, *arguments):
        return self(*arguments, *TINY)

    def error(self, *arguments):
        outcome = self.attempt(*arguments)
        assert outcome.status != 0
        assert outcome.out == ""
        last = outcome.err.splitlines()[-1]
        assert last.startswith("Error: ")
        return last


@pytest.fixture(scope="session")
def evokern():
    return Command()


@pytest.fixture(scope="session")
def houses():
    rng = np.random.default_rng(0)
    size, city = rng.uniform(30, 200, 48).round(1), rng.choice(["Oslo", "Zürich"], 48)
    price = (3 * size + 100 * (city == "Oslo") + rng.normal(0, 5, 48)).round(1)
    return pd.DataFrame(
        {
            "id": [f"{number:05d}" for number in range(100, 148)],
            "size": size,
            "city": city,
            "noise": rng.normal(size=48).round(3),
            "price": price,
            "band": np.where(price > np.quantile(price, 0.7), "dear", "fair"),
        }
    )


@pytest.fixture(scope="session")
def data(houses, tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "houses.csv"
    houses.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def regressor(evokern, data):
    path = data.with_name("price.evk")
    evokern.tiny("fit", data, "--target", "price", "--drop", "band", "-o", path)
    return path


@pytest.fixture(scope="session")
def classifier(evokern, data):
    path = data.with_name("band.evk")
    evokern.tiny("fit", data, "--target", "band", "--drop", "price", "-o", path)
    return path


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="table.csv", **options):
        frame.to_csv(tmp_path / name, index=False, **options)
        return tmp_path / name

    return save
