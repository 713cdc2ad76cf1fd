"""A Gram matrix as a solver uses it: with its costly rows cached, and its last product remembered."""

from __future__ import annotations

import copy

import numpy as np

from convexlin import costs
from convexlin.data.rows import Rows
from convexlin.kernels import Kernel
from convexlin.kernels.tiles import entry_cost, expansion_scores, row_tiles, tile_shape, tiled
from convexlin.linalg import Array, inner
from convexlin.linalg.gather import gather_symmetric

_WORTH_CACHING = 4 * costs.CACHED_ENTRY  # the cost of computing an entry
_MOST_TRAVEL = 4  # times the size of θ, after which updates would round more than a fresh product


class RowCache:
    """Whole rows of a Gram matrix, kept in ``room`` as they are first needed until it is full."""

    def __init__(self, kernel: Kernel, rows: Rows, room: Array) -> None:
        self.kernel, self.rows, self._room = kernel, rows, room
        self.store = room[: min(rows.n, len(room) // rows.n) * rows.n].reshape(-1, rows.n)
        self.slots = np.full(rows.n, -1)
        self.count = 0
        self._columns = row_tiles(rows, tile_shape(kernel, rows.n, rows)[1]) if rows.sparse else None

    def serves(self, wanted: Array) -> bool:
        """Whether it has most of these rows, or room for a fair share of the rest."""
        missing = np.count_nonzero(self.slots[wanted] < 0)
        vacant = len(self.store) - self.count
        return bool(missing <= len(wanted) / 4 + 4 * vacant)

    def handed_to(self, rows: Rows) -> RowCache:
        """Forget everything, and lend the room to fewer ``rows``, more of which will fit."""
        self.slots[:] = -1
        self.count = 0
        return RowCache(self.kernel, rows, self._room)

    def fetch(self, wanted: Array) -> Array:
        """The place in ``store`` of each wanted row, or −1."""
        new = np.unique(wanted[self.slots[wanted] < 0])[: len(self.store) - self.count]
        if len(new):
            places = slice(self.count, self.count + len(new))
            tiled(self.kernel, self.rows.take(new), self.rows, out=self.store[places], columns=self._columns)
            self.slots[new] = np.arange(places.start, places.stop)
            self.count = places.stop
        return self.slots[wanted]


class CachedGram:
    """``held`` is the whole matrix, if there is one. Otherwise costly rows are cached in ``memory`` bytes."""

    def __init__(self, kernel: Kernel, rows: Rows, diagonal: Array, held: Array | None, memory: float = 0.0) -> None:
        self.kernel, self.rows, self.held = kernel, rows, held
        self._cache: RowCache | None = None
        if held is None and entry_cost(kernel, rows) > _WORTH_CACHING:
            self._cache = RowCache(kernel, rows, np.empty(min(rows.n**2, int(memory / 8))))
        self._places = np.arange(rows.n)  # of these rows, in the cache
        self._once: CachedGram | None = None
        self._restart(np.sqrt(np.abs(diagonal)))

    def twice(self) -> CachedGram:
        """The matrix of these rows followed by the same again, whose products are still taken only once."""
        other, samples = copy.copy(self), np.tile(np.arange(self.rows.n), 2)
        other.rows, other._places, other._once = self.rows.take(samples), samples, self
        other.held = None if self.held is None else self.block(samples)
        other._restart(self._lengths[samples])
        return other

    def _restart(self, lengths: Array) -> None:
        self._lengths = lengths
        self.typical_value = inner(lengths, lengths) / len(lengths)
        self._known_theta = self._known_product = np.zeros(len(lengths))
        self._travelled = 0.0

    def block(self, chosen: Array) -> Array:
        """The square block of the rows ``chosen``."""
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

    def hold(self) -> None:
        self.held = self.whole()

    def take(self, chosen: Array) -> CachedGram:
        """The Gram matrix of some of the rows. It may borrow the cache, so it is good until this one is next used."""
        other = copy.copy(self)
        other._places, other._once = self._places[chosen], None
        other._restart(self._lengths[chosen])
        if self.held is not None:
            other.held = self.block(chosen)
            return other
        other.rows = self.rows.take(chosen)
        if self._cache is not None and not self._cache.serves(other._places):
            other._cache = self._cache.handed_to(other.rows)
            other._places = np.arange(len(chosen))
        return other

    @property
    def cost(self) -> float:
        """That of getting one entry."""
        if self.held is not None:
            return costs.HELD_ENTRY
        return entry_cost(self.kernel, self.rows) if self._cache is None else costs.CACHED_ENTRY

    def times(self, theta: Array) -> Array:
        """``Kθ``: the last such product plus that of the difference, if that is cheaper and rounds as little."""
        change = theta - self._known_theta
        size = inner(self._lengths, np.abs(theta))
        self._travelled += inner(self._lengths, np.abs(change))
        is_cheaper = np.count_nonzero(change != 0) < np.count_nonzero(theta != 0)
        if is_cheaper and self._travelled <= _MOST_TRAVEL * size:
            self._known_product = self._known_product + self.product(change)
        else:
            self._known_product = self.product(theta)
            self._travelled = size
        self._known_theta = theta.copy()
        return self._known_product.copy()

    def product(self, theta: Array) -> Array:
        """``Kθ`` from scratch."""
        if self._once is not None:
            return np.tile(self._once.product(theta.reshape(2, -1).sum(axis=0)), 2)
        if self.held is not None:
            return Rows(self.held).adjoint(theta)[:-1]
        support = np.flatnonzero(theta != 0)
        total: Array | float = 0.0
        if self._cache is not None and len(support):
            slots = self._cache.fetch(self._places[support])
            by_slot = 1.0 * np.bincount(slots[slots >= 0], theta[support[slots >= 0]], self._cache.count)
            total = Rows(self._cache.store[: len(by_slot)]).adjoint(by_slot)[self._places]
            support = support[slots < 0]
        return total + expansion_scores(self.kernel, self.rows, self.rows.take(support), theta[support])
