"""The products with ``X̃`` that solvers and the verifier need, for dense and sparse rows alike."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from convexlin import costs
from convexlin.data import lanes, loops
from convexlin.data.columns import Columns, exact_centres, fill, survey
from convexlin.data.moments import add_gram
from convexlin.data.products import Columnwise, inner_products, own_products, transposed_with_ones
from convexlin.data.storage import Storage, nothing
from convexlin.linalg import Array
from convexlin.linalg.probabilities import row_maxima
from convexlin.linalg.threads import this_thread_only

_MOST_LANES = 32  # columns of the other factor
_FEW_LANES, _SHORT_ROW = 8, 64  # dense rows need one or the other, or BLAS is quicker
_WORTH_SYMMETRY = 1000  # columns
_STRIDE = 16  # rows, of which one is looked at to estimate the share in use
_MOSTLY_USED = 0.6  # of the rows; beyond, BLAS is quicker than skipping the others


class Sweep(NamedTuple):
    """``X̃z`` and ``X̃ᵀθ``, each with the sum of its terms' magnitudes, which sets its rounding."""

    scores: Array
    score_sizes: Array
    correlations: Array
    correlation_sizes: Array


class Rows(Storage):
    """What it derives from the matrix is kept, so each solve and each certificate takes a ``view`` of its own."""

    def view(self) -> Rows:
        """The same matrix, with nothing derived from it but the summary of its columns."""
        other = Rows.__new__(Rows)
        other.matrix, other.columns = self.matrix, self.columns
        other._describe(self.data, self.n, self.d)
        return other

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
        """Subtract its centre from each column that lies far from 0, and return the centres."""
        centre = exact_centres(self, self.columns)
        if centre.any() and self.sparse:
            self.matrix.data -= centre[self.matrix.indices]
            del self.columns
        elif centre.any():
            self.columns = fill(self, self.matrix, centre)
        return centre

    def shifted(self, centre: Array) -> Rows:
        """A copy with ``centre`` subtracted from every row."""
        if not centre.any():
            return self
        if self.sparse:
            ones = scipy.sparse.csr_array(np.ones((self.n, 1)))
            return Rows(self.matrix - ones @ scipy.sparse.csr_array(centre[None]))
        return Rows(self.matrix - centre)

    def clear_columns(self, chosen: Array) -> None:
        """Set these columns to 0."""
        if self.sparse:
            self.matrix.data[np.isin(self.matrix.indices, chosen)] = 0.0
        else:
            self.matrix[:, chosen] = 0.0
        del self.columns

    def stacked(self, other: Any) -> Rows:
        """These rows, and below them those of another matrix."""
        if self.sparse:
            return Rows(scipy.sparse.vstack([self.matrix, scipy.sparse.csr_array(other)], format="csr"))
        return Rows(np.vstack([self.matrix, other]))

    def with_column(self, value: float) -> Rows:
        """These rows, with one more column that holds ``value``."""
        column = np.full((self.n, 1), value)
        if self.sparse:
            return Rows(scipy.sparse.hstack([self.matrix, column], "csr"))
        return Rows(np.hstack([self.matrix, column]))

    def take(self, chosen: Array | slice) -> Rows:
        if isinstance(chosen, slice):
            return _Stretch(self, chosen)
        return Rows(self.matrix[chosen] if self.sparse else self.matrix.take(chosen, axis=0))

    def take_columns(self, chosen: Array) -> Rows:
        """The columns ``chosen``, which must be in increasing order."""
        if len(chosen) == self.d:
            return self
        return Rows(self.matrix[:, chosen] if self.sparse else self.matrix.take(chosen, axis=1))

    def with_ones(self) -> Array:
        """``X̃``, dense."""
        return self.gathered(np.arange(self.n), np.ones(self.n))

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

        return self.reduce(task, work=cost * self.work)

    def scores(self, z: Array) -> Array:
        """``X̃z``, for a vector or a matrix ``z``."""
        if z.ndim == 2 and not self.suits_lanes(z.shape[1]):
            product = self.products(Rows(z[:-1].T))
            return np.add(product, z[-1], out=product)
        out = np.empty((self.n, *z.shape[1:]))
        loop, held = (loops.scores, z) if z.ndim == 1 else (lanes.scores, lanes.padded(z))
        cost = 1 if z.ndim == 1 else _passes(z.shape[1])
        self.reduce(lambda start, stop: loop(self.data, start, stop, held, out), nothing, work=cost * self.work)
        return out

    def suits_lanes(self, width: int) -> bool:
        """Whether products with a matrix of this width are quickest by ``lanes``."""
        beats_blas = self.stored >= loops.FEW and (width <= _FEW_LANES or self.d <= _SHORT_ROW)
        return width <= _MOST_LANES and (self.sparse or beats_blas)

    def products(self, other: Rows) -> Array:
        """The inner product of each row with each of ``other``'s."""
        if self is other and not self.sparse and self.d > _WORTH_SYMMETRY:
            return own_products(self)
        if self.sparse:
            return inner_products(self, other.columnwise, other.n)
        return inner_products(self, other.dense_transposed if other.sparse else other.matrix.T, other.n)

    def adjoint(self, theta: Array, *, exact: bool = False) -> Array:
        """``X̃ᵀθ``; if ``exact``, summed in twice the precision."""
        if exact and theta.ndim == 2:
            return np.column_stack([self.adjoint(column.copy(), exact=True) for column in theta.T])
        if exact:
            return np.add(*self.exact_adjoint(theta))
        shape = (self.d + 1, *theta.shape[1:])
        if theta.ndim == 2:
            loop = _adjoint_by_lanes if self.sparse or self.suits_lanes(shape[1]) else _dense_adjoint
            return self._summed(loop, shape, np.ascontiguousarray(theta), cost=_passes(shape[1]))
        used = 1.0 if self.stored < loops.FEW else np.count_nonzero(theta[::_STRIDE]) * _STRIDE / self.n
        by_blas = not self.sparse and used > _MOSTLY_USED and self.stored >= loops.FEW
        return self._summed(_dense_adjoint if by_blas else loops.adjoint, shape, theta, cost=used)

    def exact_adjoint(self, theta: Array) -> tuple[Array, Array]:
        """``X̃ᵀθ`` as an unevaluated sum of two floats."""
        high, low = np.zeros(self.d + 1), np.zeros(self.d + 1)

        def task(start: int, stop: int) -> None:
            loops.exact_adjoint(self.take(slice(start, stop)).data, theta[start:stop], high, low)

        with this_thread_only():  # adding up the threads' sums would round them
            self.reduce(task, nothing, work=costs.EXACT * self.work)
        return high, low

    def exact_misfit(self, z: Array, y: Array, residual: Array) -> Array:
        """``y − residual − X̃z``, summed in twice the precision."""
        out = np.empty(self.n)

        def task(start: int, stop: int) -> None:
            part = slice(start, stop)
            loops.exact_misfit(self.take(part).data, z, y[part], residual[part], out[part])

        self.reduce(task, nothing, work=costs.EXACT * self.work)
        return out

    def sweep(self, z: Array, theta: Array) -> Sweep:
        """Everything that a certificate needs from ``X``, in one pass."""
        if z.ndim == 2:  # one pass bounds the sizes for all classes
            sizes = self.sweep(np.abs(z).max(axis=1), row_maxima(theta))
            return Sweep(self.scores(z), sizes.score_sizes, self.adjoint(theta), sizes.correlation_sizes[:, None])
        by_row = np.empty((2, self.n))
        by_column = self._summed(loops.sweep, (2, self.d + 1), z, theta, by_row, cost=2)
        return Sweep(by_row[0], by_row[1], by_column[0], by_column[1])

    def gram_times(self, weights: Array, z: Array) -> Array:
        """``X̃ᵀ diag(weights) X̃ z``."""
        return self._summed(loops.gram_times, self.d + 1, weights, z, cost=2)

    def column_squares(self, weights: Array) -> Array:
        """The diagonal of ``X̃ᵀ diag(weights) X̃``."""
        return self._summed(loops.column_squares, self.d + 1, weights)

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


def _passes(classes: int) -> float:
    """The cost of one pass for several classes, in plain ones."""
    return 2 + costs.CLASS * classes


def _adjoint_by_lanes(X: Any, start: int, stop: int, theta: Array, out: Array) -> None:
    sums = lanes.zeros(*out.shape)
    lanes.adjoint(X, start, stop, theta[start:stop], sums)
    out[:] = sums[:, : out.shape[1]]


def _dense_adjoint(X: Array, start: int, stop: int, theta: Array, out: Array) -> None:
    # Unlike the @ operator, np.dot lets other threads run however small its result.
    part = theta[start:stop]
    out[:-1] = np.dot(part.T, X[start:stop]).T
    out[-1] = part.sum() if part.ndim == 1 else np.ones(len(part)) @ part
