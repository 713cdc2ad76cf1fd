"""Each estimator against a tight fit of scikit-learn's of the same name."""

import numpy as np
import pytest
import scipy.sparse
from sklearn.model_selection import GroupKFold
from sklearn.utils import all_estimators

import convexlin as cl
from convexlin import estimators
from convexlin.adapters.parameters import as_dense

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:l1_ratios parameter is only used")

THEIRS = dict(all_estimators())
rng = np.random.default_rng(0)
X = rng.normal(size=(90, 4)) + 0.5
score = X @ [1, -0.5, 0.3, 0] + rng.normal(size=90)
WEIGHTS = rng.uniform(0.5, 2, 90)
TARGETS = {
    "numbers": score,
    "two targets": np.column_stack([score, X[:, 3] - score]),
    "counts": rng.poisson(np.exp(score / 2)),
    "amounts": np.exp(score / 2),
    "two": np.where(score > 0.4, "a", "b"),
    "three": np.digitize(score, [-0.2, 1]),
    "none": None,
}
CV = {"tol": 1e-12, "max_iter": 10**5, "cv": 3}
LOGISTIC = CV | {"Cs": [0.01, 0.3, 10]}
SVM, GLM, LIBLINEAR = {"tol": 1e-9}, {"tol": 1e-12, "solver": "newton-cholesky"}, {"tol": 1e-11, "max_iter": 10**6}
NEW_LAYOUT = {"use_legacy_attributes": False, "scoring": "neg_log_loss"}

CASES = [
    ("LinearSVC", "two", LIBLINEAR | {"intercept_scaling": 3, "class_weight": {"a": 2, "b": 0.5}}),
    ("LinearSVC", "three", LIBLINEAR | {"loss": "hinge", "class_weight": {0: 3}, "C": 0.3}),
    ("LinearSVC", "three", LIBLINEAR | {"penalty": "l1", "C": 0.05, "fit_intercept": False, "tol": 1e-8}),
    ("SVR", "numbers", SVM | {"gamma": 0.3, "C": 2, "epsilon": 0.3}),
    ("SVR", "numbers", SVM | {"kernel": "linear"}),
    ("SVR", "numbers", SVM | {"gamma": 1, "epsilon": 50}),
    ("NuSVC", "two", SVM | {"kernel": "linear", "nu": 0.7, "class_weight": {"a": 2}}),
    ("NuSVC", "three", SVM | {"gamma": 0.5, "decision_function_shape": "ovo"}),
    ("OneClassSVM", "none", SVM | {"gamma": 0.2, "nu": 0.2}),
    ("OneClassSVM", "none", SVM | {"kernel": "poly", "gamma": "auto", "coef0": 1, "nu": 0.7}),
    ("KernelRidge", "numbers", {}),
    ("KernelRidge", "two targets", {"kernel": "rbf", "alpha": [0.1, 2]}),
    ("KernelRidge", "numbers", {"kernel": "polynomial", "degree": 2}),
    ("KernelRidge", "numbers", {"kernel": "laplacian"}),
    ("KernelRidge", "numbers", {"kernel": "cosine"}),
    ("PoissonRegressor", "counts", GLM | {"alpha": 0.1}),
    ("GammaRegressor", "amounts", GLM | {"fit_intercept": False}),
    ("TweedieRegressor", "counts", GLM | {"power": 1.4, "alpha": 0}),
    ("TweedieRegressor", "numbers", GLM),
    ("QuantileRegressor", "numbers", {"quantile": 0.8, "alpha": 0.03}),
    ("LassoCV", "numbers", CV | {"alphas": 8, "positive": True}),
    ("ElasticNetCV", "numbers", CV | {"alphas": 6, "l1_ratio": [0.2, 0.9], "eps": 0.01}),
    ("ElasticNetCV", "numbers", CV | {"alphas": [0.01, 1, 0.1], "l1_ratio": 0.1, "fit_intercept": False}),
    ("RidgeCV", "two targets", {"alphas": [0.1, 3, 100], "alpha_per_target": True, "store_cv_results": True}),
    ("RidgeCV", "numbers", {"alphas": [0.1, 3, 100], "cv": 3}),
    ("LogisticRegressionCV", "two", LOGISTIC | {"solver": "newton-cg", "class_weight": "balanced"}),
    ("LogisticRegressionCV", "three", LOGISTIC | NEW_LAYOUT | {"solver": "newton-cg", "refit": False}),
    (
        "LogisticRegressionCV",
        "two",
        LOGISTIC | {"solver": "saga", "Cs": [0.3, 10], "l1_ratios": [0.2, 0.7], "scoring": "roc_auc"},
    ),
]
SOLVER_STATE = {"n_iter_", "dual_gap_", "probA_", "probB_"}


def assert_same(ours, theirs, name):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = list(ours.values()), list(theirs.values())
    ours, theirs = np.asarray(as_dense(ours)), np.asarray(as_dense(theirs))
    assert ours.shape == theirs.shape, name
    if theirs.dtype.kind != "f":
        assert ours.tolist() == theirs.tolist(), name
    else:  # LIBSVM keeps its kernel in float32
        assert np.abs(ours - theirs).max(initial=0) <= 2e-4 * np.abs(theirs).max(initial=1e-3), name


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(("name", "target", "options"), CASES)
def test_attributes_and_predictions(name, target, options, weights):
    y = TARGETS[target]
    ours, theirs = (kind(**options).fit(X, y, weights) for kind in (getattr(estimators, name), THEIRS[name]))
    assert all(ours.certificates_)
    for attribute in {key for key in vars(theirs) if key.endswith("_") and key[0] != "_"} - SOLVER_STATE:
        assert_same(getattr(ours, attribute), getattr(theirs, attribute), attribute)
    assert np.shape(getattr(ours, "n_iter_", 0)) == np.shape(getattr(theirs, "n_iter_", 0))
    for method in "predict", "decision_function", "predict_proba", "score_samples", "score":
        if hasattr(theirs, method):
            arguments = (X + 0.1, y) if method == "score" else (X + 0.1,)
            assert_same(getattr(ours, method)(*arguments), getattr(theirs, method)(*arguments), method)
    if weights is None:
        sparse = getattr(estimators, name)(**options).fit(scipy.sparse.csr_array(X), y)
        assert_same(sparse.predict(scipy.sparse.csr_array(X + 0.1)), ours.predict(X + 0.1), "sparse")


def test_kernel_functions_are_called_as_scikit_learn_calls_them():
    for name, options in [
        ("KernelRidge", {"kernel": lambda x, z, shift: (x @ z + shift) ** 2, "kernel_params": {"shift": 1}}),
        ("SVR", SVM | {"kernel": lambda A, B: (A @ B.T + 1) ** 2, "C": 0.1}),
    ]:
        ours, theirs = (kind(**options).fit(X[:30], score[:30]) for kind in (getattr(estimators, name), THEIRS[name]))
        assert_same(ours.predict(X), theirs.predict(X), name)


def test_nu_probabilities_are_those_of_the_equal_soft_margin():
    nu = estimators.NuSVC(probability=True).fit(X, TARGETS["two"])
    soft = estimators.SVC(C=np.abs(nu.dual_coef_).max(), probability=True).fit(X, TARGETS["two"])
    assert nu.predict_proba(X) == pytest.approx(soft.predict_proba(X), abs=1e-5)


def test_at_most_a_share_nu_are_outliers():
    assert 0 < np.sum(estimators.OneClassSVM(nu=0.2).fit_predict(X) == -1) <= 18


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize("name", ["LassoCV", "RidgeCV"])
def test_groups_are_never_ignored(name):
    with pytest.raises(ValueError, match="keeps them whole"):
        getattr(estimators, name)().fit(X, score, groups=np.arange(90) % 9)


def test_groups_reach_the_splitter():
    groups = np.arange(90) % 9
    ours = estimators.LassoCV(alphas=4, cv=GroupKFold(3)).fit(X, score, groups=groups)
    theirs = THEIRS["LassoCV"](alphas=4, cv=list(GroupKFold(3).split(X, groups=groups)), tol=1e-12).fit(X, score)
    assert_same(ours.mse_path_, theirs.mse_path_, "mse_path_")


@pytest.mark.parametrize(
    ("name", "target", "options", "complaint"),
    [
        ("LinearSVC", "three", {"multi_class": "crammer_singer"}, "does not have"),
        ("NuSVC", "two", {"kernel": "linear", "nu": 0.01}, "nu is too small"),
        ("KernelRidge", "numbers", {"alpha": 0}, "alpha must be greater than 0"),
        ("TweedieRegressor", "amounts", {"power": 3}, "power must be 0, or from 1 to 2"),
        ("TweedieRegressor", "amounts", {"link": "log"}, "link must be 'identity'"),
        ("GammaRegressor", "counts", {}, "y must hold"),
        ("ElasticNetCV", "numbers", {"l1_ratio": 0}, "alphas must list"),
        ("RidgeCV", "numbers", {"cv": 3, "alpha_per_target": True}, "cv must be None"),
        ("LogisticRegressionCV", "two", {"Cs": 0}, "Cs must be"),
    ],
)
def test_refusals(name, target, options, complaint):
    with pytest.raises(cl.InvalidProblemError, match=complaint):
        getattr(estimators, name)(**options).fit(X, TARGETS[target])
