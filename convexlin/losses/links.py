"""How a score stands for a prediction."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from convexlin.linalg import Array


class Link(NamedTuple):
    """``score`` takes a mean of the targets to the score that predicts it, and ``mean`` is its inverse."""

    name: str
    score: Callable[[Array], Array]
    mean: Callable[[Array], Array]


def _logit(p: Array) -> Array:
    return np.asarray(np.log(p) - np.log1p(-p))


def _sigmoid(f: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -f)))


IDENTITY = Link("identity", np.asarray, np.asarray)
LOG = Link("log", np.log, np.exp)
LOGIT = Link("logit", _logit, _sigmoid)
