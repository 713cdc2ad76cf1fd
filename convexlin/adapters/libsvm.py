"""LIBSVM's answers, in a model file or inside scikit-learn's estimators.

It stores ``rho = −b``, and a coefficient ``θ`` for each support vector. A classifier solves the textbook dual for
each pair of classes, with ``y = +1`` for the class that it lists first. Two types have a scale of their own:

    ν-SVC       θ and b are divided by the margin ρ, so that the scores at the margin are ±1
    one class   θ and b are multiplied by νS, so that 0 ≤ θᵢ ≤ sᵢ
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from convexlin.adapters.claims import Claim
from convexlin.adapters.expansion import Expansion, KernelScorer
from convexlin.adapters.matching import match_rows, not_the_training_data
from convexlin.adapters.parameters import as_dense
from convexlin.adapters.tasks import SVMSetting, Task
from convexlin.kernels import Kernel, Linear, Precomputed
from convexlin.linalg import Array
from convexlin.validation import refuse, require_finite

LARGEST_AUDIT = 30_000_000  # problems times columns; the report holds each problem, with several arrays that wide


def require_room(expansion: Expansion, width: int) -> None:
    """Refuse a model whose report would not fit in memory."""
    count = len(expansion.intercepts)
    if count > 1 and count * width > LARGEST_AUDIT:
        complaint = f"has {count:,} problems of {width:,} columns, whose product is past the limit of {LARGEST_AUDIT:,}"
        raise refuse("fitted", complaint)


class Training(NamedTuple):
    """The rows among which support vectors are sought. ``row_class`` and ``supply`` are as for ``match_rows``."""

    X: Any
    kernel: Kernel
    row_class: Array
    supply: Array
    has_classes: bool

    @classmethod
    def classified(cls, setting: SVMSetting, classes: Array) -> Training:
        numbers = sum(number * (setting.labels == label) for number, label in enumerate(classes))
        return cls(setting.X, setting.kernel, np.where(setting.weights > 0, numbers, -1), setting.weights, True)

    @classmethod
    def unclassified(cls, X: Any, kernel: Kernel, weights: Array, supply: Array) -> Training:
        return cls(X, kernel, np.where(weights > 0, 0, -1), supply, False)

    def rows_of(self, expansion: Expansion, vectors: Any) -> Array:
        """The row of the data that each support vector is."""
        require_finite(self.X, "X")
        if not expansion.counts.sum():
            return np.zeros(0, np.intp)
        demand = np.abs(expansion.coefficients).max(axis=0) if self.has_classes else expansion.coefficients[0]
        return match_rows(vectors, _vector_classes(expansion), demand, self.X, self.row_class, self.supply)

    def require_support(self, expansion: Expansion, rows: Array) -> None:
        """Check row numbers that come without values to match."""
        inside = np.minimum(rows, len(self.row_class) - 1)
        wrong = (rows != inside) | (self.row_class[inside] != _vector_classes(expansion))
        if wrong.any():
            raise not_the_training_data(int(wrong.sum()), len(rows))


def _vector_classes(expansion: Expansion) -> Array:
    return np.repeat(np.arange(len(expansion.counts)), expansion.counts)


@dataclass(frozen=True, eq=False)
class Machine:
    """An expansion whose ``vectors`` are these ``rows`` of the data. A precomputed kernel has no vectors."""

    training: Training
    expansion: Expansion
    rows: Array
    vectors: Any
    stored_w: Array | None = None

    @cached_property
    def w(self) -> Array | None:
        """Under a linear kernel, a row for each score."""
        if self.stored_w is not None or not isinstance(self.training.kernel, Linear):
            return self.stored_w
        return self.expansion.linear_weights(self.vectors)

    def claims(self, tasks: Iterable[Task]) -> tuple[Claim, ...]:
        return tuple(self._claim(number, task) for number, task in enumerate(tasks))

    def _claim(self, number: int, task: Task) -> Claim:
        theta = np.bincount(self.rows, self.expansion.theta(number), self.training.X.shape[0])[task.kept]
        scale = _scale(task, task.sign * theta)
        factor = task.sign / scale
        w, b = theta if self.w is None else self.w[number], float(self.expansion.intercepts[number])
        return Claim(task, factor * w, factor * b, factor * theta, ("w",), scale)

    def decision_values(self) -> Array:
        """The model's scores on every row of the data, a column for each of its problems."""
        X, kernel = self.training.X, self.training.kernel
        if self.w is not None:
            return np.asarray(X @ self.w.T + self.expansion.intercepts)
        if isinstance(kernel, Precomputed) or not len(self.rows):
            return self.expansion.of_values(as_dense(X[:, self.rows]))
        return KernelScorer(self.expansion, kernel, self.vectors)(X)


def _scale(task: Task, theta: Array) -> float:
    """LIBSVM does not store a ν-SVC's margin, but its multipliers summed to ν before it divided them by that."""
    problem, margin = task.problem, task.problem.free_margin
    if margin is None:
        return 1.0
    if margin.is_intercept:
        return float(problem.options["nu"] * problem.weight.sum())
    return float(problem.target @ theta) / margin.reward or 1.0
