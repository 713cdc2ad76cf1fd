"""Regression and novelty detection under a kernel."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, OutlierMixin, RegressorMixin

from convexlin.adapters.expansion import Expansion
from convexlin.adapters.parameters import count_rows, read_weights
from convexlin.adapters.svm_parameters import kernel_ridge_tasks, one_class_problem, svr_problem
from convexlin.adapters.tasks import Task
from convexlin.api import solve
from convexlin.estimators.base import one_column, solved
from convexlin.estimators.kernel_base import KernelEstimator, SupportVectorMachine
from convexlin.estimators.machines import Machine
from convexlin.kernels import Linear
from convexlin.linalg import Array
from convexlin.model import Problem
from convexlin.prediction import Scorer


class _OneMachine(SupportVectorMachine):
    def _solve(self, X: Any, problem: Problem, scale: float = 1.0) -> None:
        machine = Machine.of(Task.on_all_rows(problem), solve(problem), scale)
        counts = np.array([len(machine.support)], np.int32)
        self._expansion = Expansion(counts, machine.theta[None], np.array([machine.b]), pairwise=False)
        self.n_iter_ = 1
        self._keep(X, problem.kernel or Linear(), [machine], machine.support)


class SVR(RegressorMixin, _OneMachine):  # type: ignore[misc]
    """Minimise ``‖w‖²/2 + C·Σ sᵢ·max(|yᵢ − fᵢ| − epsilon, 0)``. The kernel and what is inert are as for ``SVC``."""

    _mirrors = "SVR"

    def __init__(
        self, *, kernel: Any = "rbf", degree: int = 3, gamma: str | float = "scale", coef0: float = 0.0,
        tol: float = 1e-3, C: float = 1.0, epsilon: float = 0.1, shrinking: bool = True, cache_size: float = 200,
        verbose: bool = False, max_iter: int = -1,
    ) -> None:  # fmt: skip
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the certified optimum."""
        self._begin_fit(y)
        X = self._read_training(X)
        weights = read_weights(sample_weight, count_rows(X))
        self._solve(X, svr_problem(self, X, one_column(y), weights, self._read_gamma(X, weights)))
        return self

    def predict(self, X: Any) -> Array:
        """The fitted values."""
        return self._scores(X)[:, 0]


class OneClassSVM(OutlierMixin, _OneMachine):  # type: ignore[misc]
    """Separate all but a share ``nu`` of the rows from the origin. The kernel and what is inert are as for ``SVC``."""

    _mirrors = "OneClassSVM"

    def __init__(
        self, *, kernel: Any = "rbf", degree: int = 3, gamma: str | float = "scale", coef0: float = 0.0,
        tol: float = 1e-3, nu: float = 0.5, shrinking: bool = True, cache_size: float = 200, verbose: bool = False,
        max_iter: int = -1,
    ) -> None:  # fmt: skip
        self._store(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the certified optimum. ``y`` is ignored."""
        self._forget()
        X = self._read_training(X)
        weights = read_weights(sample_weight, count_rows(X))
        self._solve(X, *one_class_problem(self, X, weights, self._read_gamma(X, weights)))
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: Any) -> Array:
        """Negative for an outlier. A score that is on the boundary, to the certificate's tolerance, is exactly 0."""
        scores = self._scores(X)[:, 0]
        return np.where(np.abs(scores) <= self.certificate_.tol * np.abs(self.offset_), 0.0, scores)

    def score_samples(self, X: Any) -> Array:
        """``decision_function`` plus ``offset_``."""
        return np.asarray(self.decision_function(X) + self.offset_)

    def predict(self, X: Any) -> Array:
        """−1 for an outlier, and +1 for any other row."""
        return np.where(self.decision_function(X) >= 0, 1, -1)


class KernelRidge(MultiOutputMixin, RegressorMixin, KernelEstimator):  # type: ignore[misc]
    """Minimise ``Σ sᵢ(yᵢ − fᵢ)² + alpha·‖w‖²`` with no intercept, with one ``alpha`` or one per target."""

    _mirrors = "KernelRidge"

    def __init__(
        self, alpha: Any = 1, *, kernel: Any = "linear", gamma: float | None = None, degree: int = 3,
        coef0: float = 1, kernel_params: Any = None,
    ) -> None:  # fmt: skip
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the certified optimum for each column of ``y``."""
        self._begin_fit(y)
        X = self._read_X(X, reset=True)
        fits = [fit for _, fit in solved(kernel_ridge_tasks(self, X, y, read_weights(sample_weight, X.shape[0])))]
        problem, points = fits[0].problem, [fit.point for fit in fits if fit.point]
        ridges = np.array([fit.problem.penalty.plain_ridge for fit in fits])
        dual = problem.scatter(np.column_stack([point.theta for point in points]) / ridges)
        self.dual_coef_ = dual[:, 0] if (y.ndim if hasattr(y, "ndim") else np.asarray(y).ndim) == 1 else dual
        self.X_fit_, self._scorer = X, Scorer.of_several(problem, points)
        self.certificates_ = tuple(fit.certificate for fit in fits)
        return self

    def predict(self, X: Any) -> Array:
        """The fitted values."""
        X = self._read_X(X)
        return self._scorer(X).reshape(-1, *self.dual_coef_.shape[1:])
