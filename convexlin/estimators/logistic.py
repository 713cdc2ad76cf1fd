"""Logistic regression, and softmax regression for more than two classes."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from convexlin.adapters.parameters import logistic_tasks, read_weights
from convexlin.estimators.base import LinearClassifier, solved
from convexlin.linalg import Array
from convexlin.validation import refuse


class LogisticRegression(LinearClassifier):
    """Minimise ``C·Σ sᵢ·lossᵢ + l1_ratio·‖w‖₁ + (1 − l1_ratio)·‖w‖²/2``. The intercept is never penalised.

    ``C=np.inf`` gives the maximum-likelihood estimate, or ``SeparationError`` where none exists. ``penalty``, if
    given, overrides ``l1_ratio`` as in scikit-learn. ``multi_class="ovr"`` fits each class against the rest.
    ``alpha`` is ``1/C``, and may be given in its place.
    ``dual``, ``tol``, ``intercept_scaling``, ``random_state``, ``solver``, ``max_iter``, ``verbose``,
    ``warm_start`` and ``n_jobs`` are inert.
    """

    _mirrors = "LogisticRegression"

    def __init__(
        self, penalty: str | None = "deprecated", *, C: float = 1.0, alpha: float = 1.0, l1_ratio: float | None = 0.0,
        dual: bool = False, tol: float = 1e-4, fit_intercept: bool = True, intercept_scaling: float = 1,
        class_weight: Any = None, random_state: Any = None, solver: str = "lbfgs", max_iter: int = 100,
        multi_class: str = "auto", verbose: int = 0, warm_start: bool = False, n_jobs: int | None = None,
    ) -> None:  # fmt: skip
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the certified optimum, or raise the error that says why there is none."""
        self._begin_fit(y)
        X = self._read_X(X, reset=True)
        weights = read_weights(sample_weight, X.shape[0])
        labels, classes, weights = self._read_classes(y, weights)
        if self.multi_class == "multinomial" and len(classes) == 2:
            raise refuse("multi_class", "cannot be 'multinomial' for two classes; leave it out (under L2, double C)")
        return self._refit(X, labels, classes, weights)

    def _refit(self, X: Any, labels: Array, classes: Array, weights: Array) -> Self:
        fits = [fit for _, fit in solved(logistic_tasks(self, X, labels, classes, weights, weights))]
        self.coef_ = np.vstack([np.asarray(fit.w).T for fit in fits])
        self.intercept_ = np.hstack([fit.b for fit in fits])
        self.classes_, self.n_iter_, self.solver_ = classes, np.ones(len(fits), np.int32), fits[0].solver
        self.certificates_ = tuple(fit.certificate for fit in fits)
        return self

    def predict_proba(self, X: Any) -> Array:
        """One probability per class, in the order of ``classes_``."""
        return self._probabilities(X)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of the probabilities, which stay finite where those underflow."""
        return self._log_probabilities(X)
