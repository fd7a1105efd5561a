"""What is written validly comes back as it was, and anything else is read or refused in evokern's own words."""

import datetime
import io
import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.datasets import dump_svmlight_file

import evokern
from evokern._tables.files.file_format import ReadOptions
from evokern._tables.files.reading import read_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

seeded = settings(max_examples=15, deadline=None, derandomize=True, database=None)
NUMBERS = st.floats(-1e9, 1e9)
LABELS = st.sampled_from(["a b", 'c"d', "e,f", "g;h", "it's", "5% é", "{k}", "温度"])
MOMENTS = st.datetimes(datetime.datetime(1969, 1, 1), datetime.datetime(2068, 12, 31))
ROWS = st.lists(st.tuples(NUMBERS, LABELS), min_size=1).map(
    lambda rows: pd.DataFrame([*rows, (0.5, "z")], columns=["x", "label"])
)


@seeded
@given(
    frame=ROWS,
    notation=st.sampled_from([(",", "."), (";", "."), (";", ","), ("\t", ","), (",", ","), ("|", ".")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_what_pandas_writes_comes_back_exactly(save, frame, notation, encoding):
    table = read_file(save(frame.to_csv(index=False, sep=notation[0], decimal=notation[1]).encode(encoding)))
    assert_frame_equal(table.frame, frame, check_dtype=False, check_exact=True)
    assert table.format.kinds[0] == "number" or frame["x"].nunique() == 1


@seeded
@given(frame=ROWS, separator=st.sampled_from([",", ", ", "\t", " "]), end=st.sampled_from(["", " % a, b", ",{2}"]))
def test_arff_comes_back_exactly(save, frame, separator, end):
    rows = (f"{x!r}{separator}{label!r}{end}\n" for x, label in frame.itertuples(index=False))
    text = "@relation r\n@attribute x numeric\n@attribute label string\n@data\n" + "".join(rows)
    assert_frame_equal(read_file(save(text)).frame, frame, check_dtype=False, check_exact=True)


@seeded
@given(st.lists(st.lists(st.integers(-99, 99).map(lambda n: n / 4), min_size=3, max_size=3)))
def test_libsvm_comes_back_exactly(save, rows):
    table, file = np.array([[1, 0.5, 2], *rows]), io.BytesIO()
    dump_svmlight_file(table[:, 1:], table[:, 0], file, zero_based=False)
    np.testing.assert_array_equal(read_file(save(file.getvalue())).frame, table)


@seeded
@given(
    moments=st.lists(MOMENTS.map(lambda moment: moment.replace(microsecond=0)), min_size=1, max_size=12),
    day=st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%d.%m.%y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y"]),
    time=st.sampled_from([" %H:%M:%S", " %I:%M:%S %p"]),
)
def test_dates_come_back_exactly(save, moments, day, time):
    text = "t;n\n" + "".join(f"{moment:{day + time}};1\n" for moment in moments)
    assert read_file(save(text), ReadOptions(dayfirst=True)).frame["t"].tolist() == moments


@seeded
@given(st.lists(st.integers(-(10**7), 10**7), min_size=1, max_size=12))
def test_durations_come_back_exactly(save, seconds):
    durations = [datetime.timedelta(seconds=each) for each in seconds]
    text = "t;n\n" + "".join(f"{duration};1\n" for duration in durations)
    assert read_file(save(text)).frame["t"].tolist() == durations


def is_own(error):
    """Whether evokern raised it on purpose, as opposed to passing on a library's complaint or tripping up."""
    last = traceback.extract_tb((error.__cause__ or error).__traceback__)[-1]
    return Path(evokern.__file__).parent in Path(last.filename).parents and last.line.startswith("raise ")


PIECES = [*",;\t \"#:.-1a\n\n\n%(){}<$'", "1,5", "1/2/2024", "true", "inf", "?", "2024-01-01", "٣", "1:30:00", "Total"]
OPENINGS = ["", "", "a,b\n1,2\n", "@relation r\n@attribute a real\n@attribute b {x}\n@data\n", "1 1:2\n"]


@settings(seeded, max_examples=120)
@given(st.sampled_from(OPENINGS), st.lists(st.sampled_from(PIECES)))
def test_any_text_is_read_or_refused_in_our_own_words(save, opening, pieces):
    try:
        table = read_file(save(opening + "".join(pieces)))
    except ValueError as error:
        if not is_own(error) or "\n" in str(error):
            raise
    else:
        assert table.frame.shape == table.written.shape == (len(table.frame), len(table.format.kinds))
