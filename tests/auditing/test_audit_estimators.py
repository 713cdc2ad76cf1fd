"""scikit-learn's other estimators, and ours of the same names: a tight fit passes, and a loose or changed one fails."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn import kernel_ridge, linear_model, svm
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel
from tampering import AMOUNTS, COUNTS, THREE, TWO, WEIGHTS, X, Y, assert_both_ways, assert_tight

import convexlin as cl
from convexlin import estimators

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:sklearn", "ignore::UserWarning:sklearn")

TIGHT = {"tol": 1e-10, "max_iter": 100_000}
BOTH = np.column_stack([Y, COUNTS])
CASES = [
    (linear_model.PoissonRegressor(alpha=0.3, **TIGHT), COUNTS),
    (linear_model.GammaRegressor(alpha=0.3, fit_intercept=False, **TIGHT), AMOUNTS),
    *[(linear_model.TweedieRegressor(power=power, **TIGHT), AMOUNTS) for power in (0, 1, 1.4, 2)],
    (linear_model.QuantileRegressor(quantile=0.3, alpha=0.02), Y),
    (linear_model.QuantileRegressor(alpha=0), COUNTS),
    (linear_model.LassoCV(cv=2, eps=0.3, positive=True, **TIGHT), Y),
    (linear_model.ElasticNetCV(l1_ratio=[0.2, 0.6], cv=2, eps=0.3, **TIGHT), Y),
    (linear_model.RidgeCV([30, 50]), Y),
    (linear_model.RidgeCV([3, 30, 300], alpha_per_target=True), BOTH),
    (linear_model.LogisticRegressionCV(Cs=[0.03, 0.1], cv=2, class_weight="balanced", **TIGHT), THREE),
    (svm.LinearSVC(penalty="l1", C=0.1, intercept_scaling=3, class_weight={7: 2}, **TIGHT), THREE),
    (svm.LinearSVC(loss="hinge", class_weight="balanced", **TIGHT), TWO),
    (svm.LinearSVR(epsilon=0.2, C=0.1, intercept_scaling=2, **TIGHT), Y),
    (svm.LinearSVR(epsilon=0.2, C=0.02, loss="squared_epsilon_insensitive", **TIGHT), Y),
    (svm.LinearSVR(C=0.02, loss="squared_epsilon_insensitive", dual=False, fit_intercept=False, **TIGHT), Y),
    *[
        case
        for options in ({"kernel": "linear", "tol": 1e-9}, {"tol": 1e-9})
        for case in [
            (svm.SVR(C=0.5, epsilon=0.2, **options), Y),
            (svm.NuSVR(C=0.5, nu=0.3, **options), Y),
            (svm.NuSVC(nu=0.6, **options), TWO),
            (svm.NuSVC(nu=0.7, **options), THREE),
            (svm.OneClassSVM(nu=0.3, **options), None),
        ]
    ],
    (kernel_ridge.KernelRidge(alpha=9), Y),
    (kernel_ridge.KernelRidge(alpha=[0.5, 2], kernel="rbf"), BOTH),
    (kernel_ridge.KernelRidge(kernel="poly", degree=2), Y),
]


def name(value):
    return type(value).__name__ if hasattr(value, "fit") else ""


@pytest.mark.parametrize(("layout", "weights"), [(np.asarray, None), (scipy.sparse.csr_matrix, WEIGHTS)])
@pytest.mark.parametrize(("estimator", "y"), CASES, ids=name)
def test_scikit_learn_s_fit(estimator, y, layout, weights):
    fitted = clone(estimator).fit(layout(X), y, sample_weight=weights)
    assert_both_ways(fitted, layout(X), y, weights)


@pytest.mark.parametrize(("estimator", "y"), [case for case in CASES if hasattr(estimators, name(case[0]))], ids=name)
def test_our_own_fit(estimator, y):
    fitted = getattr(estimators, name(estimator))(**estimator.get_params()).fit(X, y, sample_weight=WEIGHTS)
    assert cl.audit(fitted, X, y, WEIGHTS).verdict == "optimal"
    if y is not None and not hasattr(fitted, "support_"):
        assert cl.audit(fitted, X, y).verdict == "wrong"


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (linear_model.PoissonRegressor(alpha=0, max_iter=1), COUNTS),
        (svm.LinearSVR(max_iter=1, random_state=0), Y),
        (svm.SVR(max_iter=5), Y),
        (svm.NuSVR(max_iter=5), Y),
        (svm.NuSVC(max_iter=5), TWO),
        (svm.OneClassSVM(max_iter=3), None),
    ],
    ids=name,
)
def test_a_fit_that_was_cut_short(estimator, y):
    report = cl.audit(estimator.fit(X, y), X, y)
    assert report.verdict == "wrong"
    assert "max_iter" in report.cause


@pytest.mark.parametrize(
    ("kind", "options", "y"),
    [
        ("ConvexRegressor", {"loss": cl.losses.Poisson(), "bounds": {"b": (0, None)}}, COUNTS),
        ("ConvexRegressor", {"loss": cl.losses.Quantile(0.8), "subject_to": lambda w, b: [w[0] <= w[1]]}, Y),
        ("ConvexRegressor", {"penalty": cl.penalties.ElasticNet(l2=0.1), "kernel": cl.kernels.RBF(0.2)}, Y),
        ("ConvexClassifier", {"class_weight": "balanced"}, THREE),
        ("ConvexClassifier", {"loss": cl.losses.Softmax(), "kernel": cl.kernels.RBF(0.2)}, TWO),
        ("ConvexClassifier", {"loss": cl.losses.Hinge(), "kernel": cl.kernels.RBF(0.2)}, THREE),
        ("ConvexClassifier", {"loss": cl.losses.Hinge(), "penalty": cl.penalties.ElasticNet(l1=0.02)}, THREE),
    ],
)
def test_our_general_estimators(kind, options, y):
    frame = pd.DataFrame(X, columns=list("abcd"))
    fitted = getattr(estimators, kind)(**options).fit(frame, y, WEIGHTS)
    assert cl.audit(fitted, frame, y, WEIGHTS).verdict == "optimal"
    assert cl.audit(fitted, frame, y).verdict == "wrong"


def test_a_changed_kernel_ridge():
    fitted = kernel_ridge.KernelRidge(kernel="rbf").fit(X, Y)
    with pytest.raises(cl.InvalidProblemError, match="not the data of the fit"):
        cl.audit(fitted, X + 1, Y)
    fitted.dual_coef_ *= 0.8
    assert cl.audit(fitted, X, Y).verdict == "wrong"


@pytest.mark.parametrize(
    "estimator", [svm.SVR(tol=1e-9), svm.OneClassSVM(tol=1e-9), kernel_ridge.KernelRidge()], ids=name
)
def test_a_precomputed_kernel(estimator):
    K = rbf_kernel(X)
    assert_tight(cl.audit(estimator.set_params(kernel="precomputed").fit(K, Y), K, Y))


@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_tube_that_holds_every_row(kernel, layout):
    assert cl.audit(svm.SVR(kernel=kernel, epsilon=50).fit(layout(X), Y), layout(X), Y).verdict == "optimal"


@pytest.mark.parametrize("kind", [svm.SVC, svm.NuSVC])
def test_the_votes_that_a_loose_fit_changes_are_all_counted(kind):
    y = np.digitize(Y, np.quantile(Y, [0.25, 0.5, 0.75]))
    loose, tight = (kind(tol=tol).fit(X, y) for tol in (0.5, 1e-9))
    assert cl.audit(loose, X, y).changed_predictions == np.count_nonzero(loose.predict(X) != tight.predict(X)) > 0


def test_repeated_rows_get_their_own_multipliers():
    rows = np.round(X[:, :2])
    report = cl.audit(svm.SVR(tol=1e-9).fit(rows, Y), rows[::-1], Y[::-1])
    assert_tight(report)
    assert report.certificate.relative_gap < 1e-5


def test_what_a_nu_svc_does_not_do_is_said():
    assert "ignores" in cl.audit(svm.NuSVC(class_weight={7: 5}).fit(X, TWO), X, TWO).require().departures[0]
    assert "w = 0" in cl.audit(svm.NuSVC(nu=0.05, kernel="linear").fit(X, TWO), X, TWO).departures[0]


def test_a_search_by_liblinear_refits_with_a_constant_of_1():
    search = linear_model.LogisticRegressionCV(Cs=[0.05], cv=2, solver="liblinear", intercept_scaling=9, **TIGHT)
    assert_both_ways(search.fit(X, TWO), X, TWO)


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (linear_model.TweedieRegressor(power=3), AMOUNTS, "power must be"),
        (linear_model.TweedieRegressor(power=0, link="log"), AMOUNTS, "link must be 'identity'"),
        (linear_model.LogisticRegressionCV(Cs=2, cv=2, refit=False), TWO, "mean over folds"),
        (linear_model.MultiTaskLassoCV(cv=2, eps=0.5), BOTH, "MultiTaskLassoCV, which cannot"),
        (linear_model.HuberRegressor(), Y, "HuberRegressor, which cannot"),
    ],
    ids=name,
)
def test_other_problems_are_refused(estimator, y, message):
    with pytest.raises(cl.InvalidProblemError, match=message):
        cl.audit(estimator.fit(X, y), X, y)


def test_an_offset_that_the_fit_cannot_have_had_is_refused():
    with pytest.raises(cl.InvalidProblemError, match="takes none"):
        cl.audit(linear_model.PoissonRegressor().fit(X, COUNTS), X, COUNTS, offset=Y)
