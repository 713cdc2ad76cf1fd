"""scikit-learn's own checks for estimators."""

from sklearn.utils import estimator_checks

from convexlin import estimators

ESTIMATORS = [
    estimators.LinearRegression(),
    estimators.Ridge(),
    estimators.Lasso(alpha=0.01),
    estimators.ElasticNet(alpha=0.01),
    estimators.LogisticRegression(),
    estimators.SVC(),
    estimators.SVC(kernel="linear", multi_class="ovr"),
    estimators.LinearSVC(),
    estimators.NuSVC(),
    estimators.SVR(),
    estimators.OneClassSVM(),
    estimators.KernelRidge(),
    estimators.PoissonRegressor(),
    estimators.GammaRegressor(),
    estimators.TweedieRegressor(),
    estimators.QuantileRegressor(),
    estimators.LassoCV(alphas=3, cv=2),
    estimators.ElasticNetCV(alphas=3, cv=2),
    estimators.RidgeCV(),
    estimators.LogisticRegressionCV(Cs=2, cv=2),
    estimators.ConvexRegressor(),
    estimators.ConvexClassifier(),
]


def excused(estimator):
    """scikit-learn's own NuSVC fails the same three."""
    reasons = {
        "check_class_weight_classifiers": "class_weight is no part of the problem",
        "check_sample_weight_equivalence_on_dense_data": "nu is infeasible on these classes",
        "check_sample_weight_equivalence_on_sparse_data": "nu is infeasible on these classes",
    }
    return reasons if isinstance(estimator, estimators.NuSVC) else {}


@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=excused)
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_columns_are_checked_by_name():
    for estimator in ESTIMATORS:
        estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
