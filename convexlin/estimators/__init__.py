"""scikit-learn's estimators, with certified fits: change the import, and nothing else.

``ConvexRegressor`` and ``ConvexClassifier`` bring any loss, penalty and constraints into a pipeline.

>>> from convexlin.estimators import SVC
>>> svc = SVC(kernel="linear", C=float("inf")).fit([[3, 3], [4, 3], [1, 1]], ["yes", "yes", "no"])
>>> svc.coef_.round(9).tolist(), svc.predict([[0, 1]]).tolist(), svc.certificate_.ok
([[0.5, 0.5]], ['no'], True)
"""

from convexlin.estimators.composed import ConvexClassifier, ConvexRegressor
from convexlin.estimators.glm import GammaRegressor, PoissonRegressor, QuantileRegressor, TweedieRegressor
from convexlin.estimators.kernel_models import SVR, KernelRidge, OneClassSVM
from convexlin.estimators.linear_svc import LinearSVC
from convexlin.estimators.logistic import LogisticRegression
from convexlin.estimators.logistic_cv import LogisticRegressionCV
from convexlin.estimators.regressors import ElasticNet, Lasso, LinearRegression, Ridge
from convexlin.estimators.regressors_cv import ElasticNetCV, LassoCV, RidgeCV
from convexlin.estimators.svc import SVC, NuSVC

__all__ = [
    "SVC",
    "SVR",
    "ConvexClassifier",
    "ConvexRegressor",
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "KernelRidge",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LinearSVC",
    "LogisticRegression",
    "LogisticRegressionCV",
    "NuSVC",
    "OneClassSVM",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "TweedieRegressor",
]
