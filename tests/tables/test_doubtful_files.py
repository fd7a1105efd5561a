"""Files that could be read in a plausible and wrong way."""

import bz2
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evokern import read_table
from evokern._tables.files.reading import read_file
from evokern._tables.targets import select_targets

RNG = np.random.default_rng(0)


@pytest.fixture
def read_like(save):
    """Reads new rows for a model of the training file's column y."""

    def read(training, new):
        like = read_file(save(training)).format
        like = replace(like, inputs=tuple(name for name in like.names if name != "y"), targets=("y",))
        return read_file(save(new), like=like).frame

    return read


def column(cells):
    return "a,b\n" + "".join(f'"{cell}",{row % 7}.5\n' for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["(0.5)", "2", "(1,234.5)"], [-0.5, 2, -1234.5]),
        (["0.5-", "2", "3.25-"], [-0.5, 2, -3.25]),
        (["1.1D+02", "-2.5d-01"], [110, -0.25]),
    ],
)
def test_accountants_and_fortran(save, cells, values):
    assert read_table(save(column(cells)))["a"].tolist() == values


def test_a_rare_word_among_few_numbers_is_reported(save):
    with pytest.raises(ValueError, match="row 2 has 'unknown'"):
        read_table(save(column(["unknown", "unknown", *(1 + row % 12 for row in range(118))])))


@pytest.mark.filterwarnings("ignore:.*four digits")
@pytest.mark.parametrize("cells", [("01/2020", "12/2021"), ("2020/1", "2021/12"), ("Jan-20", "Dec-21")])
def test_months(save, cells):
    assert read_table(save(column(cells)))["a"].tolist() == [pd.Timestamp("2020-01"), pd.Timestamp("2021-12")]


@pytest.mark.parametrize(
    ("cells", "reading"), [([f"24/03/{day:02}" for day in range(1, 9)], "2001-03-24"), (["15/03/60"], "2060-03-15")]
)
def test_doubtful_two_digit_years_are_pointed_out(save, cells, reading):
    with pytest.warns(UserWarning, match=f"as {reading}"):
        read_table(save(column(cells)))


def test_arff_declarations_are_followed(save):
    head = '@relation r\n@attribute a date "yy-MM-dd"\n@attribute b date "dd-MM-yyyy"\n@attribute c {NA,EU}\n@data\n'
    frame = read_table(save(head + "24-02-13,01-02-2024,NA\n?,?,?\n"))
    assert frame.iloc[0].tolist() == [pd.Timestamp("2024-02-13"), pd.Timestamp("2024-02-01"), "NA"]
    assert frame.iloc[1].isna().all()


def test_a_first_row_like_the_other_rows_of_text_is_data(save):
    rows = [f"{'+-'[row % 2]},S{row},{''.join(RNG.choice(list('acgt'), 20))}\n" for row in range(30)]
    assert read_table(save("".join(rows))).shape == (30, 3)


@pytest.mark.parametrize("labels", [[2019, 2020, 2021], [0, 1, 2, 3, 4]])
def test_years_and_positions_above_whole_numbers_are_a_header(save, labels):
    frame = pd.DataFrame(RNG.integers(10, 360_000, (40, len(labels))), columns=labels)
    assert read_table(save(frame.to_csv(index=False))).columns.tolist() == list(map(str, labels))


def test_a_first_row_of_one_usual_number_and_one_word_is_not_guessed(save):
    with pytest.raises(ValueError, match="--header"):
        read_table(save("1.5,oops\n1.25,3\n2.5,4\n0.5,5\n"))


def test_quick_compression_long_cells_and_a_column_named_self(save):
    frame = read_table(save(bz2.compress(f"self,b\n1,{'ACGT' * 50_000}\n2,AC\n".encode(), 1)), kinds={"self": "id"})
    assert frame["b"].str.len().tolist() == [200_000, 2]


def test_truth_values_that_differ_in_case_stay_apart(save):
    file = read_file(save("y,x\nTrue,1\nTRUE,2\nFalse,3\n"))
    targets = select_targets(file.frame, ["y"], None, file.written)
    assert targets.values.tolist() == ["True", "TRUE", "False"]
    assert "differ only in case" in targets.notes[0]


@pytest.mark.parametrize(("new", "value"), [("a,b\n1.234,2.125\n", 1.234), ("a;b\n1.234;2.125\n", 1234)])
def test_a_remembered_decimal_comma_holds_until_commas_separate(read_like, new, value):
    assert read_like("a;b;y\n0,5;1,5;1\n2,5;3,5;2\n", new)["a"].tolist() == [value]


@pytest.mark.parametrize("new", ["c,a\npartial,1\nnone,1\ntotal,1\n", "c,a\n-,-\nnone,1\nnone,2\n"])
def test_rows_that_could_be_data_get_a_prediction(read_like, new):
    assert len(read_like("c,a,y\ntotal,1,1\npartial,2,2\nnone,3,4\n", new)) == 3


def test_another_unit_is_refused_for_prediction(read_like):
    training = "a,b,y\n" + "".join(f"{row}.5 kg,{row % 3},1\n" for row in range(12))
    assert read_like(training, "a,b\n2 kg,1\n")["a"].tolist() == [2]
    with pytest.raises(ValueError, match="'a' is in 'g', but was in 'kg'"):
        read_like(training, "a,b\n2000 g,1\n")
    with pytest.raises(ValueError, match="'b' is in '%', but had no unit"):
        read_like(training, "a,b\n2,1%\n")


@pytest.mark.parametrize("suffix", ["k", "M", "%"])
def test_a_bare_number_among_multiples_is_refused(save, suffix):
    cells = [f"{n}.5{suffix}" for n in range(1, 12)]
    with pytest.raises(ValueError, match=f"all end in '{suffix}', but row 13 has '900'"):
        read_table(save(column([*cells, "900"])))
    with pytest.warns(UserWarning, match="without the"):
        assert read_table(save(column([*cells, "0"])))["a"].tolist()[-2:] == [11.5, 0]


@pytest.mark.parametrize(("low", "high", "columns"), [(0, 2, 12), (1, 6, 20)], ids=["bits", "ratings"])
def test_pandas_column_numbers_above_small_integers_are_a_header(save, low, high, columns):
    frame = pd.DataFrame(np.random.default_rng(0).integers(low, high, (50, columns)))
    assert read_table(save(frame.to_csv(index=False))).to_numpy().tolist() == frame.to_numpy().tolist()


def test_a_ranking_that_starts_in_order_is_data(save):
    rows = [list(range(1, 7)), *(np.random.default_rng(seed).permutation(6) + 1 for seed in range(20))]
    assert len(read_table(save(pd.DataFrame(rows).to_csv(index=False, header=False)))) == 21
