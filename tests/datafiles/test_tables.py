import bz2
import csv
import gzip
import io
import lzma
import os

import numpy as np
import polars as pl
import pytest
from written_tables import folder, table  # noqa: F401

import convexlin as cl
from convexlin import datafiles
from convexlin.datafiles import Roles

CLEAN = """\
size,colour,mass,kind
1.5,red,1200,a
2.5,blue,3400,b
0.25,red,560,a
4,green,7800,b
5.75,blue,910,a
6,red,2300,b
"""
X = [
    [1.5, 0, 0, 1, 1200],
    [2.5, 1, 0, 0, 3400],
    [0.25, 0, 0, 1, 560],
    [4, 0, 1, 0, 7800],
    [5.75, 1, 0, 0, 910],
    [6, 0, 0, 1, 2300],
]
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
ALIGNED = "".join("{:>6}  {:<7}{:>6} {}\n".format(*line.split(",")) for line in CLEAN.splitlines())
NUMBERED = "".join(f'"{row}",{line}\n' for row, line in enumerate(BODY.splitlines(), 1))
ARFF = """\
% Some things
@RELATION things

@attribute size REAL
@attribute 'the colour' {red, blue, green}
@attribute mass integer
@attribute kind string
@DATA
% rows
""" + BODY.replace("blue", " 'blue'").replace("green", '"green"')


def training(table, labels=True, penalised=True, intercept=True, **roles):
    return datafiles.training_set(table, Roles(**roles), labels=labels, penalised=penalised, intercept=intercept)


def with_column(cells):
    return "v,y\n" + "".join(f'"{cell}",{row % 2}\n' for row, cell in enumerate(cells))


SAME = {
    "clean": (CLEAN, {}),
    "semicolons": (CLEAN.replace(",", ";"), {}),
    "tabs": (CLEAN.replace(",", "\t"), {}),
    "spaces after commas": (CLEAN.replace(",", " , "), {}),
    "BOM and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "bare CR": (CLEAN.replace("\n", "\r"), {}),
    "mixed line ends": (CLEAN.replace("a\n", "a\r\n").rstrip(), {}),
    "blank rows": ("\n \n" + CLEAN.replace("b\n", "b\n\n,,,\n  \n"), {}),
    "trailing separator": (CLEAN.replace("\n", ",\n"), {}),
    "all quoted": ('"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1], {}),
    "no header": (BODY, {}),
    "row names": ("".join(f"{row or ''},{line}\n" for row, line in enumerate(CLEAN.splitlines())), {}),
    "R's row.names": ("".join(f"{row or 'row.names'},{line}\n" for row, line in enumerate(CLEAN.splitlines())), {}),
    "pandas' default names": ("0,1,2,kind\n" + BODY, {}),
    "numbers as names": ("2019,colour,2020,kind\n" + BODY, {"header": True}),
    "title": ("Report\n\n" + CLEAN, {"skip_rows": 1}),
    "decimal commas": (GERMAN, {"decimal_comma": True}),
    "spaces as separator": (CLEAN.replace(",", " "), {"separator": " "}),
    "title, unasked": ("Report\n\n" + CLEAN, {}),
    "title with a comma and a quotation mark": ('Things, 12" or more\nYear,2020\n\n' + CLEAN, {}),
    "padded title": ("Report,,,\n,,,\n" + CLEAN, {}),
    "title without a header": ("|1x3 Cross validator\n" + BODY, {}),
    "title above semicolons": ("Things, all\n" + GERMAN, {}),
    "title as wide as the table": ("One, two, three, 4\n\n" + CLEAN, {}),
    "long title above aligned columns": ("The things that we weighed in 2020\n" + ALIGNED, {}),
    "title above aligned numbers": ("Things we weighed\n\n" + BODY.replace(",", "  "), {}),
    "Excel's sep line": ("sep=;\r\n" + GERMAN, {}),
    "an odd sep line": ("sep=~\n" + CLEAN.replace(",", "~"), {}),
    "decimal commas, unasked": (GERMAN, {}),
    "decimal commas and tabs": (GERMAN.replace(";", "\t"), {}),
    "decimal commas without a header": (GERMAN.split("\n", 1)[1], {}),
    "single spaces": (CLEAN.replace(",", " "), {}),
    "aligned": (ALIGNED, {}),
    "aligned, as asked": (ALIGNED, {"separator": " "}),
    "aligned below a title": ("Some things, measured\n\n" + ALIGNED, {}),
    "aligned with tabs": (BODY.replace(",", "\t").replace("red\t", "red\t\t"), {}),
    "write.table": (('"size","colour","mass","kind"\n' + NUMBERED).replace(",", " "), {}),
    "write.table with commas": (f"{HEADER}\n{NUMBERED}", {}),
    "comments": ("# Made on Monday, by hand\n# " + CLEAN + "# The end\n", {}),
    "ARFF": (ARFF, {}),
    "UTF-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "gzip": (gzip.compress(CLEAN.encode()), {"name": "data.CSV.GZ"}),
    "bzip2": (bz2.compress(CLEAN.encode()), {"name": "data.csv.bz2"}),
    "xz": (lzma.compress(CLEAN.encode()), {"name": "data.csv.xz"}),
}


@pytest.mark.parametrize("form", SAME)
def test_a_file_as_people_save_it_reads_like_the_clean_one(form):
    content, dialect = SAME[form]
    data = training(table(content, **dialect))
    assert data.X.tolist() == X
    assert data.y.tolist() == list("ababab")


REFUSED = {
    "empty": ("", "empty"),
    "header only": (HEADER, "no rows of data"),
    "short first row": ("1.5,red\n" + BODY, "row 2.*more cells.*--skip-rows"),
    "header without its last name": (CLEAN.replace(",kind", ""), "row 2.*more cells"),
    "fault below a title": ("Report\n\n" + CLEAN.replace("560", "x"), "'mass' has 'x' at row 6"),
    "short row below a title": ("Report\n\n" + CLEAN + "7,red\n", "row 10.*fewer cells"),
    "gap in aligned columns": (ALIGNED.replace("560", "   "), "row 4.*fewer cells"),
    "ARFF with a cell too many": (ARFF + "7,red,1,200,a\n", "row 16.*more cells"),
    "ARFF with a gap": (ARFF.replace("560", "?"), "'mass': row 12"),
    "ARFF without data": (ARFF.partition("@DATA")[0], "no @data"),
    "ARFF of an unknown type": (ARFF.replace("REAL", "blob"), "attributes"),
    "sparse ARFF": (ARFF.partition("% rows")[0] + "{0 1.5, 3 a}\n", "sparse ARFF"),
    "units": (f"{HEADER}\ncm,name,g,name\n{BODY}", "'size' has 'cm' at row 2.*units"),
    "short row": (CLEAN + "7,red\n", "row 8.*fewer cells"),
    "long last row": (CLEAN + "7,red,1,200,a\n", "row 8.*more cells"),
    "row that looks like a comment": (CLEAN.replace("2.5", "#2.5"), "'size' has '#2.5' at row 3"),
    "open quote": (CLEAN.replace("green", '"green'), "quotation mark"),
    "stray word after blank rows": (CLEAN.replace("4,g", "\n\nfour,g"), "'size' has 'four' at row 7"),
    "stray question mark": (CLEAN.replace("560", "?"), "'mass': row 4"),
    "infinity": (CLEAN.replace("560", "inf"), "'mass' has 'inf' at row 4"),
    "thousands": (CLEAN.replace("3400", '"3,400"'), "'mass' has '3,400' at row 3.*thousands"),
    "commas that may part thousands": ("x;y\n1,500;a\n2,250;b\n", "'1,500' at row 2.*--decimal-comma"),
    "commas beside points": (GERMAN.replace("2,5", "2.5"), "'size' has '1,5' at row 2"),
    "two separators": ("a,b;c\nd,e;f\ng,h;i\n", "--separator"),
    "two spellings": (CLEAN.replace("6,red", "6,Red"), "'Red' at row 7, but 'red'"),
    "two spellings of a label": (CLEAN.replace("910,a", "910,A."), "'A.' at row 6, but 'a'"),
    "total": (CLEAN + "20,Total,16170,a\n", "'Total' at row 8"),
    "same name twice": (CLEAN.replace("mass", "size"), "2 columns are named 'size'"),
    "doubtful header": ("2019,colour,2020,kind\n" + BODY, "--header or --no-header"),
    "one column": (CLEAN.replace(",", "~"), "one column.*--separator"),
    "not UTF-8": (CLEAN.replace("red", "röd").encode("cp1252"), "not UTF-8.*--encoding"),
    "workbook": (b"PK\x03\x04...", "workbook.*CSV"),
    "truncated Parquet": (b"PAR1\x15\x00", "Parquet file is truncated"),
    "only decimal commas": (with_column(["1,5", "2,5"] * 4), "'1,5' at row 2"),
    "units in cells": (with_column(["5 kg", "7 kg"] * 4), "'5 kg' at row 2"),
    "money": (with_column(["$5", "$7"] * 4), "quantity"),
    "dates": (with_column(["2024-01-31", "2024-02-01"] * 4), "date"),
    "dates in words": (with_column(["Jan 5", "Feb 7"] * 4), "date"),
    "names": (with_column("abcdefgh"), "8 different values.*--drop"),
    "LIBSVM with a bad value": ("1 1:2\n-1 1:x\n", "not valid LIBSVM"),
    "LIBSVM with NaN": ("1 1:2\n-1 3:nan\n", "row 2 has the value nan at index 3"),
    "LIBSVM too wide": ("1 1:2\n-1 2000000000:1\n", "past the limit"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(form):
    content, complaint = REFUSED[form]
    with pytest.raises(cl.InvalidProblemError, match=complaint):
        training(table(content))


def test_a_point_is_no_decimal_mark_beside_decimal_commas():
    with pytest.raises(cl.InvalidProblemError, match=r"'3\.400' at row 3"):
        training(table(GERMAN.replace("3400", "3.400"), decimal_comma=True))


def test_a_fault_far_down_a_file_is_found():
    with pytest.raises(cl.InvalidProblemError, match="'mass' has 'x' at row 30008"):
        training(table(CLEAN + BODY * 5000 + "1,red,x,a\n"))


def test_a_path_is_one_local_file_and_never_a_pattern(tmp_path):
    table(CLEAN + BODY, "a1.csv")
    assert len(training(table(CLEAN, "a[1].csv")).y) == 6
    with pytest.raises(cl.InvalidProblemError, match="cannot be read"):
        datafiles.read(tmp_path / "*.csv")


def test_parquet_reads_like_csv(tmp_path):
    frame = pl.read_csv(CLEAN.encode()).cast({"size": pl.Float32, "colour": pl.Categorical})
    frame.write_parquet(tmp_path / "data")
    assert training(datafiles.read(tmp_path / "data")).X.tolist() == X
    frame.with_columns(pl.Series("size", [1, None, 2, np.nan, 3, 4], pl.Float64)).write_parquet(tmp_path / "data")
    with pytest.raises(cl.InvalidProblemError, match="'size': rows 2, 4"):
        training(datafiles.read(tmp_path / "data"))


def test_numbers_are_read_to_the_last_bit():
    values = np.random.default_rng(0).normal(size=200) * 10.0 ** np.linspace(-30, 30, 200)
    assert training(table(with_column(values.tolist()))).X[:, 0].tolist() == values.tolist()


def test_columns_are_chosen_by_name_or_position():
    cells = table(CLEAN.replace("mass", "Body Mass"))
    assert training(cells, labels=False, target="body_mass", features=["1"]).y[0] == 1200
    assert training(cells, target="2", drop=["-1,size"]).encoding.names == ("Body Mass",)
    assert training(cells, weights="size").encoding.columns == ("colour", "Body Mass")
    for roles, complaint in [
        ({"target": "weight"}, "'weight', which is not a column.*'Body Mass'"),
        ({"target": "0"}, "numbered 1 to 4"),
        ({"features": ["kind"]}, "is the target"),
        ({"drop": ["1,2,3"]}, "no column is left"),
        ({"weights": "colour"}, "'red' at row 2"),
    ]:
        with pytest.raises(cl.InvalidProblemError, match=complaint):
            training(cells, **roles)


def test_a_baseline_is_dropped_as_in_r():
    cells = table(
        with_column([10, 9, 9.0, 2] * 2).replace("v,y", "u,v,y").replace('\n"', '\nb,"').replace("b,", "A,", 3)
    )
    both = {"categorical": ["v"]}
    assert training(cells, **both).encoding.names == ("u=A", "u=b", "v=2", "v=9", "v=10")
    assert training(cells, penalised=False, **both).encoding.names == ("u=b", "v=9", "v=10")
    assert training(cells, penalised=False, intercept=False, **both).encoding.names == ("u=A", "u=b", "v=9", "v=10")


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["+1", "-1.0"], [1, -1]),
        (["0.5", "1"], [0.5, 1.0]),
        (["007", "7"], ["007", "7"]),
        ([" <5", ">5"], ["<5", ">5"]),
    ],
)
def test_labels_are_numbers_unless_that_would_lose_something(cells, labels):
    assert repr(training(table(with_column(cells * 2)), target="v").y[:2].tolist()) == repr(labels)


def test_truth_values_are_one_and_zero():
    assert training(table(with_column(["TRUE", "false", "True"]))).X.tolist() == [[1], [0], [1]]


def test_missing_cells_count_only_in_the_columns_used():
    text = CLEAN.replace("560", "").replace("green", "NA")
    assert training(table(text), drop_missing=True).kept.tolist() == [0, 1, 4, 5]
    assert training(table(text), features=["size"]).dropped == 0
    data = training(table(text, missing=("910",)), drop_missing=True)
    assert data.kept.tolist() == [0, 1, 3, 5]
    assert "colour=NA" in data.encoding.names


@pytest.mark.parametrize(
    ("marker", "decimal_comma"),
    [("-999", False), ("+99", False), ("1e9", False), ("-9.9E+9", False), ("--9", False), ("-99,9", True)],
)
def test_a_missing_mark_may_be_spelt_like_any_number(marker, decimal_comma):
    cells = table(f"v;y\n1;0\n{marker};1\n3;1\n", missing=(marker,), decimal_comma=decimal_comma)
    assert training(cells, drop_missing=True).X.tolist() == [[1], [3]]


def test_a_weight_standardises_like_copies_of_its_row():
    weighted = training(table("a,c,n,y\n1,.1,2,0\n4,.1,1,1\n9,.1,3,0\n50,7,0,1\n"), weights="n", standardize=True)
    copies = np.array([1, 1, 4, 9, 9, 9])
    np.testing.assert_allclose(weighted.X[:, 0], (np.array([1, 4, 9, 50]) - copies.mean()) / copies.std())
    assert weighted.X[:3, 1].tolist() == [0, 0, 0]


def test_sparse_data_are_scaled_and_stay_sparse():
    data = training(table("1 1:2 2:.1\n-1 2:.1 4:3\n1 1:5 2:.1\n"), standardize=True)
    dense = np.array([[2, 0.1, 0, 0], [0, 0.1, 0, 3], [5, 0.1, 0, 0]])
    np.testing.assert_allclose(data.X.toarray(), dense / [dense[:, 0].std(), 1, 1, dense[:, 3].std()])


def test_many_levels_give_a_sparse_matrix():
    text = "id,x,y\n" + "".join(f"{row % 400},{row},{row % 2}\n" for row in range(800))
    data = training(table(text), penalised=False, categorical=["id"], standardize=True)
    rows = np.arange(800)
    expected = np.column_stack([np.eye(400)[rows % 400, 1:], (rows - rows.mean()) / rows.std()])
    np.testing.assert_allclose(data.X.toarray(), expected)


def test_new_rows_are_matched_by_name_or_else_by_position():
    def matched(text, encoding, **roles):
        return datafiles.new_rows(table(text), encoding, Roles(**roles), labels=True, scored=False)

    named, unnamed = training(table(CLEAN)).encoding, training(table(BODY)).encoding
    assert matched("MASS,id,Colour,size\n1200,z,red,1.5\n", named).X.tolist() == X[:1]
    assert matched("1.5,red,1200\n", unnamed).X.tolist() == X[:1]
    assert matched("1.5,red,1200,a\n", unnamed).y.tolist() == ["a"]
    assert matched("a,1.5,red,1200\n", unnamed, target="1").X.tolist() == X[:1]
    for text, encoding, complaint in [
        ("size,colour\n1,red\n", named, "needs the column 'mass'"),
        ("size,colour,mass\n1,red,2\n1,pink,2\n", named, "'pink' at row 3"),
        ("1,red\n", unnamed, "takes 3 or 4, and there are 2"),
        ("1 1:2\n", named, "LIBSVM"),
        ("1 0:2\n", training(table("1 1:2\n")).encoding, "begin at 0"),
    ]:
        with pytest.raises(cl.InvalidProblemError, match=complaint):
            matched(text, encoding)


def test_a_mangled_file_is_refused_or_loses_no_row():
    chance, read = np.random.default_rng(0), 0
    pieces = ["", ",", ";", "\t", '"', "\n", "\r", " ", "#", "?", "\0", "é", "1", "-", ".", "e", "x", ":", "'", "\\"]
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 30))):
        text = CLEAN + BODY
        for place in chance.integers(len(text) - 2, size=chance.integers(1, 3)):
            text = text[:place] + pieces[chance.integers(len(pieces))] + text[place + chance.integers(2) :]
        try:
            cells = table(text)
            data = training(cells)
        except cl.InvalidProblemError:
            continue
        read += 1
        records = csv.reader(io.StringIO(text, newline=None), skipinitialspace=True)
        filled = [record for record in records if "".join(record).strip()]
        titles = sum("left out" in note for note in cells.notes)
        assert len(data.y) + cells.has_header + titles == len(filled), text
    assert read
