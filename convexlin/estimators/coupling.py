"""Class probabilities from those of each pair, by the second method of Wu, Lin and Weng, which LIBSVM uses."""

from __future__ import annotations

import numpy as np

from convexlin.adapters.expansion import pairs
from convexlin.linalg import TINY, Array

_ENTRIES = 2**20  # of the systems that are solved at once
_LEAST = 1e-7  # no pair is taken as certain, so that every class keeps some probability


def coupled(first_wins: Array, count: int) -> Array:
    """The ``p`` with ``Σp = 1`` that minimises ``Σᵢ Σⱼ (rⱼᵢ·pᵢ − rᵢⱼ·pⱼ)²``, for each row of pairwise ``r``."""
    out, step = np.empty((len(first_wins), count)), max(_ENTRIES // count**2, 1)
    first, second = pairs(count)
    for top in range(0, len(out), step):
        chances = first_wins[top : top + step].clip(_LEAST, 1 - _LEAST)
        r = np.zeros((len(chances), count, count))
        r[:, first, second], r[:, second, first] = chances, 1 - chances
        Q = -r * r.transpose(0, 2, 1)
        Q[:, range(count), range(count)] = (r * r).sum(axis=1)
        # Q is singular where the pairs agree; adding 11ᵀ mends that, and is a constant where Σp = 1.
        p = np.maximum(np.linalg.solve(Q + 1, np.ones(count)), TINY)
        out[top : top + step] = p / p.sum(axis=1, keepdims=True)
    return out
