"""Peers for the other losses, for groups and for bounds. They are called as those of ``peers`` are."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.optimize

from benchmarks.peers import ITERATIONS, PEERS, Options, coefficients, penalties
from benchmarks.workloads import BOUNDED, OTHER, groups_of

_WIDEST_HESSIAN = 5000  # columns, for tools whose Hessian is dense


def _poisson(solver: str, model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    if model != "Poisson" or "l1" in options or (solver != "lbfgs" and X.shape[1] > _WIDEST_HESSIAN):
        return None
    from sklearn.linear_model import PoissonRegressor

    return coefficients(
        PoissonRegressor(alpha=options.get("l2", 0), solver=solver, tol=tol, max_iter=100_000).fit(X, y)
    )


def _glum(model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    families = {"Poisson": "poisson", "Logistic": "binomial", "LeastSquares": "normal"}
    if model not in families or X.shape[1] > _WIDEST_HESSIAN:
        return None
    from glum import GeneralizedLinearRegressor

    total, share = penalties(options)
    settings = {"alpha": total / 2 if model == "LeastSquares" else total, "l1_ratio": share, "gradient_tol": tol}
    if "bounds" in options:
        settings["lower_bounds"] = np.zeros(X.shape[1])
    y = 1.0 * (y > 0) if model == "Logistic" else y
    return coefficients(GeneralizedLinearRegressor(family=families[model], **settings).fit(X, y))


def _statsmodels(model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    if model not in ("Poisson", "Quantile") or penalties(options)[0] or not isinstance(X, np.ndarray):
        return None
    import statsmodels.api as sm

    design = np.column_stack([X, np.ones(len(y))])
    if model == "Poisson":
        z = sm.GLM(y, design, sm.families.Poisson()).fit(tol=tol).params
    else:
        z = sm.QuantReg(y, design).fit(options["q"], p_tol=tol, max_iter=100_000).params
    return z[:-1], z[-1]


def _highs(solver: str, model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    if model != "Quantile":
        return None
    from sklearn.linear_model import QuantileRegressor

    return coefficients(QuantileRegressor(quantile=options["q"], alpha=options.get("l1", 0), solver=solver).fit(X, y))


def _svm(package: str, model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    if model not in ("SVR", "OneClassSVM") or (model, package) == ("OneClassSVM", "sklearnex"):  # it has none
        return None
    settings = {name: options[name] for name in ("C", "epsilon", "nu") if name in options}
    kind = getattr(importlib.import_module(f"{package}.svm"), model)
    fitted = kind(gamma=options["kernel"].gamma, tol=tol, cache_size=1024, **settings).fit(X, y)
    alpha, signed = np.zeros(len(y)), fitted.dual_coef_
    alpha[fitted.support_] = (signed if isinstance(signed, np.ndarray) else signed.toarray())[0]
    scale = options["nu"] * len(y) if "nu" in options else 1.0
    return alpha / scale, np.ravel(fitted.intercept_)[0] / scale


def _skglm(model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    if not (model == "GroupLasso" or (model in ("Poisson", "LeastSquares") and "l1" in options)):
        return None
    import skglm
    from skglm import datafits, solvers

    if model == "GroupLasso":
        sizes = [len(group) for group in groups_of(X)]
        estimator = skglm.GroupLasso(sizes, options["strength"] / 2, tol=tol, max_iter=1000)
    elif model == "Poisson":
        solver = solvers.ProxNewton(tol=tol, max_iter=1000)
        estimator = skglm.GeneralizedLinearEstimator(datafits.Poisson(), skglm.penalties.L1(options["l1"]), solver)
    else:
        estimator = skglm.Lasso(options["l1"] / 2, positive=True, tol=tol, max_iter=1000)
    return coefficients(estimator.fit(X, y))


def _positive(model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    if model != "LeastSquares" or not (options.keys() & {"l1", "l2"} or isinstance(X, np.ndarray)):
        return None
    from sklearn.linear_model import Lasso, LinearRegression, Ridge

    if "l1" in options:
        tall = isinstance(X, np.ndarray) and X.shape[0] > X.shape[1]
        estimator = Lasso(options["l1"] / 2, tol=tol, max_iter=100_000, precompute=tall)
    else:
        estimator = Ridge(options["l2"] * len(y) / 2, tol=tol) if "l2" in options else LinearRegression()
    return coefficients(estimator.set_params(positive=True).fit(X, y))


def _nnls(model: str, X: Any, y: Any, options: Options, tol: float) -> Any:
    if model != "LeastSquares" or penalties(options)[0] or not isinstance(X, np.ndarray):
        return None
    centre = X.mean(axis=0)
    w = scipy.optimize.nnls(X - centre, y - y.mean(), maxiter=ITERATIONS)[0]
    return w, y.mean() - centre @ w


_BY_FAMILY: dict[str, dict[str, Callable[..., Any]]] = {
    OTHER: {
        "newton-cholesky": functools.partial(_poisson, "newton-cholesky"),
        "lbfgs": functools.partial(_poisson, "lbfgs"),
        "glum": _glum,
        "skglm": _skglm,
        "statsmodels": _statsmodels,
        "HiGHS interior point": functools.partial(_highs, "highs-ipm"),
        "HiGHS": functools.partial(_highs, "highs"),
        "intelex SVR": functools.partial(_svm, "sklearnex"),
        "LIBSVM": functools.partial(_svm, "sklearn"),
    },
    BOUNDED: {"scikit-learn": _positive, "SciPy nnls": _nnls, "skglm": _skglm, "glum": _glum},
}


def peers_of(family: str) -> dict[str, Callable[..., Any]]:
    return _BY_FAMILY.get(family, PEERS)
