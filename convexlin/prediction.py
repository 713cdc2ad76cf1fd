"""The function that a solved problem defines, apart from its training data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse

from convexlin.kernels import Kernel, Precomputed
from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.problems import MarginProblem, Point, Problem
from convexlin.problems.tiles import expansion_scores
from convexlin.validation import as_matrix, as_rows, refuse, require_finite

if TYPE_CHECKING:
    from convexlin.linalg.rows import Rows


def _product(matrix: Any, coefficients: Array) -> Array:
    if not isinstance(matrix, np.ndarray) or matrix.dtype == np.float64:
        return np.asarray(matrix @ coefficients)
    step = max(60_000 // matrix.shape[1], 16)  # rows are widened to float64 in blocks that stay in the cache
    return np.concatenate([matrix[top : top + step] @ coefficients for top in range(0, len(matrix), step)])


@dataclass(frozen=True, eq=False)
class Scorer:
    """``f(x) = xᵀcoefficients + b``, or under a kernel ``Σⱼ coefficientsⱼ·k(x − offset, vectorsⱼ) + b``.

    Under ``Precomputed`` the first form holds, for rows of the kernel matrix.
    """

    coefficients: Array
    b: Any
    feature_names: tuple[str, ...] | None = None
    kernel: Kernel | None = None
    vectors: Rows | None = None
    offset: Array | None = None

    @classmethod
    def of(cls, problem: Problem, point: Point) -> Scorer:
        if not isinstance(problem, MarginProblem) or problem.kernel is None:
            return cls(point.w, point.b, problem.feature_names)
        if isinstance(problem.kernel, Precomputed):
            return cls(problem.scatter(point.w), point.b, None, problem.kernel)
        support = np.flatnonzero(point.w.reshape(len(point.w), -1).any(axis=1))
        return cls(
            point.w[support], point.b, problem.feature_names, problem.kernel, problem.rows.take(support), problem.offset
        )

    @classmethod
    def of_several(cls, problem: Problem, points: Sequence[Point]) -> Scorer:
        """One column of scores per point, on the same ``X``. Shared support vectors are evaluated once."""
        w, b = np.column_stack([point.w for point in points]), np.array([point.b for point in points])
        return cls.of(problem, Point(w, b, np.empty(0)))

    @property
    def n_features(self) -> int:
        return len(self.coefficients) if self.vectors is None else self.vectors.d

    def __call__(self, X: Any) -> Array:
        X = self._in_training_order(X)
        if self.vectors is None:
            matrix = as_matrix(X, "X", self.n_features)
            with np.errstate(all="ignore"):
                scores = _product(matrix, self.coefficients) + self.b
                # BLAS may skip a column whose coefficient is 0, and a NaN in it.
                suspect = not np.isfinite(scores.sum() if self.coefficients.all() else scores.sum() + matrix.sum())
            if suspect:
                require_finite(matrix, "X")
            return np.asarray(scores)
        assert self.kernel is not None
        assert self.offset is not None
        rows = as_rows(X, "X", self.n_features).shifted(self.offset)
        if rows.sparse != self.vectors.sparse:
            rows = type(rows)(rows.dense() if rows.sparse else scipy.sparse.csr_array(rows.matrix))
        with own_threads():
            return np.asarray(expansion_scores(self.kernel, rows, self.vectors, self.coefficients) + self.b)

    def _in_training_order(self, X: Any) -> Any:
        """A data frame's columns are matched by name, so that another order cannot go unnoticed."""
        names = tuple(getattr(X, "columns", ()))
        if not self.feature_names or names == self.feature_names or not any(isinstance(name, str) for name in names):
            return X
        for name in self.feature_names:
            if name not in names:
                raise refuse("X", f"lacks the column {name!r}, on which the model was fitted")
        return X[list(self.feature_names)]
