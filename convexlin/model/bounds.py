"""Bounds on the coefficients."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from convexlin.frames import ColumnIndex
from convexlin.linalg import Array
from convexlin.validation import refuse


class Bounds(NamedTuple):
    """``lower ≤ w ≤ upper``, with one entry for each column, shaped to broadcast against ``w``.

    A bound's price ``ν`` is positive at the upper bound and negative at the lower: ``Xᵀθ − ν ∈ ∂R(w)``.
    """

    lower: Array
    upper: Array

    @classmethod
    def of(cls, given: Any, columns: ColumnIndex) -> Bounds | None:
        """What a user's argument means; ``None`` if it bounds nothing."""
        if given is None:
            return None
        if isinstance(given, Mapping):
            pairs = {key: _pair(value) for key, value in given.items()}
            given = [{key: pair[side] for key, pair in pairs.items()} for side in (0, 1)]
        lower, upper = _pair(given)
        bounds = cls(columns.spread(lower, "bounds", -np.inf), columns.spread(upper, "bounds", np.inf))
        empty = (bounds.lower > bounds.upper) | np.isposinf(bounds.lower) | np.isneginf(bounds.upper)
        for column in np.flatnonzero(empty)[:1]:
            name = columns.names[column] if columns.names else column
            low, high = bounds.lower.flat[column], bounds.upper.flat[column]
            raise refuse("bounds", f"leave no value for column {name}: they ask for {low:g} ≤ w ≤ {high:g}")
        return bounds if np.isfinite(bounds).any() else None

    def take(self, columns: Array) -> Bounds:
        return Bounds(self.lower[columns], self.upper[columns])

    def clip(self, w: Array) -> Array:
        return np.minimum(np.maximum(w, self.lower), self.upper)

    def priced(self, prices: Array) -> Array:
        """The bound to which each price belongs, and 0 where there is no price."""
        return np.where(prices > 0, self.upper, np.where(prices < 0, self.lower, 0.0))

    def holding(self, w: Array, excess: Array, leeway: Array | float = 0.0) -> Array:
        """The prices that take up an ``excess`` of ``Xᵀθ``, where ``w`` is within ``leeway`` of the bound that way."""
        slack = np.where(excess > 0, self.upper - w, w - self.lower)
        return np.where(slack <= leeway, excess, 0.0)


def _pair(given: Any) -> tuple[Any, Any]:
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise refuse("bounds", f"must be a pair (lower, upper), or a dictionary of pairs by column, not {given!r}")
    return given[0], given[1]
