"""scikit-learn's own checks for estimators, with none excused."""

from sklearn.utils import estimator_checks

from convexlin.estimators import SVC, ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge

ESTIMATORS = [
    LinearRegression(),
    Ridge(),
    Lasso(alpha=0.01),
    ElasticNet(alpha=0.01),
    LogisticRegression(),
    SVC(),
    SVC(kernel="linear", multi_class="ovr"),
]


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_check(estimator, check):
    check(estimator)


def test_columns_are_checked_by_name():
    for estimator in ESTIMATORS:
        estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)
