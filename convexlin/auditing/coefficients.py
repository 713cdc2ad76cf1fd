"""Lengths of coefficients that depend on neither the units nor the origin of any column."""

from __future__ import annotations

import math

import numpy as np
import scipy.sparse

from convexlin.linalg import Array, inner, norm
from convexlin.model import Problem


class Standardised:
    """A coefficient counts by its effect: its product with its column's standard deviation."""

    def __init__(self, problem: Problem) -> None:
        self._X = problem.X[problem.kept]
        self._share = problem.weight / problem.weight.sum()
        self.deviations = standard_deviations(self._X, self._share)

    def effects(self, w: Array) -> Array:
        """The size of each column's effect; for softmax, over all classes."""
        return np.asarray(self.deviations * _row_lengths(level(w)))

    def length(self, w: Array) -> float:
        """The norm that ``w`` would have on standardised columns."""
        return norm(self.effects(w))

    def most_correlated(self, values: Array) -> int:
        """The column that is most strongly correlated with ``values``."""
        centred = (values - self._share @ values).reshape(len(values), -1)
        covariances = _row_lengths(self._X.T @ (self._share[:, None] * centred))
        return int(np.argmax(covariances / np.where(self.deviations > 0, self.deviations, np.inf)))


class InFeatureSpace:
    """A kernel has no columns, so ``w`` counts by its norm times the rows' distance from their mean."""

    def __init__(self, problem: Problem) -> None:
        assert problem.gram is not None
        self._gram = problem.gram
        share = problem.weight / problem.weight.sum()
        self._radius = math.sqrt(abs(share @ self._gram.diagonal - self.square(share)))

    def square(self, w: Array) -> float:
        """``‖w‖²``, for the coefficients of an expansion over the rows."""
        return abs(inner(w, self._gram.times(w)))

    def length(self, w: Array) -> float:
        """The most by which ``w`` can move a typical score from the mean one."""
        return self._radius * math.sqrt(self.square(w))


def standard_deviations(X: Array, share: Array) -> Array:
    """Of each column, with the rows weighted by ``share``. It is exactly 0 for a constant column."""
    if not scipy.sparse.issparse(X):
        shifted = X - X[0]
        shifted -= share @ shifted
        return np.asarray(np.sqrt(np.einsum("i,ij,ij->j", share, shifted, shifted)))
    columns = scipy.sparse.csc_array(X)
    full = np.diff(columns.indptr) == len(share)
    variances = columns.power(2).T @ share - (columns.T @ share) ** 2
    deviations = np.sqrt(np.abs(variances))
    # That difference cancels for a column far from 0, which has no absent entry.
    deviations[full] = standard_deviations(columns[:, full].toarray(), share)
    return np.asarray(deviations)


def level(values: Array) -> Array:
    """Softmax's coefficients or scores less their mean over the classes, which changes no probability."""
    return values if values.ndim == 1 else values - values.mean(axis=1, keepdims=True)


def _row_lengths(values: Array) -> Array:
    return np.asarray(np.linalg.norm(values.reshape(len(values), -1), axis=1))
