"""LIBSVM's C-SVC, in a model file or inside scikit-learn's ``SVC``.

It solves the textbook dual for each pair of classes, with ``0 ≤ αᵢ ≤ C·(class weight)·sᵢ``. It stores ``yᵢαᵢ``
with ``y = +1`` for the class that it lists first, and ``rho = −b``.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.adapters.claims import EIGHT_DIGITS, FROM_FILE, Claim, Fit, require_classes
from convexlin.adapters.expansion import Expansion, KernelScorer, votes
from convexlin.adapters.matching import match_rows, not_the_training_data
from convexlin.adapters.parameters import as_dense, as_table
from convexlin.adapters.tasks import SVMSetting, Task, reweighted
from convexlin.errors import InvalidProblemError
from convexlin.kernels import Kernel, Linear, Precomputed
from convexlin.linalg import Array
from convexlin.validation import as_vector, as_weights, refuse, require_finite

LARGEST_AUDIT = 30_000_000  # problems times columns; the report holds each problem, with several arrays that wide


def require_room(expansion: Expansion, width: int) -> None:
    """Refuse a model whose report would not fit in memory."""
    count = len(expansion.intercepts)
    if count > 1 and count * width > LARGEST_AUDIT:
        complaint = f"has {count:,} problems of {width:,} columns, whose product is past the limit of {LARGEST_AUDIT:,}"
        raise refuse("fitted", complaint)


def support_rows(setting: SVMSetting, classes: Array, expansion: Expansion, vectors: Any) -> Array:
    """The row of the data that each support vector is."""
    require_finite(setting.X, "X")
    row_class = sum(number * (setting.labels == label) for number, label in enumerate(classes))
    vector_class = np.repeat(np.arange(len(classes)), expansion.counts)
    demand = np.abs(expansion.coefficients).max(axis=0)
    return match_rows(vectors, vector_class, demand, setting.X, np.asarray(row_class), setting.weights)


def require_support(setting: SVMSetting, classes: Array, expansion: Expansion, rows: Array) -> None:
    """Check row numbers that come without values to match."""
    inside = np.minimum(rows, len(setting.labels) - 1)
    wrong = (rows != inside) | (setting.labels[inside] != np.repeat(classes, expansion.counts))
    wrong |= setting.weights[inside] == 0
    if wrong.any():
        raise not_the_training_data(int(wrong.sum()), len(rows))


def svm_claims(tasks: Iterable[Task], expansion: Expansion, rows: Array, n: int, w: Array | None) -> Iterator[Claim]:
    """From an expansion whose vectors are these ``rows`` of ``n``. A linear kernel has a row of ``w`` per task."""
    for number, task in enumerate(tasks):
        theta = np.bincount(rows, task.sign * expansion.theta(number), n)[task.kept]
        own_w = theta if w is None else task.sign * w[number]
        yield Claim(task, own_w, task.sign * float(expansion.intercepts[number]), task.problem.target * theta)


def decision_values(setting: SVMSetting, expansion: Expansion, rows: Array, vectors: Any, w: Array | None) -> Array:
    """The model's scores on every row of the data, a column for each of its problems."""
    if w is not None:
        return np.asarray(setting.X @ w.T + expansion.intercepts)
    if isinstance(setting.kernel, Precomputed) or not len(rows):
        return expansion.of_values(as_dense(setting.X[:, rows]))
    return KernelScorer(expansion, setting.kernel, vectors)(setting.X)


@dataclass(frozen=True, eq=False, repr=False)
class LibsvmModel:
    """A LIBSVM model file, with the ``C`` and the ``class_weights`` that the file does not hold.

    The columns of ``vectors`` are the file's feature numbers. Under a precomputed kernel, column 0 holds each
    vector's row number, counted from 1.
    """

    classes: Array
    kernel: Kernel
    vectors: Any
    expansion: Expansion
    C: float
    class_weights: Array

    def __repr__(self) -> str:
        return f"<LibsvmModel: {len(self.classes)} classes, {self.vectors.shape[0]} support vectors, {self.kernel}>"

    def readings(self, X: Any, y: Any, sample_weight: Any) -> Iterator[Fit]:
        """The model against its training data."""
        X = as_table(X)
        n, count = X.shape[0], len(self.classes)
        require_room(self.expansion, X.shape[1])
        if isinstance(self.kernel, Precomputed):
            X = _gram_matrix(X)
        labels, weights = as_vector(y, "y", n), as_weights(sample_weight, n)
        weights = reweighted(weights, labels, self.classes, self.class_weights)
        require_classes(labels, weights, self.classes)
        setting = SVMSetting(X, labels, weights, self.C, self.kernel)
        if isinstance(self.kernel, Precomputed):
            rows, vectors = self.vectors.data.astype(np.intp) - 1, None
            require_support(setting, self.classes, self.expansion, rows)
        else:
            rows, vectors = self._locate(setting)
        w = self.expansion.linear_weights(vectors) if isinstance(self.kernel, Linear) else None
        yield Fit(
            "LIBSVM",
            tuple(svm_claims(setting.one_vs_one(self.classes), self.expansion, rows, n, w)),
            X,
            decision_values(setting, self.expansion, rows, vectors, w),
            lambda scores: votes(scores, count).argmax(axis=1),
            circumstances=FROM_FILE,
        ).reproduced(EIGHT_DIGITS, " (the file rounds its support vectors to 8 digits)")

    def _locate(self, setting: SVMSetting) -> tuple[Array, Any]:
        """The support vectors' rows, and the vectors in the data's columns."""
        X, errors = setting.X, []
        for first in (1, 0):  # features are numbered from 1, but LIBSVM also takes data that start at 0
            try:
                vectors = self._columns(first, X.shape[1])
                rows = support_rows(setting, self.classes, self.expansion, vectors)
                return rows, vectors if scipy.sparse.issparse(X) else vectors.toarray()
            except InvalidProblemError as error:
                errors.append(error)
        raise errors[0]

    def _columns(self, first: int, width: int) -> Any:
        """The vectors with as many columns as the data, whose first column is feature number ``first``."""
        vectors, columns = self.vectors, self.vectors.indices - first
        if len(outside := vectors.indices[(columns < 0) | (columns >= width)]):
            raise refuse("X", f"has features 1 to {width}, but a support vector uses feature {outside[0]}")
        return scipy.sparse.csr_array((vectors.data, columns, vectors.indptr), (vectors.shape[0], width))


def _gram_matrix(X: Any) -> Array:
    """LIBSVM's data for a precomputed kernel start with a column of row numbers."""
    X = as_dense(X)
    numbered = X.shape[1] == len(X) + 1 and np.array_equal(X[:, 0], np.arange(1, len(X) + 1))
    return np.asarray(X[:, 1:] if numbered else X)
