import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from written_tables import folder, table  # noqa: F401

import convexlin as cl
from convexlin import datafiles
from convexlin.datafiles import Roles

VALUES = np.random.default_rng(0).normal(size=(7, 3))


def training(table, labels=False, **roles):
    return datafiles.training_set(table, Roles(**roles), labels=labels)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("header", ["", "p q r", "p,q,r", "Run 7 of the trial\np, q, r"])
def test_what_savetxt_writes(delimiter, header):
    text = io.StringIO()
    np.savetxt(text, VALUES, delimiter=delimiter, header=header)
    data = training(table(text.getvalue()))
    assert np.column_stack([data.X, data.y]).tolist() == VALUES.tolist()
    assert data.encoding.columns == (("p", "q") if header else ("column1", "column2"))


def test_quoted_words_stay_whole_in_aligned_columns():
    data = training(table('18.0   8  307.0\t"ford  torino"\n 9.5  12   97.0\t"vw"\n' * 2), labels=True)
    assert data.X[:2].tolist() == [[18, 8, 307], [9.5, 12, 97]]
    assert data.y[:2].tolist() == ["ford  torino", "vw"]


def test_an_empty_cell_between_single_spaces_is_missing():
    cells = table("a b y\n1 2 3\n4 5 6\n7 8 9\n1  3\n", separator=" ")
    assert training(cells, drop_missing=True).kept.tolist() == [0, 1, 2]


def test_cells_of_several_lines_may_outlast_the_sample():
    text = "note,x,y\n" + "".join(f'"one, two\nthree\nfour; five",{row},{2 * row}\n' for row in range(3000))
    assert training(table(text), drop=["note"]).y.tolist() == list(range(0, 6000, 2))


def test_times_are_not_libsvm_pairs():
    data = training(table("shift\tfrom\thours\n1\t10:30\t4\n2\t11:15\t6\n"), drop=["from"])
    assert data.y.tolist() == [4, 6]


def test_digits_around_an_underscore_are_no_number():
    assert training(table("x,y\n1,1_0\n2,10_\n3,1_0\n"), labels=True).y.tolist() == ["1_0", "10_", "1_0"]


def test_arff_declares_its_categories():
    header = "@relation r\n@attribute doors {2,4}\n@attribute 'make' {'Citroën C', 'O\\'Neil, J'}\n@attribute y real\n"
    data = training(table(header + "@data\n2,'Citroën C',1\n4, 'O\\'Neil, J',2\n"))
    assert data.encoding.names == ("doors=2", "doors=4", "make=Citroën C", "make=O'Neil, J")


def test_a_wide_table_reads_like_a_narrow_one():
    values = np.random.default_rng(1).integers(99, size=(4, 2500))
    text = pd.DataFrame(values).add_prefix("g").assign(y=["a,1", "b", "b", "a,1"]).to_csv(index=False)
    cells = table(text, keep=["y"])
    assert training(cells, labels=True, categorical=["y"]).X.tolist() == values.tolist()
    assert cells.verbatim["y"].tolist() == ["a,1", "b", "b", "a,1"]
    with pytest.raises(cl.InvalidProblemError, match=r"row 6.*fewer cells"):
        table(text + "1,2\n")


def test_parquet_is_read_as_its_metadata_say():
    frame = pd.DataFrame({"k": [1.5, 2.5, 4.0], "land": ["NA", "null", "NA"], "K": [7, 8, 2**60]})
    cells = table(frame.set_axis(pd.Index(["007", "b", "c"], name="id")).to_parquet(), keep=["id,K"])
    data = training(cells)
    assert (data.encoding.names, data.encoding.target) == (("k", "land=NA", "land=null"), "K")
    assert cells.verbatim["id"].tolist() == ["007", "b", "c"]
    assert cells.verbatim["K"][2] == str(2**60)
    new = datafiles.new_rows(
        table("k,land\n1,NA\n", like=data.encoding), data.encoding, Roles(), labels=False, scored=False
    )
    assert new.X.tolist() == [[1, 1, 0]]


def test_a_nested_parquet_column_does_not_shift_the_names():
    file = io.BytesIO()
    pq.write_table(pa.table({"s": [{"u": 1, "v": [2]}] * 2, "l": [[1.5], [2.5]], "x": [3, 4], "y": [5.0, 6.0]}), file)
    assert training(table(file.getvalue()), features=["x"]).X.tolist() == [[3], [4]]


@pytest.mark.parametrize("level", [1.0, -3e11, 1e-20])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_column_that_varies_only_by_rounding_is_not_scaled(level, intercept):
    jitter = level * (1 + np.array([0, 1, -1, 2]) * 2.0**-52)
    frame = pd.DataFrame({"flat": jitter, "seconds": 1.7e9 + np.array([-1, 1, -1, 1]), "y": range(4)})
    data = datafiles.training_set(
        table(frame.to_csv(index=False)), Roles(standardize=True), labels=False, intercept=intercept
    )
    assert data.encoding.scale.tolist() == [1, 1]
    assert data.X[:, 0].tolist() == ([0] * 4 if intercept else jitter.tolist())


def test_an_encoding_finds_names_of_any_type_in_any_frame():
    encoding = training(table("2020,side,y\n1,n,5\n2,s,6\n", header=True, missing=("-9",))).encoding
    columns = {"side": ["s", "n"], "2020": [3.0, 4.0]}
    for frame in (pd.DataFrame(columns).rename(columns={"2020": 2020}), pl.DataFrame(columns), pa.table(columns)):
        assert encoding(frame).tolist() == [[3, 0, 1], [4, 1, 0]]
    assert encoding(pd.DataFrame([[3, "s"]])).tolist() == [[3, 0, 1]]
    for frame, complaint in [
        (pd.DataFrame({2021: [3], 2022: ["s"]}), "named '2020'"),
        (pd.DataFrame([[3, 3, "s"]], columns=[2020, 2020, "side"]), "same name"),
        (pd.DataFrame({2020: [-9], "side": ["s"]}), "marked a missing cell"),
    ]:
        with pytest.raises(cl.InvalidProblemError, match=complaint):
            encoding(frame)


@pytest.mark.parametrize(
    ("text", "names", "count"),
    [
        ("# of rooms,y\n1,2\n3,4\n", ["# of rooms", "y"], 2),
        ("# 9,9\n1,2\n3,4\n", ["column1", "column2"], 2),
        ("x,y\n\nNA,u\n1,v\n", ["x", "y"], 2),
    ],
)
def test_neither_a_header_nor_a_row_is_taken_for_a_note(text, names, count):
    cells = table(text)
    assert (cells.names, len(cells.columns[0].codes)) == (names, count)
