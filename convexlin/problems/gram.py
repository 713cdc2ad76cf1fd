"""A kernel's Gram matrix on the training rows, computed in tiles and never held whole unless asked."""

from __future__ import annotations

import copy
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from convexlin.kernels import Function, Kernel, Precomputed
from convexlin.linalg import EPS, Array, inner
from convexlin.problems.tiles import RowCache, entry_cost, expansion_scores, row_tiles, tiled
from convexlin.validation import refuse

if TYPE_CHECKING:
    from convexlin.linalg.rows import Rows

LARGEST_CHECKED = 12_000  # rows; the check for convexity factors the whole matrix
_WORTH_CACHING = 16  # the cost of an entry


class Gram:
    """``Kᵢⱼ = k(xᵢ, xⱼ)``. ``precision`` is the relative rounding of the values as they were supplied."""

    def __init__(self, kernel: Kernel, rows: Rows, precision: float = EPS) -> None:
        self.kernel, self.rows, self.precision = kernel, rows, precision
        self.held: Array | None = None
        self.convex = kernel.known_psd
        self._known = np.zeros(rows.n), np.zeros(rows.n), 0.0
        self._cache: RowCache | None = None
        self._places = np.arange(rows.n)  # of these rows, in the cache
        if not kernel.known_psd and rows.n > LARGEST_CHECKED:
            raise refuse(
                "kernel",
                f"must be checked for convexity, which is limited to {LARGEST_CHECKED:,} rows, not {rows.n:,}. "
                "If it is positive semidefinite, pass Precomputed(assume_psd=True) or Function(f, assume_psd=True)",
            )
        if isinstance(kernel, Precomputed):
            self.held = self._symmetric(rows.dense(), "X")
        elif isinstance(kernel, Function) and not kernel.known_psd:
            values = kernel.evaluate(rows, rows)
            self.precision = precision_of(values)
            self.held = self._symmetric(np.ascontiguousarray(values, dtype=np.float64), "kernel")
        if not np.abs(self.diagonal).max() < 1e200:
            raise refuse("kernel", "overflows on these rows; lower gamma or the degree, or standardise X")

    @property
    def relative_error(self) -> float:
        """What computing a supplied matrix may have cost, relative to its size."""
        return max(1e-12, 4 * self.precision)

    def _symmetric(self, K: Array, argument: str) -> Array:
        if np.array_equal(K, K.T):
            return K
        skew = np.abs(K - K.T)
        if skew.max() > max(1e-8, 100 * self.precision) * np.abs(K).max():
            raise refuse(
                argument, "gives a Gram matrix that is not symmetric", np.unravel_index(skew.argmax(), K.shape)
            )
        return np.asarray(np.add(K, K.T, out=skew) / 2)

    @cached_property
    def diagonal(self) -> Array:
        if self.held is not None:
            return self.held.diagonal().copy()
        if self.kernel.radial:
            return np.ones(self.rows.n)
        with np.errstate(over="ignore"):
            return np.concatenate([self.kernel.block(part, part).diagonal() for _, part in row_tiles(self.rows, 96)])

    def block(self, chosen: Array) -> Array:
        """The square block of the rows ``chosen``."""
        from convexlin.linalg.distances import gather_symmetric

        if self.held is not None:
            return gather_symmetric(self.held, chosen, chosen, self.held)
        if self._cache is None:
            rows = self.rows.take(chosen)
            return tiled(self.kernel, rows, rows)
        slots = self._cache.slots[self._places[chosen]]
        rows = self.rows.take(chosen[slots < 0])
        rest = tiled(self.kernel, rows, rows) if rows.n else np.empty((0, 0))
        return gather_symmetric(self._cache.store, slots, self._places[chosen], rest)

    def whole(self) -> Array:
        return self.held if self.held is not None else self.block(np.arange(self.rows.n))

    def for_solver(self, memory: float) -> Gram:
        """A private copy, which may ``hold`` its matrix, and caches costly rows in ``memory`` bytes."""
        other = copy.copy(self)
        if self.held is None and self.cost > _WORTH_CACHING:
            other._cache = RowCache(self.kernel, self.rows, np.empty(min(self.rows.n**2, int(memory / 8))))
        return other

    def take(self, chosen: Array) -> Gram:
        """The Gram matrix of some of the rows. It may borrow the cache, so it is good until this one is next used."""
        other = copy.copy(self)
        other.diagonal, other._places = self.diagonal[chosen], self._places[chosen]
        other._lengths = self._lengths[chosen]
        other._known = np.zeros(len(chosen)), np.zeros(len(chosen)), 0.0
        if self.held is not None:
            other.held = self.block(chosen)
            return other
        other.rows = self.rows.take(chosen)
        if self._cache is not None and not self._cache.serves(other._places):
            other._cache, other._places = self._cache.handed_to(other.rows), np.arange(len(chosen))
        return other

    def hold(self) -> None:
        self.held = self.whole()

    def learn_from(self, other: Gram) -> None:
        """Take over the last product of a copy, so that the certificate need not compute it again."""
        self._known = other._known

    @property
    def cost(self) -> float:
        """The time to get one entry, in the multiply-adds of a plain pass."""
        return 2.0 if self.held is not None else 4.0 if self._cache is not None else entry_cost(self.rows)

    @cached_property
    def _lengths(self) -> Array:
        return np.asarray(np.sqrt(np.abs(self.diagonal)))

    @property
    def typical_value(self) -> float:
        return float(np.abs(self.diagonal).mean())

    def times(self, theta: Array, at: Array | None = None) -> Array:
        """``Kθ``, in the rows listed ``at``, or in all.

        In all, it is the last such product plus that of the difference, if that is cheaper and rounds as little.
        """
        if at is not None:
            return self.product(theta, at)
        known, product, travelled = self._known
        change, lengths = theta - known, self._lengths
        size, travelled = inner(lengths, np.abs(theta)), travelled + inner(lengths, np.abs(change))
        if np.count_nonzero(change != 0) < np.count_nonzero(theta != 0) and travelled <= 4 * size:
            product = product + self.product(change)
        else:
            product, travelled = self.product(theta), size
        self._known = theta.copy(), product, travelled
        return product.copy()

    def product(self, theta: Array, at: Array | None = None) -> Array:
        """``Kθ`` from scratch."""
        from convexlin.linalg.rows import Rows

        every, support = slice(None) if at is None else at, np.flatnonzero(theta != 0)
        if self.held is not None:
            return Rows(self.held).pull(theta)[:-1][every]
        total: Array | float = 0.0
        if self._cache is not None and len(support):
            slots, by_slot = self._cache.fetch(self._places[support]), np.zeros(self._cache.count)
            by_slot[slots[slots >= 0]] = theta[support[slots >= 0]]
            total = Rows(self._cache.store[: len(by_slot)]).pull(by_slot)[self._places[every]]
            support = support[slots < 0]
        rows = self.rows if at is None else self.rows.take(at)
        return total + expansion_scores(self.kernel, rows, self.rows.take(support), theta[support])

    def term_sizes(self, theta: Array) -> Array:
        """A bound on ``|K||θ|``, which sets the rounding of ``Kθ``."""
        if self.held is not None and not self.kernel.known_psd:
            support = np.flatnonzero(theta)
            sizes: Array = np.abs(theta[support]) @ np.abs(self.held[support])
            return sizes
        lengths = self._lengths if self.kernel.known_psd else self._indefinite_lengths
        return np.asarray(lengths * (lengths @ np.abs(theta)))

    @cached_property
    def _indefinite_lengths(self) -> Array:
        lengths: Array = np.sqrt(np.abs(self.whole()).max(axis=1))
        return lengths


def precision_of(values: object) -> float:
    """The relative rounding of an array's type."""
    dtype = getattr(values, "dtype", None)
    return max(EPS, float(np.finfo(dtype).eps)) if isinstance(dtype, np.dtype) and dtype.kind == "f" else EPS
