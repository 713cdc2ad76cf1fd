"""Which predictions a fit changes, and how many are too many."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from convexlin.linalg import Array, largest

_FEW = 1e-2  # of the rows
_TIE_ABSOLUTE = 1e-12  # of a margin or a logit
_TIE_RELATIVE = 1e-8  # of the largest score, which is as well as a certified optimum is known


def changed_classes(decide: Callable[[Array], Array], theirs: Array, best: Array) -> Array:
    """Where two sets of scores give different classes. Where ``best`` is a tie, either of its classes is right."""
    tie = _TIE_ABSOLUTE + _TIE_RELATIVE * largest(best)
    error = theirs - best
    size = np.abs(error).max(axis=1, keepdims=True)
    tipped = np.where(size <= tie, theirs, best + error * (tie / size))
    return np.asarray(decide(theirs) != decide(tipped))


def are_many(changed: Array) -> bool:
    """One row is never many, since any inexact fit may tip a row that lies beside the boundary."""
    return bool(changed.sum() > max(1, _FEW * len(changed)))
