"""Audits of scikit-learn's and statsmodels' fits."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import logsumexp
from sklearn import linear_model
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_diabetes, make_blobs, make_regression
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import convexlin as cl
from convexlin import estimators

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:sklearn", "ignore::UserWarning:sklearn")

NAMES = np.array(["pear", "apple", "fig", "date", "lime"])
WEIGHTS = np.random.default_rng(0).integers(0, 4, 110).astype(float)  # a quarter are zero
TIGHT = {"tol": 1e-10, "max_iter": 100_000}
LAYOUTS = [np.asarray, scipy.sparse.csr_matrix]
BY_PENALTY = LogisticRegression().get_params().get("penalty") == "l2"  # scikit-learn before 1.8


def blobs(classes):
    X, y = make_blobs(120, 3, centers=classes, cluster_std=6, random_state=classes)
    return X[:110] / 6, NAMES[y[:110]]


def regression(targets=1):
    return make_regression(110, 6, n_informative=4, n_targets=targets, noise=20, bias=3, random_state=1)


def logistic(l1_ratio=0.0, **options):
    if BY_PENALTY:
        options["penalty"] = {0: "l2", 1: "l1"}.get(l1_ratio, "elasticnet")
    return LogisticRegression(l1_ratio=l1_ratio, random_state=0, **options)


def audited(estimator, X, y, weights=None):
    return cl.audit(estimator.fit(X, y, sample_weight=weights), X, y, weights)


def assert_converged(report):
    """Far tighter than the verdict, so that a slightly different problem would show."""
    for part in report.parts or [report]:
        assert part.verdict != "wrong"
        assert part.suboptimality < 2e-5, part
        assert part.score_error < 1e-3, part
    assert report.changed_predictions == 0


def test_a_linear_svc_on_raw_data_is_caught():
    X, y = load_breast_cancer(return_X_y=True)
    svc = SVC(kernel="linear").fit(X, y)
    report = cl.audit(svc, X, y)
    w, best = svc.coef_[0], report.optimum
    objective = w @ w / 2 + np.maximum(1 - (2 * y - 1) * svc.decision_function(X), 0).sum()
    assert report.verdict == "wrong"
    assert report.suboptimality == pytest.approx(objective / best.objective - 1, rel=1e-5)
    errors = (w - best.w) * X.std(axis=0)
    assert report.coefficient_error == pytest.approx(np.linalg.norm(errors) / np.linalg.norm(best.w * X.std(axis=0)))
    assert report.worst_column == np.abs(errors).argmax()
    assert report.coefficient_error > 0.05
    assert report.changed_predictions == np.count_nonzero(svc.predict(X) != best.predict(X))
    assert "single precision" in report.cause
    assert "Standardise" in report.cure


def test_a_column_of_timestamps_is_caught():
    X, y = load_diabetes(return_X_y=True)
    X = np.column_stack([X, 1.7e9 + np.random.default_rng(0).uniform(0, 3e7, len(X))])
    fit = LinearRegression().fit(X, y)
    if fit.rank_ == 11:
        pytest.skip("this scikit-learn keeps the small singular values")
    report = cl.audit(fit, X, y)
    assert report.verdict == "wrong"
    assert 1 - report.optimum.objective / y.var() == pytest.approx(0.518, abs=1e-3)
    assert report.objective == pytest.approx(np.mean((y - fit.predict(X)) ** 2))
    assert "rank" in report.cause
    assert "column 10" in report.cause


def test_coefficients_where_no_estimate_exists_are_caught():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.raises(cl.SeparationError, match=r"^No maximum") as caught:
        audited(logistic(C=np.inf), X, y)
    w, b = caught.value.witness
    assert ((2 * y - 1) * (X @ w + b) > 0).all()


def test_an_indefinite_kernel_raises_its_witness():
    with pytest.raises(cl.NotConvexError):
        audited(SVC(kernel="sigmoid"), *blobs(2))


def test_a_sigmoid_kernel_is_audited_where_it_is_convex():
    X, y = np.random.default_rng(0).normal(size=(20, 200)), np.arange(20) % 4
    assert_converged(audited(SVC(kernel="sigmoid", gamma=0.002, coef0=-0.1, tol=1e-9), X, y))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "linear", "C": 0.7},
        {"class_weight": "balanced", "decision_function_shape": "ovo"},
        {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto", "class_weight": {"apple": 3}, "break_ties": True},
    ],
    ids=str,
)
def test_a_converged_svc(options, classes, layout):
    X, y = blobs(classes)
    report = audited(SVC(tol=1e-9, **options), layout(X), y, WEIGHTS)
    assert_converged(report)
    assert len(report.parts) == (10 if classes == 5 else 0)
    assert not report.departures


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["precomputed", laplacian_kernel, cl.kernels.Laplacian(), cl.kernels.Linear()])
def test_a_converged_svc_with_a_supplied_kernel(kernel, classes):
    X, y = blobs(classes)
    X = rbf_kernel(X) if kernel == "precomputed" else X
    assert_converged(audited(SVC(kernel=kernel, tol=1e-9), X, y, WEIGHTS + 1))


def test_an_svc_that_predicts_with_the_wrong_columns_is_refused():
    X, y = blobs(2)
    K = rbf_kernel(X)
    svc = SVC(kernel="precomputed", tol=1e-9).fit(K, y, WEIGHTS)
    assert np.abs(svc.decision_function(K) - SVC(gamma="auto").fit(X, y, WEIGHTS).decision_function(X)).max() > 0.5
    with pytest.raises(cl.InvalidProblemError, match="wrong columns"):
        cl.audit(svc, K, y, WEIGHTS)


def test_support_vectors_are_found_among_shuffled_and_repeated_rows():
    X, y = blobs(4)
    X, y = X[np.arange(110) % 40], y[np.arange(110) % 40]
    svc, order = SVC(tol=1e-9).fit(X, y, WEIGHTS), np.random.default_rng(0).permutation(110)
    report = cl.audit(svc, X[order], y[order], WEIGHTS[order])
    assert_converged(report)
    assert all(part.certificate.checks["dual_feasibility"].ok for part in report.parts)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "estimator",
    [
        LinearSVC(class_weight="balanced", intercept_scaling=3, **TIGHT),
        LinearSVC(loss="hinge", C=0.3, class_weight={"apple": 3}, random_state=0, **TIGHT),
        LinearSVC(fit_intercept=False, dual=True, random_state=0, **TIGHT),
        logistic(class_weight="balanced", **TIGHT),
        logistic(C=np.inf, solver="newton-cg", **TIGHT),
        logistic(C=0.2, fit_intercept=False, solver="sag", class_weight={"apple": 3}, **TIGHT),
        logistic(0.5, C=0.2, solver="saga", **TIGHT),
        logistic(1.0, C=0.2, solver="saga", **TIGHT),
    ],
    ids=range(8),
)
def test_a_converged_linear_classifier(estimator, classes):
    assert_converged(audited(estimator, *blobs(classes), WEIGHTS))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("l1_ratio", [0.0, 1.0])
def test_liblinear_is_judged_with_its_penalised_intercept(l1_ratio, layout):
    X, y = blobs(2)
    estimator = logistic(l1_ratio, C=0.1, solver="liblinear", class_weight="balanced", tol=1e-8)
    report = audited(estimator, layout(X + 1), y, WEIGHTS)
    assert_converged(report)
    assert (report.problem.n_features, report.problem.intercept) == (4, False)
    assert any("intercept is penalised" in departure for departure in report.departures)


@pytest.mark.skipif("multi_class" not in LogisticRegression().get_params(), reason="dropped in scikit-learn 1.8")
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("class_weight", ["balanced", {"apple": 3}])
@pytest.mark.parametrize("options", [{"multi_class": "ovr"}, {"multi_class": "multinomial"}, {"solver": "liblinear"}])
def test_the_older_multiclass_schemes(options, class_weight, classes):
    assert_converged(audited(logistic(class_weight=class_weight, **options, **TIGHT), *blobs(classes), WEIGHTS))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("targets", [1, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(),
        LinearRegression(fit_intercept=False),
        Ridge(30, tol=1e-10),
        Ridge(30, positive=True, tol=1e-10),
        Lasso(4, **TIGHT),
        Lasso(1e4),
        ElasticNet(2, l1_ratio=0.8, **TIGHT),
        ElasticNet(2, positive=True, **TIGHT),
    ],
    ids=range(8),
)
def test_a_converged_regressor(estimator, targets, layout):
    X, y = regression(targets)
    X[:, ::2] *= -1
    assert_converged(audited(estimator, layout(X), y, WEIGHTS))


@pytest.mark.parametrize(
    "estimator",
    [
        estimators.SVC(class_weight="balanced"),
        estimators.SVC(kernel="linear", multi_class="ovr", class_weight={"fig": 0}),
        estimators.SVC(C=np.inf, gamma=3),
        estimators.SVC(kernel=laplacian_kernel),
        estimators.SVC(kernel=cl.kernels.Laplacian(), multi_class="ovr"),
        estimators.LogisticRegression(solver="liblinear", l1_ratio=0.5, class_weight={"fig": 0}),
        estimators.LogisticRegression(multi_class="ovr", class_weight="balanced"),
        estimators.LinearRegression(positive=True),
        estimators.Ridge([1, 50]),
        estimators.Lasso(),
    ],
    ids=range(10),
)
def test_our_own_estimators_are_optimal(estimator):
    X, y = blobs(4) if hasattr(estimator, "class_weight") else regression(2)
    report = audited(estimator, X, y, WEIGHTS)
    assert report.verdict == "optimal"
    assert all(part.certificate.ok for part in report.parts or [report])


def _softmax_objective(fit, X, y, s):
    f = fit.decision_function(X)
    loss = logsumexp(f, axis=1) - f[np.arange(len(y)), np.searchsorted(fit.classes_, y)]
    return fit.C * s @ loss + (fit.coef_**2).sum() / 2


def _squared_hinge_objective(fit, X, y, s):
    slack = np.maximum(1 - np.where(y == fit.classes_[1], 1, -1) * fit.decision_function(X), 0)
    return fit.C * s @ slack**2 + ((fit.coef_**2).sum() + fit.intercept_[0] ** 2) / 2


def _kernel_objective(fit, X, y, s):
    slack = np.maximum(1 - np.where(y == fit.classes_[1], 1, -1) * fit.decision_function(X), 0)
    theta = fit.dual_coef_[0]
    return fit.C * s @ slack + theta @ rbf_kernel(fit.support_vectors_, gamma=fit.gamma) @ theta / 2


def _elastic_net_objective(fit, X, y, s):
    penalty = fit.l1_ratio * np.abs(fit.coef_).sum() + (1 - fit.l1_ratio) * fit.coef_ @ fit.coef_ / 2
    return np.average((y - fit.predict(X)) ** 2, weights=s) / 2 + fit.alpha * penalty


def _ridge_objective(fit, X, y, s):
    return s @ (y - fit.predict(X)) ** 2 + fit.alpha * fit.coef_ @ fit.coef_


@pytest.mark.parametrize(
    ("estimator", "data", "objective"),
    [
        (logistic(C=3, max_iter=2), blobs(4), _softmax_objective),
        (LinearSVC(C=3, max_iter=1), blobs(2), _squared_hinge_objective),
        (SVC(C=3, gamma=0.5, max_iter=10), blobs(2), _kernel_objective),
        (ElasticNet(0.1, l1_ratio=0.9, max_iter=1), regression(), _elastic_net_objective),
        (Ridge(9, solver="lsqr", max_iter=1), regression(), _ridge_objective),
    ],
    ids=range(5),
)
def test_suboptimality_is_that_of_the_objective_as_the_tool_documents_it(estimator, data, objective):
    report = audited(estimator, *data, WEIGHTS)
    early = objective(estimator, *data, WEIGHTS)
    least = objective(type(estimator)(**estimator.get_params() | TIGHT).fit(*data, WEIGHTS), *data, WEIGHTS)
    assert report.suboptimality == pytest.approx(early / least - 1, rel=1e-3)
    assert report.verdict == "wrong"
    assert "max_iter" in report.cause


def test_changed_predictions_are_those_of_the_whole_vote():
    X, y = blobs(5)
    early = SVC(max_iter=4).fit(X, y)
    report = cl.audit(early, X, y)
    assert report.changed_predictions == np.count_nonzero(early.predict(X) != estimators.SVC().fit(X, y).predict(X)) > 0
    assert report.suboptimality == max(part.suboptimality for part in report.parts)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed", laplacian_kernel])
def test_every_row_counts_though_an_svc_is_asked_for_only_some(kernel):
    X, y = make_blobs(400, 3, centers=3, cluster_std=6, random_state=0)
    X = rbf_kernel(X / 6) if kernel == "precomputed" else pd.DataFrame(X / 6, index=np.arange(400)[::-1])
    early, best = SVC(kernel=kernel, max_iter=9).fit(X, y), estimators.SVC(kernel=kernel).fit(X, y)
    report = cl.audit(early, X, y)
    assert report.n_predictions == 400
    assert report.changed_predictions == np.count_nonzero(early.predict(X) != best.predict(X)) > 0
    early.dual_coef_ = 1.001 * early.dual_coef_
    with pytest.raises(cl.InvalidProblemError, match="do not reproduce"):
        cl.audit(early, X, y)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed", laplacian_kernel])
def test_an_svc_with_no_support_vectors_is_wrong(kernel):
    X, y = blobs(2)
    X = rbf_kernel(X) if kernel == "precomputed" else X
    report = audited(SVC(kernel=kernel, max_iter=0), X, y)
    assert (report.verdict, "max_iter=0" in report.cause) == ("wrong", True)


def test_a_default_tolerance_is_harmless_though_the_certificate_fails():
    report = audited(SVC(), *blobs(2))
    assert (report.verdict, report.certificate.ok) == ("harmless", False)
    assert "its own tolerance" in report.cause


@pytest.mark.parametrize("C", [1e6, np.inf])
def test_margins_a_hair_short_are_harmless_under_a_huge_C(C):
    X, y = make_blobs(100, 5, centers=2, cluster_std=3, random_state=0)
    report = audited(SVC(C=C), X, y)
    assert report.verdict == "harmless"
    assert report.suboptimality > (1 if np.isfinite(C) else 1e-6)


def test_any_optimal_intercept_is_accepted():
    X, y = make_blobs(100, 2, centers=2, random_state=0)
    svc = SVC(C=1e-3).fit(X, y)
    svc.intercept_ += 0.5
    svc._intercept_ -= 0.5
    report = cl.audit(svc, X, y)
    assert (report.verdict, report.changed_predictions) == ("optimal", 0)


def test_any_of_several_optimal_coefficients_is_accepted():
    X, y = regression()
    X = np.column_stack([X, X])
    for estimator in (LinearRegression(), Lasso(**TIGHT)):
        estimator.fit(X, y)
        estimator.coef_ = np.append(estimator.coef_[:6] + estimator.coef_[6:], np.zeros(6))
        report = cl.audit(estimator, X, y)
        assert (report.verdict, report.coefficient_error) == ("optimal", None)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("shape", [(60, 5), (10, 40)])
def test_an_exact_fit_is_not_wrong(shape, dtype):
    X, y = (part.astype(dtype) for part in make_regression(*shape, bias=500, random_state=0))
    report = audited(LinearRegression(), X, y)
    assert report.verdict == "optimal" if dtype is np.float64 else report.verdict != "wrong"


@pytest.mark.parametrize("estimator", [SVC(), LinearSVC(), logistic(tol=1e-6), Ridge(), Lasso(0.01)], ids=range(5))
def test_float32_is_not_wrong(estimator):
    X, y = blobs(2)
    assert audited(estimator, X.astype(np.float32), y == "pear").verdict != "wrong"


@pytest.mark.parametrize("estimator", [LinearSVC(), logistic(), Ridge(), Lasso(0.01), LinearRegression()], ids=range(5))
@pytest.mark.parametrize(
    ("attribute", "factor", "shift"), [("coef_", 1.1, 0), ("coef_", -1, 0), ("intercept_", 1, 0.3)]
)
def test_spoiled_coefficients_are_wrong(estimator, attribute, factor, shift):
    X, y = blobs(2)
    estimator.fit(X, y == "pear")
    setattr(estimator, attribute, factor * getattr(estimator, attribute) + shift)
    assert cl.audit(estimator, X, y == "pear").verdict == "wrong"


def test_a_negative_coefficient_under_positive_is_wrong():
    X, y = regression()
    fit = LinearRegression().fit(X, y).set_params(positive=True)
    assert fit.coef_.min() < 0
    assert cl.audit(fit, X, y).verdict == "wrong"


def test_a_model_whose_decisions_cannot_be_reproduced_is_refused():
    class Shifted(Ridge):
        def predict(self, X):
            return super().predict(X) + 1e-3

    with pytest.raises(cl.InvalidProblemError, match="do not reproduce"):
        audited(Shifted(), *regression())
    X, y = blobs(2)
    svc = SVC().fit(X, y)
    svc.dual_coef_ = 1.001 * svc.dual_coef_
    with pytest.raises(cl.InvalidProblemError, match="do not reproduce"):
        cl.audit(svc, X, y)


@pytest.mark.skipif("alpha" not in LogisticRegression().get_params(), reason="new in scikit-learn 1.10")
@pytest.mark.parametrize("options", [{"alpha": 5}, {"alpha": 0}, {"alpha": 5, "solver": "liblinear"}], ids=str)
def test_alpha_is_read_as_the_reciprocal_of_C(options):
    assert_converged(audited(logistic(**options, **TIGHT), *blobs(2), WEIGHTS))


def test_the_columns_of_a_data_frame_are_named():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    assert "worst area" in cl.audit(LogisticRegression(max_iter=5).fit(X, y), X, y).cause


@pytest.mark.parametrize(
    "encoder",
    [
        TargetEncoder(),
        make_column_transformer((make_pipeline(TargetEncoder()), [0, 1])),
        make_column_transformer((StandardScaler(), [0]), remainder=TargetEncoder()),
    ],
    ids=["alone", "nested", "remainder"],
)
def test_a_target_encoder_is_refused_rather_than_blamed_on_the_solver(encoder):
    rng = np.random.default_rng(0)
    X, y = rng.integers(30, size=(120, 2)), rng.integers(2, size=120)
    pipeline = make_pipeline(encoder, LogisticRegression(tol=1e-10)).fit(X, y)
    with pytest.raises(cl.InvalidProblemError, match="TargetEncoder"):
        cl.audit(pipeline, X, y)
    Z = pipeline[:-1].fit_transform(X, y)
    assert cl.audit(pipeline[-1].fit(Z, y), Z, y).verdict != "wrong"


def test_pipelines_and_searches_are_opened():
    X, y = blobs(3)
    frame = pd.DataFrame(X * [1, 100, 1e4], columns=list("abc"))
    pipeline = make_pipeline(StandardScaler(), "passthrough", make_pipeline(PCA(2, svd_solver="full"), SVC(tol=1e-9)))
    search = GridSearchCV(pipeline, {"pipeline__svc__C": [0.5, 2]}, cv=2).fit(frame, y)
    report = cl.audit(search, frame, y)
    assert_converged(report)
    assert (report.problem.n_features, report.problem.C) == (2, *search.best_params_.values())
    with pytest.raises(cl.InvalidProblemError, match="same order"):
        cl.audit(search, frame[["c", "b", "a"]], y)


def test_other_data_are_refused_where_that_shows_and_suspected_where_not():
    X, y = blobs(3)
    svc, linear = SVC().fit(X, y), logistic().fit(X, y)
    for fitted, data, message in [
        (svc, (X * 1.01, y), "not the data that the model was fitted on"),
        (svc, (X, np.roll(y, 1)), "not the data that the model was fitted on"),
        (svc, (X, y, WEIGHTS), "not the data that the model was fitted on"),
        (svc, (X[:50], y[:50]), "fitted on 110"),
        (linear, (X[:, :2], y), "2 columns where 3"),
        (linear, (X, y[:50]), "50 values"),
        (linear, (X, np.arange(110) % 3), "not among the model's classes"),
        (linear, (X, np.where(y == "fig", "pear", y)), "no row for the model's class 'fig'"),
        (linear, (np.where(X > 2, np.nan, X), y), "NaN at row"),
        (linear, (X,), "y is needed"),
        (Ridge().fit(X, X), (X, X[:, 0]), "fitted on 3"),
    ]:
        with pytest.raises(cl.InvalidProblemError, match=message):
            cl.audit(fitted, *data)
    for report in (cl.audit(linear, X + 1, y), cl.audit(svc, X, y, WEIGHTS + 1)):
        assert report.verdict == "wrong"
        assert "those of the fit" in report.cure


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "estimator",
    [
        Lasso(0.01, max_iter=1),
        ElasticNet(0.01, max_iter=1, positive=True),
        Ridge(solver="lsqr", max_iter=1),
        Ridge(solver="sag", tol=0.1, random_state=0),
        Ridge(positive=True, max_iter=1),
        Lasso(0.01, max_iter=1, fit_intercept=False),
    ],
    ids=range(6),
)
def test_a_regressor_shows_by_its_mean_residual_whether_the_data_are_its_own(estimator, layout):
    X, y = regression()
    X, y = layout(X + X[:, :1] + 3), y + 1e4
    own = audited(estimator, X, y, WEIGHTS)
    assert own.verdict != "optimal"
    assert "residuals average" not in own.cause
    iterates_on_b = getattr(estimator, "solver_", "") == "sag" and layout is not np.asarray
    without_weights = cl.audit(estimator, X, y)
    assert ("residuals average" in without_weights.cause) == (estimator.fit_intercept and not iterates_on_b)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda X, y: SVC(), "unfitted SVC"),
        (lambda X, y: estimators.Ridge(), "unfitted Ridge"),
        (lambda X, y: make_pipeline(StandardScaler(), SVC()), "not been fitted"),
        (lambda X, y: GridSearchCV(SVC(), {"C": [1]}, refit=False).fit(X, y), "refit=True"),
        (lambda X, y: DecisionTreeClassifier().fit(X, y), "cannot be audited"),
        (lambda X, y: linear_model.MultiTaskLasso().fit(X, X), "cannot be audited"),
        (lambda X, y: LinearSVC(multi_class="crammer_singer").fit(X, y), "crammer_singer"),
        (lambda X, y: "model.txt", "load_model_file"),
        (lambda X, y: sm.OLS(y, X), "unfitted OLS"),
        (lambda X, y: sm.Probit(y, X).fit(disp=0), "Probit, which cannot be audited"),
        (lambda X, y: sm.OLS(y, X).fit_regularized(alpha=0.1), "regularised"),
        (lambda X, y: sm.OLS(y, X).fit_regularized(alpha=0.1, refit=True), "regularised"),
        (lambda X, y: sm.Logit(y, X).fit_regularized(alpha=1, disp=0), "regularised"),
        (lambda X, y: sm.Logit(y, X).fit_constrained("x1 = 0"), "constrained"),
        (lambda X, y: sm.OLS(y, X + 1).fit(), "not the data"),
        (lambda X, y: sm.OLS(1 - y, X).fit(), "y is not what"),
    ],
)
def test_what_cannot_be_audited_is_refused(make, message):
    X, y = blobs(2)
    y = (y == "pear") * 1
    with pytest.raises(cl.InvalidProblemError, match=message):
        cl.audit(make(X, y), X, y)


@pytest.mark.parametrize("model", [sm.OLS, sm.Logit])
def test_statsmodels_with_its_constant_given_or_not(model):
    X, y = blobs(2)
    y, design = (y == "pear") * 1, np.insert(X, 1, 2.0, axis=1)
    results = model(y, design).fit(disp=0) if model is sm.Logit else model(y, design).fit()
    for data in ((design, y), (X, y), ()):
        report = cl.audit(results, *data)
        assert (report.verdict, report.certificate.ok) == ("optimal", True)
        assert report.optimum.b == pytest.approx(2 * results.params[1])
    assert report.objective == pytest.approx(-results.llf / 110 if model is sm.Logit else results.ssr / 110)


@pytest.mark.filterwarnings("ignore:full_output")
def test_a_logit_that_kept_no_record_of_its_run():
    X, y = blobs(2)
    assert cl.audit(sm.Logit(y == "pear", X).fit(full_output=False, disp=0)).verdict == "optimal"


def test_statsmodels_formulas_weights_and_no_constant():
    X, y = regression()
    frame = pd.DataFrame({"x": X[:, 0], "kind": NAMES[np.arange(110) % 3], "y": y})
    results = smf.ols("y ~ x * kind", frame).fit()
    assert cl.audit(results, frame[["x", "kind"]], frame["y"]).verdict == "optimal"
    assert cl.audit(sm.WLS(y, X, WEIGHTS + 1).fit(), X, y, WEIGHTS + 1).verdict == "optimal"
    assert cl.audit(sm.OLS(y, X[:, 0]).fit(method="qr"), X[:, 0], y).verdict == "optimal"
    assert cl.audit(sm.OLS(y, np.ones(110)).fit()).verdict == "optimal"


@pytest.mark.filterwarnings("ignore")
def test_statsmodels_faults_are_caught():
    X, y = regression()
    nanoseconds = 1.7e18 + np.random.default_rng(0).uniform(0, 3e16, 110)
    report = cl.audit(sm.OLS(y, sm.add_constant(np.column_stack([X, nanoseconds]))).fit())
    assert (report.verdict, "rank" in report.cause) == ("wrong", True)
    report = cl.audit(sm.Logit(y > 0, X).fit(maxiter=1, disp=0))
    assert (report.verdict, "maxiter" in report.cause) == ("wrong", True)
    with pytest.raises(cl.SeparationError):
        cl.audit(sm.Logit(X[:, 0] > 0, X).fit(method="bfgs", disp=0))


@pytest.mark.filterwarnings("ignore")
def test_statsmodels_causes_name_the_column_and_blame_maxiter_only_when_it_was_reached():
    X, y = regression()
    frame = sm.add_constant(pd.DataFrame(X[:, :3] * [1e9, 1, 1e-6], columns=["huge", "plain", "tiny"]))
    results = sm.Logit(y > 0, frame).fit(method="bfgs", maxiter=10_000, disp=0)
    report = cl.audit(results)
    assert (report.verdict, results.mle_retvals["converged"]) == ("wrong", False)
    assert "huge" in report.cause
    assert "maxiter" not in report.cause
    assert "maxiter" in cl.audit(sm.Logit(y > 0, X).fit(method="nm", maxiter=5, disp=0)).cause


def test_statsmodels_qr_is_not_said_to_drop_singular_values():
    X, y = regression()
    nanoseconds = 1.7e18 + np.random.default_rng(0).uniform(0, 3e16, 110)
    results = sm.OLS(y, sm.add_constant(np.column_stack([X, nanoseconds]))).fit(method="qr")
    assert cl.audit(results).verdict == "optimal"
    results = results.model.fit(method="qr")
    results.params[1:7] *= 2
    report = cl.audit(results)
    assert (report.verdict, "rank" in report.cause) == ("wrong", False)


def test_the_unstated_limit_of_a_stochastic_ridge_is_named():
    X, y = regression()
    report = audited(Ridge(solver="sag", tol=1e-12, random_state=0), X * [1, 1, 1, 1, 1, 1e3], y)
    assert "max_iter=1000" in report.cause


def test_the_report_reads_as_text_html_and_json():
    X, y = blobs(3)
    y = np.char.add("<b>", y)
    report = audited(LinearSVC(max_iter=1), X, y)
    assert str(report).startswith("Wrong: ")
    assert all(words in str(report) for words in ("3 wrong", "likely cause", "squared hinge", "of 110 differ"))
    assert "&lt;b&gt;" in report._repr_html_()
    assert "<b>" not in report._repr_html_()
    fields = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert (fields["verdict"], fields["suboptimality"], len(fields["parts"])) == ("wrong", report.suboptimality, 3)


def test_a_fit_with_no_finite_objective_is_wrong_and_still_json():
    X, y = blobs(2)
    report = audited(SVC(C=np.inf, gamma=5, max_iter=1), X, y)
    assert (report.verdict, report.suboptimality) == ("wrong", np.inf)
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["suboptimality"] is None


def test_a_faint_w_may_be_far_off_only_while_no_prediction_changes():
    X, y = make_blobs(100, 2, centers=2, random_state=0)
    for rows, verdict in ((slice(None), "wrong"), (slice(0, 91), "harmless")):  # the second are unbalanced
        fit = logistic(C=1e-5, **TIGHT).fit(X[rows] - X[rows].mean(axis=0), y[rows])
        fit.coef_ *= -1
        report = cl.audit(fit, X[rows] - X[rows].mean(axis=0), y[rows])
        assert (report.verdict, report.coefficient_error) == (verdict, pytest.approx(2, rel=1e-3))
