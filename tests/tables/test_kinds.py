import numpy as np
import pandas as pd
import pytest

from evokern._tables.schema import Schema

ROWS = 60
RNG = np.random.default_rng(0)
COUNTER = np.arange(1, ROWS + 1)
SUBSAMPLE = RNG.permutation(200)[:ROWS]
KEYS = [int(10**power) for power in np.random.default_rng(1).uniform(4, 8, ROWS)]


def strings(alphabet, shortest, longest):
    return ["".join(RNG.choice(list(alphabet), RNG.integers(shortest, longest + 1))) for _ in range(ROWS)]


@pytest.mark.parametrize(
    ("name", "column", "kind"),
    [
        ("n", COUNTER, "id"),
        ("No", SUBSAMPLE, "id"),
        ("PassengerId", SUBSAMPLE, "id"),
        ("Unnamed: 0", SUBSAMPLE, "id"),
        ("customerid", SUBSAMPLE, "id"),
        ("column_0", sorted(KEYS, key=str), "id"),
        ("column_0", sorted(KEYS), "number"),
        ("column_0", KEYS, "number"),
        ("income", sorted(KEYS, key=str), "number"),
        ("patient_id", COUNTER // 6, "number"),
        ("day", COUNTER, "number"),
        ("x1", COUNTER, "number"),
        ("weight", SUBSAMPLE, "number"),
        ("price index", SUBSAMPLE, "number"),
        ("acid", SUBSAMPLE, "number"),
        ("NO", SUBSAMPLE, "number"),
        ("%", SUBSAMPLE, "number"),
        ("code", [f"{n:05d}" for n in SUBSAMPLE], "id"),
        ("who", [f"Ann Lee{n}" for n in COUNTER], "id"),
        ("hash", strings("0123456789abcdef", 32, 32), "id"),
        ("note", [f"the parcel {n} came too late" for n in COUNTER], "text"),
        ("dna", strings("ACGT", 12, 12), "sequence"),
        ("bits", strings("01", 24, 24), "sequence"),
        ("dna", strings("acgt", 8, 30), "text"),
        ("protein", strings("ACDEFGHIKLMNPQRSTVWY", 8, 30), "text"),
        ("smiles", [f"CC(=O){'C' * (n % 8)}N{'O' * (n // 8)}" for n in COUNTER], "text"),
        ("doors", ["2", "3", "4", "5more"] * 15, "category"),
        ("answer", ["I do not agree at all", "I agree with all of it"] * 30, "category"),
    ],
)
def test_kind_of_a_column_beside_a_measurement(name, column, kind):
    frame = pd.DataFrame({name: column, "size": np.linspace(0.5, 3, ROWS)})
    assert Schema.infer(frame).kinds == (kind, "number")


def test_a_counter_is_a_number_in_an_array_or_on_its_own():
    assert Schema.infer(np.column_stack([COUNTER, SUBSAMPLE])).kinds == ("number", "number")
    assert Schema.infer(pd.DataFrame({"n": COUNTER, "site": "a"})).kinds == ("number", "constant")


def test_a_repeated_word_among_measurements_is_reported():
    column = [f"{n / 7:.2f}" if n % 5 else "<LOD" for n in COUNTER]
    with pytest.raises(ValueError, match=r"row 4 has '<LOD' \(and 11 more"):
        Schema.infer(pd.DataFrame({"lead": column}))
