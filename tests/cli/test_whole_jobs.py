"""Every model on the command line: fitted, scored, saved, verified and cross-validated."""

import numpy as np
import pytest
import statsmodels.api as sm
from command_line import FRAME, X, fields, folder, run  # noqa: F401
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file

import convexlin as cl
from convexlin import losses

DATA = FRAME.assign(years=1 + np.arange(60) % 4 / 2, share=FRAME["count"] / 4)
COUNTS = "data.csv --model poisson --target count --features a,b"
L2 = cl.penalties.ElasticNet(l2=0.1)
MODELS = {
    "poisson": ("count", lambda y: cl.Poisson(X, y), "mean_deviance", metrics.mean_poisson_deviance),
    "gamma": ("amount", lambda y: cl.Model(X, y, loss=losses.Gamma()), "mean_deviance", metrics.mean_gamma_deviance),
    "tweedie --power 1.5": (
        "count",
        lambda y: cl.Model(X, y, loss=losses.Tweedie(1.5)),
        "mean_deviance",
        lambda y, mean: metrics.mean_tweedie_deviance(y, mean, power=1.5),
    ),
    "binomial": (
        "share",
        lambda y: cl.Model(X, y, loss=losses.Binomial()),
        "mean_deviance",
        lambda y, mean: sm.families.Binomial().deviance(y, mean) / len(y),
    ),
    "quantile --q 0.8": (
        "amount",
        lambda y: cl.Quantile(X, y, q=0.8),
        "pinball_loss",
        lambda y, fitted: metrics.mean_pinball_loss(y, fitted, alpha=0.8),
    ),
    "huber --delta 0.5": ("amount", lambda y: cl.Huber(X, y, delta=0.5), "mae", metrics.mean_absolute_error),
    "svr --C 2 --epsilon 0.3": ("amount", lambda y: cl.SVR(X, y, C=2, epsilon=0.3), "mae", metrics.mean_absolute_error),
    "epsilon-insensitive --l2 0.1": (
        "amount",
        lambda y: cl.Model(X, y, loss=losses.EpsilonInsensitive(), penalty=L2),
        "mae",
        metrics.mean_absolute_error,
    ),
    "hinge --l2 0.1": (
        "noisy",
        lambda y: cl.Model(X, y, loss=losses.Hinge(), penalty=L2),
        "accuracy",
        metrics.accuracy_score,
    ),
    "nu-svm --nu 0.7": ("noisy", lambda y: cl.NuSVM(X, y, nu=0.7), "accuracy", metrics.accuracy_score),
}


@pytest.fixture(autouse=True)
def more_columns(folder):  # noqa: F811
    DATA.to_csv("data.csv", index=False)


@pytest.mark.parametrize("model", MODELS)
def test_each_model_is_solved_scored_saved_and_verified(model):
    target, problem, name, metric = MODELS[model]
    statement = f"--model {model} --target {target} --features a,b"
    expected = cl.solve(problem(DATA[target]))
    answer = fields(f"solve data.csv {statement} --test data.csv --save m")
    predicted = fields("predict m data.csv")
    assert answer["objective"] == pytest.approx(expected.objective)
    for scores in (answer["training"], answer["test"], predicted["test"]):
        assert scores[name] == pytest.approx(metric(DATA[target], expected.predict(X)))
    run(f"verify data.csv m {statement}")
    run(f"verify data.csv m {statement} --weights years", 1)


def test_one_class_has_no_target():
    DATA[["a", "b"]].to_csv("rows.csv", index=False)
    statement = "--model one-class-svm --nu 0.2 --kernel rbf --gamma 0.01"
    expected = cl.solve(cl.OneClassSVM(X, nu=0.2, kernel=cl.kernels.RBF(0.01)))
    answer = fields(f"solve rows.csv {statement} --test data.csv --save m")
    predicted = fields("predict m data.csv --scores")
    assert (answer["target"], answer["features"], answer["rho"]) == (None, ["a", "b"], pytest.approx(expected.rho))
    assert_allclose(predicted["scores"], expected.decision_function(X), atol=1e-9)
    assert answer["test"]["outliers"] == pytest.approx(predicted["predictions"].count(-1) / 60)
    run(f"verify rows.csv m {statement}")


@pytest.mark.parametrize("header", [True, False])
def test_a_saved_model_remembers_its_exposure(header):
    DATA[["a", "years", "b", "count"]].to_csv("claims.csv", index=False, header=header)
    theirs = sm.Poisson(DATA["count"], sm.add_constant(X), exposure=DATA.years).fit(disp=0, cov_type="HC0")
    answer = fields("solve claims.csv --model poisson --exposure 2 --errors sandwich --test claims.csv --save m")
    assert_allclose(answer["summary"]["p_value"], theirs.pvalues, rtol=1e-6)
    assert answer["test"]["mean_deviance"] == pytest.approx(answer["deviance"] / 60)
    assert_allclose(fields("predict m claims.csv")["predictions"], theirs.predict())

    DATA[["a", "b", "count"]].to_csv("rates.csv", index=False, header=header)
    if header:
        assert "not scored" in run("predict m rates.csv").stderr
        assert "needs the column years" in run(f"solve {COUNTS} --exposure years --test rates.csv", 2).stderr
        assert_allclose(
            fields("predict m data.csv --exposure share")["predictions"], theirs.predict() / DATA.years * DATA.share
        )


def test_bounds_are_in_the_files_units_and_free_categories_have_a_baseline():
    command = "solve data.csv --model least-squares --target amount --features a,b,group,noisy --standardize"
    answer = fields(f"{command} --l1 0.01 --unpenalised group --bounds b=:0.05 --bounds group=v=2: --bounds noisy=0:0")
    assert answer["features"] == ["a", "b", "group=v", "group=w", "noisy=no", "noisy=yes"]
    assert answer["options"]["l1"] == [0.01, 0.01, 0, 0, 0.01, 0.01]
    assert_allclose(np.array(answer["original_units"]["w"])[[1, 2, 4, 5]], [0.05, 2, 0, 0])


@pytest.mark.parametrize(("text", "grid"), [("auto", "auto"), ("0.01,0.3,3", [0.01, 0.3, 3])])
def test_cross_validation_is_that_of_the_library(text, grid):
    expected = cl.cross_validate(cl.LeastSquares(X, DATA.amount, l1=[1, 0]), l1=grid, folds=3, seed=4)
    command = f"solve data.csv --model least-squares --target amount --features a,b --unpenalised b --l1 {text}"
    answer = fields(f"{command} --folds 3 --seed 4 --one-se")
    assert_allclose(answer["cross_validation"]["mean"], expected.mean)
    assert_allclose(answer["w"], expected.one_se_fit.w)
    assert "The fit below is at best" in run(f"{command} --folds 3").stdout


def test_the_printed_table_is_the_summary():
    summary = cl.solve(cl.Softmax(DATA[["a", "b"]], DATA.group)).summary(baseline="v", level=0.8)
    printed = run("solve data.csv --model softmax --target group --features a,b --baseline v --level 0.8").stdout
    assert "\n".join(summary.lines()) in printed


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--model tweedie", "--power is needed"),
        ("--model tweedie --power 2", "--power must"),
        ("--q 0.5", "--q does not apply"),
        ("--model huber --exposure years", "--exposure does not apply"),
        ("--model softmax --offset years", "--offset does not apply"),
        ("--model one-class-svm", "--target does not apply"),
        ("--exposure a", "an exposure must be above 0"),
        ("--offset count", "or be an offset"),
        ("--features b --target a", "the target 'a' must hold counts"),
        ("--bounds a", "NAME=LOW:HIGH"),
        ("--bounds a=1:0", "no value for 'a'"),
        ("--bounds a=nan:", "no value for 'a'"),
        ("--bounds years=0:", "no feature"),
        ("--unpenalised a", "needs --l1 or --l2"),
        ("--unpenalised a,b --l2 auto", "no column to penalise"),
        ("--l1 auto --l2 1,2", "cannot both vary"),
        ("--l1 1,-1", "--l1 must be at least 0"),
        ("--l1 some", "or auto"),
        ("--l1 1 --folds 3", "--folds needs"),
        ("--level 95", "--level must"),
        ("--baseline 1", "--baseline does not apply"),
    ],
)
def test_options_that_make_no_sense(options, complaint):
    command = COUNTS.replace(" --features a,b", "") if "--features" in options else COUNTS
    assert complaint in run(f"solve {command} {options}", 2).stderr


@pytest.mark.parametrize(
    ("trained", "given"), [("-s 3 -c 2 -p 0.3", "--C 2 --epsilon 0.3"), ("-s 2 -n 0.3", "--nu 0.3")]
)
def test_an_audit_of_a_regression_and_of_one_class(trained, given):
    svmutil = pytest.importorskip("libsvm.svmutil")
    rows, y = (X - X.mean(axis=0)) / X.std(axis=0), DATA.amount.to_numpy()
    dump_svmlight_file(rows, y, "rows", zero_based=False)
    svmutil.svm_save_model("model", svmutil.svm_train(y, rows, f"{trained} -e 1e-8 -q"))
    assert fields(f"audit model rows {given}")["ok"]
    assert not fields(f"audit model rows {given.replace('0.3', '0.7')}", 1)["ok"]
    assert "is needed" in run("audit model rows", 2).stderr
