"""What scikit-learn's parameters mean, as problems. The audit and the estimators both read them here.

scikit-learn sums the loss where our regressions average it over ``S = Σs``:

    Ridge                Σ s·r² + α‖w‖²                                l2 = 2α/S
    ElasticNet, Lasso    Σ s·r²/(2S) + αρ‖w‖₁ + α(1 − ρ)‖w‖²/2         l1 = 2αρ, l2 = 2α(1 − ρ)
    LogisticRegression   C·Σ s·loss + ρ‖w‖₁ + (1 − ρ)‖w‖²/2            l1 = ρ/(CS), l2 = (1 − ρ)/(CS)
    TweedieRegressor     Σ s·deviance/(2S) + α‖w‖²/2                   l2 = α; at power 0, l2 = 2α
    QuantileRegressor    Σ s·pinball/S + α‖w‖₁                         l1 = α

``svm_parameters`` has ``KernelRidge``, ``LinearSVC``, ``SVR`` and ``OneClassSVM``.
"""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse

from convexlin import kernels, losses
from convexlin.adapters.tasks import SVMSetting, Task, class_factors, one_vs_rest, reweighted
from convexlin.linalg import Array
from convexlin.model import LeastSquares, Logistic, Model, Poisson, Problem, Quantile, Softmax
from convexlin.penalties import ElasticNet
from convexlin.validation import as_flag, as_matrix, as_number, as_numbers, as_weights, refuse, require_finite


def as_choice(value: Any, argument: str, *choices: str | None) -> Any:
    """One of the ``choices``."""
    if not isinstance(value, str | None) or value not in choices:
        raise refuse(argument, f"must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def read_C(C: Any) -> float:
    """A positive number, or infinity."""
    return math.inf if isinstance(C, numbers.Real) and float(C) == math.inf else as_number(C, "C", above=0)


def read_intercept(estimator: Any) -> bool:
    """Whether the estimator fits an intercept."""
    return as_flag(estimator.fit_intercept, "fit_intercept")


def read_ratio(l1_ratio: Any) -> float:
    """The share of L1 in a penalty."""
    if as_number(l1_ratio, "l1_ratio", at_least=0) > 1:
        raise refuse("l1_ratio", f"must be at most 1, not {l1_ratio!r}")
    return float(l1_ratio)


def regression_tasks(estimator: Any, X: Any, y: Any, weights: Array) -> Iterator[Task]:
    """One problem for each column of ``y``, for any least squares. One that searched has its chosen ``alpha_``."""
    return least_squares_tasks(estimator, X, y, weights, **least_squares_options(estimator))


def least_squares_options(estimator: Any) -> dict[str, Any]:
    """``fit_intercept`` and ``positive``, as ``LeastSquares`` takes them."""
    positive = as_flag(getattr(estimator, "positive", False), "positive")
    return {"intercept": read_intercept(estimator), "bounds": (0, None) if positive else None}


def least_squares_tasks(estimator: Any, X: Any, y: Any, weights: Array, **options: Any) -> Iterator[Task]:
    """One problem for each column of ``y``, under these options. The problems share ``X``."""
    Y = as_numbers(as_dense(y), "y")
    if Y.ndim == 2:
        require_finite(as_matrix(Y, "y"), "y")
    targets = list(Y.T) if Y.ndim == 2 else [Y]
    problem = None
    for number, penalty in enumerate(_regression_penalties(estimator, len(targets), float(weights.sum()))):
        if problem is None:
            problem = LeastSquares(X, targets[0], **penalty, sample_weight=weights, **options)
        else:
            problem = problem.replace(y=targets[number], **penalty)
        yield Task.on_all_rows(problem, f"Target {number}" if len(targets) > 1 else "")


def _regression_penalties(estimator: Any, count: int, total: float) -> list[dict[str, Any]]:
    alpha = getattr(estimator, "alpha_", getattr(estimator, "alpha", 0.0))
    if hasattr(estimator, "l1_ratio") or _is_a(estimator, "LassoCV"):
        return [elastic_net(alpha, getattr(estimator, "l1_ratio_", getattr(estimator, "l1_ratio", 1.0)))] * count
    alphas = np.asarray(alpha, dtype=object).ravel().tolist()
    if len(alphas) not in (1, count):
        raise refuse("alpha", f"must be one number, or one for each of the {count} targets, but has {len(alphas)}")
    penalties = [{"l2": 2 * as_number(each, "alpha", at_least=0) / total} for each in alphas]
    return penalties * count if len(alphas) == 1 else penalties


def elastic_net(alpha: Any, l1_ratio: Any) -> dict[str, float]:
    """The ``l1`` and ``l2`` of ``LeastSquares`` for an ``ElasticNet``."""
    twice, ratio = 2 * as_number(alpha, "alpha", at_least=0), read_ratio(l1_ratio)
    return {"l1": twice * ratio, "l2": twice * (1 - ratio)}


def _is_a(estimator: Any, name: str) -> bool:
    """Our classes have the names of scikit-learn's."""
    return any(kind.__name__ == name for kind in type(estimator).__mro__)


def read_power(estimator: Any) -> float:
    """The Tweedie power of any of the three generalised linear models, if that and its link make a loss of ours."""
    if not hasattr(estimator, "power"):
        return 1.0 if _is_a(estimator, "PoissonRegressor") else 2.0
    power = as_number(estimator.power, "power")
    if power != 0 and not 1 <= power <= 2:
        raise refuse("power", f"must be 0, or from 1 to 2, where the deviance is convex in the score, not {power:g}")
    usual = "log" if power else "identity"
    if as_choice(estimator.link, "link", "auto", "identity", "log") not in ("auto", usual):
        raise refuse("link", f"must be {usual!r} at power {power:g}, which makes the deviance convex for all scores")
    return power


def glm_problem(estimator: Any, X: Any, y: Any, weights: Array) -> Problem:
    """That of a ``PoissonRegressor``, ``GammaRegressor`` or ``TweedieRegressor``."""
    power, alpha = read_power(estimator), as_number(estimator.alpha, "alpha", at_least=0)
    options: dict[str, Any] = {"sample_weight": weights, "intercept": read_intercept(estimator)}
    if power == 0:
        return LeastSquares(X, y, l2=2 * alpha, **options)
    if power == 1:
        return Poisson(X, y, l2=alpha, **options)
    loss = losses.Gamma() if power == 2 else losses.Tweedie(power)
    return Model(X, y, loss=loss, penalty=ElasticNet(l2=alpha), **options)


def quantile_problem(estimator: Any, X: Any, y: Any, weights: Array) -> Problem:
    """That of a ``QuantileRegressor``."""
    q, alpha = as_number(estimator.quantile, "quantile", above=0, below=1), estimator.alpha
    l1 = as_number(alpha, "alpha", at_least=0)
    return Quantile(X, y, q=q, l1=l1, sample_weight=weights, intercept=read_intercept(estimator))


def logistic_penalty(estimator: Any) -> tuple[float, float]:
    """``C`` and the share of L1. ``penalty`` decides where it is given, and ``l1_ratio`` where it is not."""
    penalty = getattr(estimator, "penalty", "deprecated")
    if hasattr(estimator, "C_"):  # chosen by cross-validation
        C, ratio = np.ravel(estimator.C_)[0], np.ravel(estimator.l1_ratio_)[0]
        return read_C(C), float(penalty == "l1") if penalty in ("l1", "l2") or ratio is None else read_ratio(ratio)
    if as_choice(penalty, "penalty", "l1", "l2", "elasticnet", None, "deprecated") is None:
        return math.inf, 0.0
    if penalty in ("l1", "l2") or (penalty == "deprecated" and estimator.l1_ratio is None):
        return _logistic_C(estimator), float(penalty == "l1")
    return _logistic_C(estimator), read_ratio(estimator.l1_ratio)


def _logistic_C(estimator: Any) -> float:
    """From version 1.10, scikit-learn says ``alpha = 1/C``."""
    C = 1.0 if is_unset(estimator.C) else read_C(estimator.C)
    alpha = as_number(getattr(estimator, "alpha", 1.0), "alpha", at_least=0)
    if alpha != 1 and C != 1:
        raise refuse("alpha", "is another way to say 1/C, so give only one of them")
    return C / alpha if alpha else math.inf


def is_unset(value: Any) -> bool:
    """Whether this is the default that scikit-learn gives to a parameter on its way out."""
    return isinstance(value, str) and value == "deprecated"


def logistic_problem(
    X: Any, y: Array, weights: Array, C: float, l1_ratio: float, *, intercept: bool, softmax: bool = False
) -> Problem:
    """``C·Σ s·loss + ρ‖w‖₁ + (1 − ρ)‖w‖²/2``, divided by ``CS``."""
    penalty: dict[str, Any] = summed_penalty(C, l1_ratio, weights)
    return (Softmax if softmax else Logistic)(X, y, **penalty, sample_weight=weights, intercept=intercept)


def summed_penalty(C: float, l1_ratio: float, weights: Array) -> dict[str, float]:
    """The ``l1`` and ``l2`` beside a mean loss, where scikit-learn has ``C`` times the sum."""
    strength = 1 / (C * float(weights.sum())) if weights.any() else 0.0
    return {"l1": strength * l1_ratio, "l2": strength * (1 - l1_ratio)}


def logistic_tasks(
    estimator: Any, X: Any, labels: Array, classes: Array, weights: Array, counts: Array | None
) -> Iterator[Task]:
    """One problem, or under ``multi_class="ovr"`` one per class. ``counts`` are as for ``class_factors``."""
    scheme = getattr(estimator, "multi_class", "auto")  # scikit-learn dropped it in version 1.8
    as_choice(scheme, "multi_class", "auto", "ovr", "multinomial", "deprecated")
    softmax = scheme == "multinomial" or (scheme != "ovr" and len(classes) > 2)
    (C, ratio), class_weight = logistic_penalty(estimator), estimator.class_weight
    weighted = reweighted(weights, labels, classes, class_factors(class_weight, classes, labels, counts))

    def build(y: Array, weights: Array) -> Problem:
        return logistic_problem(X, y, weights, C, ratio, intercept=read_intercept(estimator), softmax=softmax)

    def weigh(y: Array, _: int) -> Array:
        if not isinstance(class_weight, str):
            return weighted
        sides = np.array([False, True])  # each class is balanced against its own rest
        return reweighted(weights, y, sides, class_factors(class_weight, sides, y, counts))

    if softmax or len(classes) == 2:
        yield Task.on_all_rows(build(labels, weighted))
    else:
        yield from one_vs_rest(build, labels, classes, weigh)


def svc_setting(estimator: Any, X: Any, labels: Array, weights: Array, gamma: float) -> SVMSetting:
    """An ``SVC``'s or ``NuSVC``'s data and options. ``gamma`` is the number that the estimator's own stands for."""
    X, kernel = read_kernel(estimator, X, gamma)
    if _is_a(estimator, "NuSVC"):
        return SVMSetting(X, labels, weights, 1.0, kernel, nu=as_number(estimator.nu, "nu", above=0))
    return SVMSetting(X, labels, weights, read_C(estimator.C), kernel)


def read_kernel(estimator: Any, X: Any, gamma: float) -> tuple[Any, kernels.Kernel]:
    """A bare function is called once, as scikit-learn calls it, so that its rows may be anything."""
    name = estimator.kernel
    if isinstance(name, kernels.Kernel):
        return as_table(X), name
    if callable(name):
        return kernel_values(name, X, X, (count_rows(X),) * 2), kernels.Precomputed()
    return as_table(X), named_kernel(name, estimator.degree, gamma, estimator.coef0)


def svc_tasks(estimator: Any, setting: SVMSetting, classes: Array) -> Iterator[Task]:
    """The problems behind ``dual_coef_``. A single score is positive for the second class, unlike a pair's."""
    if len(classes) == 2:
        return setting.one_vs_one(classes[::-1])
    return setting.one_vs_one(classes) if is_pairwise(estimator) else setting.one_vs_rest(classes)


def is_pairwise(estimator: Any) -> bool:
    """Whether an SVC fits each pair of classes. Only ours can do otherwise."""
    return bool(as_choice(getattr(estimator, "multi_class", "ovo"), "multi_class", "ovo", "ovr") == "ovo")


def named_kernel(name: Any, degree: Any, gamma: Any, coef0: Any) -> kernels.Kernel:
    """The kernel that scikit-learn calls ``name``."""
    match as_choice(name, "kernel", "linear", "poly", "rbf", "sigmoid", "precomputed"):
        case "linear":
            return kernels.Linear()
        case "poly":
            return kernels.Polynomial(degree, gamma, coef0)
        case "rbf":
            return kernels.RBF(gamma)
        case "sigmoid":
            return kernels.Sigmoid(gamma, coef0)
    return kernels.Precomputed()


def kernel_values(function: Any, A: Any, B: Any, shape: tuple[int, int]) -> Array:
    """What a user's kernel function returns, checked."""
    values = as_numbers(as_dense(function(A, B)), "kernel")
    if values.shape != shape:
        raise refuse("kernel", f"returned shape {values.shape} where {shape} is expected")
    require_finite(values, "kernel")
    return np.asarray(values)


def as_dense(values: Any) -> Any:
    """A sparse matrix as an array, and anything else as it is."""
    return values.toarray() if scipy.sparse.issparse(values) else values


def as_table(X: Any) -> Any:
    """A matrix whose rows can be indexed: an array, or CSR."""
    matrix = as_matrix(X, "X")
    return matrix.tocsr() if scipy.sparse.issparse(matrix) else matrix


def count_rows(X: Any) -> int:
    """Of a matrix, or of the list of arbitrary objects that a kernel function takes."""
    if isinstance(X, list | tuple) and X:
        return len(X)
    return int(X.shape[0] if getattr(X, "shape", ()) else as_matrix(X, "X").shape[0])


def take_rows(X: Any, rows: Array) -> Any:
    """Some rows of a matrix, data frame or list, in a container of the same kind."""
    from sklearn.utils import _safe_indexing  # public and documented, despite its name

    return _safe_indexing(X.tocsr() if scipy.sparse.issparse(X) else X, rows)


def read_weights(sample_weight: Any, n: int) -> Array:
    """scikit-learn also takes one number for all rows."""
    return as_weights(np.full(n, sample_weight) if np.isscalar(sample_weight) else sample_weight, n)
