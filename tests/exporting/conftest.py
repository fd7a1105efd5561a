import ctypes
import subprocess

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import evokern

STRICT_C = ["cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]


def _numbers(column):
    if column.dtype.kind == "M":
        return ((column - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
    return column.to_numpy(dtype=float)


def _texts(column):
    return ["" if pd.isna(cell) else str(cell) for cell in column]


def _run_onnx(path, X):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    feed = {
        given.name: np.array(_texts(column) if given.type == "tensor(string)" else _numbers(column))[:, None]
        for given, (_, column) in zip(session.get_inputs(), X.items(), strict=True)
    }
    return np.hstack(session.run(None, feed))


def _compiled(path):
    subprocess.run([*STRICT_C, path, "-o", path.with_suffix(".so"), "-lm"], check=True)
    library = ctypes.CDLL(path.with_suffix(".so"))
    library.evokern_level.restype = ctypes.c_double
    return library


def _run_c(path, X):
    library = _compiled(path)
    columns = [
        _numbers(column)
        if column.dtype.kind in "biufM"
        else [library.evokern_level(position, text.encode()) for text in _texts(column)]
        for position, (_, column) in enumerate(X.items())
    ]
    results = np.empty((len(X), ctypes.c_int.in_dll(library, "evokern_n_outputs").value))
    for row, out in zip(np.column_stack(columns), results, strict=True):
        library.evokern_predict(row.ctypes, out.ctypes)
    return results


@pytest.fixture
def compiled():
    return _compiled


@pytest.fixture(params=[".onnx", ".c"])
def exported(request, tmp_path_factory):
    """Exports a model, and runs the file on a frame. The outputs come side by side."""

    def run(model, X, **options):
        path = tmp_path_factory.mktemp("export") / f"model{request.param}"
        evokern.export(model, path, **options)
        return (_run_c if request.param == ".c" else _run_onnx)(path, pd.DataFrame(X))

    return run


@pytest.fixture(scope="session")
def mixed():
    """Training rows with every kind of column and with gaps, their targets, and new rows that go beyond them."""
    rng, n = np.random.default_rng(0), 70
    X = pd.DataFrame({name: rng.uniform(1, 3, n) for name in "abcdefg"})
    X["gappy"] = np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n))
    X["bit"], X["on"] = rng.integers(2, size=n), rng.random(n) < 0.5
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(9000, size=n), "h")
    X["kind"], X["site"] = rng.choice(["p", "q", "r"], n), rng.choice(["x", "y", None], n)
    X["id"], X["one"] = [f"run-{i}" for i in range(n)], 1.0
    y = X.a * X.b + np.sin(X.c) + (X.kind == "q") + X.site.isna() + 0.1 * rng.normal(size=n)
    new = X[35:].reset_index(drop=True)
    new.loc[20:22, ["a", "b", "c"]] = [[-1, 0.01, 8], [9, -2, 0], [np.nan, np.nan, 2]]
    new.loc[23, list("abcdefg")] = 2.0
    new.loc[24:25, ["kind", "site"]] = [["unseen", "unseen"], [None, "x"]]
    new.loc[26, "day"] = pd.NaT
    return X[:50], y[:50], new


@pytest.fixture(scope="session")
def formulas():
    """Between them, every leaf, operator and column transform, each of which reads a gap somewhere."""
    return [
        "Gaussian()",
        "Laplace(['a', 'gappy', 'site'])",
        "Laplace(norm=1)",
        "Matern32([rank('a'), rank('gappy'), log('b')])",
        "Matern52([power('a', 0.5), power('gappy', -1.5), power('b', 0), power('c', 1e-9)])",
        "InverseMultiquadric([product('a', 'gappy'), ratio('a', 'b')], offset=0.5)",
        "0.1 * Multiquadric([combination(['a', log('b'), 'gappy'], [1, -2, 0.5]), 'day'])",
        "Linear(width=None, centered=True)",
        "Linear(['kind'])",
        "Polynomial([log('a'), 'gappy', 'site', 'one'], width=4, degree=5, offset=1)",
        "0.1 * Sigmoid(['a', 'b'], width=3, offset=-0.5)",
        "Additive()",
        "Additive([band('a', 'c'), 'gappy', 'kind'], shape='laplace', weight=[1, 2, 3])",
        "Periodic(['day', log('a'), 'gappy'], period=[365.25, 0.7, 2])",
        "Overlap(weight=[0.3, 2])",
        "Tanimoto(['bit', 'on'])",
        "Tanimoto(['a', 'gappy'])",
        "Contrast(['kind']) * Curve([log('a')]) + Contrast(['gappy']) * Curve(['b'], width=0.7)",
        "Same()",
        "Near(['a', 'gappy', 'kind'])",
        "Same(['gappy', 'bit'])",
        "Gaussian([normalized(band('a', 'g')), 'kind'])",
        "Linear([derivative(normalized(band('a', 'g')), order=2, window=5)], centered=True)",
        "exp(0.5 * Gaussian(['a'])) * (Matern52(['b']) + 2)",
        "Constant(2)",
    ]
