"""Several SVMs on one set of support vectors, laid out as LIBSVM lays them out, and their vote."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.kernels import Function, Kernel
from convexlin.linalg import Array
from convexlin.linalg.threads import in_parts, own_threads
from convexlin.validation import as_rows

_TILE = 2**16  # kernel values that stay in the processor's cache


@functools.cache
def pairs(count: int) -> tuple[Array, ...]:
    """The first and the second class of each pair, in LIBSVM's order."""
    return np.triu_indices(count, 1)


@dataclass(frozen=True, eq=False)
class Expansion:
    """``scoreₚ(x) = Σⱼ θⱼₚ·k(x, vectorⱼ) + interceptsₚ``. The vectors are grouped by class, ``counts`` to each.

    If ``pairwise``, a vector of class ``c`` has one row of ``coefficients`` for each other class, in order.
    Otherwise it has one row for each score.
    """

    counts: Array
    coefficients: Array
    intercepts: Array
    pairwise: bool

    @functools.cached_property
    def blocks(self) -> list[tuple[slice, Array]]:
        """Each run of vectors, with the scores to which its rows of ``coefficients`` belong."""
        if not self.pairwise or len(self.counts) == 2:
            return [(slice(0, int(self.counts.sum())), np.arange(len(self.intercepts)))]
        first, second = pairs(len(self.counts))
        ends = np.cumsum(self.counts)
        return [
            (slice(int(end - count), int(end)), np.flatnonzero((first == c) | (second == c)))
            for c, (count, end) in enumerate(zip(self.counts, ends, strict=True))
        ]

    def theta(self, score: int) -> Array:
        """Every vector's coefficient in one score."""
        theta = np.zeros(self.coefficients.shape[1])
        for run, scores in self.blocks:
            for row in np.flatnonzero(scores == score):
                theta[run] = self.coefficients[row, run]
        return theta

    def linear_weights(self, vectors: Any) -> Array:
        """Under a linear kernel, a row of ``w`` for each score."""
        return np.array([self.theta(score) @ vectors for score in range(len(self.intercepts))])

    def of_values(self, values: Array) -> Array:
        """The scores, from the kernel between some rows and the vectors."""
        out = np.repeat(self.intercepts[:, None], len(values), axis=1)
        for run, scores in self.blocks:
            out[scores] += self.coefficients[:, run] @ values[:, run].T
        return out.T


class KernelScorer:
    """An expansion with its kernel and vectors. Each vector's kernel is evaluated once, however many pairs use it."""

    def __init__(self, expansion: Expansion, kernel: Kernel, vectors: Any) -> None:
        self.expansion, self.kernel, self.vectors = expansion, kernel, as_rows(vectors, "support vectors")
        self.offset = self.vectors.centre_exactly() if kernel.radial else np.zeros(self.vectors.d)

    def __call__(self, X: Any) -> Array:
        """A column of scores for each of the expansion's problems."""
        if scipy.sparse.issparse(X) != self.vectors.sparse:
            X = scipy.sparse.csr_array(X) if self.vectors.sparse else X.toarray()
        rows, vectors = as_rows(X, "X", self.vectors.d).shifted(self.offset), self.vectors
        out, height = np.empty((rows.n, len(self.expansion.intercepts))), max(_TILE // vectors.n, 64)

        def task(start: int, stop: int) -> None:
            for top in range(start, stop, height):
                here = slice(top, min(top + height, stop))
                part = rows if here == slice(0, rows.n) else rows.take(here)
                out[here] = self.expansion.of_values(self.kernel.block(part, vectors))

        work = 0 if isinstance(self.kernel, Function) else rows.n * (8 * vectors.n + vectors.stored / 4)
        with own_threads():
            in_parts(task, rows.n, work)
        return out


@functools.cache
def _outcomes(count: int) -> Any:
    """A row per class and a column per pair: +1 where the class is the pair's first, −1 where its second."""
    first, second = pairs(count)
    places = np.append(first, second), np.tile(np.arange(len(first)), 2)
    return scipy.sparse.csr_array((np.repeat([1.0, -1.0], len(first)), places))


def votes(scores: Array, count: int, *, break_ties: bool = False) -> Array:
    """How many pairs each of ``count`` classes wins. To break ties, its summed scores add less than a third."""
    outcomes = _outcomes(count)
    wins = (outcomes @ (scores.T > 0)).T + np.arange(count)  # class c is the second of c pairs
    if not break_ties:
        return np.asarray(wins)
    confidence = (outcomes @ scores.T).T
    return np.asarray(wins + confidence / (3 * (np.abs(confidence) + 1)))
