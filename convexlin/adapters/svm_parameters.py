"""What scikit-learn's parameters mean for ``LinearSVC``, ``SVR``, ``OneClassSVM`` and ``KernelRidge``.

LinearSVC     C·Σ s·loss + ‖w‖²/2, or + ‖w‖₁           the intercept is a penalised constant feature
SVR           as ours                                  dual_coef_ = alpha
OneClassSVM   as ours, times (νS)²                     dual_coef_ = νS·alpha, and intercept_ = νS·b
KernelRidge   Σ s·r² + α‖w‖², with no intercept        l2 = 2α/S, and dual_coef_ = θ/l2 = s·r/α
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from convexlin import kernels, losses
from convexlin.adapters import parameters
from convexlin.adapters.parameters import as_choice
from convexlin.adapters.tasks import Task, one_vs_rest, reweighted
from convexlin.linalg import Array
from convexlin.model import SVR, Model, OneClassSVM, Problem, SoftMarginSVM
from convexlin.penalties import ElasticNet
from convexlin.validation import as_number, refuse


def read_bias(estimator: Any) -> float:
    """The value of LIBLINEAR's constant feature, or −1 if there is none."""
    if not parameters.read_intercept(estimator):
        return -1.0
    scaling = estimator.intercept_scaling
    return 1.0 if parameters.is_unset(scaling) else as_number(scaling, "intercept_scaling", above=0)


def with_constant(X: Any, value: float) -> Any:
    """``X`` with one more column."""
    column = np.full((X.shape[0], 1), value)
    return scipy.sparse.hstack([X, column], format="csr") if scipy.sparse.issparse(X) else np.hstack([X, column])


def linear_svm_problem(X: Any, y: Array, weights: Array, C: float, loss: Any, *, l1: bool, intercept: bool) -> Problem:
    """``C·Σ s·loss`` plus ``‖w‖²/2``; or plus ``‖w‖₁``, and then divided by ``CS``."""
    if not l1:
        return SoftMarginSVM(X, y, C=C, loss=loss, sample_weight=weights, intercept=intercept)
    hinge = losses.Hinge() if loss == "hinge" else losses.SquaredHinge()
    penalty = ElasticNet(**parameters.summed_penalty(C, 1.0, weights))
    return Model(X, y, loss=hinge, penalty=penalty, sample_weight=weights, intercept=intercept)


def liblinear_tasks(
    build: Callable[[Array, Array], Problem], labels: Array, weights: Array, classes: Array, factors: Array
) -> Iterator[Task]:
    """``build(y, weights)`` for each score. Of two classes, the score is positive for the one listed first.

    Of more, each class stands against the rest, and its factor counts only in its own problem.
    """
    if len(classes) == 2:
        problem = build(labels, reweighted(weights, labels, classes, factors))
        yield Task.on_all_rows(problem, sign=1.0 if classes[0] > classes[1] else -1.0)
    else:
        yield from one_vs_rest(build, labels, classes, lambda y, k: np.where(y, factors[k] * weights, weights))


def linear_svc_tasks(
    estimator: Any, X: Any, labels: Array, weights: Array, classes: Array, factors: Array
) -> Iterator[Task]:
    """A ``LinearSVC``'s problems, whose last column is the constant feature if there is one."""
    if as_choice(estimator.multi_class, "multi_class", "ovr", "crammer_singer") != "ovr":
        raise refuse("multi_class", "cannot be 'crammer_singer', a problem that convexlin does not have; use 'ovr'")
    l1 = as_choice(estimator.penalty, "penalty", "l1", "l2") == "l1"
    loss = as_choice(estimator.loss, "loss", "hinge", "squared_hinge")
    C, bias = as_number(estimator.C, "C", above=0), read_bias(estimator)
    X = with_constant(X, bias) if bias > 0 else X
    build = partial(linear_svm_problem, X, C=C, loss=loss, l1=l1, intercept=False)
    order = slice(None, None, -1 if len(classes) == 2 else 1)
    return liblinear_tasks(build, labels, weights, classes[order], factors[order])


def svr_problem(estimator: Any, X: Any, y: Any, weights: Array, gamma: float) -> Problem:
    """That of an ``SVR``. ``gamma`` is the number that the estimator's own stands for."""
    X, kernel = parameters.read_kernel(estimator, X, gamma)
    return SVR(X, y, C=estimator.C, epsilon=estimator.epsilon, kernel=kernel, sample_weight=weights)


def one_class_problem(estimator: Any, X: Any, weights: Array, gamma: float) -> tuple[Problem, float]:
    """That of a ``OneClassSVM``, and the factor from its scores to the estimator's."""
    X, kernel = parameters.read_kernel(estimator, X, gamma)
    problem = OneClassSVM(X, nu=estimator.nu, kernel=kernel, sample_weight=weights)
    return problem, problem.nu * float(weights.sum())


def kernel_ridge_tasks(estimator: Any, X: Any, y: Any, weights: Array) -> Iterator[Task]:
    """One problem for each column of ``y``."""
    for alpha in np.asarray(estimator.alpha, dtype=object).ravel():
        as_number(alpha, "alpha", above=0)
    kernel = pairwise_kernel(estimator, X.shape[1])
    return parameters.least_squares_tasks(estimator, X, y, weights, intercept=False, kernel=kernel)


def pairwise_kernel(estimator: Any, width: int) -> kernels.Kernel:
    """A ``KernelRidge`` names its kernel as ``pairwise_kernels`` does, and calls a function on each pair of rows."""
    from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels

    name = estimator.kernel
    if isinstance(name, kernels.Kernel):
        return name
    if callable(name):
        return kernels.Function(partial(pairwise_kernels, metric=name, **estimator.kernel_params or {}))
    as_choice(name, "kernel", "precomputed", *kernel_metrics())
    given = {} if estimator.gamma is None else {"gamma": as_number(estimator.gamma, "gamma", above=0)}
    gamma = given.get("gamma", 1 / width)
    if name == "laplacian":
        return kernels.Laplacian(gamma)
    if name in ("cosine", "chi2", "additive_chi2"):
        return kernels.Function(partial(pairwise_kernels, metric=name, filter_params=True, **given))
    return parameters.named_kernel("poly" if name == "polynomial" else name, estimator.degree, gamma, estimator.coef0)
