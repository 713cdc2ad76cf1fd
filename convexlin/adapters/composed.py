"""The problems of ``ConvexRegressor`` and ``ConvexClassifier``, whose parameters are those of ``Model``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from convexlin import losses
from convexlin.adapters.parameters import read_intercept, summed_penalty
from convexlin.adapters.tasks import Task, class_factors, one_vs_rest, reweighted
from convexlin.linalg import Array
from convexlin.model import Model, Problem
from convexlin.penalties import ElasticNet
from convexlin.validation import refuse


def composed_tasks(estimator: Any, X: Any, y: Array, weights: Array) -> Iterator[Task]:
    """One problem; or, for a loss of two classes and a ``y`` of more, one for each class against the rest."""
    classifies = hasattr(estimator, "class_weight")
    classes = np.unique(y[weights > 0]) if classifies else np.empty(0)
    if classifies:
        weights = reweighted(weights, y, classes, class_factors(estimator.class_weight, classes, y, weights))
    loss, penalty = estimator.loss, estimator.penalty
    if loss is None:
        loss = losses.Softmax() if len(classes) > 2 else losses.Logistic() if classifies else losses.Squared()
    if isinstance(loss, losses.Loss) and bool(loss.most_classes) != classifies:
        other = "ConvexRegressor" if classifies else "ConvexClassifier"
        raise refuse("loss", f"is {loss.name}, which takes {'numbers' if classifies else 'classes'}; use {other}")
    if isinstance(penalty, str) and penalty == "auto":
        penalty = ElasticNet(**summed_penalty(1.0, 0.0, weights))
    options = {"kernel": estimator.kernel, "bounds": estimator.bounds, "intercept": read_intercept(estimator)}

    def build(y: Array, weights: Array) -> Problem:
        problem = Model(X, y, loss=loss, penalty=penalty, sample_weight=weights, **options)
        return problem if estimator.subject_to is None else problem.subject_to(estimator.subject_to)

    if classifies and not isinstance(loss, losses.Loss):  # one in CVXPY takes numbers, so it is given −1 and +1
        for label in classes[1:].tolist() if len(classes) == 2 else classes.tolist():
            signs = np.where(y == label, 1.0, -1.0)
            yield Task.on_all_rows(build(signs, weights), f"Class {label!r} against the rest")
    elif len(classes) > getattr(loss, "most_classes", np.inf):
        yield from one_vs_rest(build, y, classes, lambda *_: weights)
    else:
        yield Task.on_all_rows(build(y, weights))
