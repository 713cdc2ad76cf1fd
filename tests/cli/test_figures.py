from pathlib import Path

import numpy as np
import pytest
from command_line import FRAME, SVM, X, fields, folder, run  # noqa: F401
from sklearn.datasets import dump_svmlight_file

AMOUNT = "solve data.csv --model least-squares --target amount --features a,b"


def test_gamma_suits_the_data_by_default():
    def gamma(command):
        return fields(f"solve {command}")["options"]["gamma"]

    copies = np.repeat(X, FRAME["count"], axis=0)
    dump_svmlight_file(X * (X > 0), FRAME.noisy == "yes", "sparse")
    assert gamma(f"{SVM} --kernel rbf") == pytest.approx(1 / (2 * X.var()))
    assert gamma(f"{SVM} --kernel poly --gamma scale --weights count") == pytest.approx(1 / (2 * copies.var()))
    assert gamma(f"{SVM} --kernel rbf --standardize") == pytest.approx(1 / 2)
    assert gamma(f"{SVM} --kernel laplacian") == pytest.approx(1 / (2 * X.std()))
    assert gamma("sparse --model soft-svm --kernel rbf") == pytest.approx(1 / (2 * (X * (X > 0)).var()))
    assert "--gamma must be a number or 'scale'" in run(f"solve {SVM} --kernel rbf --gamma big", 2).stderr


@pytest.mark.parametrize(("options", "second"), [("", 0.3), ("--l2 1", 0.3), ("--no-intercept", 0.1 + 0.2)])
def test_a_constant_target_has_no_r_squared(options, second):
    Path("flat.csv").write_text(f"x,y\n1,0.3\n2,{second}\n4,0.3\n")
    assert fields(f"solve flat.csv --model least-squares {options}")["r_squared"] is None
    assert "R-squared is undefined" in run(f"solve flat.csv --model least-squares {options}").stdout


def test_r_squared_says_when_it_is_uncentred():
    answer = fields(f"{AMOUNT} --no-intercept")
    residual = np.linalg.lstsq(X, FRAME.amount)[1][0]
    assert answer["r_squared"] == pytest.approx(1 - residual / (FRAME.amount**2).sum())
    assert not answer["r_squared_centred"]
    assert "uncentred R-squared" in run(f"{AMOUNT} --no-intercept").stdout
    assert "uncentred" not in run(AMOUNT).stdout


@pytest.mark.parametrize(("kind", "covariance"), [("precision", "nonrobust"), ("sampling", "HC1")])
def test_standard_errors_follow_the_kind_of_weights(kind, covariance):
    formula = pytest.importorskip("statsmodels.formula.api")
    frame = FRAME.assign(share=FRAME["count"] * 100.5)
    frame.to_csv("data.csv", index=False)
    theirs = formula.wls("amount ~ a + b", frame, weights=frame.share).fit(cov_type=covariance)
    ours = fields(f"{AMOUNT} --weights share --weight-kind {kind}")
    np.testing.assert_allclose([ours["standard_errors"]["b"], *ours["standard_errors"]["w"]], theirs.bse)
    assert ours["degrees_of_freedom"] == 57
    assert "standard_errors" not in fields(f"{AMOUNT} --weights share")
    assert "say what the weights are" in run(f"{AMOUNT} --weights share").stdout
    assert "those of frequency weights" in run(f"{AMOUNT} --weights count").stdout


def test_only_dependent_columns_lack_a_standard_error():
    FRAME.assign(twice=2 * FRAME.b).to_csv("data.csv", index=False)
    design = np.column_stack([np.ones(60), X])
    variance = np.linalg.lstsq(design, FRAME.amount)[1][0] / 57
    expected = np.sqrt(variance * np.linalg.inv(design.T @ design)[1, 1])
    assert fields(f"{AMOUNT},twice")["standard_errors"]["w"] == [pytest.approx(expected), None, None]
    printed = next(line for line in run(f"{AMOUNT},twice").stdout.splitlines() if line.startswith("  twice"))
    assert printed.split()[2:] == ["-"] * 5
