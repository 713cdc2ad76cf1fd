"""The same problem on some of its rows."""

from __future__ import annotations

from typing import Any, TypeVar

from convexlin.kernels import Precomputed
from convexlin.linalg import Array
from convexlin.linalg.threads import own_threads
from convexlin.model.model import Model
from convexlin.model.training_set import TrainingSet
from convexlin.validation import refuse

AnyModel = TypeVar("AnyModel", bound=Model)


def features(problem: Model, X: Any, rows: Array, training: Array) -> Any:
    """These ``rows`` of ``X = problem.X``, as a fit on the ``training`` rows takes them."""
    return X[rows][:, training] if isinstance(problem.kernel, Precomputed) else X[rows]


def on_samples(problem: AnyModel, X: Any, rows: Array) -> AnyModel:
    """The problem on these ``rows`` of ``X = problem.X``, with their weights and offsets, and all else as it is."""
    part = problem.variant(left_out=None, flattened=None, _with_all_columns=None)
    weights = problem.sample_weight[rows]
    with own_threads():
        TrainingSet.__init__(part, features(problem, X, rows, rows), weights, problem.intercept, problem.kernel)
        part._set(header=problem.header, offset=None if problem.offset is None else problem.offset[rows])
        part._read_targets(problem.y[rows])
        if part.score_shape != problem.score_shape:
            raise refuse("y", "lacks one of its classes in these rows")
        part._set(risk=part._risk())
    if part.gram is not None and problem.gram is not None:
        part.gram.precision = problem.gram.precision  # X has been widened to float64 since
    if problem.constraints is not None:
        part._set(centred_constraints=problem.constraints.centred(part.centre))
    return part
