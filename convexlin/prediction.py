"""The function that a solved problem defines, apart from its training data."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse

from convexlin.frames import Header, in_fitted_order
from convexlin.kernels import Kernel, Precomputed
from convexlin.kernels.tiles import expansion_scores
from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.model import Point, Problem
from convexlin.validation import as_matrix, as_rows, refuse, require_finite

if TYPE_CHECKING:
    from convexlin.data.rows import Rows


def _product(matrix: Any, coefficients: Array) -> Array:
    if not isinstance(matrix, np.ndarray) or matrix.dtype == np.float64:
        return np.asarray(matrix @ coefficients)
    step = max(60_000 // matrix.shape[1], 16)  # rows are widened to float64 in blocks that stay in the cache
    return np.concatenate([matrix[top : top + step] @ coefficients for top in range(0, len(matrix), step)])


@dataclass(frozen=True, eq=False)
class Scorer:
    """``f(x) = xᵀcoefficients + b``, or under a kernel ``Σⱼ coefficientsⱼ·k(x − centre, vectorsⱼ) + b``.

    Under ``Precomputed`` the first form holds, for rows of the kernel matrix. ``feature_names`` and ``numbered``
    are the ``Header`` of the training data.
    """

    coefficients: Array
    b: Any
    feature_names: tuple[str, ...] | None = None
    kernel: Kernel | None = None
    vectors: Rows | None = None
    centre: Array | None = None
    numbered: bool = False

    @classmethod
    def of(cls, problem: Problem, point: Point) -> Scorer:
        names, numbered = problem.header
        if problem.kernel is None:
            return cls(point.w, point.b, names, numbered=numbered)
        if isinstance(problem.kernel, Precomputed):
            return cls(problem.scatter(point.w), point.b, None, problem.kernel)
        support = np.flatnonzero(point.w.reshape(len(point.w), -1).any(axis=1))
        vectors = problem.rows.take(support)
        return cls(point.w[support], point.b, names, problem.kernel, vectors, problem.centre, numbered)

    @classmethod
    def of_several(cls, problem: Problem, points: Sequence[Point]) -> Scorer:
        """One column of scores per point, on the same ``X``. Shared support vectors are evaluated once."""
        w, b = np.column_stack([point.w for point in points]), np.array([point.b for point in points])
        return cls.of(problem, Point(w, b, np.empty(0)))

    @property
    def n_features(self) -> int:
        return len(self.coefficients) if self.vectors is None else self.vectors.d

    def __call__(self, X: Any) -> Array:
        X = in_fitted_order(X, Header(self.feature_names, self.numbered), self.n_features)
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
        assert self.centre is not None
        rows = as_rows(X, "X", self.n_features).shifted(self.centre)
        if rows.sparse != self.vectors.sparse:
            rows = type(rows)(rows.dense() if rows.sparse else scipy.sparse.csr_array(rows.matrix))
        with own_threads(), np.errstate(all="ignore"):
            scores = np.asarray(expansion_scores(self.kernel, rows, self.vectors, self.coefficients) + self.b)
        if not (finite := np.isfinite(scores)).all():
            raise refuse("X", "makes the kernel overflow, which leaves no score", (np.argwhere(~finite)[0, 0],))
        return scores

    def column(self, number: int) -> Scorer:
        """The scorer of one column of scores, with only the support vectors that it uses."""
        coefficients = np.ascontiguousarray(self.coefficients[:, number])
        single = replace(self, coefficients=coefficients, b=float(self.b[number]))
        if self.vectors is None:
            return single
        used = np.flatnonzero(coefficients)
        return replace(single, coefficients=coefficients[used], vectors=self.vectors.take(used))

    def expansion_over(self, problem: Problem, argument: str) -> Array:
        """Under a kernel, a coefficient for each of the problem's ``rows``, among which the vectors are looked up."""
        if self.vectors is None:
            if len(self.coefficients) != problem.n_samples:
                raise refuse(argument, f"was fitted on {len(self.coefficients)} rows, not {problem.n_samples}")
            return np.asarray(self.coefficients[problem.kept])
        assert self.centre is not None
        places = {key: row for row, key in enumerate(_row_keys(problem.X[problem.kept]))}
        rows = [places.get(key, -1) for key in _row_keys(self.vectors.shifted(-self.centre).matrix)]
        if -1 in rows or self.n_features != problem.n_features:
            raise refuse(argument, "has a support vector that is not a row of this problem's X")
        expansion = np.zeros((len(problem.kept), *self.coefficients.shape[1:]))
        np.add.at(expansion, rows, self.coefficients)
        return expansion


def _row_keys(matrix: Any) -> Iterator[bytes]:
    """Equal rows have equal keys, whether they are stored dense or sparse."""
    rows = scipy.sparse.csr_array(matrix, copy=True)
    rows.eliminate_zeros()
    rows.sort_indices()
    columns = rows.indices.astype(np.int64)
    for start, stop in itertools.pairwise(rows.indptr):
        yield columns[start:stop].tobytes() + rows.data[start:stop].tobytes()
