"""Which rows are the same."""

from __future__ import annotations

from typing import Any

import numpy as np

from convexlin.data.distances import distance
from convexlin.data.rows import Rows
from convexlin.linalg import Array
from convexlin.linalg.compiled import compiled, row_entry, row_length

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


@compiled
def _hash(X: Any, i: int, label: float) -> Any:
    mixed = np.float64(label).view(np.uint64)
    for k in range(row_length(X, i)):
        j, x = row_entry(X, i, k)
        bits = np.float64(x).view(np.uint64)
        if x != 0:  # whether a zero is stored, and its sign, make no difference
            mixed += (bits ^ bits >> np.uint64(29) ^ j) * (_MIXER + (j << np.uint64(17)))
    return (mixed ^ mixed >> np.uint64(32)) * _MIXER


@compiled
def _number(X: Any, labels: Array, bits: int, groups: Array, firsts: Array) -> int:
    """A hash table with linear probing."""
    slots, hashes = np.full(1 << bits, -1), np.empty(len(labels), np.uint64)
    count = 0
    for i in range(len(labels)):
        hashes[i] = _hash(X, i, labels[i])
        slot = np.int64(hashes[i] >> np.uint64(64 - bits))
        while slots[slot] >= 0:
            other = slots[slot]
            if hashes[other] == hashes[i] and labels[other] == labels[i] and distance(X, i, X, other, False) == 0:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], firsts[count], groups[i] = i, i, count
            count += 1
        groups[i] = groups[slots[slot]]
    return count


def repeats(rows: Rows, labels: Array) -> tuple[Array, Array]:
    """The first of each set of equal rows with equal ``labels``, and the number of each row's set."""
    groups, firsts = np.empty((2, rows.n), np.intp)
    count = _number(rows.data, 1.0 * labels, (2 * rows.n).bit_length(), groups, firsts)
    return firsts[:count], groups
