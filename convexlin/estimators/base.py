"""What the estimators share: scikit-learn's rules for input, and the solving of a fit's problems."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from scipy.special import log_expit, log_softmax
from sklearn import exceptions
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import column_or_1d, validate_data

from convexlin.adapters.parameters import as_dense
from convexlin.adapters.tasks import Task, without_weightless
from convexlin.api import solve
from convexlin.errors import ConvexlinError, InvalidProblemError
from convexlin.frames import Header, header_of, in_fitted_order
from convexlin.linalg import Array
from convexlin.multiclass import said_of, solve_each
from convexlin.prediction import Scorer
from convexlin.solution import Solution
from convexlin.validation import as_labels, refuse, require_finite, require_unmasked
from convexlin.verifier import Certificate

_BATCH = 32  # problems held at once; a hundred classes make 4,950 pairs, each with its own rows


class NotFittedError(ConvexlinError, exceptions.NotFittedError):  # type: ignore[misc]
    """An estimator was used before ``fit``."""


class _InputTypeError(InvalidProblemError, TypeError):
    """Bad input for which scikit-learn's users expect a ``TypeError``."""


@contextmanager
def checking(argument: str) -> Iterator[None]:
    """Raise scikit-learn's complaints about an argument as our own."""
    try:
        yield
    except (ValueError, TypeError) as error:
        kind = InvalidProblemError if isinstance(error, ValueError) else _InputTypeError
        raise kind(str(error), argument=argument) from error


def one_column(y: Any) -> Any:
    """Targets without an index. A matrix of one column passes with scikit-learn's warning."""
    if getattr(y, "ndim", 0) == 1:
        return np.asarray(y)
    with checking("y"):
        flat = column_or_1d(y, warn=True)
    return y if isinstance(y, list) else flat  # only the list still shows a NaN among strings


def _is_plain(X: Any) -> bool:
    """Whether this is a non-empty array or CSR matrix of floats."""
    usual = type(X) is np.ndarray or (scipy.sparse.issparse(X) and X.format == "csr")
    return bool(usual and X.ndim == 2 and all(X.shape) and X.dtype.kind == "f")


class Estimator(BaseEstimator):  # type: ignore[misc]
    """A fitted one keeps its coefficients and certificates, and no training data but an SVM's support vectors."""

    #: The scikit-learn class whose attributes this one has, by which the audit knows it.
    _mirrors: ClassVar[str]
    _header = Header()

    certificates_: tuple[Certificate, ...]
    n_features_in_: int
    coef_: Any
    intercept_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "certificates_")

    @property
    def certificate_(self) -> Certificate:
        """The fit's certificate; of a fit with several problems, the one with the largest relative gap."""
        self._require_fitted()
        return max(self.certificates_, key=lambda certificate: certificate.relative_gap)

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep the ``locals()`` of ``__init__`` as they are, which is all that scikit-learn lets it do."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    def _takes_kernel_values(self) -> bool:
        return False

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _forget(self) -> None:
        """Forget the last fit, so that a fit that fails leaves no model behind to pass for its result."""
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)

    def _begin_fit(self, y: Any) -> None:
        self._forget()
        if y is None:
            raise refuse(type(self).__name__, "requires y to be passed, but the target y is None")
        require_unmasked(y, "y")

    def _read_X(self, X: Any, *, reset: bool = False) -> Any:
        """An array or sparse matrix with the columns of the fit. NaN is left for the pass that reads the values."""
        if not reset:
            self._require_fitted()
        require_unmasked(X, "X")
        if reset:
            self._header = Header() if self._takes_kernel_values() else header_of(X)
        elif not hasattr(self, "feature_names_in_"):
            X = in_fitted_order(X, self._header, self.n_features_in_)  # scikit-learn checks only names that are text
        # scikit-learn's checks take longer than a small prediction, so data that plainly pass them skip them.
        names = getattr(self, "feature_names_in_", None)
        if names is None or header_of(X).names == tuple(names):
            matrix = X if names is None else np.asarray(X)
            if _is_plain(matrix) and (reset or matrix.shape[1] == self.n_features_in_):
                if reset:
                    self.n_features_in_ = matrix.shape[1]
                return matrix
        with checking("X"):
            return validate_data(self, X, reset=reset, accept_sparse=["csr", "csc", "coo"], ensure_all_finite=False)

    def _linear_scores(self, X: Any) -> Array:
        """``X·coef_ᵀ + intercept_``, from the attributes as they are now."""
        if not scipy.sparse.issparse(self.coef_):
            return Scorer(self.coef_.T, self.intercept_)(X)
        require_finite(X, "X")
        return np.asarray(as_dense(X @ self.coef_.T) + self.intercept_)


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """An estimator whose ``y`` holds labels."""

    class_weight: Any

    def _read_classes(self, y: Any, weights: Array) -> tuple[Array, Array, Array]:
        """The labels, the classes that have any weight, and the weights. What has none counts as absent."""
        labels = as_labels(one_column(y), len(weights))
        weights = without_weightless(self.class_weight, labels, weights)
        classes = np.unique(labels if weights.all() else labels[weights > 0])
        if classes.dtype.kind in "fc" and (classes != classes.real.round()).any():
            raise InvalidProblemError("Unknown label type: y is continuous, where classes are needed.", argument="y")
        if len(classes) < 2:
            raise refuse("y", f"has {'1 class' if len(classes) else '0 classes'} with any weight; two are needed")
        return labels, classes, weights


class ScoringClassifier(Classifier):
    """A classifier whose ``decision_function`` gives one score for two classes, and one for each of more."""

    classes_: Array

    def predict(self, X: Any) -> Array:
        """The class with the highest score; of equal ones, the first."""
        scores = self.decision_function(X)
        return self.classes_.take(scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).view(np.uint8))

    def _probabilities(self, X: Any) -> Array:
        from convexlin.linalg.probabilities import both_classes, softmax

        logits = self._logits(X)
        return both_classes(logits) if logits.ndim == 1 else softmax(logits)

    def _log_probabilities(self, X: Any) -> Array:
        logits = self._logits(X)
        if logits.ndim == 1:
            return np.column_stack([log_expit(-logits), log_expit(logits)])
        return np.asarray(log_softmax(logits, axis=1))

    def _logits(self, X: Any) -> Array:
        """Against the rest, each class's own probability is scaled so that a row sums to 1."""
        scores = self.decision_function(X)
        return np.asarray(log_expit(scores) if self._is_against_the_rest() else scores)

    def _is_against_the_rest(self) -> bool:
        return len(self.certificates_) > 1


class LinearClassifier(ScoringClassifier):
    """One that predicts from ``coef_`` and ``intercept_``."""

    def decision_function(self, X: Any) -> Array:
        """One score, positive for the second class; or a column of scores for each of more than two."""
        scores = self._linear_scores(self._read_X(X))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def sparsify(self) -> Self:
        """Store ``coef_`` as a sparse matrix."""
        self._require_fitted()
        self.coef_ = scipy.sparse.csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Store ``coef_`` as an array again."""
        self._require_fitted()
        self.coef_ = as_dense(self.coef_)
        return self


def solved(tasks: Iterable[Task]) -> Iterator[tuple[Task, Solution]]:
    """Each task with its certified solution."""
    remaining = iter(tasks)
    while batch := list(itertools.islice(remaining, _BATCH)):
        problems, names = [task.problem for task in batch], [task.name for task in batch]
        fits = map(_solved_in_cvxpy, batch) if problems[0].is_open else solve_each(problems, names)
        yield from zip(batch, fits, strict=True)


def _solved_in_cvxpy(task: Task) -> Solution:
    with said_of(task.name):
        return solve(task.problem)
