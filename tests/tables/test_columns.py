"""Columns whose meaning must survive masks, codes for missing values, and a change of type after fit."""

import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evokern._tables.inputs import FEW_ROWS
from evokern._tables.schema import Schema

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NAN = np.nan
HOURS = pd.date_range("2022-03-01", periods=24, freq="h")
SPANS = pd.to_timedelta(np.arange(-12, 36, 2), unit="h")
MASKED = np.ma.masked_equal([[1, -9999], [2, 5], [-9999, 6]], -9999)
IDS = [90071992547409931, 90071992547409932]
READINGS = np.linspace(0.1, 10, 40).round(2)


def frame(cells):
    return pd.DataFrame({"a": cells})


def encoded(fitted, later, kind=None):
    schema = Schema.infer(frame(fitted), kind and {"a": kind})
    return schema.encode(frame(later)).values[:, 0], schema.encode(frame(fitted)).values[: len(later), 0]


@pytest.mark.parametrize(
    "X",
    [
        MASKED,
        MASKED.astype(str),
        list(MASKED),
        tuple(MASKED.astype(float)),
        [list(row) for row in MASKED],
        pd.DataFrame({0: pd.Series([1, 2, np.ma.masked], dtype=object), 1: [NAN, 5, 6]}),
    ],
)
def test_masked_cells_are_missing(X):
    assert_array_equal(Schema.infer(X).encode(X).values, [[1, NAN], [2, 5], [NAN, 6]])


@pytest.mark.parametrize(
    ("fitted", "later", "kind"),
    [
        (["True", "False", "unsure"], [True, False], None),
        ([True, False, "unsure"], ["TRUE", "false"], None),
        ([True, False], ["True", "False"], None),
        (["01", "02", "other"], [1, 2], None),
        (["0.50", "1.25", "other"], [0.5, 1.25], None),
        ([" a", "e\u0301"], ["a", "é"], None),
        (SPANS, SPANS.astype(str), None),
        (SPANS, list(map(str, SPANS.to_pytimedelta())), None),
        (SPANS.astype(str), SPANS, None),
        (SPANS, SPANS.astype(str), "category"),
        (HOURS.time, HOURS.strftime("%H:%M:%S"), None),
        (HOURS.strftime("%H:%M"), HOURS.time, None),
        (HOURS, HOURS.astype(str), "category"),
        (HOURS.tz_localize("Asia/Tokyo"), HOURS.tz_localize("Asia/Tokyo").tz_convert("UTC").astype(str), None),
        (HOURS, [None], None),
    ],
)
def test_the_same_values_in_another_type_are_the_same(fitted, later, kind):
    got, wanted = encoded(fitted, later, kind)
    assert_allclose(got, wanted if later[0] is not None else [NAN])


@pytest.mark.parametrize(
    ("fitted", "later"),
    [
        (HOURS.tz_localize("Asia/Tokyo"), HOURS),
        (HOURS, HOURS.tz_localize("Asia/Tokyo")),
        (HOURS, HOURS.tz_localize("Asia/Tokyo").astype(str)),
        (44621 + np.arange(24) / 24, HOURS),
        (HOURS, 44621 + np.arange(24) / 24),
        (SPANS, SPANS.total_seconds()),
        (SPANS.total_seconds(), SPANS),
        (["yes", "no"], [True, False]),
        (["yes", "no"], ["1", "0"]),
        (["01", "001", "other"], [1]),
    ],
)
def test_a_type_that_may_mean_something_else_is_pointed_out(fitted, later):
    with pytest.warns(UserWarning, match="Column 'a' held .* in fit, and now holds"):
        encoded(fitted, later)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
@pytest.mark.parametrize(
    ("fitted", "later", "codes"),
    [
        (["none", "some"], ["some", "3"], [1, -1]),
        (["none", "some"], ["none", "2024-01-01"], [0, -1]),
        (["2", "none"], ["3"], [-1]),
    ],
)
def test_a_new_level_that_looks_like_a_number_is_no_change_of_type(fitted, later, codes, dtype):
    assert encoded(fitted, pd.Series(later, dtype=dtype), "category")[0].tolist() == codes


def test_a_schema_stored_without_forms_notices_nothing():
    data = json.loads(json.dumps(Schema.infer(frame(HOURS)).to_data()))
    assert data.pop("forms") == ["dates"]
    assert Schema.from_data(data).encode(frame([3])).values.tolist() == [[3]]


@pytest.mark.parametrize(
    "X", [frame(pd.array([*IDS, None], "Int64")), pl.DataFrame({"a": [*IDS, None]}), pl.DataFrame({"a": IDS})]
)
def test_long_ids_stay_apart_as_levels(X):
    schema = Schema.infer(X, {"a": "category"})
    assert schema.levels[0][-2:] == tuple(map(str, IDS))
    assert len(set(schema.encode(X).values[:, 0])) == len(X)


def test_a_few_rows_are_encoded_as_among_many():
    rng, rows = np.random.default_rng(0), FEW_ROWS + 8
    X = pd.DataFrame(
        {
            "id": [f"S{row}" for row in range(rows)],
            "x": rng.random(rows, np.float32),
            "flag": rng.random(rows) < 0.5,
            "code": rng.choice([1, 2, NAN], rows),
            "town": rng.choice(["a", "b", None], rows),
            "size": pd.Categorical(rng.choice([1, 2], rows)),
        }
    )
    for table in (X, X[["x", "code"]]):
        schema = Schema.infer(table, {"code": "category"})
        one_by_one = [schema.encode(table[row : row + 1]).values[0] for row in range(rows)]
        assert_array_equal(one_by_one, schema.encode(table).values)


def test_limits_in_a_frame():
    with pytest.warns(UserWarning, match="such as '(<0.28|>9)'"):
        assert encoded(["<0.28", "<0.28", "<0.3", "0.7"], [">9"])[0].tolist() == [9]


@pytest.mark.parametrize(
    ("values", "code"),
    [
        (READINGS, -200),
        (READINGS, -1e34),
        (READINGS, 99),
        (READINGS, 65535),
        (READINGS - 5, -9999),
        (READINGS.astype(np.float32), np.float32(-999.9)),
        (READINGS * 200, -200),
        (READINGS + 18, -1),
    ],
)
def test_likely_codes_for_missing_are_pointed_out(values, code):
    with pytest.warns(UserWarning, match="--missing") as told:
        Schema.infer(frame(np.append(values, [code] * 3)))
    assert [str(each.message).split(",")[0] for each in told] == [f"Column 'a' has {code:g}"]


@pytest.mark.parametrize(
    "values",
    [
        [-1, 0, 1],
        np.arange(-1, 30),
        np.arange(-200, 200, 10),
        np.arange(1, 100),
        [0, 1, 2, 5, 10, 100, 1000],
        [-80, -20, 4, 25, 37],
        np.append(READINGS + 50, 0),
        np.geomspace(1e10, 1e30, 21),
        [9.99, 19.99, 24.5, 49.99, 99.99, 12, 15, 60],
    ],
)
def test_real_values_are_not_taken_for_codes(values):
    with warnings.catch_warnings(record=True, action="always") as told:
        Schema.infer(frame(np.repeat(values, 3)))
    assert not told


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["ND", *READINGS[:6]], "also has 'ND'.*--missing"), (["<5", 5, 6, 7, 8, 9], "such as '<5'.*--kind a=number")],
)
def test_measurements_that_pass_for_labels_are_pointed_out(cells, message):
    with pytest.warns(UserWarning, match=message):
        Schema.infer(frame(list(map(str, cells[:1] * 60 + cells))))
