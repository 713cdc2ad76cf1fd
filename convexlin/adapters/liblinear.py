"""LIBLINEAR, in a model file or inside scikit-learn's ``LinearSVC``, ``LinearSVR`` and ``solver="liblinear"``.

It minimises ``r(w) + C·Σ sᵢ·lossᵢ`` with no intercept. In its place it appends a constant feature, whose
coefficient is penalised like the others. Several classes are fitted one against the rest. Only its one-class
SVM has a true intercept, and the same scale as LIBSVM's.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy.sparse

from convexlin.adapters.claims import (
    AGAINST_THE_REST,
    FROM_FILE,
    Claim,
    Fit,
    highest_score,
    require_classes,
    require_targets,
)
from convexlin.adapters.linear_svr import linear_svr_problem
from convexlin.adapters.parameters import as_table, logistic_problem
from convexlin.adapters.svm_parameters import liblinear_tasks, linear_svm_problem, with_constant
from convexlin.adapters.tasks import Task
from convexlin.linalg import Array
from convexlin.model import OneClassSVM, Problem
from convexlin.validation import as_vector, as_weights

Loss = Literal[
    "hinge",
    "squared_hinge",
    "logistic",
    "l1_logistic",
    "l1_squared_hinge",
    "epsilon_insensitive",
    "squared_epsilon_insensitive",
    "one_class",
]


@dataclass(frozen=True, eq=False, repr=False)
class LiblinearModel:
    """A LIBLINEAR model, with the options that its file does not hold. A regression and one class have no ``classes``.

    ``w`` has a column per class; of two classes, only the first has one. Where ``bias``, the value of the
    constant feature, is not negative, the last row of ``w`` is its coefficient. ``may_free_bias`` says that
    the solver has an option, which the file does not record, to leave that coefficient unpenalised.
    """

    classes: Array
    loss: Loss
    w: Array
    bias: float
    C: float
    class_weights: Array
    may_free_bias: bool = False
    epsilon: float = 0.0
    nu: float = 0.5
    rho: float = 0.0

    def __repr__(self) -> str:
        classes = f"{len(self.classes)} classes, " if len(self.classes) else ""
        return f"<LiblinearModel: {classes}{self.n_features} features, {self.loss} loss>"

    @property
    def n_features(self) -> int:
        """How many features the model has, apart from the constant one."""
        return len(self.w) - (self.bias >= 0)

    def readings(self, X: Any, y: Any, sample_weight: Any) -> Iterator[Fit]:
        """The model against its training data, under each problem that could have produced the file."""
        X = as_table(X)
        n, width = X.shape
        weights = as_weights(sample_weight, n)
        ignored: tuple[str, ...] = ()
        if abs(X[:, self.n_features :]).sum():
            ignored = (f"The model has {self.n_features} features, so the data's later ones are left out.",)
        X = X[:, : self.n_features] if width >= self.n_features else _with_zeros(X, self.n_features)
        if self.loss == "one_class":
            yield dataclasses.replace(self._one_class(X, weights), departures=ignored, circumstances=FROM_FILE)
            return
        labels = as_vector(require_targets(y), "y", n)
        for free_bias in (False, True) if self.may_free_bias else (False,):
            fit = self.fit("LIBLINEAR", X, labels, weights, free_bias=free_bias)
            yield dataclasses.replace(fit, departures=fit.departures + ignored, circumstances=FROM_FILE)

    def fit(self, tool: str, X: Any, labels: Array, weights: Array, *, free_bias: bool = False) -> Fit:
        """The model against data of its own width."""
        w, b = (self.w[:-1], self.w[-1]) if free_bias else (self.w, np.zeros(self.w.shape[1]))
        if self.bias >= 0 and not free_bias:
            X = with_constant(X, self.bias)

        def build(y: Array, weights: Array) -> Problem:
            l1, loss = self.loss.startswith("l1_"), self.loss.removeprefix("l1_")
            if loss == "logistic":
                return logistic_problem(X, y, weights, self.C, float(l1), intercept=free_bias)
            if loss.endswith("hinge"):
                return linear_svm_problem(X, y, weights, self.C, loss, l1=l1, intercept=free_bias)
            squared = loss.startswith("squared")
            return linear_svr_problem(X, y, weights, self.C, self.epsilon, squared=squared, intercept=free_bias)

        if len(self.classes):
            require_classes(labels, weights, self.classes)
            tasks = list(liblinear_tasks(build, labels, weights, self.classes, self.class_weights))
        else:
            tasks = [Task.on_all_rows(build(labels, weights))]
        claims = tuple(Claim.linear(task, w[:, number], b[number]) for number, task in enumerate(tasks))
        return Fit(tool, claims, X, X @ w + b, highest_score, tuple(self._departures(free_bias)))

    def _one_class(self, X: Any, weights: Array) -> Fit:
        task, scale = Task.on_all_rows(OneClassSVM(X, nu=self.nu, sample_weight=weights)), self.nu * weights.sum()
        claim = Claim(task, self.w[:, 0] / scale, -self.rho / scale, scale=scale)
        return Fit("LIBLINEAR", (claim,), X, X @ self.w - self.rho)

    def _departures(self, free_bias: bool) -> Iterator[str]:
        if self.loss.endswith("squared_hinge"):
            yield "The loss is the squared hinge, where the textbook SVM has the hinge."
        if free_bias:
            yield "The intercept is judged as unpenalised: the fit suits the option -R, which the file does not record."
        elif self.bias >= 0:
            yield (
                f"The intercept is penalised, which shrinks it towards 0: it comes from a constant feature of "
                f"{self.bias:g}, which is the last column of the problem."
            )
        else:
            yield "There is no intercept."
        if len(self.classes) > 2 and self.loss.endswith("logistic"):
            yield AGAINST_THE_REST
        if len(self.classes) > 2 and (self.class_weights != 1).any():
            yield "A class's weight counts only in its own problem; among the rest, its rows have weight 1."


def _with_zeros(X: Any, width: int) -> Any:
    """``X`` widened by columns of zeros, as a sparse matrix, since there may be many."""
    X = scipy.sparse.csr_array(X)
    return scipy.sparse.csr_array((X.data, X.indices, X.indptr), (X.shape[0], width))
