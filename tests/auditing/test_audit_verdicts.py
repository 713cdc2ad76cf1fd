"""What a verdict may and may not depend on."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.svm import SVC, LinearSVC

import convexlin as cl

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:sklearn", "ignore::UserWarning:sklearn")

rng = np.random.default_rng(3)
Z = rng.normal(size=(240, 3))
NOISE = rng.normal(size=240)
Y = Z @ [2, -1, 0.5] + NOISE


def least_squares(X, y):
    z = np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y, rcond=None)[0]
    return z[:-1], z[-1]


def claiming(w, b, X, y, **options):
    fit = LinearRegression(**options).fit(X, y)
    fit.coef_, fit.intercept_ = np.array(w, dtype=float), b
    return cl.audit(fit, X, y)


def test_an_audit_is_true_unless_it_is_wrong():
    w, b = least_squares(Z, Y)
    for factor, verdict in [(1, "optimal"), (1.001, "harmless")]:
        report = claiming(factor * w, b, Z, Y)
        assert (report.verdict, report.ok, bool(report)) == (verdict, True, True)
        assert report.require() is report
    report = claiming(2 * w, b, Z, Y)
    assert (report.ok, bool(report), report.to_dict()["ok"]) == (False, False, False)
    with pytest.raises(AssertionError, match="far from the optimum"):
        report.require()


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize(("factor", "verdict"), [(1.004, "harmless"), (-1, "wrong")])
@pytest.mark.parametrize(
    ("units", "origin", "y_unit", "y_origin"),
    [(1, 0, 1, 0), ([1e-6, 1, 1e6], 0, 1, 0), (1, [2, -3, 1e8], 1, 0), (1, 0, 1e-9, 0), ([1e5, 1, 1], 4, 1e7, 1e12)],
)
def test_units_and_origins_change_nothing(units, origin, y_unit, y_origin, factor, verdict, layout):
    best, b = least_squares(Z, Y)
    spoiled = best * [1, 1, factor]
    X, y = (Z + origin) * units, Y * y_unit + y_origin
    report = claiming(y_unit * spoiled / units, y_unit * (b - np.sum(spoiled * origin)) + y_origin, layout(X), y)
    error = Z @ (spoiled - best)
    assert (report.verdict, report.worst_column) == (verdict, 2)
    assert report.coefficient_error == pytest.approx(
        np.linalg.norm((spoiled - best) * Z.std(axis=0)) / np.linalg.norm(best * Z.std(axis=0)), rel=1e-3
    )
    assert report.suboptimality == pytest.approx(np.mean(error**2) / np.mean((Y - Z @ best - b) ** 2), rel=1e-2)
    assert report.changed_predictions == np.count_nonzero(np.abs(error) > Y.std() / 100)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_classifier_s_errors_do_not_depend_on_units(classes):
    y = np.digitize(Y, [-1, 1][: classes - 1])
    fit = LogisticRegression(C=np.inf, tol=1e-10).fit(Z, y)
    fit.coef_[0, 1] *= 0.5
    plain = cl.audit(fit, Z, y)
    fit.coef_ /= [1e-4, 1e5, 1]
    scaled = cl.audit(fit, Z * [1e-4, 1e5, 1], y)
    assert (scaled.verdict, scaled.worst_column) == (plain.verdict, plain.worst_column) == ("wrong", 1)
    assert scaled.coefficient_error == pytest.approx(plain.coefficient_error)


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_a_broken_bound_is_wrong_in_any_units(unit):
    w, b = least_squares(Z[:, [0, 2]], Y)
    X = Z * [1, unit, 1]
    assert claiming([w[0], 0, w[1]], b, X, Y, positive=True).verdict == "optimal"
    assert claiming([w[0], -1e-3 / unit, w[1]], b, X, Y, positive=True).verdict == "wrong"


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("scale", [1e3, 1e6, 1e9])
def test_one_huge_column_does_not_excuse_missing_the_others(scale, noise):
    X = Z * [scale, 1, 1]
    y = X @ [1, 2, -1] + noise * NOISE
    report = claiming([1, 0, -1], 0.0, X, y)
    assert (report.verdict, report.worst_column) == ("wrong", 1)


@pytest.mark.parametrize("noise", [0, 1e-14, 1e-7, 1e-3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("estimator", [LinearRegression(), Ridge(1e-9), Lasso(1e-4, tol=1e-12)], ids=str)
def test_a_tight_fit_of_nearly_exact_data_is_not_wrong(estimator, dtype, noise):
    X = (Z * [10, 1, 1] + 3).astype(dtype)
    y = (X @ [2, 0, -1] + 40 + noise * NOISE).astype(dtype)
    assert cl.audit(estimator.fit(X, y), X, y).ok


@pytest.mark.parametrize("level", [0, 1e-9, 0.1, 1e9])
def test_a_constant_target_in_any_units(level):
    y = np.full(240, level)
    assert cl.audit(LinearRegression().fit(Z, y), Z, y).verdict == "optimal"
    assert claiming([0, 0, 0], 2 * level or 1.0, Z, y).verdict == "wrong"


def test_a_small_shift_that_changes_many_classes_is_wrong():
    y = np.median(Y) < Y
    fit = LogisticRegression(C=1e-5, tol=1e-12).fit(Z, y)
    right = fit.predict(Z)
    fit.intercept_ += 3e-4
    report = cl.audit(fit, Z, y)
    assert report.changed_predictions == np.count_nonzero(fit.predict(Z) != right) > 20
    assert report.suboptimality < 1e-6
    assert (report.verdict, report.worst_column) == ("wrong", None)


def test_parts_that_are_each_harmless_can_be_wrong_together():
    y = np.argsort(np.argsort(Y)) // 80
    fit = LinearSVC(C=1e-5, intercept_scaling=1e3, tol=1e-10).fit(Z, y)
    fit.intercept_[1] += 3e-3
    report = cl.audit(fit, Z, y)
    assert all(report.parts)
    assert report.changed_predictions > 50
    assert report.verdict == "wrong"
    assert "None is needed" not in report.cure


def test_either_class_is_right_where_the_optimum_is_a_tie():
    X, y = np.tile(Z, (2, 1)), np.repeat([0, 1], 240)  # so w* = 0 and b* = 0
    fit = LogisticRegression().fit(X, y)
    fit.coef_ += 1e-9
    report = cl.audit(fit, X, y)
    assert (report.verdict, report.changed_predictions) == ("optimal", 0)


@pytest.mark.parametrize("estimator", [LogisticRegression(tol=1e-10), LinearSVC(tol=1e-10)], ids=str)
def test_the_worst_column_is_named(estimator):
    X = pd.DataFrame(Z * [1, 1e2, 1], columns=["age", "<income>", "height"])
    estimator.fit(X, Y > 0)
    estimator.coef_[0] += [0.05, 0.01, 0]
    report = cl.audit(estimator, X, Y > 0)
    assert report.worst_column_name == report.to_dict()["worst_column_name"] == "<income>"
    assert "worst column      <income>" in str(report)
    assert "&lt;income&gt;" in report._repr_html_()


def test_dependent_columns_still_have_a_worst_but_a_kernel_has_none():
    w, b = least_squares(Z, Y)
    report = claiming([w[0] + 7, w[1], 0, -7], b, Z[:, [0, 1, 2, 0]], Y)
    assert (report.coefficient_error, report.worst_column) == (None, 2)
    assert cl.audit(SVC(max_iter=3).fit(Z, Y > 0), Z, Y > 0).worst_column is None
