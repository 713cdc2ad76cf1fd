"""A matrix as the compiled loops see it, and the one way to make a pass over its rows."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from convexlin import costs, watch
from convexlin.data import loops
from convexlin.linalg import Array
from convexlin.linalg.threads import in_parts

Result = TypeVar("Result")

BLOCK = 40_000  # entries of a block that stays in the processor's cache
_BETWEEN_INTERRUPTS = 2e9  # multiply-adds
_LEAST_STAGE = 1024  # rows


def nothing(*_: None) -> None:
    """The ``combine`` of a task that writes its rows of the result in place."""


class Storage:
    """A float64 matrix, C-ordered or CSR with sorted indices. ``work`` is the cost of one pass over it."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = data = matrix
        if not isinstance(matrix, np.ndarray):  # unsigned indices spare the compiled loops a test for negative ones
            unsigned = (part.astype(np.int32, copy=False).view(np.uint32) for part in (matrix.indices, matrix.indptr))
            data = (matrix.data, *unsigned)
        self._describe(data, *matrix.shape)

    def _describe(self, data: Any, n: int, d: int) -> None:
        self.data = data
        self.n, self.d = n, d
        self.sparse = isinstance(data, tuple)
        self.stored: int = int(data[2][-1] - data[2][0]) if self.sparse else n * d
        self.work = (costs.SPARSE_ENTRY if self.sparse else 1) * self.stored + costs.ROW * n

    def reduce(
        self,
        task: Callable[[int, int], Result],
        combine: Callable[[Result, Result], Result] = operator.iadd,
        *,
        work: float,
        count: int | None = None,
    ) -> Result:
        """One pass: ``task(start, stop)`` on consecutive blocks of the rows, or of ``count`` of them, combined.

        The pass is counted, runs in parallel if its ``work`` repays that, and can be stopped between blocks.
        """
        count = self.n if count is None else count
        clock = watch.current()
        clock.check()
        read = clock.rows_read + count
        if work <= _BETWEEN_INTERRUPTS:
            results: Any = in_parts(task, count, work)
        else:
            results = _by_stages(task, count, work)
        total: Result = functools.reduce(combine, results)
        clock.rows_read = read  # passes within a task are part of this one
        return total

    @staticmethod
    def blocks(start: int, stop: int, width: int) -> Iterator[tuple[int, int]]:
        """Bounds of consecutive blocks of rows that fit the cache at the given width."""
        step = max(BLOCK // max(width, 1) // 64, 4) * 64
        return ((first, min(first + step, stop)) for first in range(start, stop, step))

    def dense(self) -> Array:
        return self.matrix.toarray() if self.sparse else self.matrix

    def gathered(self, chosen: Array, factors: Array) -> Array:
        """The rows ``chosen`` of ``X̃``, dense, each times its factor."""
        block = (np.zeros if self.sparse else np.empty)((len(chosen), self.d + 1))
        loops.gather(self.data, chosen, factors, block)
        return block

    @functools.cached_property
    def outer_cost(self) -> float:
        """The cost of adding one row to a Gram matrix."""
        if not self.sparse:
            return costs.dense_outer_product(self.d)
        lengths = np.diff(self.data[2]).astype(np.float64)
        scattered = costs.SCATTERED_PRODUCT * float(lengths @ lengths) / max(self.n, 1)
        return min(costs.dense_outer_product(self.d), scattered)

    @property
    def products_cost(self) -> float:
        """The cost of the inner products of all pairs of rows."""
        return self.n * self.stored * (costs.SPARSE_PRODUCT if self.sparse else costs.DENSE_PRODUCT)


def _by_stages(task: Callable[[int, int], Result], count: int, work: float) -> Iterator[Result]:
    stages = max(1, min(math.ceil(work / _BETWEEN_INTERRUPTS), count // _LEAST_STAGE))
    for first, last in itertools.pairwise(count * stage // stages for stage in range(stages + 1)):
        watch.current().check()
        yield from in_parts(lambda start, stop: task(first + start, first + stop), last - first, work / stages)  # noqa: B023
