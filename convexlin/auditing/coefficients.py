"""Lengths of coefficients that depend on neither the units nor the origin of any column."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
import scipy.sparse

from convexlin.linalg import TINY, Array, inner, norm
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

    def length(self, w: Array, products: Array) -> float:
        """The norm that ``w`` would have on standardised columns."""
        return norm(self.effects(w))

    def distances(self, G: Array, excess: Array) -> Array:
        """How far, on standardised columns, ``(w, b)`` must move to take its ``excess`` off each ``G·(w, b)``."""
        G = G.reshape(len(G), len(self.deviations) + 1, -1)
        on_centred = G[:, :-1] - self._means[:, None] * G[:, -1:]
        normals = np.concatenate([on_centred / self.units[:, None], G[:, -1:]], axis=1)
        return np.asarray(excess / np.maximum(_row_lengths(normals), TINY))

    @cached_property
    def _means(self) -> Array:
        return np.asarray(self._X.T @ self._share)

    @cached_property
    def units(self) -> Array:
        """What a coefficient of 1 does to the scores: the deviations, or the value of a constant column."""
        sizes = np.where(self.deviations > 0, self.deviations, np.abs(self._means))
        return np.where(sizes > 0, sizes, 1.0)

    def most_correlated(self, values: Array) -> int:
        """The column that is most strongly correlated with ``values``."""
        centred = (values - self._share @ values).reshape(len(values), -1)
        covariances = _row_lengths(self._X.T @ (self._share[:, None] * centred))
        return int(np.argmax(covariances / np.where(self.deviations > 0, self.deviations, np.inf)))


class InFeatureSpace:
    """A kernel has no columns, so ``w`` counts by its norm times the rows' distance from their mean.

    An expansion ``w`` comes with its ``products`` ``Kw``, which its scores already hold.
    """

    def __init__(self, problem: Problem) -> None:
        assert problem.gram is not None
        share = problem.weight / problem.weight.sum()
        self._radius = math.sqrt(abs(share @ problem.gram.diagonal - inner(share, problem.gram.times(share))))

    def length(self, w: Array, products: Array) -> float:
        """The most by which ``w`` can move a typical score from the mean one."""
        return self._radius * math.sqrt(abs(inner(level(w), level(products))))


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
