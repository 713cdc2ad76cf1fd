"""A problem's floats, read through its public attributes alone."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import scipy.sparse

from convexlin.linalg import Array
from convexlin.model import Problem


class Given:
    """``rows`` are those of positive weight, and ``columns`` those that are not zero in all of them.

    The others change neither the objective nor any kernel, and an empty column's coefficient is 0.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.matrix = problem, problem.X
        self.rows = np.flatnonzero(problem.sample_weight)
        counts = (self.matrix != 0)[self.rows].sum(axis=0)
        self.columns, self.stored = np.flatnonzero(counts), int(counts.sum())

    @cached_property
    def X(self) -> Array:
        """Every row, in the ``columns`` that count."""
        matrix = self.matrix[:, self.columns]
        return np.asarray(matrix.toarray() if scipy.sparse.issparse(matrix) else matrix)

    @cached_property
    def y(self) -> Array:
        """The targets, or the labels as +1 and −1."""
        y, classes = self.problem.y, self.problem.classes
        return y if classes is None else np.where(y == classes[-1:], 1.0, -1.0)
