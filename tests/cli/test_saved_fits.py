from pathlib import Path

import numpy as np
import pytest
from command_line import FRAME, SVM, fields, folder, rows, run  # noqa: F401

import convexlin as cl

COLUMNS = FRAME[["a", "b"]]


def test_alpha_is_saved_only_when_asked_for():
    answer = fields(f"solve {SVM} --save m --save-duals")
    assert cl.load("m").alpha.tolist() == answer["alpha"]
    run(f"solve {SVM} --save m")
    assert not hasattr(cl.load("m"), "alpha")
    assert "needs --save" in run(f"solve {SVM} --save-duals", 2).stderr


@pytest.mark.parametrize(
    ("model", "other"), [("logistic", "--l2 1"), ("soft-svm", "--C .01"), ("soft-svm --kernel rbf", "--C 9")]
)
def test_verify_takes_a_model_without_alpha(model, other):
    statement = f"--model {model} --features a,b,group --standardize"
    run(f"solve data.csv {statement} --save m")
    assert "Certified" in run(f"verify data.csv m {statement}").stdout
    run(f"verify data.csv m {statement} {other}", 2 if model == "logistic" else 1)  # a penalty adds an indicator
    assert "with --standardize" in run(f"verify data.csv m {statement.removesuffix('--standardize')}", 2).stderr
    assert "convexlin verify" in run("audit m data.csv --C 1", 2).stderr


def test_one_fit_per_class():
    model = cl.one_vs_rest(cl.Logistic, COLUMNS, FRAME.group)
    model.save("m")
    answer = fields("predict m data.csv --scores --target group")
    assert answer["predictions"] == model.predict(FRAME).tolist()
    assert answer["test"]["correct"] == (model.predict(FRAME) == FRAME.group).sum()
    np.testing.assert_allclose(answer["probabilities"], model.predict_proba(FRAME))
    command = "verify data.csv m --model logistic --features a,b --target group"
    assert "2 (class v)" in run(command, 2).stderr
    assert "Certified" in run(f"{command} --fit 2").stdout


def test_several_labels_get_a_column_each():
    model = cl.multilabel(COLUMNS, FRAME[["clean", "noisy"]] == "yes", l2=0.1)
    model.save("m")
    header, *written = rows(run("predict m data.csv"))
    assert header == ["prediction_clean", "prediction_noisy"]
    assert np.array(written, dtype=int).tolist() == model.predict(FRAME).tolist()


def test_a_path_asks_which_fit():
    fits = cl.path(cl.LeastSquares(COLUMNS, FRAME.amount), l2=[9, 0.5])
    fits.save("m")
    for choice in ("", "--fit 0", "--fit 3"):
        assert "l2=0.5" in run(f"predict m data.csv {choice}", 2).stderr
    np.testing.assert_allclose(fields("predict m data.csv --fit 2")["predictions"], fits[1].predict(FRAME))


def test_a_calibrated_svm_gives_its_probabilities():
    model = cl.calibrate(cl.SoftMarginSVM(COLUMNS, FRAME.noisy))
    model.save("m")
    np.testing.assert_allclose(fields("predict m data.csv --scores")["probabilities"], model.predict_proba(FRAME))


def test_an_audit_names_the_worst_feature_by_its_index_in_the_file():
    Path("points").write_text("1 1:1 2:3\n1 1:-1 2:3\n-1 1:1 2:1\n-1 1:-1 2:1\n")
    header = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho 4\nlabel 1 -1\nnr_sv 1 1\nSV\n"
    Path("model").write_text(header + "1 1:1 2:3\n-1 1:1 2:1\n")
    answer = fields("audit model points --C 10", 1)
    assert (answer["ok"], answer["worst_column_name"]) == (False, "feature 2")


def test_an_audit_takes_a_precomputed_kernel():
    Path("gram").write_text("1 0:1 1:18 2:21 3:6\n1 0:2 1:21 2:25 3:7\n-1 0:3 1:6 2:7 3:2\n")
    header = "svm_type c_svc\nkernel_type precomputed\nnr_class 2\ntotal_sv 2\nrho 2\nlabel 1 -1\nnr_sv 1 1\nSV\n"
    Path("model").write_text(header + "0.25 0:1\n-0.25 0:3\n")
    assert fields("audit model gram --C 10")["verdict"] == "optimal"


@pytest.mark.parametrize("named", [True, False])
def test_counts_are_predicted_with_their_offset(named):
    rows_given = COLUMNS[["b"]] if named else COLUMNS[["b"]].to_numpy()
    fit = cl.solve(cl.Model(rows_given, FRAME["count"], loss=cl.losses.Poisson(), offset=FRAME.a))
    fit.save("m")
    FRAME[["a", "b", "count"]].to_csv("new.csv", index=False)
    rate = np.exp(FRAME.b * fit.w[0] + fit.b)
    answer = fields("predict m new.csv --target count --offset a")
    np.testing.assert_allclose(answer["predictions"], rate * np.exp(FRAME.a))
    assert answer["test"]["mse"] == pytest.approx(np.mean((rate * np.exp(FRAME.a) - FRAME["count"]) ** 2))
    answer = fields("predict m new.csv --target count --drop a")
    np.testing.assert_allclose(answer["predictions"], rate)
    assert answer["test"] is None
    assert "fitted with an offset" in answer["notes"][-1]


@pytest.mark.parametrize(
    ("model", "target"), [("least-squares", "amount"), ("logistic", "noisy"), ("softmax", "group")]
)
def test_a_regression_takes_a_kernel(model, target):
    statement = f"--model {model} --features a,b --target {target} --standardize --kernel rbf"
    assert "ridge penalty" in run(f"solve data.csv {statement}", 2).stderr
    assert "there is no w" in run(f"solve data.csv {statement} --l2 0.1 --test data.csv --save m").stdout
    assert fields("predict m data.csv --scores")["predictions"] == pytest.approx(cl.load("m").predict(FRAME).tolist())
    assert "Certified" in run(f"verify data.csv m {statement} --l2 0.1").stdout


def test_one_column_is_no_offset_for_several_scores():
    cl.solve(cl.Softmax(COLUMNS, FRAME.group)).save("m")
    assert "one score for each row" in run("predict m data.csv --offset amount", 2).stderr
