"""The linear SVM as LIBLINEAR states it."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from convexlin.adapters.parameters import read_weights
from convexlin.adapters.svm_parameters import linear_svc_tasks, read_bias
from convexlin.adapters.tasks import class_factors
from convexlin.estimators.base import LinearClassifier, solved


class LinearSVC(LinearClassifier):
    """Minimise ``C·Σ sᵢ·lossᵢ`` plus ``‖w‖²/2`` or ``‖w‖₁``, for each class against the rest.

    As in scikit-learn, the intercept is penalised, as the coefficient of a feature that is ``intercept_scaling``.
    ``dual``, ``tol``, ``verbose``, ``random_state`` and ``max_iter`` are inert.
    """

    _mirrors = "LinearSVC"

    def __init__(
        self, penalty: str = "l2", loss: str = "squared_hinge", *, dual: bool | str = "auto", tol: float = 1e-4,
        C: float = 1.0, multi_class: str = "ovr", fit_intercept: bool = True, intercept_scaling: float = 1,
        class_weight: Any = None, verbose: int = 0, random_state: Any = None, max_iter: int = 1000,
    ) -> None:  # fmt: skip
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the certified optimum of every problem."""
        self._begin_fit(y)
        X = self._read_X(X, reset=True)
        labels, classes, weights = self._read_classes(y, read_weights(sample_weight, X.shape[0]))
        factors = class_factors(self.class_weight, classes, labels, weights)
        fits = [fit for _, fit in solved(linear_svc_tasks(self, X, labels, weights, classes, factors))]
        w, bias = np.array([fit.w for fit in fits]), read_bias(self)
        self.coef_, self.intercept_ = (w[:, :-1], bias * w[:, -1]) if bias > 0 else (w, 0.0)
        self.classes_, self.n_iter_ = classes, 1
        self.certificates_ = tuple(fit.certificate for fit in fits)
        return self
