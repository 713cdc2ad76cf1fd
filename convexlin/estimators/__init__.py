"""scikit-learn's estimators, with certified fits: change the import, and nothing else.

>>> from convexlin.estimators import SVC
>>> svc = SVC(kernel="linear", C=float("inf")).fit([[3, 3], [4, 3], [1, 1]], ["yes", "yes", "no"])
>>> svc.coef_.round(9).tolist(), svc.predict([[0, 1]]).tolist(), svc.certificate_.ok
([[0.5, 0.5]], ['no'], True)
"""

from convexlin.estimators.logistic import LogisticRegression
from convexlin.estimators.regressors import ElasticNet, Lasso, LinearRegression, Ridge
from convexlin.estimators.svc import SVC

__all__ = ["SVC", "ElasticNet", "Lasso", "LinearRegression", "LogisticRegression", "Ridge"]
