"""Which predictions a fit changes, and how many are too many."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from convexlin.adapters.claims import highest_score
from convexlin.auditing.coefficients import level
from convexlin.linalg import Array, largest
from convexlin.losses import LOG
from convexlin.model import Problem

_FEW = 1e-2  # of the rows
_CHANGED_VALUE = 1e-2  # of a score's unit
_TIE_ABSOLUTE = 1e-12  # of a margin or a logit
_TIE_RELATIVE = 1e-8  # of the largest score, which is as well as a certified optimum is known


def changed_predictions(problem: Problem, theirs: Array, best: Array, unit: float) -> Array:
    """Where two sets of a problem's scores, without its offset, predict otherwise."""
    if not problem.loss.most_classes:
        return np.asarray(~(np.abs(theirs - best) <= _CHANGED_VALUE * unit))
    theirs, best = (level(problem.risk.with_offset(scores)).reshape(len(scores), -1) for scores in (theirs, best))
    return changed_classes(highest_score, theirs / unit, best / unit, float(problem.free_margin is not None))


def what_counts(problem: Problem) -> str:
    """By how much a prediction must move to count as changed, in words."""
    if problem.loss.most_classes:
        return ""
    if problem.risk.in_units_of_y:
        return " by over 1% of the spread of y"
    return " by over 1%" if problem.loss.link is LOG else " by over 0.01 in the score"


def changed_classes(decide: Callable[[Array], Array], theirs: Array, best: Array, least_size: float = 0.0) -> Array:
    """Where two sets of scores give different classes. Where ``best`` is a tie, either of its classes is right.

    Scores that are differences of larger numbers, as those of one class are, have a ``least_size``.
    """
    tie = _TIE_ABSOLUTE + _TIE_RELATIVE * max(largest(best), least_size)
    error = theirs - best
    size = np.abs(error).max(axis=1, keepdims=True)
    tipped = np.where(size <= tie, theirs, best + error * (tie / size))
    return np.asarray(decide(theirs) != decide(tipped))


def are_many(changed: Array) -> bool:
    """One row is never many, since any inexact fit may tip a row that lies beside the boundary."""
    return bool(changed.sum() > max(1, _FEW * len(changed)))
