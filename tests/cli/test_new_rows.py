"""New files for a model that has learnt ``y = 10·a + b`` exactly."""

from pathlib import Path

import numpy as np
import pytest
from command_line import FRAME, X, fields, folder, rows, run  # noqa: F401
from sklearn.svm import SVC

import convexlin as cl

BODY = "1,0.5,10.5\n2,0.25,20.25\n3,2,32\n5,1,51\n"
PLAIN = "a,b,y\n" + BODY
GERMAN = PLAIN.replace(",", ";").replace(".", ",")


def fit(text, options="", encoding="utf-8"):
    Path("train").write_text(text, encoding=encoding)
    return fields(f"solve train --model least-squares --save m {options}")


def predicted(text, options="", encoding="utf-8"):
    Path("new").write_text(text, encoding=encoding)
    return pytest.approx(fields(f"predict m new {options}")["predictions"])


def complaint(text, options=""):
    Path("new").write_text(text)
    return run(f"predict m new {options}", 2).stderr


@pytest.mark.parametrize(
    ("train", "options", "new", "expected"),
    [
        (GERMAN, "", "a;b\n1,500;2\n", [17]),
        (GERMAN, "--decimal-comma --separator ';'", "a,b\n1.500,2\n", [17]),
        (GERMAN, "--decimal-comma", "a;b\n1.5;2\n", [17]),
        ("a;y\n1,5;15\n2;20\n4;40\n", "", "a\n1,5\n2,5\n", [15, 25]),
        ("1,5;15\n2;20\n4;40\n", "", "1,5\n2,5\n", [15, 25]),
        (PLAIN.replace(",", "~"), "--separator '~'", "a~b\n1~2\n", [12]),
        ("7,8,9\n" + BODY, "--header", "8,7\n2,1\n", [12]),
        (BODY, "", "0,1,2\n1,1,11\n", [1, 11]),
        (BODY, "", "p,q\n1,2\n", [12]),
        ("on,1,day\n" + PLAIN, "--skip-rows 1", "on,2,day\na,b,y\n1,2,0\n", [12]),
        ("on,1,day\n" + PLAIN, "--skip-rows 1", "a,b\n1,2\n3,4\n", [12, 34]),
        ("4 rows\n" + BODY, "--skip-rows 1", "1,2\n3,4\n", [12, 34]),
        ("4\n" + BODY, "--skip-rows 1", "2\n1,2\n3,4\n", [12, 34]),
        ("u,n,1\nv,n,2\nu,s,3\nv,s,4\n", "", "v,s\nu,n\n", [4, 1]),
    ],
)
def test_a_new_file_is_read_like_the_training_file_unless_it_plainly_differs(train, options, new, expected):
    fit(train, options)
    assert predicted(new) == expected


def test_the_encoding_and_the_marks_of_missing_cells_are_remembered():
    fit(PLAIN.replace("a", "é") + "-1,7,0\n", "--encoding cp1252 --missing -1 --drop-missing", "cp1252")
    assert predicted("é,b\n-1.0,2\n1,2\n", "--drop-missing", "cp1252") == [12]
    assert predicted("é,b\n-1,2\n", "--missing NA --encoding utf-8") == [-8]


def test_every_row_is_predicted_or_accounted_for():
    fit(PLAIN + ",,\n")
    assert "'a': rows 2, 5\n" in complaint("a,b\n,\n1,2\n\n,\n3,4\n,\n")
    assert predicted("a,b\n1,2\n,\n,\n") == [12]
    assert "empty rows at the end of the file (2)" in run("predict m new").stderr
    Path("new").write_text("a,b\n,\n1,2\n\n,\n3,4\n")
    assert fields("predict m new --drop-missing")["row_numbers"] == [2, 4]
    fit(PLAIN, "--features a")
    assert "'a': row 3" in complaint("a\n1\n\n2\n")


def test_keep_copies_cells_as_they_were_written():
    fit(PLAIN)
    ids = ["007", "1.50", "1e3", "NA", "", "12345678901234567890", "+0044", "x, y", "=A1"]
    Path("new").write_text("a,prediction,b\n?,lost,1\n  \n" + "".join(f'1.0,"{cell}",2\n' for cell in ids))
    assert fields("predict m new --drop-missing --keep 2,a")["kept"] == {"prediction": ids, "a": ["1.0"] * 9}
    header, *written = rows(run("predict m new --drop-missing --keep prediction"))
    assert header == ["input_prediction", "row", "prediction"]
    assert [row[0] for row in written] == [*ids[:-1], "'=A1"]
    assert "--keep names 'id'" in run("predict m new --keep id", 2).stderr


def test_a_kept_identifier_is_no_feature_in_a_file_without_names():
    fit(BODY)
    assert predicted("77,1,2\n", "--keep 1") == [12]
    fit("".join(f"{7 * row % 5},{line}\n" for row, line in enumerate(BODY.splitlines())), "--drop 1")
    for new in ("77,1,2\n", "77,1,2,0\n"):
        assert predicted(new, "--keep 1") == [12]


def test_skipping_rows_for_the_test_file_cannot_cost_a_training_row():
    Path("new").write_text("3,rows,follow\n1,2,12\n")
    for train in (BODY, PLAIN):
        answer = fit(train, "--test new --test-skip-rows 1" if train == BODY else "")
        assert answer["rows"] == 4
        assert "--test-skip-rows" in run("solve train --model least-squares --test new --skip-rows 1", 2).stderr
    Path("new").write_text("|A title\n1,2,12\n")
    assert fit(BODY, "--test new")["test"]["mse"] == pytest.approx(0)


def test_the_first_index_of_a_libsvm_file_is_never_guessed():
    rows = np.array([[1, 0], [0, 1], [1, 1], [2, 5]])
    cl.solve(cl.LeastSquares(rows, rows @ [10, 1])).save("m")
    assert "--first-index" in complaint("0 1:3\n")
    assert predicted("0 1:3\n", "--first-index 0") == [3]
    assert predicted("0 1:3\n", "--first-index 1") == [30]
    assert predicted("0 0:3\n") == [30]
    assert predicted("0 2:3\n") == [3]
    assert "rules out" in complaint("0 0:3\n", "--first-index 1")
    fit("10 0:1\n1 1:1\n11 0:1 1:1\n25 0:2 1:5\n")
    assert predicted("0 1:3\n") == [3]
    assert "--first-index" in complaint("0 1:3 2:1\n")


def test_labels_that_are_all_unknown_get_no_accuracy():
    FRAME.assign(noisy=FRAME.noisy + ".").to_csv("new.csv", index=False)
    command = "solve data.csv --model logistic --features a,b"
    assert "'no.', 'yes.', but the model knows only 'no', 'yes'" in run(f"{command} --test new.csv", 2).stderr
    run(f"{command} --save m")
    answer = fields("predict m new.csv")
    assert (answer["test"], len(answer["predictions"])) == (None, 60)
    assert "not scored" in answer["notes"][-1]


def test_a_precomputed_kernel_follows_its_serial_numbers():
    points, y = X / X.std(axis=0), np.where(FRAME.noisy == "yes", 1, -1)
    gram = np.exp(-((points[:, None] - points) ** 2).sum(axis=2))
    chosen = np.arange(59, 10, -2)
    for name, members in (("train", chosen), ("new", range(5))):
        lines = (f"{y[i]} 0:{i + 1} " + " ".join(f"{j}:{k}" for j, k in enumerate(gram[i], 1)) for i in members)
        Path(name).write_text("\n".join(lines))
    run("solve train --model soft-svm --kernel precomputed --save m")
    theirs = SVC(kernel="precomputed", tol=1e-9).fit(gram[np.ix_(chosen, chosen)], y[chosen])
    expected = theirs.decision_function(gram[:5, chosen])
    np.testing.assert_allclose(fields("predict m new --scores")["scores"], expected, atol=1e-5)
    assert "every training row" in complaint("1 0:1 1:0.5\n")
    Path("train").write_text("1 0:1 1:1 2:0 3:0\n-1 0:2 1:0 2:1 3:0\n1 0:3 1:0 2:0 3:1\n")
    assert "--kernel precomputed" in run("solve train --model soft-svm", 2).stderr
