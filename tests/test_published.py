"""Answers that others have published for real data."""

import numpy as np
import pandas as pd
import pytest
from models import ROUTES
from numpy.testing import assert_allclose
from reference_data import data_file, published
from sklearn.datasets import load_svmlight_file

import convexlin as cl
from convexlin.kernels import RBF

every_route = pytest.mark.parametrize("route", ROUTES)


def table(name, **options):
    return pd.read_csv(data_file(f"csv/{name}"), skipinitialspace=True, **options)


def libsvm(name):
    X, y = load_svmlight_file(data_file(f"libsvm/{name}"))
    return X.toarray(), y


LIBSVM_RUNS = {
    "heart_scale_rbf": {"kernel": RBF(1 / 13)},
    "heart_scale_linear": {},
    "svmguide1_rbf_unscaled": {"kernel": RBF(0.25)},
    "svmguide1_rbf_scaled": {"kernel": RBF(0.25)},
    "svmguide1_rbf_tuned": {"kernel": RBF(2), "C": 2},
    "svmguide3_rbf": {"kernel": RBF(1 / 22)},
    "svmguide3_rbf_class_weight": {"kernel": RBF(1 / 22)},
}


@pytest.mark.parametrize(
    ("name", "route"),
    [(name, route) for name in LIBSVM_RUNS for route in ROUTES if route == "solve" or name.startswith("heart")],
)
def test_libsvm_runs(name, route):
    entry = published(name)
    (X, y), expected = libsvm(entry["data"].removeprefix("libsvm/")), entry["cross_check"]
    low, high = (X.min(axis=0), X.max(axis=0)) if entry["setup"].startswith("scaled") else (-1, 1)
    weights = np.where(y > 0, 3.1993, 1) if "weight" in name else None
    svm = cl.SoftMarginSVM(2 * (X - low) / (high - low) - 1, y, sample_weight=weights, **LIBSVM_RUNS[name])
    fit = ROUTES[route](svm)
    # The reference computed its kernel in single precision.
    assert fit.objective == pytest.approx(-expected["obj"], rel=1e-7)
    assert fit.b == pytest.approx(expected["b_for_larger_label"], abs=1e-4)
    if fit.unique.alpha:
        assert len(fit.support) == expected["nSV"]
    if "test_correct" in expected:
        unseen, labels = libsvm("svmguide1.t")
        assert (fit.predict(2 * (unseen - low) / (high - low) - 1) == labels).sum() == expected["test_correct"]


def test_libsvm_run_that_stopped_early():
    expected = published("svmguide1_linear_unscaled")["published"]
    fit = cl.solve(cl.SoftMarginSVM(*libsvm("svmguide1")))
    assert 0 < fit.objective + expected["obj"] < 1e-3 * fit.objective  # what it printed is a lower bound


def logit_design(name):
    if name == "ucla_logit":
        frame = table("ucla_binary.csv")
        levels = {f"C(rank)[T.{level}]": frame["rank"] == level for level in (2, 3, 4)}
        return frame.assign(**levels), frame["admit"]
    if name.startswith("saheart"):
        frame = table("SAheart.csv")
        return frame.assign(**{"famhist[T.Present]": frame["famhist"].str.strip() == "Present"}), frame["chd"]
    file, target = ("Default.csv", "default") if name.startswith("islr") else ("spector.csv", "GRADE")
    return table(file), table(file)[target]


@every_route
@pytest.mark.parametrize(
    "name", ["ucla_logit", "saheart_logit", "saheart_logit_stepwise", "islr_default_logit", "spector_logit"]
)
def test_logistic(name, route):
    expected, (frame, y) = published(name)["cross_check"], logit_design(name)
    slopes = {column: value for column, value in expected["coef"].items() if column != "Intercept"}
    fit = ROUTES[route](cl.Logistic(frame[list(slopes)], y))
    assert_allclose([*fit.w, fit.b], [*slopes.values(), expected["coef"]["Intercept"]], rtol=1e-7)
    assert -2 * fit.log_likelihood == pytest.approx(expected["deviance"], rel=1e-12)


def test_logistic_standard_errors():
    frame, y = logit_design("ucla_logit")
    columns = ["gre", "gpa", "C(rank)[T.2]", "C(rank)[T.3]", "C(rank)[T.4]"]
    errors = cl.solve(cl.Logistic(frame[columns], y)).standard_errors()
    assert_allclose([errors.b, *errors.w], published("ucla_logit")["published"]["se"], atol=1e-6)


@every_route
def test_softmax(route):
    entry, frame = published("anes96_softmax"), table("anes96.csv")
    fit = ROUTES[route](cl.Softmax(frame[entry["published"]["rows"][:-1]], frame["PID"]))
    coefficients = np.vstack([fit.w, fit.b])
    assert_allclose(coefficients[:, 1:] - coefficients[:, :1], entry["published"]["coef"], atol=1e-6)
    assert fit.log_likelihood == pytest.approx(entry["cross_check"]["loglik"], rel=1e-12)


def test_vowel_error_rates():
    expected, frame = published("vowel_error_rates")["published"]["softmax"], table("vowel.csv")
    X, y, train = frame.filter(like="x."), frame["y"], frame["is_train"] == 1
    wrong = cl.solve(cl.Softmax(X[train], y[train])).predict(X) != y
    assert_allclose([wrong[train].mean(), wrong[~train].mean()], [expected["train"], expected["test"]], atol=0.01)


@every_route
def test_prostate(route):
    expected, frame = published("prostate_ols")["cross_check"], table("prostate.csv")
    X, train = frame[list(expected["coef"])[1:]], frame["train"].str.strip() == "T"
    X = (X - X.mean()) / X.std(ddof=0)
    fit = ROUTES[route](cl.LeastSquares(X[train], frame["lpsa"][train]))
    assert_allclose([fit.b, *fit.w], list(expected["coef"].values()), rtol=1e-10)
    assert ((fit.predict(X) - frame["lpsa"])[~train] ** 2).mean() == pytest.approx(expected["test_mse"])


@pytest.mark.parametrize("C", [10000, 0.01])
def test_share_of_support_vectors(C):
    entry, frame = published("esl_mixture_support_fraction"), table("esl_mixture.csv")
    fit = cl.solve(cl.SoftMarginSVM(frame.drop(columns="y"), frame["y"], C=C))
    assert len(fit.support) / 200 == pytest.approx((entry["published"] | entry["cross_check"])[f"C={C}"], abs=0.0051)


@every_route
@pytest.mark.parametrize("name", ["lihang_three_points", "lihang_exercise_7_2", "haykin_xor"])
def test_textbook_examples(name, route):
    entry = published(name)
    kernel = cl.kernels.Polynomial(2, 1, 1) if "xor" in name else None
    fit, expected = ROUTES[route](cl.HardMarginSVM(**entry["data"], kernel=kernel)), entry["cross_check"]
    assert_allclose(
        [*fit.alpha, fit.b, fit.objective], [*expected["alpha"], expected["b"], expected["dual_value"]], atol=1e-12
    )


@every_route
@pytest.mark.parametrize(
    "name", ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{k}" for k in range(1, 6))]
)
def test_nist(name, route):
    expected = published(f"nist_{name}")["published"]
    y, *columns = np.loadtxt(data_file(f"nist/{name}.dat"), skiprows=60, unpack=True)
    intercept = "B0" in expected["coef"]
    powers = range(1, len(expected["coef"]) + 1 - intercept)
    X = np.column_stack(columns if name == "Longley" else [columns[0] ** power for power in powers])
    fit = ROUTES[route](cl.LeastSquares(X, y, intercept=intercept))
    digits = 7.5 if name == "Filip" else 13
    assert_allclose([*[fit.b] * intercept, *fit.w], list(expected["coef"].values()), rtol=10.0**-digits)
    errors = fit.standard_errors()
    assert_allclose([*[errors.b] * intercept, *errors.w], list(expected["se"].values()), rtol=1e-7, atol=1e-13)
    assert fit.residual_sd == pytest.approx(expected["residual_sd"], rel=1e-7, abs=1e-13)
    assert fit.rank == X.shape[1]


@every_route
def test_endometrial_names_the_infinite_coefficient(route):
    frame = table("endometrial.csv")
    with pytest.raises(cl.SeparationError, match=r"coefficient of NV \(\+inf\)") as caught:
        ROUTES[route](cl.Logistic(frame[["NV", "PI", "EH"]], frame["HG"]))
    assert (caught.value.kind, caught.value.infinite) == ("quasi", (0,))


@every_route
def test_sonar_is_separable(route):
    frame = table("sonar.csv", header=None)
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    for model in (cl.Perceptron, cl.HardMarginSVM):
        assert (ROUTES[route](model(X, y)).predict(X) == y).all()
    with pytest.raises(cl.SeparationError) as caught:
        ROUTES[route](cl.Logistic(X, y))
    assert caught.value.kind == "complete"


@pytest.mark.parametrize("model", [cl.LeastSquares, cl.Logistic, cl.SoftMarginSVM])
def test_raw_eeg_is_certified(model):
    frame = table("eeg-eye-state.arff.gz", header=None, comment="@")
    certificate = cl.solve(model(frame.iloc[:, :-1], frame.iloc[:, -1])).certificate
    assert certificate.ok
    assert certificate.relative_gap <= 1e-8
