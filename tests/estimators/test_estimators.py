"""The estimators against scikit-learn's, and in the places where users put them."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn
from sklearn import linear_model, svm
from sklearn.datasets import load_breast_cancer, make_blobs, make_regression
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import all_estimators

import convexlin as cl
from convexlin import estimators
from convexlin.estimators import SVC, ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from convexlin.estimators.coupling import coupled

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning:sklearn", "ignore::UserWarning:sklearn")

NAMES = np.array(["pear", "apple", "fig", "date", "lime"])
WEIGHTS = np.random.default_rng(0).integers(1, 4, 120).astype(float)
ITERATIONS = {"n_iter_", "solver_", "dual_gap_"}


def blobs(classes):
    X, y = make_blobs(120, 3, centers=classes, cluster_std=6, random_state=classes)
    return X / 6, NAMES[y]


def regression(targets=1):
    return make_regression(120, 6, n_informative=4, n_targets=targets, noise=20, bias=3, random_state=1)


def dense(values):
    return values.toarray() if scipy.sparse.issparse(values) else values


def assert_same_attributes(ours, theirs, atol):
    fitted = [name for name in vars(theirs) if name.endswith("_") and not name.startswith("_")]
    assert "intercept_" in fitted
    for name in fitted:
        mine, other = dense(getattr(ours, name)), dense(getattr(theirs, name))
        if name in ITERATIONS:
            continue
        assert scipy.sparse.issparse(getattr(ours, name)) == scipy.sparse.issparse(getattr(theirs, name)), name
        assert np.shape(mine) == np.shape(other), name
        if np.asarray(other).dtype.kind == "f":
            np.testing.assert_allclose(mine, other, atol=atol, err_msg=name)
        else:
            np.testing.assert_array_equal(mine, other, err_msg=name)


@pytest.mark.parametrize("name", [name for name in estimators.__all__ if not name.startswith("Convex")])
def test_every_parameter_of_scikit_learn_is_taken_with_its_default(name):
    theirs = dict(all_estimators())[name]().get_params()
    ours = getattr(estimators, name)().get_params()
    assert theirs.keys() <= ours.keys()
    respelled = {"penalty", "l1_ratio", "multi_class", "solver"} if name == "LogisticRegression" else {"probability"}
    assert all(ours[key] == theirs[key] for key in theirs.keys() - respelled if theirs[key] != "deprecated")


@pytest.mark.parametrize("shape", ["flat", "column", "several"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("LinearRegression", {}),
        ("LinearRegression", {"fit_intercept": False}),
        ("Ridge", {"alpha": 30}),
        ("Ridge", {"alpha": 0.5, "fit_intercept": False}),
        ("Lasso", {"alpha": 4, "tol": 1e-13}),
        ("ElasticNet", {"alpha": 2, "l1_ratio": 0.8, "tol": 1e-13}),
    ],
)
def test_regressors_match(name, options, shape):
    X, y = regression(3 if shape == "several" else 1)
    y = y[:, None] if shape == "column" else y
    ours, theirs = (getattr(home, name)(**options).fit(X, y, WEIGHTS) for home in (estimators, linear_model))
    assert_same_attributes(ours, theirs, 1e-7)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-7, strict=True)
    assert ours.certificate_.ok
    assert len(ours.certificates_) == (3 if shape == "several" else 1)


def test_ridge_takes_an_alpha_for_each_target():
    X, y = regression(3)
    ours, theirs = (home.Ridge(np.array([0.1, 10, 1000])).fit(X, y) for home in (estimators, linear_model))
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso", "ElasticNet"])
def test_positive_coefficients_match_with_exact_zeros(name):
    X, y = regression(2)
    X[:, ::2] *= -1
    tight = {} if name == "LinearRegression" else {"tol": 1e-13}
    ours, theirs = (getattr(home, name)(positive=True, **tight).fit(X, y) for home in (estimators, linear_model))
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert (theirs.coef_ == 0).any()
    np.testing.assert_array_equal(ours.coef_ == 0, theirs.coef_ == 0)


def test_a_column_of_timestamps_costs_linear_regression_nothing():
    X, y = regression()
    seconds = np.random.default_rng(0).uniform(0, 3e7, len(X)).round()
    raw, scaled = np.column_stack([X, 1.7e9 + seconds]), np.column_stack([X, seconds / 1e7])
    fit = LinearRegression().fit(raw, y)
    assert fit.rank_ == 7
    assert fit.score(raw, y) == pytest.approx(linear_model.LinearRegression().fit(scaled, y).score(scaled, y))


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "options",
    [
        {"C": 0.3, "solver": "newton-cg"},
        {"penalty": None, "solver": "newton-cg"},
        {"fit_intercept": False, "class_weight": {"apple": 3}, "solver": "newton-cg"},
        {"class_weight": "balanced", "solver": "newton-cg"},
        {"penalty": "elasticnet", "l1_ratio": 0.6, "C": 0.2, "solver": "saga", "max_iter": 5000, "random_state": 0},
    ],
    ids=str,
)
def test_logistic_regression_matches(options, classes):
    X, y = blobs(classes)
    X, y = X[:110], y[:110]
    weights = None if options.get("class_weight") == "balanced" else WEIGHTS[:110]
    if "penalty" in options and "penalty" not in linear_model.LogisticRegression().get_params():  # gone in 1.10
        options = dict(options)
        options |= {"alpha": 0} if options.pop("penalty") is None else {}
    ours, theirs = (h.LogisticRegression(tol=1e-10, **options).fit(X, y, weights) for h in (estimators, linear_model))
    assert_same_attributes(ours, theirs, 1e-5)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    for method in ("decision_function", "predict_proba", "predict_log_proba"):
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-4, strict=True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"penalty": "l1", "l1_ratio": None}, {"l1_ratio": 1}),
        ({"penalty": "l2", "l1_ratio": 0.7}, {}),
        ({"penalty": "elasticnet", "l1_ratio": 0.3}, {"l1_ratio": 0.3}),
        ({"penalty": None, "C": 0.01}, {"C": np.inf}),
        ({"C": 0.25}, {"alpha": 4}),
        ({"C": np.inf}, {"alpha": 0, "C": "deprecated"}),
    ],
)
def test_both_ways_of_stating_the_penalty_agree(old, new):
    X, y = blobs(2)
    np.testing.assert_array_equal(LogisticRegression(**old).fit(X, y).coef_, LogisticRegression(**new).fit(X, y).coef_)


def test_logistic_regression_against_the_rest():
    X, y = blobs(4)
    ours, reference = LogisticRegression(multi_class="ovr").fit(X, y), cl.one_vs_rest(cl.Logistic, X, y, l2=1 / 120)
    np.testing.assert_allclose(ours.predict_proba(X), reference.predict_proba(X), atol=1e-9)


def test_sparsified_coefficients_predict_the_same():
    X, y = blobs(4)
    fit = LogisticRegression(l1_ratio=1, C=0.1).fit(X, y)
    before = fit.decision_function(X)
    assert scipy.sparse.issparse(fit.sparsify().coef_)
    np.testing.assert_allclose(fit.decision_function(scipy.sparse.csr_array(X)), before)
    np.testing.assert_allclose(fit.densify().decision_function(X), before)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "linear", "C": 0.7},
        {"class_weight": "balanced", "decision_function_shape": "ovo"},
        {"gamma": 2.0, "class_weight": {"apple": 3}, "break_ties": True},
        {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto"},
    ],
    ids=str,
)
def test_svc_matches(options, layout, classes):
    X, y = blobs(classes)
    X, y, new = layout(X[:107]), y[:107], layout(np.random.default_rng(0).normal(size=(300, 3)))
    ours, theirs = (home.SVC(tol=1e-10, **options).fit(X, y) for home in (estimators, svm))
    assert_same_attributes(ours, theirs, 2e-3)
    np.testing.assert_array_equal(ours.n_support_, theirs.n_support_)
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))
    np.testing.assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=1e-3, strict=True)
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    if hasattr(theirs, "coef_"):
        np.testing.assert_allclose(dense(ours.coef_), dense(theirs.coef_), atol=1e-4, strict=True)


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_every_way_of_giving_a_kernel_agrees(multi_class):
    X, y = blobs(4)
    weights = WEIGHTS - 1
    expected = SVC(kernel=cl.kernels.Laplacian(1 / 3), multi_class=multi_class).fit(X, y, weights).decision_function(X)
    for kernel, data in ((laplacian_kernel, X), ("precomputed", laplacian_kernel(X))):
        fit = SVC(kernel=kernel, multi_class=multi_class).fit(data, y, weights)
        np.testing.assert_allclose(fit.decision_function(data), expected, atol=1e-7)
        assert weights[fit.support_].all()


def test_a_precomputed_kernel_is_cut_rightly_by_cross_validation():
    X, y = blobs(4)
    scores = cross_val_score(SVC(kernel="precomputed"), rbf_kernel(X, gamma=1), y, cv=3)
    np.testing.assert_array_equal(scores, cross_val_score(SVC(gamma=1), X, y, cv=3))


def test_a_kernel_function_takes_any_objects_and_sees_each_support_vector_once():
    calls = []

    def shared_letters(left, right):
        calls.append((len(left), len(right)))
        return [[len(set(a) & set(b)) for b in right] for a in left]

    words = ["abc", "abd", "ab", "xyz", "xyw", "xy", "mno", "mnp", "mn"]
    fit = SVC(kernel=shared_letters).fit(words, [0, 0, 0, 1, 1, 1, 2, 2, 2])
    assert fit.predict(["cab", "zyx", "nom"]).tolist() == [0, 1, 2]
    assert calls == [(9, 9), (3, len(fit.support_))]


def test_svc_against_the_rest():
    X, y = blobs(4)
    reference = cl.one_vs_rest(cl.SoftMarginSVM, X, y, kernel=cl.kernels.RBF(0.5))
    ours = SVC(gamma=0.5, multi_class="ovr").fit(X, y)
    np.testing.assert_allclose(ours.decision_function(X), reference.decision_function(X), atol=1e-9)
    np.testing.assert_array_equal(ours.predict(X), reference.predict(X))


def test_predictions_in_batches_are_the_same(monkeypatch):
    X, y = blobs(4)
    fit = SVC().fit(X, y)
    whole = fit.predict(X)
    monkeypatch.setattr("convexlin.estimators.svc._SCORES_AT_ONCE", 100)
    np.testing.assert_array_equal(fit.predict(X), whole)
    X[77, 1] = np.nan
    with pytest.raises(cl.InvalidProblemError, match="row 77"):
        fit.predict(X)


def test_infinite_C_is_a_hard_margin():
    X, y = load_breast_cancer(return_X_y=True)
    fit = SVC(kernel="linear", C=np.inf).fit(X, y)
    assert fit.certificate_.primal_value == pytest.approx(292126013.5, rel=1e-8)
    assert len(fit.support_) == 31
    assert ((2 * y - 1) * fit.decision_function(X)).min() > 1 - 1e-6


def test_a_hard_margin_ignores_a_row_of_no_weight():
    X, y = [[0], [1], [3], [4], [0.5]], [0, 0, 1, 1, 1]
    with pytest.raises(cl.NotSeparableError):
        SVC(kernel="linear", C=np.inf).fit(X, y)
    fit = SVC(kernel="linear", C=np.inf).fit(X, y, [1, 1, 1, 1, 0])
    assert (fit.coef_.item(), fit.intercept_.item()) == pytest.approx((1, -2))


@pytest.mark.parametrize(("classes", "multi_class"), [(2, "ovo"), (4, "ovo"), (4, "ovr")])
def test_probabilities_are_near_those_of_scikit_learn(classes, multi_class):
    X, y = blobs(classes)
    ours = SVC(probability=True, multi_class=multi_class).fit(X, y)
    found = ours.predict_proba(X)
    np.testing.assert_allclose(found.sum(axis=1), 1)
    np.testing.assert_allclose(np.exp(ours.predict_log_proba(X)), found)
    np.testing.assert_allclose(ours.decision_function(X), SVC(multi_class=multi_class).fit(X, y).decision_function(X))
    if "probability" in svm.SVC().get_params():
        theirs = svm.SVC(probability=True, random_state=0).fit(X, y).predict_proba(X)
        assert np.abs(found - theirs).mean() < (0.03 if multi_class == "ovo" else 0.08)
    assert not hasattr(SVC(), "predict_proba")


@pytest.mark.skipif("probability" not in svm.SVC().get_params(), reason="dropped in scikit-learn 1.11")
@pytest.mark.parametrize("make", [SVC, svm.SVC])
def test_a_binary_sigmoid_is_stored_as_scikit_learn_stores_it(make):
    X, _ = blobs(2)
    fit = make(C=0.1, probability=True, random_state=0).fit(X, X[:, 0] > np.quantile(X[:, 0], 0.8))
    assert abs(fit.probB_[0]) > 0.1
    second = 1 / (1 + np.exp(fit.probA_ * fit.decision_function(X) - fit.probB_))
    np.testing.assert_allclose(fit.predict_proba(X)[:, 1], second, atol=5e-3)


def test_coupling_recovers_consistent_probabilities():
    p = np.random.default_rng(0).dirichlet(np.ones(5), 20)
    first, second = np.triu_indices(5, 1)
    np.testing.assert_allclose(coupled(p[:, first] / (p[:, first] + p[:, second]), 5), p, atol=1e-12)


@pytest.mark.parametrize("make", [SVC, LogisticRegression])
@pytest.mark.parametrize("classes", [3, 4])
def test_a_class_without_weight_is_absent(make, classes):
    X, y = blobs(classes)
    others = y != "fig"
    expected = make().fit(X[others], y[others]).decision_function(X)
    for fit in (make().fit(X, y, others * 1.0), make(class_weight={"fig": 0}).fit(X, y)):
        assert "fig" not in fit.classes_
        np.testing.assert_allclose(fit.decision_function(X), expected, atol=1e-7)


@pytest.mark.parametrize("make", [SVC, LogisticRegression])
def test_balanced_classes_count_weights_as_repeats(make):
    X, y = blobs(3)
    counts = WEIGHTS.astype(int) - 1
    weighted = make(class_weight="balanced").fit(X, y, counts)
    repeated = make(class_weight="balanced").fit(X.repeat(counts, axis=0), y.repeat(counts))
    np.testing.assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-7)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(tol=10, max_iter=1, shrinking=False, cache_size=1),
        LogisticRegression(tol=10, max_iter=1, solver="liblinear", intercept_scaling=0.01, warm_start=True),
        Lasso(0.01, tol=10, max_iter=1, selection="random"),
        Ridge(tol=10, max_iter=1, solver="sag"),
        LinearRegression(tol=10),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_inert_parameters_change_nothing(estimator):
    X, y = blobs(2)
    y = y == "pear"
    plain = type(estimator)(**({"alpha": 0.01} if isinstance(estimator, Lasso) else {})).fit(X, y)
    np.testing.assert_array_equal(estimator.fit(X, y).intercept_, plain.intercept_)
    assert estimator.certificate_.tol == 1e-8


@pytest.mark.parametrize(
    ("estimator", "argument"),
    [
        (SVC(C=0), "C"),
        (SVC(C=np.nan), "C"),
        (SVC(kernel="cubic"), "kernel"),
        (SVC(kernel=lambda a, b: a), "kernel"),
        (SVC(kernel="precomputed"), "X"),
        (SVC(gamma="wide"), "gamma"),
        (SVC(gamma=0), "gamma"),
        (SVC(kernel="poly", degree=0), "degree"),
        (SVC(class_weight={"plum": 2}), "class_weight"),
        (SVC(class_weight="even"), "class_weight"),
        (SVC(multi_class="crammer_singer"), "multi_class"),
        (SVC(multi_class="ovr", decision_function_shape="ovo"), "decision_function_shape"),
        (SVC(break_ties=True, decision_function_shape="ovo"), "break_ties"),
        (SVC(probability="yes"), "probability"),
        (LogisticRegression(penalty="l0"), "penalty"),
        (LogisticRegression(C=2, alpha=3), "alpha"),
        (LogisticRegression(penalty="elasticnet", l1_ratio=None), "l1_ratio"),
        (LogisticRegression(multi_class="multinomial"), "multi_class"),
        (LogisticRegression(fit_intercept="no"), "fit_intercept"),
        (Ridge(alpha=-1), "alpha"),
        (Ridge(alpha=[1, 2]), "alpha"),
        (ElasticNet(l1_ratio=2), "l1_ratio"),
    ],
    ids=lambda value: str(value).partition(" at 0x")[0],
)
def test_a_bad_parameter_is_refused_by_name(estimator, argument):
    X, y = blobs(2)
    with pytest.raises(cl.InvalidProblemError) as caught:
        estimator.fit(X, y if sklearn.base.is_classifier(estimator) else X[:, 0])
    assert caught.value.argument == argument


@pytest.mark.parametrize("estimator", [SVC(), SVC(kernel="linear"), LogisticRegression()], ids=str)
def test_a_bad_value_is_placed_in_the_whole_data(estimator):
    X, y = blobs(4)
    X[93, 2] = np.nan
    with pytest.raises(cl.InvalidProblemError, match="NaN at row 93, column 2"):
        estimator.fit(X, y)


def test_a_fit_that_fails_leaves_no_model_behind():
    X, y = blobs(2)
    fit = LogisticRegression(C=np.inf).fit(X, y)
    with pytest.raises(cl.SeparationError):
        fit.fit(X, X[:, 0] > 0)
    with pytest.raises(NotFittedError) as caught:
        fit.predict(X)
    assert isinstance(caught.value, cl.ConvexlinError)


def test_an_indefinite_kernel_is_refused_with_its_witness():
    with pytest.raises(cl.NotConvexError):
        SVC(kernel="sigmoid").fit(*blobs(2))


@pytest.mark.parametrize("frames", [pd, pl])
@pytest.mark.parametrize("estimator", [SVC(), SVC(kernel="linear"), LogisticRegression()], ids=str)
def test_data_frames(estimator, frames):
    X, y = blobs(3)
    frame = frames.DataFrame(dict(zip("abc", X.T, strict=True)))
    expected = estimator.fit(X, y).predict(X)
    estimator.fit(frame, frames.Series(y.tolist()))
    assert estimator.predict(frame).tolist() == expected.tolist()
    if not hasattr(StandardScaler().fit(frame), "feature_names_in_"):
        pytest.skip("this scikit-learn cannot read the column names of this Polars")
    assert estimator.feature_names_in_.tolist() == ["a", "b", "c"]
    with pytest.raises(cl.InvalidProblemError, match="same order"):
        estimator.predict(frame[["c", "b", "a"]])
    assert not hasattr(estimator.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize("frames", [pd, pl])
def test_data_frames_of_targets(frames):
    X, y = regression(2)
    table, targets = (frames.DataFrame(dict(zip("abcdef", part.T, strict=False))) for part in (X, y))
    np.testing.assert_allclose(Ridge().fit(table, targets).predict(table), Ridge().fit(X, y).predict(X))
    np.testing.assert_allclose(Ridge().fit(table, targets["a"]).predict(table), Ridge().fit(X, y[:, 0]).predict(X))


@pytest.mark.parametrize("estimator", [SVC(), LogisticRegression(), Lasso(0.01)], ids=str)
def test_float32_is_solved_in_float64(estimator):
    X, y = blobs(2)
    X, y = X.astype(np.float32), y == "pear"
    np.testing.assert_array_equal(estimator.fit(X, y).intercept_, estimator.fit(X.astype(float), y).intercept_)


@pytest.mark.parametrize("estimator", [SVC(), SVC(kernel="linear"), LogisticRegression(), Ridge()], ids=str)
def test_a_pickle_predicts_the_same_and_holds_no_other_rows(estimator):
    X, y = make_blobs(2000, 4, centers=3, random_state=0)
    saved = pickle.dumps(estimator.fit(X, y))
    np.testing.assert_array_equal(pickle.loads(saved).predict(X), estimator.predict(X))
    assert pickle.loads(saved).certificate_.ok
    assert len(saved) < X.nbytes / 4


def test_a_search_in_other_processes_agrees_with_scikit_learn():
    X, y = blobs(3)
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), svc), {"svc__C": [0.01, 3]}, cv=2, n_jobs=jobs).fit(X, y)
        for svc, jobs in ((SVC(), 2), (svm.SVC(tol=1e-9), 1))
    )
    assert ours.best_params_ == theirs.best_params_
    assert ours.best_score_ == theirs.best_score_


def test_the_example_runs(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "grid_search.py"))["main"](n_jobs=1)
    assert "Certified" in capsys.readouterr().out
