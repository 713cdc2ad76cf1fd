"""LIBLINEAR, in a model file or inside scikit-learn's ``LinearSVC`` and ``solver="liblinear"``.

It minimises ``r(w) + C·Σ sᵢ·lossᵢ`` with no intercept. In its place it appends a constant feature, whose
coefficient is penalised like the others. Several classes are fitted one against the rest.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import scipy.sparse

from convexlin.adapters.claims import AGAINST_THE_REST, FROM_FILE, Claim, Fit, highest_score, require_classes
from convexlin.adapters.parameters import as_table, logistic_problem
from convexlin.adapters.tasks import Task, one_vs_rest, reweighted
from convexlin.linalg import Array
from convexlin.model import Problem, SoftMarginSVM
from convexlin.validation import as_vector, as_weights

Loss = Literal["hinge", "squared_hinge", "logistic", "l1_logistic"]


@dataclass(frozen=True, eq=False, repr=False)
class LiblinearModel:
    """A LIBLINEAR model, with the ``C`` and the ``class_weights`` that its file does not hold.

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

    def __repr__(self) -> str:
        return f"<LiblinearModel: {len(self.classes)} classes, {self.n_features} features, {self.loss} loss>"

    @property
    def n_features(self) -> int:
        """How many features the model has, apart from the constant one."""
        return len(self.w) - (self.bias >= 0)

    def readings(self, X: Any, y: Any, sample_weight: Any) -> Iterator[Fit]:
        """The model against its training data, under each problem that could have produced the file."""
        X = as_table(X)
        n, width = X.shape
        labels, weights = as_vector(y, "y", n), as_weights(sample_weight, n)
        ignored: tuple[str, ...] = ()
        if abs(X[:, self.n_features :]).sum():
            ignored = (f"The model has {self.n_features} features, so the data's later ones are left out.",)
        X = X[:, : self.n_features] if width >= self.n_features else _with_zeros(X, self.n_features)
        for free_bias in (False, True) if self.may_free_bias else (False,):
            fit = self.fit("LIBLINEAR", X, labels, weights, free_bias=free_bias)
            yield dataclasses.replace(fit, departures=fit.departures + ignored, circumstances=FROM_FILE)

    def fit(self, tool: str, X: Any, labels: Array, weights: Array, *, free_bias: bool = False) -> Fit:
        """The model against data of its own width."""
        require_classes(labels, weights, self.classes)
        w, b = (self.w[:-1], self.w[-1]) if free_bias else (self.w, np.zeros(self.w.shape[1]))
        if self.bias >= 0 and not free_bias:
            X = _with_constant(X, self.bias)

        def build(y: Array, weights: Array) -> Problem:
            if self.loss == "hinge" or self.loss == "squared_hinge":
                return SoftMarginSVM(X, y, C=self.C, loss=self.loss, sample_weight=weights, intercept=free_bias)
            return logistic_problem(X, y, weights, self.C, float(self.loss == "l1_logistic"), intercept=free_bias)

        def weigh(y: Array, number: int) -> Array:
            return np.where(y, self.class_weights[number] * weights, weights)

        if len(self.classes) == 2:
            problem = build(labels, reweighted(weights, labels, self.classes, self.class_weights))
            tasks = [Task.on_all_rows(problem, sign=1.0 if self.classes[0] > self.classes[1] else -1.0)]
        else:
            tasks = list(one_vs_rest(build, labels, self.classes, weigh))
        claims = tuple(Claim.linear(task, w[:, number], b[number]) for number, task in enumerate(tasks))
        return Fit(tool, claims, X, X @ w + b, highest_score, tuple(self._departures(free_bias)))

    def _departures(self, free_bias: bool) -> Iterator[str]:
        if self.loss == "squared_hinge":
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


def _with_constant(X: Any, value: float) -> Any:
    column = np.full((X.shape[0], 1), value)
    return scipy.sparse.hstack([X, column], format="csr") if scipy.sparse.issparse(X) else np.hstack([X, column])
