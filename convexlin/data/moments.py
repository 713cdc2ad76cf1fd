"""Weighted sums of the rows' outer products, by whichever of three methods suits their number and storage."""

from __future__ import annotations

import numpy as np

from convexlin import costs
from convexlin.data import gram_tiles, loops
from convexlin.data.storage import Storage
from convexlin.linalg import Array

_FEW_ROWS, _LITTLE_WORK = 8, 2000  # below either, the rows are added one by one


def is_scattered(rows: Storage) -> bool:
    """Whether the rows are so sparse that their products are best added entry by entry."""
    return rows.sparse and rows.outer_cost < costs.dense_outer_product(rows.d)


def add_gram(rows: Storage, out: Array, chosen: Array, weights: Array, rough: bool = False) -> None:
    """Add ``Σₘ weights[m]·x̃x̃ᵀ`` over the rows ``chosen[m]`` to the lower triangle of ``out``.

    ``rough`` allows single precision, which is twice as fast.
    """
    scattered = is_scattered(rows)
    work = len(chosen) * rows.outer_cost
    set_up = costs.block_upkeep(len(out)) if scattered else _LITTLE_WORK
    if len(chosen) < _FEW_ROWS or rows.stored < loops.FEW or work < set_up:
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

    out += rows.reduce(task, work=work, count=len(chosen))
