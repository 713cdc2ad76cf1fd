"""A fitted estimator with scikit-learn's interface, beside its training data."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from convexlin.adapters import parameters
from convexlin.adapters.claims import Claim, Fit, require_classes
from convexlin.adapters.tasks import Task, without_weightless
from convexlin.adapters.wrappers import answer_of
from convexlin.linalg import Array
from convexlin.validation import as_labels, as_matrix, refuse, require_finite


@dataclass(frozen=True, eq=False)
class Case:
    """``package`` is the one that made the ``estimator``."""

    estimator: Any
    package: str
    X: Any
    y: Any
    weights: Array
    offset: Any = None

    @property
    def own(self) -> bool:
        return self.package == "convexlin"

    @property
    def tool(self) -> str:
        return f"{self.package}'s {type(self.estimator).__name__}"

    def matrix(self) -> Any:
        matrix = parameters.as_table(as_matrix(self.X, "X", self.estimator.n_features_in_))
        require_finite(matrix, "X")
        return matrix

    def labelled(self) -> tuple[Array, Array]:
        """The labels and the sample weights. Our own estimators drop a class that has no weight, and its rows."""
        labels, weights = as_labels(self.y, len(self.weights)), self.weights
        if self.own:
            weights = without_weightless(self.estimator.class_weight, labels, weights)
            require_classes(labels[weights > 0], weights[weights > 0], self.estimator.classes_)
        else:
            require_classes(labels, weights, self.estimator.classes_)
        return labels, weights

    def coefficients(self) -> tuple[Array, Array]:
        """A row of ``w`` and an intercept for each score."""
        w = np.atleast_2d(dense(self.estimator.coef_))
        b = np.broadcast_to(dense(self.estimator.intercept_), len(w))
        require_finite(w, "coef_")
        require_finite(b, "intercept_")
        return w, b

    def scores(self, method: Callable[[Any], Any]) -> Array:
        return np.reshape(answer_of(method, self.X), (len(self.weights), -1))

    def regression(self, X: Any, tasks: Iterable[Task]) -> Fit:
        """The fit of a linear model that has a row of ``coef_`` for each of these tasks."""
        (w, b), tasks = self.coefficients(), list(tasks)
        if len(tasks) != len(w):
            raise refuse("y", f"has {len(tasks)} columns, but the model was fitted on {len(w)}")
        claims = tuple(map(Claim.linear, tasks, w, b))
        return Fit(self.tool, claims, X, self.scores(self.estimator.predict), link=tasks[0].problem.loss.link)


def dense(matrix: Any) -> Array:
    return np.asarray(parameters.as_dense(matrix), dtype=np.float64)


def is_single(matrix: Any) -> bool:
    return bool(getattr(matrix, "dtype", None) == np.float32)


def limit_reached(estimator: Any, limit: int | None) -> str:
    """``max_iter`` in words, if the estimator ran into that ``limit``."""
    steps = getattr(estimator, "n_iter_", None)
    return f"max_iter={limit}" if limit is not None and steps is not None and 0 <= limit <= np.max(steps) else ""


def require_weight(factors: Array) -> Array:
    if not factors.all():
        raise refuse("class_weight", "is 0 for one of the model's classes, which leaves that class no rows to fit")
    return factors
