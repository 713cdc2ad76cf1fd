"""A summary of each column of a matrix, and the offsets that it can lose without rounding."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convexlin.linalg import Array, loops
from convexlin.linalg.threads import in_parts

if TYPE_CHECKING:
    from convexlin.linalg.rows import Rows


class Columns(NamedTuple):
    """The least and greatest stored entry, the sum and the sum of squares of each column."""

    low: Array
    high: Array
    total: Array
    squares: Array


def survey(rows: Rows, source: Array | None = None, offset: Array | None = None) -> Columns:
    """Summarise the columns; given a dense ``source``, while setting the rows to ``source − offset``."""

    def task(start: int, stop: int) -> Columns:
        part = Columns(np.full(rows.d, np.inf), np.full(rows.d, -np.inf), np.zeros(rows.d), np.zeros(rows.d))
        if source is None or offset is None:
            loops.survey(rows.data, start, stop, *part)
            return part
        direct = source.dtype == np.float64 and source.flags.c_contiguous
        for first, last in [(start, stop)] if direct else rows.blocks(start, stop, rows.d):
            block = np.require(source[first:last], np.float64, ["C", "A"]).view()
            block.flags.writeable = False  # one compiled form serves every input
            loops.copy_and_survey(block, offset, rows.matrix[first:last], *part)
        return part

    found, *others = in_parts(task, rows.n, 3 * rows.work)
    for other in others:
        low, high = np.minimum(found.low, other.low), np.maximum(found.high, other.high)
        found = Columns(low, high, found.total + other.total, found.squares + other.squares)
    return found


def exact_offsets(rows: Rows) -> Array:
    """The middle of each column that lies far from 0, and 0 for the others.

    Within a factor of two of the offset a subtraction is exact (Sterbenz), so the data lose nothing.
    """
    low, high, total, _ = rows.columns
    far = np.flatnonzero((low <= high) & (((low > 0) & (high < 2 * low)) | ((high < 0) & (low > 2 * high))))
    if rows.sparse:  # only a column with no absent entry qualifies; the sum rules most out cheaply
        far = far[total[far] / np.where(low[far] > 0, low[far], high[far]) >= rows.n * (1 - 1e-6)]
        far = far[np.bincount(rows.matrix.indices, minlength=rows.d)[far] == rows.n] if len(far) else far
    offset = np.zeros(rows.d)
    offset[far] = (low[far] + high[far]) / 2
    return offset
