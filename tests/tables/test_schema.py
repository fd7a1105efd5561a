import datetime
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from evokern._tables.schema import Schema

NAN = np.nan


@pytest.mark.parametrize(
    ("column", "kind", "values"),
    [
        (pd.array([1, None], dtype="Int64"), "number", [1, NAN]),
        ([True, False], "number", [1, 0]),
        (pd.array([True, None], dtype="boolean"), "number", [1, NAN]),
        (pd.array([1.5, None], dtype="float64[pyarrow]"), "number", [1.5, NAN]),
        (pd.Series([1, pd.NA], dtype=object), "number", [1, NAN]),
        ([Decimal("1.5"), None], "number", [1.5, NAN]),
        (["0.1", "?"], "number", [0.1, NAN]),
        (pd.to_timedelta([12, 48], unit="h"), "number", [0.5, 2]),
        ([datetime.time(6), None], "number", [0.25, NAN]),
        (pd.Categorical([2, None]), "category", [1, 0]),
        (pd.array(["x", None], dtype=pd.ArrowDtype(pa.string())), "category", [1, 0]),
        ([{"a": 1}, 0.5], "category", [1, 0]),
        (pd.to_datetime(["1970-01-02 01:00", None]).tz_localize("Etc/GMT-1"), "date", [1, NAN]),
        ([datetime.date(1970, 1, 3), None], "date", [2, NAN]),
        (pd.array([datetime.date(1970, 1, 3), None], dtype=pd.ArrowDtype(pa.date32())), "date", [2, NAN]),
        (pd.period_range("1970-01", periods=2, freq="M"), "date", [0, 31]),
        (["1969-12-31", "1970-01-01T12:00:00Z"], "date", [-1, 0.5]),
        ([None, None], "constant", [NAN, NAN]),
        ([NAN, NAN], "constant", [NAN, NAN]),
        ([7, 7], "constant", [7, 7]),
        (["a", "a"], "constant", [NAN, NAN]),
    ],
)
def test_every_dtype_gets_its_kind_and_values(column, kind, values):
    frame = pd.DataFrame({"a": column}).set_axis([5, 5])
    schema = Schema.infer(frame)
    assert schema.kinds == (kind,)
    assert_array_equal(schema.encode(frame).values[:, 0], values)
    assert schema.encode(frame[:0]).values.shape == (0, 1)


def test_lists_arrays_and_polars_agree_with_pandas():
    rows = [[1.5, "b", "2020-01-01"], [None, "a", "2020-01-03"], [3, None, None]]
    for X in (pd.DataFrame(rows), rows, np.array(rows, dtype=object), pl.DataFrame(rows, orient="row", strict=False)):
        table = Schema.infer(X).encode(X)
        assert table.kinds == ("number", "category", "date")
        assert_array_equal(table.values, [[1.5, 2, 18262], [NAN, 1, 18264], [3, 0, NAN]])


def test_the_block_path_shares_memory_and_equals_the_column_path():
    X = np.random.default_rng(0).normal(size=(30, 4))
    X[:, 1], X[:, 2], X[3, 3] = 2.0, NAN, NAN
    fast, slow = (Schema.infer(each).encode(each) for each in (X, X.astype(object)))
    assert fast.kinds == slow.kinds == ("number", "constant", "constant", "number")
    assert_array_equal(fast.values, slow.values)
    assert np.shares_memory(fast.values, X)


def test_levels_survive_json_and_match_across_types():
    X = np.array([[1.0], [2.0], [NAN]])
    schema = Schema.infer(X, {0: "category"})
    stored = Schema.from_data(json.loads(json.dumps(schema.to_data())))
    assert stored == schema
    assert_array_equal(stored.encode([[2], ["1"], ["2.0"], [None], [9]]).values[:, 0], [2, 1, 2, 0, -1])
    stored.encode(X)
    assert_array_equal(X[:, 0], [1, 2, NAN])


def test_names_need_every_label_to_be_a_string():
    assert Schema.infer(pd.DataFrame({"a": [1, 2], "b": [3, 4]})).names == ("a", "b")
    schema = Schema.infer(pd.DataFrame({5: [1, 2], 0: [3, 4]}), {0: "category"})
    assert (schema.names, schema.kinds) == (None, ("category", "number"))


def test_strings_are_kept_beside_the_values():
    frame = pd.DataFrame({"s": ["ab", None], "n": [1, 2]})
    table = Schema.infer(frame, {"s": "text"}).encode(frame)
    assert table.strings[0].tolist() == ["ab", ""]
    assert table.values.tolist() == [[0, 1], [0, 2]]


@pytest.mark.parametrize(
    ("X", "kinds", "error", "message"),
    [
        (sparse.eye(3), None, TypeError, "sparse"),
        (np.ones(3), None, ValueError, "Reshape your data"),
        (np.ones((2, 2, 2)), None, ValueError, "3D"),
        (np.ones((2, 2)) * 1j, None, ValueError, "Complex data not supported"),
        (np.ones((0, 2)), None, ValueError, "0 sample"),
        (np.ones((2, 0)), None, ValueError, "0 feature"),
        ([[1, 2], [3]], None, ValueError, "same length"),
        (pd.DataFrame({"a": [1, np.inf]}), None, ValueError, "'a' contains infinity in row 1"),
        (pd.DataFrame({"a": ["1", "2", "oops", "4"]}), None, ValueError, "'a'.*row 2 has 'oops'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), None, ValueError, "Duplicate"),
        (pd.DataFrame({"colour": [1]}), {"color": "id"}, ValueError, "Did you mean 'colour'"),
        (np.ones((2, 2)), {2: "id"}, ValueError, "from 0 to 1"),
        (np.ones((2, 2)), {0: "nominal"}, ValueError, "not a kind"),
    ],
)
def test_bad_input_is_named(X, kinds, error, message):
    with pytest.raises(error, match=message):
        Schema.infer(X, kinds)
