"""Seeded mutations of files and formulas. Set EVOKERN_FUZZ_ROUNDS for a longer run."""

import json
import os
import random
import re
import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evokern import load
from evokern._storage import archive
from evokern.kernels import parse

ROUNDS = int(os.environ.get("EVOKERN_FUZZ_ROUNDS", 30))
FROZEN = Path(__file__).parent / "frozen" / "version_1"

ODD_VALUES = [None, True, -1, 0, 1, 2**70, 1e308, "", "text", "Linear([99])", "Gaussian()", [], {}, {"float": "nan"}]
ARRAY_CHANGES = [
    lambda array: array[:-1],
    lambda array: array[:0],
    lambda array: array[..., :0],
    lambda array: array[::-1],
    lambda array: array[None],
    lambda array: np.concatenate([array, array]),
    np.transpose,
    np.zeros_like,
    lambda array: np.full_like(array, -1),
    lambda array: np.ones(array.shape, np.int8),
    lambda array: np.full(array.shape, np.nan),
    lambda array: np.full(array.shape, 10**12),
]
FORMULAS = [
    '0.8 * Gaussian(columns=["a", rank("b")], width=[2.0, 3.0]) + exp(Linear([0]) * Periodic(["d"], period=7)) + 1',
    'Polynomial(degree=3) * Laplace([1], norm=1) + Spectrum(["t"], order=2, words=True) + Constant(-2)',
    'Additive([0, 1]) + Positional(["s"], weight=[1, 2]) * Overlap("c") + Sigmoid() * Multiquadric(offset=1)',
]
ODD_TOKENS = [
    "",
    "None",
    "True",
    "0",
    "-1",
    "1e999",
    "1e-320",
    "1e308",
    "9" * 400,
    "()",
    "[[1]]",
    "'\\0'",
    "\0",
    "\ud800",
]
ODD_TOKENS += [
    "**",
    "-",
    "#",
    "\n",
    ")+(",
    "1j",
    "b''",
    "...",
    "rank(0)",
    "Linear()",
    "exp",
    "rank",
    "Leaf",
    "Constant",
]


def slots(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from slots(child)


def mutated(document, rng):
    content, arrays = json.loads(json.dumps(document.content)), list(document.arrays)
    places = list(slots(content))
    (parent, key), (other, other_key), draw = rng.choice(places), rng.choice(places), rng.random()
    if draw < 0.3:
        position = rng.randrange(len(arrays))
        arrays[position] = rng.choice(ARRAY_CHANGES)(np.atleast_1d(arrays[position]))
    elif draw < 0.45:
        del parent[key]
    elif draw < 0.6:
        parent[key] = json.loads(json.dumps(other[other_key]))
    else:
        parent[key] = rng.randrange(len(arrays)) if type(parent[key]) is int and draw < 0.8 else rng.choice(ODD_VALUES)
    return archive.Document(content, arrays)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sorted(path.name for path in FROZEN.glob("*.evk")))
def test_a_mutated_model_is_refused_by_name_or_usable(name, monkeypatch):
    document, rng = archive.read(FROZEN / name, "model"), random.Random(name)
    X, refusals = pd.read_csv(FROZEN / "table.csv").iloc[:3, :-2], []
    monkeypatch.setattr(archive, "read", lambda path, purpose: mutated(document, rng))
    for _ in range(ROUNDS):
        try:
            model = load(name)
        except ValueError as error:
            refusals.append(str(error))
            continue
        try:
            predict = model.predict if hasattr(model, "classes_") else model.predict_interval
            assert len(predict(X)) == len(X)
        except ValueError as error:  # a valid model may still be one for other columns, and must say so on purpose
            origin = traceback.extract_tb(error.__traceback__)[-1]
            is_own = "evokern" in Path(origin.filename).parts[-4:] and origin.line.startswith("raise ")
            if not is_own and "feature names should match" not in str(error):
                raise
        if hasattr(model, "get_network"):
            model.get_network(0)
    assert len(refusals) > ROUNDS / 3
    assert all(refusal.startswith(f"Cannot load {name}: ") and "\n" not in refusal for refusal in refusals)


@pytest.mark.parametrize("formula", FORMULAS, ids=range(len(FORMULAS)))
def test_a_mutated_formula_is_refused_or_round_trips(formula):
    tokens, rng, refusals = re.findall(r'"\w+"|[\w.]+|\S', formula), random.Random(0), []
    parse(formula)
    for _ in range(20 * ROUNDS):
        changed = list(tokens)
        for _ in range(rng.choice([1, 1, 2])):
            changed[rng.randrange(len(changed))] = rng.choice(rng.choice([ODD_TOKENS, tokens]))
        try:
            kernel = parse(" ".join(changed))
        except ValueError as error:
            refusals.append(str(error))
        else:
            assert {parse(str(kernel))} == {kernel}
    assert all(refusal.startswith("Cannot read the formula") and "\n" not in refusal for refusal in refusals)
