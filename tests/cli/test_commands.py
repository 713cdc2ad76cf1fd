import ast
import functools
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import FRAME, SVM, THREE_POINTS, X, fields, folder, rows, run  # noqa: F401
from reference_data import data_file, published
from sklearn.datasets import dump_svmlight_file
from typer.testing import CliRunner

import convexlin as cl
from convexlin import datafiles, kernels
from convexlin.cli import app, running

rng = np.random.default_rng(1)


def reference(name):
    return shlex.quote(str(data_file(name)))


def test_help_starts_without_the_slow_packages():
    code = "import sys, convexlin.cli; print({'cvxpy', 'duckdb', 'matplotlib', 'numba', 'sklearn'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
    for command in ("demo", "solve", "verify", "predict", "audit", "playground"):
        assert "Usage" in run(f"{command} --help").stdout
    assert cl.__version__ in run("--version").stdout


def test_the_demo_certifies_every_model():
    output = run("demo").stdout
    for model in ("least squares", "logistic", "softmax", "perceptron", "hard-margin SVM", "soft-margin SVM"):
        assert f"Certified to 1e-08: {model}" in output
    assert output.count("on the dual") == output.count("Certified to") == 7


@pytest.mark.parametrize(
    ("options", "build"),
    [
        ("least-squares --target amount --l1 .1 --l2 .2", lambda: cl.LeastSquares(X, FRAME.amount, l1=0.1, l2=0.2)),
        ("logistic --no-intercept", lambda: cl.Logistic(X, FRAME.noisy, intercept=False)),
        ("softmax --target 3 --weights count", lambda: cl.Softmax(X, FRAME.group, sample_weight=FRAME["count"])),
        ("hard-svm --target clean --via dual", lambda: cl.HardMarginSVM(X, FRAME.clean)),
        ("perceptron --target clean", lambda: cl.Perceptron(X, FRAME.clean)),
        ("soft-svm --C 3 --via both", lambda: cl.SoftMarginSVM(X, FRAME.noisy, C=3)),
        ("soft-svm --loss squared-hinge --solver osqp", lambda: cl.SoftMarginSVM(X, FRAME.noisy, loss="squared_hinge")),
        (
            "soft-svm --kernel polynomial --degree 2 --gamma .01 --coef0 3",
            lambda: cl.SoftMarginSVM(X, FRAME.noisy, kernel=kernels.Polynomial(2, 0.01, 3)),
        ),
    ],
)
def test_solve_gives_the_librarys_answer_and_verify_accepts_it(options, build):
    answer, fit = fields(f"solve data.csv --features a,b --model {options}"), cl.solve(build())
    assert answer["certificate"]["ok"]
    assert answer["objective"] == pytest.approx(fit.objective, rel=1e-8)
    np.testing.assert_allclose(answer["b"], fit.b, rtol=1e-6, atol=1e-9)
    assert answer["w"] is None if fit.w is None else np.allclose(answer["w"], fit.w, rtol=1e-6, atol=1e-9)
    assert "Certified to 1e-08" in run(f"solve data.csv --features a,b --model {options}").stdout
    Path("answer.json").write_text(json.dumps(answer))
    statement = options.partition(" --via")[0].partition(" --solver")[0]
    assert "Certified" in run(f"verify data.csv answer.json --features a,b --model {statement}").stdout


def test_the_route_is_the_one_asked_for():
    assert re.fullmatch(r"OSQP, .* \(on the primal\)", fields(f"solve {SVM} --solver osqp")["solver"])
    assert "on the dual" in fields(f"solve {SVM} --via dual --tol 1e-7")["solver"]


def test_standardised_coefficients_come_in_both_units():
    command = "solve data.csv --model least-squares --target amount --features a,b,group"
    for extra in ("", "--no-intercept"):
        plain, scaled = fields(f"{command} {extra}"), fields(f"{command} {extra} --standardize")
        assert (plain["units"], scaled["units"]) == ("original", "standardized")
        np.testing.assert_allclose(scaled["w"][:2], plain["w"][:2] * X.std(axis=0))
        np.testing.assert_allclose(scaled["original_units"]["w"], plain["w"])
        assert scaled["original_units"]["b"] == pytest.approx(plain["b"])
    assert "original units" in run(f"{command} --standardize").stdout


def test_statistics_agree_with_statsmodels():
    formula = pytest.importorskip("statsmodels.formula.api")
    theirs = formula.ols("amount ~ a + b", FRAME).fit()
    command = "solve data.csv --model least-squares --target amount --features a,b"
    ours = fields(command)
    assert (ours["r_squared"], ours["residual_sd"]) == pytest.approx((theirs.rsquared, theirs.scale**0.5))
    printed = next(line.split()[1:] for line in run(command).stdout.splitlines() if line.startswith("  a "))
    expected = [
        theirs.params["a"],
        theirs.bse["a"],
        theirs.tvalues["a"],
        theirs.pvalues["a"],
        *theirs.conf_int().loc["a"],
    ]
    np.testing.assert_allclose(np.array(printed, dtype=float), expected, rtol=5e-3)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ucla_logit", "--target admit --categorical rank"),
        ("saheart_logit", "--features sbp,tobacco,ldl,famhist,obesity,alcohol,age"),
    ],
)
def test_logistic_output_matches_r(name, options):
    r = published(name)["published"]
    ours = fields(f"solve {reference(published(name)['data'])} --model logistic {options}")
    named = {"Intercept": ours["b"]} | {
        name.replace("=", ""): w for name, w in zip(ours["features"], ours["w"], strict=True)
    }
    assert named == pytest.approx(r["coef"], abs=6e-7)
    assert (ours["deviance"], ours["null_deviance"]) == pytest.approx((r["deviance"], r["null_deviance"]), abs=5e-3)
    if "se" in r:  # R's standard errors come from its last iterate but one
        assert [ours["standard_errors"]["b"], *ours["standard_errors"]["w"]] == pytest.approx(r["se"], abs=2e-6)


def test_least_squares_output_matches_the_prostate_table():
    table, expected = pd.read_csv(data_file("csv/prostate.csv")), published("prostate_ols")["cross_check"]
    for flag in "TF":
        table[table.train == flag].to_csv(f"{flag}.csv", index=False)
    ours = fields("solve T.csv --model least-squares --target lpsa --drop id,train --test F.csv")
    for name, w in zip(ours["features"], ours["w"], strict=True):  # the book standardises over all 97 rows
        assert w * table[name].std(ddof=0) == pytest.approx(expected["coef"][name], rel=1e-9)
    assert ours["test"]["mse"] == pytest.approx(expected["test_mse"], rel=1e-9)


def test_a_separated_column_is_named():
    assert "NV (+inf)" in run(f"solve {reference('csv/endometrial.csv')} --model logistic", 1).stderr


def test_no_solution_exits_with_1_and_gives_the_witness():
    answer = fields("solve data.csv --model hard-svm --features a,b --save model.cvl", 1)
    assert (answer["status"], answer["error"], answer["w"]) == ("no solution", "NotSeparableError", None)
    signed = np.where(FRAME.noisy == "yes", 1, -1) * answer["witness"]
    assert np.abs(signed).sum() == pytest.approx(1)
    np.testing.assert_allclose(signed @ X, 0, atol=1e-12)
    assert not Path("model.cvl").exists()
    assert fields("solve data.csv --model logistic --features a,b --target clean", 1)["kind"] == "complete"


def test_the_time_limit_exits_with_1():
    answer = fields(f"solve {SVM} --kernel rbf --C 1000 --gamma .001 --time-limit 1e-9", 1)
    assert "time limit" in answer["message"]
    assert not answer["certificate"]["ok"]
    command = [sys.executable, "-m", "convexlin", "solve", *SVM.split(), "--via", "both", "--time-limit", "1e-9"]
    stopped = subprocess.run(command, capture_output=True, text=True)
    assert (stopped.returncode, stopped.stdout) == (1, "")
    assert "time limit" in stopped.stderr


@pytest.mark.skipif(os.name != "posix", reason="signals")
def test_progress_is_shown_and_ctrl_c_stops_cleanly():
    np.savetxt("long.csv", np.column_stack([rng.normal(size=(20_000, 4)), np.arange(20_000) % 2]), "%.3f", ",")
    command = "-m convexlin solve long.csv --model soft-svm --kernel rbf --C 1000 --progress --time-limit 100 --save m"
    with subprocess.Popen(
        [sys.executable, *command.split()],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        first = process.stderr.readline()
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert "gap about" in first
    assert (process.returncode, rest.splitlines()[-1]) == (130, "Stopped.")
    assert not Path("m").exists()


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("absent.csv --model logistic", "absent.csv: cannot be read"),
        ("book.xlsx --model logistic", "Save the sheet as CSV"),
        (f"{SVM} --C 0", "--C must be greater than 0"),
        (f"{SVM} --l2 1", "--l2 does not apply"),
        (f"{SVM} --gamma 1", "--gamma does not apply"),
        (f"{SVM} --loss log", "--loss must be"),
        (f"{SVM} --tol 2", "--tol is a relative error"),
        (f"{SVM} --time-limit -1", "--time-limit must be"),
        (f"{SVM} --solver nothing", "--solver 'nothing' is not installed"),
        (f"{SVM} --separator ab", "--separator must be"),
        (f"{SVM} --target group", "'group' has 3 classes"),
        (f"{SVM} --save nowhere/model", "folder that does not exist"),
        (f"{SVM} --save out --report ./out", "also the file for --save"),
        ("data.csv --model hard-svm --weights count", "--weights does not apply"),
        ("data.csv --model least-squares", "numeric --target"),
        ("data.csv --model logistic --features a --solver osqp", "exponential cone"),
    ],
)
def test_bad_input_exits_with_2(command, complaint):
    result = run(f"solve {command}", 2)
    assert complaint in result.stderr
    assert not result.stdout


def test_no_output_replaces_an_input():
    os.link("data.csv", "alias.csv")
    run(f"solve {SVM} --save model.cvl")
    before = Path("data.csv").read_bytes(), Path("model.cvl").read_bytes()
    for command in (
        f"solve {SVM} --save ./data.csv",
        f"solve {SVM} --report alias.csv",
        "predict model.cvl data.csv -o data.csv",
        "predict model.cvl data.csv -o model.cvl",
    ):
        assert "also an input" in run(command, 2).stderr
    assert (Path("data.csv").read_bytes(), Path("model.cvl").read_bytes()) == before


def test_names_and_labels_stay_text():
    labels = ["=SUM(A1)", "x;=1", "-1x"]
    name = "[red]:smile:\x1b[2J"
    pd.DataFrame({name: [0, 1, 10, 11, 20, 21], "y": np.repeat(labels, 2)}).to_csv("odd.csv", index=False)
    assert "[red]:smile:\\x1b[2J" in run("solve odd.csv --model softmax --l2 .01 --save model.cvl").stdout
    assert "\x1b" not in run("solve odd.csv --model softmax", 1).output
    written = run("predict model.cvl odd.csv")
    assert [row[0] for row in rows(written)[1::2]] == ["'=SUM(A1)", "x;=1", "'-1x"]
    assert '"x;=1"' in written.stdout
    assert fields("predict model.cvl odd.csv")["predictions"][::2] == labels


@pytest.mark.parametrize("model", ["logistic", "soft-svm --kernel rbf --gamma .3"])
def test_predict_repeats_the_fit_from_shuffled_columns(model):
    FRAME.iloc[:, ::-1].rename(columns=str.upper).to_csv("new.csv", index=False, sep=";")
    answer = fields(f"solve data.csv --model {model} --features a,b,group --standardize --save m.cvl --test new.csv")
    predicted, loaded = fields("predict m.cvl new.csv --scores"), cl.load("m.cvl")
    assert answer["training"]["correct"] == answer["test"]["correct"] == predicted["test"]["correct"]
    assert predicted["test"]["correct"] == (FRAME.noisy == predicted["predictions"]).sum()
    assert predicted["scores"] == loaded.decision_function(FRAME).tolist()
    run("predict m.cvl new.csv --scores -o out.csv")
    assert list(map(float, pd.read_csv("out.csv", dtype=str).score)) == predicted["scores"]


def test_rows_that_predict_drops_cannot_shift_the_rest():
    run(f"solve {SVM} --save model.cvl")
    Path("new.csv").write_text("a,b\n5,100\n?,100\n-5,100\n")
    assert "'a': row 3" in run("predict model.cvl new.csv", 2).stderr
    result = run("predict model.cvl new.csv --drop-missing")
    assert rows(result) == [["row", "prediction"], ["1", "yes"], ["3", "no"]]
    assert "Dropped 1 of 3 rows" in result.stderr
    assert "needs the target" in run(f"solve {SVM} --test new.csv", 2).stderr


def test_predict_takes_models_saved_in_python():
    named = cl.solve(cl.Logistic(FRAME[["b", "a"]], FRAME.noisy == "yes"))
    named.save("named.cvl")
    assert fields("predict named.cvl data.csv")["predictions"] == named.predict(FRAME).tolist()
    bare = cl.solve(cl.LeastSquares(X, FRAME.amount))
    bare.save("bare.cvl")
    assert "takes 2, and there are 7" in run("predict bare.cvl data.csv", 2).stderr
    answer = fields("predict bare.cvl data.csv --target amount --drop group,count,clean,noisy")
    np.testing.assert_allclose(answer["predictions"], bare.predict(X), rtol=1e-14)
    assert answer["test"]["mse"] == pytest.approx(bare.objective)
    assert "not a convexlin model" in run("predict data.csv data.csv", 2).stderr


@pytest.mark.parametrize("kernel", [None, kernels.RBF(0.5)])
@pytest.mark.parametrize("width", [2, 5])
def test_a_libsvm_test_file_may_be_narrower_or_wider(width, kernel):
    train, test = np.zeros((2, 60, 5))
    train[:, :3], test[:, :width] = rng.normal(size=(60, 3)).round(3), rng.normal(size=(60, width)).round(3)
    y = np.sign(train[:, 0] + rng.normal(size=60))
    dump_svmlight_file(train, y, "train", zero_based=False)
    dump_svmlight_file(test, y, "test", zero_based=False)
    run("solve train --model soft-svm --save model.cvl" + " --kernel rbf --gamma .5" * bool(kernel))
    expected = cl.solve(cl.SoftMarginSVM(train, y, kernel=kernel)).decision_function(test)
    np.testing.assert_allclose(fields("predict model.cvl test --scores")["scores"], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("answer", "status", "said"),
    [
        ('{"w": [0.5, 0.5], "b": -2}', 0, "Certified"),
        ('\ufeff{"w": {"x2": 0.5, "x1": 0.5}}', 0, "Derived: b, alpha"),
        ('{"alpha": [0.25, 0, 0.25]}', 0, "Certified"),
        ('{"w": [1, 1], "b": -4}', 1, "0.75"),
        ('{"w": [0.5, NaN], "b": -2}', 1, "NOT certified"),
        ('{"alpha": [0.25, 0, -0.25]}', 1, "dual feasibility"),
        ('{"w": [0.5, 0.5], "bias": 7}', 2, "'bias' is not known"),
        ('{"w": [0.5, 0.5], "b": 7, "b": -2}', 2, "twice"),
        ('{"w": [0.5, 0.5], "units": "standardized"}', 2, "--standardize"),
        ('{"w": [0.5, 0.5], "features": ["x1", "z"]}', 2, "lacks 'x2'"),
        ('{"w": [0.5, true]}', 2, "must hold numbers"),
        ('{"w": [0.5]}', 2, "shape"),
        ("[0.5, 0.5]", 2, "JSON object"),
        ("{'w': 1}", 2, "not valid JSON"),
        pytest.param("[" * 100_000, 2, "not valid JSON", id="deep"),
    ],
)
def test_verify(answer, status, said):
    Path("points.csv").write_text(THREE_POINTS)
    Path("answer.json").write_text(answer, encoding="utf-8")
    assert said in run("verify points.csv answer.json --model hard-svm", status).output


def test_no_answer_file_breaks_verify_or_passes_wrongly():
    chance, statuses = np.random.default_rng(3), set()
    atoms = [None, True, 0, -3, 0.7, 1e308, 10**400, float("nan"), float("inf"), "1", "x1", [], {}]

    def value(depth):
        kind = chance.random()
        if not depth or kind < 0.25:
            return atoms[chance.integers(len(atoms))] if chance.random() < 0.4 else chance.normal()
        if kind < 0.35:
            return {"x1": value(depth - 1), "x2": value(depth - 1)}
        return [value(depth - 1 if chance.random() < 0.3 else 0) for _ in range(chance.integers(2, 4))]

    Path("points.csv").write_text(THREE_POINTS)
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 40))):
        keys = chance.choice(
            ["w", "b", "alpha", "features", "units"], chance.integers(1, 3), p=[0.4, 0.1, 0.3, 0.1, 0.1]
        )
        Path("answer.json").write_text(json.dumps({key: value(2) for key in keys}))
        model = chance.choice(["hard-svm", "soft-svm", "least-squares", "logistic --l2 1"])
        statuses.add(fields(f"verify points.csv answer.json --model {model}", None)["status"])
    assert statuses == {"bad input", "not certified"}


def test_audit_tells_a_right_model_from_a_wrong_one():
    Path("points").write_text("1 1:3 2:3\n1 1:4 2:3\n-1 1:1 2:1\n")
    header = "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 2\nrho {}\nlabel 1 -1\nnr_sv 1 1\nSV\n"
    for rho, alpha, status, verdict in [(2, 0.25, 0, "optimal"), (4, 0.5, 1, "wrong")]:
        Path("model").write_text(header.format(rho) + f"{alpha} 1:3 2:3\n-{alpha} 1:1 2:1\n")
        assert fields("audit model points --C 10 --class-weight 1=2", status)["verdict"] == verdict
        assert verdict in run("audit model points --C 10", status).stdout.lower()
    assert "LABEL=WEIGHT" in run("audit model points --C 10 --class-weight 2", 2).stderr


def test_the_report_has_the_column_names():
    pytest.importorskip("matplotlib")
    Path("points.csv").write_text(THREE_POINTS.replace("x1", "<b>height"))
    run("solve points.csv --model hard-svm --report page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;height" in page
    assert "<b>height" not in page


def test_the_playground_is_opened(monkeypatch):
    pytest.importorskip("matplotlib")
    opened = []
    monkeypatch.setattr(cl.teaching.Playground, "show", lambda self: opened.append(self))
    run("playground")
    assert len(opened) == 1


def test_a_model_constrained_in_python_predicts_from_the_file_it_was_fitted_on(tmp_path):
    file, saved = str(tmp_path / "flats.csv"), str(tmp_path / "rent.cvl")
    Path(file).write_text("id,floor,side,rent\n7,1,north,9\n3,4,south,7\n5,2,north,8\n9,5,north,4\n2,1,south,11\n")
    roles = datafiles.Roles(drop="id", standardize=True)
    data = datafiles.training_set(datafiles.read(file), roles, labels=False, penalised=False)
    primal = cl.primal.formulate(cl.LeastSquares(data.X, data.y))
    fit = primal.subject_to(primal.variables["w"] >= 0).solve()
    data.with_encoding(fit).save(saved)

    means_by_side = [7, 9, 7, 7, 9]  # the floor's coefficient is held at 0
    printed = json.loads(CliRunner().invoke(app, ["predict", saved, file, "--json"]).stdout)
    assert printed["predictions"] == pytest.approx(means_by_side)
    assert cl.load(saved).predict(pd.read_csv(file)) == pytest.approx(means_by_side)
    with pytest.raises(cl.InvalidProblemError, match="not fitted on these 2"):
        data.with_encoding(cl.solve(cl.LeastSquares(data.X[:, :1], data.y)))


def test_a_model_that_takes_the_files_columns_is_not_scored_on_encoded_ones():
    roles = datafiles.Roles(features="a,b", standardize=True)
    data = datafiles.training_set(datafiles.read("data.csv"), roles, labels=True)
    fit = cl.solve(cl.SoftMarginSVM(data.X, data.y))
    model = data.with_encoding(fit)
    np.testing.assert_allclose(model.decision_function(FRAME), fit.decision_function(data.X), atol=1e-12)
    with pytest.raises(cl.ConvexlinError, match="needs the training data"):
        cl.teaching.sample_table(model)


@pytest.mark.parametrize("phrase", running.IN_FLAGS)
def test_each_phrase_that_is_reworded_as_a_flag_is_still_in_a_message(phrase):
    assert any(phrase in text for text in core_strings())


def test_no_advice_to_standardise_is_left_in_pythons_terms():
    assert not [text for text in core_strings() if re.search(r"(?i)standardi[sz]\w+ X", running.in_flags(text))]


@functools.cache
def core_strings():
    """The string literals, docstrings aside, of the code whose errors can reach the command line."""
    package, strings = Path(cl.__file__).parent, []
    for file in package.rglob("*.py"):
        if file.relative_to(package).parts[0] not in ("cli", "teaching", "estimators", "perceptron_rule.py"):
            nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            strings += [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    return strings


@pytest.mark.parametrize(
    ("options", "status", "advice"),
    [
        ("--model logistic --target clean", 1, "pass --l2 above 0"),
        ("--model hard-svm", 1, "--model soft-svm allows"),
        ("--model soft-svm --C inf", 2, "use --model hard-svm"),
        ("--model soft-svm --kernel poly --gamma 1e90 --degree 9", 2, "pass --standardize"),
    ],
)
def test_advice_names_flags(options, status, advice):
    assert advice in run(f"solve data.csv --features a,b {options}", status).stderr
