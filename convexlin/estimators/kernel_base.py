"""What the estimators with a kernel share: reading it, keeping the support vectors, and scoring with them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.adapters import parameters
from convexlin.adapters.expansion import Expansion, KernelScorer
from convexlin.estimators.base import Estimator
from convexlin.estimators.machines import Machine
from convexlin.kernels import Kernel, Linear, Precomputed
from convexlin.linalg import Array
from convexlin.validation import as_number, require_finite, require_unmasked


class KernelEstimator(Estimator):
    """Under a precomputed ``kernel``, ``X`` holds its values."""

    kernel: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._takes_kernel_values()
        return tags

    def _takes_kernel_values(self) -> bool:
        return self.kernel == "precomputed" or isinstance(self.kernel, Precomputed)


class SupportVectorMachine(KernelEstimator):
    """An estimator with the parameters and attributes of LIBSVM's."""

    gamma: str | float
    _expansion: Expansion

    def _read_training(self, X: Any) -> Any:
        """A kernel function takes rows of any kind, as they are."""
        self._function = self.kernel if callable(self.kernel) and not isinstance(self.kernel, Kernel) else None
        if not self._function:
            return self._read_X(X, reset=True)
        require_unmasked(X, "X")
        return X

    def _read_gamma(self, X: Any, weights: Array) -> float:
        self._gamma = _gamma(self.gamma, X, weights) if self.kernel in ("rbf", "poly", "sigmoid") else 0.0
        return self._gamma

    def _keep(self, X: Any, kernel: Kernel, machines: Sequence[Machine], support: Array) -> None:
        """Set the fitted attributes, from ``_expansion`` over the rows ``support``."""
        precomputed = isinstance(kernel, Precomputed)
        vectors = np.empty((0, 0)) if precomputed else parameters.as_table(X)[support].astype(np.float64, copy=False)
        self.support_, self.support_vectors_ = support.astype(np.int32), vectors
        self._objects = parameters.take_rows(X, support) if self._function else None
        explicit = len(support) and not precomputed and not isinstance(kernel, Linear)
        self._scorer = KernelScorer(self._expansion, kernel, vectors) if explicit else None
        if isinstance(kernel, Linear):
            rows = [machine.w for machine in machines]
            self.coef_ = scipy.sparse.vstack(rows) if scipy.sparse.issparse(X) else np.vstack(rows)
        self.n_support_, self.dual_coef_ = self._expansion.counts, self._expansion.coefficients
        if scipy.sparse.issparse(vectors):
            self.dual_coef_ = scipy.sparse.csr_matrix(self.dual_coef_)
        self.intercept_, self.fit_status_ = self._expansion.intercepts, 0
        self.shape_fit_ = getattr(X, "shape", (parameters.count_rows(X),))
        self.certificates_ = tuple(machine.certificate for machine in machines)

    def _scores(self, X: Any) -> Array:
        """A column for each problem."""
        return self._scores_of(self._read_new(X))

    def _read_new(self, X: Any) -> Any:
        """The rows to score; under a function or a precomputed kernel, their kernel values with the vectors."""
        self._require_fitted()
        if self._function and len(self.support_):
            require_unmasked(X, "X")
            shape = parameters.count_rows(X), len(self.support_)
            return parameters.kernel_values(self._function, X, self._objects, shape)
        if self._function:  # a wide tube leaves no support vector
            return np.empty((parameters.count_rows(X), 0))
        X = parameters.as_table(self._read_X(X))
        if self._scorer is not None or hasattr(self, "coef_"):
            return X
        require_finite(X, "X")
        return parameters.as_dense(X[:, self.support_])

    def _scores_of(self, X: Any) -> Array:
        if hasattr(self, "coef_"):
            return self._linear_scores(X)
        return self._expansion.of_values(X) if self._scorer is None else self._scorer(X)


def _gamma(gamma: Any, X: Any, weights: Array) -> float:
    """``"scale"`` is ``1/(d·variance)`` of all entries, with each row counted as often as its weight says."""
    if not isinstance(gamma, str):
        return as_number(gamma, "gamma", above=0)
    if parameters.as_choice(gamma, "gamma", "scale", "auto") == "auto":
        return float(1 / X.shape[1])
    require_finite(X, "X")
    X, share = X.astype(np.float64, copy=False), weights / (weights.sum() * X.shape[1])
    mean = (share @ X).sum()
    if scipy.sparse.issparse(X):
        variance = (share @ X.multiply(X)).sum() - mean**2
    else:
        centred = X - mean
        variance = share @ np.einsum("ij,ij->i", centred, centred)
    return float(1 / (X.shape[1] * variance)) if variance > (1e-13 * mean) ** 2 else 1.0  # constant but for rounding
