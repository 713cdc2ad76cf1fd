"""A summary of each column of a matrix, and the shift that it can lose without rounding."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from convexlin import costs
from convexlin.data import loops
from convexlin.data.storage import Storage
from convexlin.linalg import EPS, Array

_FOLD = 8  # short rows are read this many at a time, as one long row that fills the vector registers
_SHORT_ROW, _WORTH_FOLDING = 32, 60_000  # entries of a row, and of the matrix


class Columns(NamedTuple):
    """The least and greatest stored entry, the sum and the sum of squares of each column."""

    low: Array
    high: Array
    total: Array
    squares: Array


def _blank(width: int) -> Array:
    summary = np.zeros((4, width))
    summary[0], summary[1] = np.inf, -np.inf
    return summary


def _merged(summaries: list[Array]) -> Columns:
    """Each has the axes: statistic, part of the rows, column."""
    joined = np.concatenate(summaries, axis=1) if len(summaries) > 1 else summaries[0]
    if joined.shape[1] == 1:
        return Columns(*joined[:, 0])
    return Columns(joined[0].min(axis=0), joined[1].max(axis=0), *joined[2:].sum(axis=1))


def survey(rows: Storage) -> Columns:
    """Summarise the columns."""

    def task(start: int, stop: int) -> list[Array]:
        summary = _blank(rows.d)
        loops.survey(rows.data, start, stop, *summary)
        return [summary[:, None]]

    merging = costs.COEFFICIENT * rows.d  # which threads only add to
    return _merged(rows.reduce(task, work=costs.SURVEY * rows.work - merging))


def fill(rows: Storage, source: Array, centre: Array, chosen: Array | None = None) -> Columns:
    """Set the dense ``rows`` to ``source[chosen] − centre``, and summarise them while they are in the cache."""

    def fill_folded(start: int, stop: int, fold: int) -> list[Array]:
        summary = _blank(fold * rows.d)
        shift = np.concatenate([centre] * fold)
        direct = source.dtype == np.float64 and source.flags.c_contiguous and source.flags.aligned and chosen is None
        for first, last in [(start, stop)] if direct else rows.blocks(start, stop, rows.d):
            block = source[first:last] if chosen is None else source[chosen[first:last]]
            block = (block if direct else np.require(block, np.float64, ["C", "A"])).reshape(-1, len(shift))
            block.flags.writeable = False  # one compiled form serves every input
            loops.copy_and_survey(block, shift, rows.matrix[first:last].reshape(block.shape), *summary)
        return [summary.reshape(4, fold, rows.d)]

    def task(start: int, stop: int) -> list[Array]:
        if rows.d >= _SHORT_ROW or rows.stored < _WORTH_FOLDING:
            return fill_folded(start, stop, 1)
        middle = stop - (stop - start) % _FOLD
        return fill_folded(start, middle, _FOLD) + fill_folded(middle, stop, 1)

    return _merged(rows.reduce(task, work=2 * rows.work))


def exact_centres(rows: Storage, columns: Columns) -> Array:
    """The middle of each column that lies far from 0, and 0 for the others.

    Within a factor of two of the centre a subtraction is exact (Sterbenz), so the data lose nothing.
    """
    low, high, total, _ = columns
    far = np.flatnonzero((low <= high) & (((low > 0) & (high < 2 * low)) | ((high < 0) & (low > 2 * high))))
    if rows.sparse:  # only a column with no absent entry qualifies; the sum rules most out cheaply
        far = far[total[far] / np.where(low[far] > 0, low[far], high[far]) >= rows.n * (1 - 1e-6)]
        far = far[np.bincount(rows.matrix.indices, minlength=rows.d)[far] == rows.n] if len(far) else far
    centre = np.zeros(rows.d)
    centre[far] = (low[far] + high[far]) / 2
    return centre


def constant_but_for_rounding(centred: Columns, centre: Array) -> Array:
    """The columns that differ from their centre only in the last few bits, such as a total of shares."""
    moved = np.flatnonzero(centre)
    spread = np.maximum(centred.high[moved], -centred.low[moved])
    return moved[(spread > 0) & (spread <= 16 * EPS * np.abs(centre[moved]))]
