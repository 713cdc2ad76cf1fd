"""A model of LIBSVM's own, of any of its five types."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.adapters import nu_svr
from convexlin.adapters.claims import EIGHT_DIGITS, FROM_FILE, Fit, require_classes, require_targets
from convexlin.adapters.expansion import Expansion, votes
from convexlin.adapters.libsvm import Machine, Training, require_room
from convexlin.adapters.parameters import as_dense, as_table
from convexlin.adapters.tasks import SVMSetting, Task, reweighted
from convexlin.errors import InvalidProblemError
from convexlin.kernels import Kernel, Precomputed
from convexlin.linalg import Array
from convexlin.model import SVR, OneClassSVM
from convexlin.validation import as_vector, as_weights, refuse


@dataclass(frozen=True, eq=False, repr=False)
class LibsvmModel:
    """A LIBSVM model file, with the options that the file does not hold. ``kind`` is its ``svm_type``.

    A regression and a one-class model have no ``classes``. The columns of ``vectors`` are the file's feature numbers.
    Under a precomputed kernel, column 0 holds each vector's row number, counted from 1.
    """

    classes: Array
    kernel: Kernel
    vectors: Any
    expansion: Expansion
    C: float
    class_weights: Array
    kind: str = "c_svc"
    nu: float | None = None
    epsilon: float = 0.0

    def __repr__(self) -> str:
        what = f"{len(self.classes)} classes" if len(self.classes) else self.kind
        return f"<LibsvmModel: {what}, {self.vectors.shape[0]} support vectors, {self.kernel}>"

    def readings(self, X: Any, y: Any, sample_weight: Any) -> Iterator[Fit]:
        """The model against its training data."""
        X = as_table(X)
        require_room(self.expansion, X.shape[1])
        if isinstance(self.kernel, Precomputed):
            X = _gram_matrix(X)
        training, tasks = self._problems(X, y, as_weights(sample_weight, X.shape[0]))
        machine, count = self._locate(training), len(self.classes)
        yield Fit(
            "LIBSVM",
            machine.claims(tasks),
            X,
            machine.decision_values(),
            lambda scores: votes(scores, count).argmax(axis=1),
            (nu_svr.DEPARTURE,) if self.kind == "nu_svr" else (),
            replace(FROM_FILE, single_cache=True),
            by_signs=True,
        ).reproduced(EIGHT_DIGITS, " (the file rounds its support vectors to 8 digits)")

    def _problems(self, X: Any, y: Any, weights: Array) -> tuple[Training, Iterator[Task]]:
        if self.kind != "one_class":
            y = as_vector(require_targets(y), "y", len(weights))
        if not len(self.classes):
            training = Training.unclassified(X, self.kernel, weights, weights if self.kind == "one_class" else y)
            return training, self._single_task(X, y, weights)
        weights = reweighted(weights, y, self.classes, self.class_weights)
        require_classes(y, weights, self.classes)
        setting = SVMSetting(X, y, weights, self.C, self.kernel, self.nu)
        return Training.classified(setting, self.classes), setting.one_vs_one(self.classes)

    def _single_task(self, X: Any, y: Any, weights: Array) -> Iterator[Task]:
        if self.kind == "one_class":
            assert self.nu is not None
            yield Task.on_all_rows(OneClassSVM(X, nu=self.nu, kernel=self.kernel, sample_weight=weights))
            return
        problem = SVR(X, y, C=self.C, epsilon=self.epsilon, kernel=self.kernel, sample_weight=weights)
        yield Task.on_all_rows(
            problem if self.nu is None else nu_svr.at_optimal_width(problem, self.nu, self.expansion.intercepts[0])
        )

    def _locate(self, training: Training) -> Machine:
        """The support vectors' rows, and the vectors in the data's columns."""
        if isinstance(self.kernel, Precomputed):
            rows = self.vectors.data.astype(np.intp) - 1
            training.require_support(self.expansion, rows)
            return Machine(training, self.expansion, rows, None)
        X, errors = training.X, []
        for first in (1, 0):  # features are numbered from 1, but LIBSVM also takes data that start at 0
            try:
                vectors = self._columns(first, X.shape[1])
                rows = training.rows_of(self.expansion, vectors)
                return Machine(
                    training, self.expansion, rows, vectors if scipy.sparse.issparse(X) else vectors.toarray()
                )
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
