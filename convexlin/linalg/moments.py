"""Weighted sums of the rows' outer products, by whichever of three methods suits their number and storage."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from convexlin.linalg import Array, gram_tiles, loops
from convexlin.linalg.threads import in_parts

if TYPE_CHECKING:
    from convexlin.linalg.rows import Rows


def dense_outer_cost(d: int) -> float:
    return 2 * d + d**2 / 10


def is_scattered(rows: Rows) -> bool:
    """Whether the rows are so sparse that their products are best added entry by entry."""
    return rows.sparse and rows.outer_cost < dense_outer_cost(rows.d)


def add_gram(rows: Rows, out: Array, chosen: Array, weights: Array, rough: bool = False) -> None:
    """Add ``Σₘ weights[m]·x̃x̃ᵀ`` over the rows ``chosen[m]`` to the lower triangle of ``out``.

    ``rough`` allows single precision, which is twice as fast.
    """
    scattered = is_scattered(rows)
    work = len(chosen) * rows.outer_cost
    if len(chosen) < 8 or rows.stored < loops.FEW or work < (100 * out.size if scattered else 2000):
        loops.add_outer_products(rows.data, chosen, weights, out)
        return
    if not scattered and weights.min() < 0:
        removed = np.zeros_like(out)
        add_gram(rows, out, chosen[weights > 0], weights[weights > 0])
        add_gram(rows, removed, chosen[weights < 0], -weights[weights < 0])
        out -= removed
        return

    def task(start: int, stop: int) -> Array:
        if not scattered and (rough or rows.d < gram_tiles.WIDEST):
            return gram_tiles.gram(rows.data, rows.d, chosen[start:stop], weights[start:stop], rough)
        part = np.zeros_like(out)
        if scattered:
            loops.add_outer_products(rows.data, chosen[start:stop], weights[start:stop], part)
            return part
        for first, last in rows.blocks(start, stop, 32):
            block = rows.gathered(chosen[first:last], np.sqrt(weights[first:last]))
            part += block.T @ block
        return part

    for part in in_parts(task, len(chosen), work):
        out += part
