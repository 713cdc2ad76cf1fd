"""Samples that repeat are solved as one, with the sum of their weights."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

import numpy as np

from convexlin.kernels.gram import Gram
from convexlin.linalg import Array, by_row, spread_sample
from convexlin.model import Model, Point

_LEAST_ROWS, _LEAST_KERNEL_ROWS = 5000, 500
_SAMPLED = 8  # times √n rows, among which a table that has each row twice shows about 32 repeats
_TELLING, _KERNEL_TELLING = 48, 4  # repeats among those
_MOST_DISTINCT, _MOST_KERNEL_DISTINCT = 0.5, 0.9  # of the rows


class Merger(NamedTuple):
    """``groups`` gives each sample's row in the ``merged`` problem, and ``shares`` its part of that row's weight."""

    merged: Model
    groups: Array
    shares: Array

    def gather(self, point: Point) -> Point:
        w = self._sums(point.w) if self.merged.gram else point.w
        return dataclasses.replace(point, w=w, theta=self.merged.risk.clip(self._sums(point.theta)))

    def spread(self, point: Point, problem: Model) -> Point:
        """The way back. Each sample gets the same slope."""
        slopes = point.theta / by_row(self.merged.risk.weight, point.theta)
        theta = problem.risk.clip(by_row(problem.risk.weight, slopes) * slopes[self.groups])
        w = by_row(self.shares, point.w) * point.w[self.groups] if self.merged.gram else point.w
        return dataclasses.replace(point, w=w, theta=theta)

    def _sums(self, values: Array) -> Array:
        return np.apply_along_axis(lambda column: np.bincount(self.groups, column), 0, values)


def merger_of(problem: Model) -> Merger | None:
    """``None`` unless a sample of the rows suggests that merging pays, and all of them bear that out."""
    rows, gram = problem.rows, problem.gram
    if problem.loss.hard or problem.offset is not None or rows.n < (_LEAST_KERNEL_ROWS if gram else _LEAST_ROWS):
        return None
    if (gram and gram.supplied is not None) or (not gram and problem.loss.quadratic):  # these take only a few passes
        return None
    chosen = spread_sample(rows.n, int(_SAMPLED * rows.n**0.5))
    direction = np.sqrt(np.arange(2, rows.d + 3) + np.pi) / problem.column_units
    keys = np.sort(rows.take(chosen).scores(direction) + problem.target[chosen])
    if np.count_nonzero(keys[1:] == keys[:-1]) < (_KERNEL_TELLING if gram else _TELLING):
        return None
    from convexlin.data.repeats import repeats

    firsts, groups = repeats(rows, problem.target)
    if len(firsts) > (_MOST_KERNEL_DISTINCT if gram else _MOST_DISTINCT) * rows.n:
        return None
    risk = problem.risk.merged(firsts, groups)
    distinct = rows.take(firsts)
    merged = problem.variant(
        rows=distinct,
        kept=problem.kept[firsts],
        weight=np.bincount(groups, problem.weight),
        target=risk.y,
        risk=risk,
        gram=gram and Gram(gram.kernel, distinct, gram.precision),
    )
    return Merger(merged, groups, problem.risk.weight / risk.weight[groups])
