"""The passes over the rows of ``X``: the only place that knows whether it is dense or sparse.

``X̃`` is ``X`` with a column of ones appended, and ``z`` is ``w`` with ``b`` appended.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from convexlin.linalg import Array, lanes, loops
from convexlin.linalg.columns import Columns, exact_offsets, fill, survey
from convexlin.linalg.moments import add_gram, dense_outer_cost
from convexlin.linalg.probabilities import row_maxima
from convexlin.linalg.products import Columnwise, inner_products, transposed_with_ones
from convexlin.linalg.threads import in_parts

BLOCK = 40_000  # entries of a block that stays in the processor's cache


class Sweep(NamedTuple):
    """``X̃z`` and ``X̃ᵀθ``, each with the sum of its terms' magnitudes, which sets its rounding."""

    scores: Array
    score_sizes: Array
    pull: Array
    pull_sizes: Array


class Rows:
    """A float64 matrix, C-ordered or CSR with sorted indices."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = data = matrix
        if not isinstance(matrix, np.ndarray):  # unsigned indices spare the compiled loops a test for negative ones
            unsigned = (part.astype(np.int32, copy=False).view(np.uint32) for part in (matrix.indices, matrix.indptr))
            data = (matrix.data, *unsigned)
        self._describe(data, *matrix.shape)

    def _describe(self, data: Any, n: int, d: int) -> None:
        self.data, self.n, self.d, self.sparse = data, n, d, isinstance(data, tuple)
        self.stored: int = int(data[2][-1] - data[2][0]) if self.sparse else n * d
        #: The time of a pass, in multiply-adds on dense rows.
        self.work = (4 if self.sparse else 1) * self.stored + 8 * n

    @classmethod
    def copy_of(cls, matrix: Any, chosen: Array | None = None) -> Rows:
        """All rows, or those ``chosen``, in memory of their own."""
        if scipy.sparse.issparse(matrix):
            copy = scipy.sparse.csr_array(matrix, dtype=np.float64, copy=chosen is None)
            copy = copy if chosen is None else copy[chosen]
            copy.sum_duplicates()
            return cls(copy)
        rows = cls(np.empty((len(matrix if chosen is None else chosen), matrix.shape[1])))
        rows.columns = fill(rows, matrix, np.zeros(rows.d), chosen)
        return rows

    @cached_property
    def columns(self) -> Columns:
        return survey(self)

    def centre_exactly(self) -> Array:
        """Subtract an offset from each column that lies far from 0, and return the offsets."""
        offset = exact_offsets(self)
        if offset.any() and self.sparse:
            self.matrix.data -= offset[self.matrix.indices]
            del self.columns
        elif offset.any():
            self.columns = fill(self, self.matrix, offset)
        return offset

    def shifted(self, offset: Array) -> Rows:
        """A copy with ``offset`` subtracted from every row."""
        if not offset.any():
            return self
        if self.sparse:
            return Rows(
                self.matrix - scipy.sparse.csr_array(np.ones((self.n, 1))) @ scipy.sparse.csr_array(offset[None])
            )
        return Rows(self.matrix - offset)

    @staticmethod
    def blocks(start: int, stop: int, width: int) -> Iterator[tuple[int, int]]:
        """Bounds of consecutive blocks of rows that fit the cache at the given width."""
        step = max(BLOCK // max(width, 1) // 64, 4) * 64
        return ((first, min(first + step, stop)) for first in range(start, stop, step))

    def take(self, chosen: Array | slice) -> Rows:
        if isinstance(chosen, slice):
            return _Stretch(self, chosen)
        return Rows(self.matrix[chosen] if self.sparse else self.matrix.take(chosen, axis=0))

    def take_columns(self, chosen: Array) -> Rows:
        """The columns ``chosen``, which must be in increasing order."""
        if len(chosen) == self.d:
            return self
        return Rows(self.matrix[:, chosen] if self.sparse else self.matrix.take(chosen, axis=1))

    def dense(self) -> Array:
        matrix: Array = self.matrix.toarray() if self.sparse else self.matrix
        return matrix

    def with_ones(self) -> Array:
        """``X̃``, dense."""
        return self.gathered(np.arange(self.n), np.ones(self.n))

    def gathered(self, chosen: Array, factors: Array) -> Array:
        """The rows ``chosen`` of ``X̃``, dense, each times its factor."""
        block = (np.zeros if self.sparse else np.empty)((len(chosen), self.d + 1))
        loops.gather(self.data, chosen, factors, block)
        return block

    @cached_property
    def transposed(self) -> Rows:
        return Rows(self.matrix.T.tocsr() if self.sparse else np.ascontiguousarray(self.matrix.T))

    def columns_with_ones(self) -> Rows:
        """``X̃ᵀ``."""
        if not self.sparse:
            return Rows(np.ascontiguousarray(self.with_ones().T))
        return Rows(scipy.sparse.csr_array(transposed_with_ones(self), (self.d + 1, self.n)))

    @cached_property
    def dense_transposed(self) -> Array:
        return np.ascontiguousarray(self.dense().T)

    @cached_property
    def columnwise(self) -> Columnwise:
        return Columnwise.of(self)

    @cached_property
    def squares(self) -> Array:
        """The squared length of each row."""
        out = np.empty(self.n)
        loops.row_squares(self.data, out)
        return out

    def _summed(self, loop: Callable[..., None], shape: Any, *arguments: Array, cost: float = 1) -> Array:
        """Run a loop that accumulates into its last argument, and add up the threads' results."""

        def task(start: int, stop: int) -> Array:
            out = np.zeros(shape)
            loop(self.data, start, stop, *arguments, out)
            return out

        total, *others = in_parts(task, self.n, cost * self.work)
        for other in others:
            total += other
        return total

    def scores(self, z: Array) -> Array:
        """``X̃z``, for a vector or a matrix ``z``."""
        if z.ndim == 2 and not self.suits_lanes(z.shape[1]):
            return np.asarray(np.add(product := self.products(Rows(z[:-1].T)), z[-1], out=product))
        out = np.empty((self.n, *z.shape[1:]))
        loop, held, cost = (loops.scores, z, 1) if z.ndim == 1 else (lanes.scores, lanes.padded(z), 2 + z.shape[1] / 4)
        in_parts(lambda start, stop: loop(self.data, start, stop, held, out), self.n, cost * self.work)
        return out

    def suits_lanes(self, width: int) -> bool:
        """Whether products with a matrix of this width are quickest by ``lanes``."""
        return width <= 32 and (self.sparse or (self.stored >= loops.FEW and (width <= 8 or self.d <= 64)))

    def products(self, other: Rows) -> Array:
        """The inner product of each row with each of ``other``'s."""
        return inner_products(self, other)

    def pull(self, theta: Array, *, exact: bool = False) -> Array:
        """``X̃ᵀθ``; if ``exact``, summed in twice the precision."""
        if exact and theta.ndim == 2:
            return np.column_stack([self.pull(column.copy(), exact=True) for column in theta.T])
        if exact:
            return np.add(*self.exact_pull(theta))
        shape = (self.d + 1, *theta.shape[1:])
        if theta.ndim == 2:
            loop = _pull_by_lanes if self.sparse or self.suits_lanes(shape[1]) else _dense_pull
            return self._summed(loop, shape, np.ascontiguousarray(theta), cost=2 + shape[1] / 4)
        used = 1.0 if self.stored < loops.FEW else np.count_nonzero(theta[::16]) * 16 / self.n
        by_blas = not self.sparse and used > 0.6 and self.stored >= loops.FEW
        return self._summed(_dense_pull if by_blas else loops.pull, shape, theta, cost=used)

    def exact_pull(self, theta: Array) -> tuple[Array, Array]:
        """``X̃ᵀθ`` as an unevaluated sum of two floats."""
        high, low = np.zeros(self.d + 1), np.zeros(self.d + 1)
        loops.exact_pull(self.data, theta, high, low)
        return high, low

    def exact_misfit(self, z: Array, y: Array, residual: Array) -> Array:
        """``y − residual − X̃z``, summed in twice the precision."""
        out = np.empty(self.n)
        loops.exact_misfit(self.data, z, y, residual, out)
        return out

    def sweep(self, z: Array, theta: Array) -> Sweep:
        """Everything that a certificate needs from ``X``, in one pass."""
        if z.ndim == 2:  # one pass bounds the sizes for all classes
            sizes = self.sweep(np.abs(z).max(axis=1), row_maxima(theta))
            return Sweep(self.scores(z), sizes.score_sizes, self.pull(theta), sizes.pull_sizes[:, None])
        by_row = np.empty((2, self.n))
        by_column = self._summed(loops.sweep, (2, self.d + 1), z, theta, by_row, cost=2)
        return Sweep(by_row[0], by_row[1], by_column[0], by_column[1])

    def curve(self, weights: Array, z: Array) -> Array:
        """``X̃ᵀ diag(weights) X̃ z``."""
        return self._summed(loops.curve, self.d + 1, weights, z, cost=2)

    def column_squares(self, weights: Array) -> Array:
        """The diagonal of ``X̃ᵀ diag(weights) X̃``."""
        return self._summed(loops.column_squares, self.d + 1, weights)

    @cached_property
    def outer_cost(self) -> float:
        """The time to add one row to a Gram matrix, in the multiply-adds of a plain pass."""
        if not self.sparse:
            return dense_outer_cost(self.d)
        lengths = np.diff(self.matrix.indptr).astype(np.float64)
        return min(dense_outer_cost(self.d), float(lengths @ lengths) / max(self.n, 1) * 3)

    def gram(self, weights: Array, rough: bool = False) -> Array:
        """``X̃ᵀ diag(weights) X̃``; if ``rough``, to single precision."""
        out = np.zeros((self.d + 1, self.d + 1))
        chosen = np.arange(self.n) if weights.all() else np.flatnonzero(weights)
        add_gram(self, out, chosen, weights if len(chosen) == self.n else weights[chosen], rough)
        loops.mirror(out)
        return out


class _Stretch(Rows):
    """Consecutive rows, uncopied. SciPy takes longer to slice a tile than a kernel takes to fill it."""

    def __init__(self, whole: Rows, part: slice) -> None:
        start, stop, _ = part.indices(whole.n)
        self._whole, self._part = whole, part
        data = (*whole.data[:2], whole.data[2][start : stop + 1]) if whole.sparse else whole.data[part]
        self._describe(data, stop - start, whole.d)

    @cached_property
    def matrix(self) -> Any:
        return self._whole.matrix[self._part]

    @cached_property
    def squares(self) -> Array:
        return self._whole.squares[self._part]


def _pull_by_lanes(X: Any, start: int, stop: int, theta: Array, out: Array) -> None:
    sums = lanes.zeros(*out.shape)
    lanes.pull(X, start, stop, theta[start:stop], sums)
    out[:] = sums[:, : out.shape[1]]


def _dense_pull(X: Array, start: int, stop: int, theta: Array, out: Array) -> None:
    # Unlike the @ operator, np.dot lets other threads run however small its result.
    part = theta[start:stop]
    out[:-1], out[-1] = np.dot(part.T, X[start:stop]).T, part.sum() if part.ndim == 1 else np.ones(len(part)) @ part
