"""How a fit is judged on rows that it has not seen."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.written import Written
from convexlin.model import Problem
from convexlin.validation import as_numbers, refuse

#: From the targets as a loss takes them and the scores, one number for each row. Less is better.
Measure = Callable[[Array, Array], Any]


def as_measure(measure: Any, problem: Problem) -> Measure:
    """What a user's argument means."""
    if callable(measure):
        return partial(_checked, measure)
    if measure == "error" and problem.classes is not None:
        return _misclassified
    if measure != "loss":
        raise refuse("measure", f"must be 'loss', a function of y and f, or 'error' for a classifier, not {measure!r}")
    if problem.free_margin is not None:
        raise refuse("measure", "cannot be the loss of a ν-SVM, which shrinks with w whatever it predicts; use 'error'")
    return partial(_written, problem.loss) if isinstance(problem.loss, Written) else problem.loss.value


def _written(loss: Written, y: Array, f: Array) -> Array:
    """CVXPY's atoms take arrays as constants, and plain arithmetic leaves them arrays."""
    losses = loss.function(y, f)
    return np.asarray(getattr(losses, "value", losses))


def _misclassified(y: Array, f: Array) -> Array:
    return np.asarray(f.argmax(axis=1) != y if f.ndim == 2 else (f >= 0) != (y > 0))


def _checked(measure: Measure, y: Array, f: Array) -> Array:
    values = as_numbers(measure(y, f), "measure")
    if values.shape not in ((), y.shape) or np.isnan(values).any():
        raise refuse("measure", "must return a number for each row, or one for all, and no NaN")
    return np.broadcast_to(values, y.shape)
