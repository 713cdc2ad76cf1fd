"""Any loss, penalty, bounds and side constraints, as an estimator."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from typing import Any, Self

import numpy as np
from joblib import wrap_non_picklable_objects
from sklearn.base import RegressorMixin
from sklearn.utils.metaestimators import available_if

from convexlin import losses
from convexlin.adapters.composed import composed_tasks
from convexlin.adapters.parameters import read_weights
from convexlin.api import point_of
from convexlin.estimators.base import ScoringClassifier, one_column, solved
from convexlin.estimators.kernel_base import KernelEstimator
from convexlin.linalg import Array
from convexlin.penalties import ElasticNet
from convexlin.prediction import Scorer
from convexlin.solution import Solution
from convexlin.validation import refuse

_PARTS = "loss", "penalty", "kernel"


def _fields(part: Any) -> dict[str, Any]:
    names = [field.name for field in dataclasses.fields(part)] if dataclasses.is_dataclass(part) else []
    return {name: getattr(part, name, None) for name in names if not name.startswith("_")}


def _scorer_of(fits: list[Solution]) -> Scorer:
    """Several fits have a column of scores each."""
    if len(fits) == 1:
        return fits[0].scorer
    if fits[0].w is not None:
        return Scorer(np.column_stack([fit.scorer.coefficients for fit in fits]), np.array([fit.b for fit in fits]))
    return Scorer.of_several(fits[0].problem, [point_of(fit.problem, fit, "fit") for fit in fits])


class _Composed(KernelEstimator):
    """The parts are immutable, so a nested parameter such as ``penalty__l1`` is set by replacing its part."""

    loss: Any
    penalty: Any
    subject_to: Any

    def _part(self, name: str) -> Any:
        part = getattr(self, name)
        return ElasticNet() if name == "penalty" and part in (None, "auto") else part

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters; if ``deep``, also the fields of the loss, the penalty and the kernel."""
        parts = _PARTS if deep else ()
        nested = {f"{name}__{key}": value for name in parts for key, value in _fields(getattr(self, name)).items()}
        return dict(super().get_params(deep=False)) | nested

    def set_params(self, **params: Any) -> Self:
        """Set parameters, nested ones last. A field of a penalty that was not given is set on ``ElasticNet()``."""
        nested: dict[str, dict[str, Any]] = defaultdict(dict)
        for key in list(params):
            name, _, field = key.partition("__")
            if name in _PARTS and field:
                nested[name][field] = params.pop(key)
        super().set_params(**params)
        for name, changes in nested.items():
            part = self._part(name)
            for field in changes.keys() - _fields(part).keys():
                raise refuse(f"{name}__{field}", f"is not a parameter, since {name} is {part!r}")
            if any(value is not getattr(part, field) for field, value in changes.items()):
                setattr(self, name, dataclasses.replace(part, **changes))
        return self

    def __getstate__(self) -> dict[str, Any]:
        """Constraints and a loss in CVXPY are mostly a ``lambda``, which ``pickle`` cannot write by itself."""
        state = dict(super().__getstate__())
        for name in "subject_to", "loss":
            if callable(state[name]):
                state[name] = wrap_non_picklable_objects(state[name], keep_wrapper=False)
        return state

    def _solve(self, given: Any, X: Any, y: Any, weights: Array) -> None:
        """``X`` is what was ``given``, without the names by which bounds and constraints may list its columns."""
        fits = [fit for _, fit in solved(composed_tasks(self, given if self._header.names else X, y, weights))]
        first, self._scorer = fits[0], _scorer_of(fits)
        self._link, self.prices_ = first.link, first.prices if len(fits) == 1 else tuple(fit.prices for fit in fits)
        if first.w is not None:
            self.coef_ = self._scorer.coefficients.T.copy()
        self.intercept_ = np.array(self._scorer.b)[()]
        self.certificates_ = tuple(fit.certificate for fit in fits)

    def _scores(self, X: Any) -> Array:
        X = self._read_X(X)
        return self._linear_scores(X) if hasattr(self, "coef_") else self._scorer(X)


class ConvexRegressor(RegressorMixin, _Composed):  # type: ignore[misc]
    """``Model`` under a loss for numbers, by default ``Squared()``. ``subject_to`` is the function for that method.

    >>> from convexlin.estimators import ConvexRegressor
    >>> ordered = ConvexRegressor(subject_to=lambda w, b: [w[0] <= w[1]], fit_intercept=False)
    >>> ordered.fit([[1, 0], [0, 1]], [3, 1]).coef_.round(9).tolist()
    [2.0, 2.0]
    """

    _mirrors = "ConvexRegressor"

    def __init__(
        self, loss: Any = None, penalty: Any = None, *, bounds: Any = None, subject_to: Any = None,
        kernel: Any = None, fit_intercept: bool = True,
    ) -> None:  # fmt: skip
        self._store(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = getattr(self.loss, "link", None) is losses.LOG
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the certified optimum, or raise the error that says why there is none."""
        self._begin_fit(y)
        matrix = self._read_X(X, reset=True)
        self._solve(X, matrix, one_column(y), read_weights(sample_weight, matrix.shape[0]))
        return self

    def predict(self, X: Any) -> Array:
        """The fitted means or quantiles."""
        scores = self._scores(X)
        return self._link.mean(scores)


class ConvexClassifier(ScoringClassifier, _Composed):
    """``Model`` under a loss for classes: by default ``Logistic()``, or ``Softmax()`` for more than two.

    A loss for two classes fits each of more against the rest. ``penalty="auto"`` is the ridge ``l2 = 1/Σs`` that
    ``LogisticRegression`` has by default, and ``None`` is no penalty.
    """

    _mirrors = "ConvexClassifier"

    def __init__(
        self, loss: Any = None, penalty: Any = "auto", *, bounds: Any = None, subject_to: Any = None,
        kernel: Any = None, fit_intercept: bool = True, class_weight: Any = None,
    ) -> None:  # fmt: skip
        self._store(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the certified optimum of every problem, or raise the error that says why one has none."""
        self._begin_fit(y)
        matrix = self._read_X(X, reset=True)
        labels, classes, weights = self._read_classes(y, read_weights(sample_weight, matrix.shape[0]))
        self._solve(X, matrix, labels, weights)
        self.classes_, self.intercept_ = classes, np.atleast_1d(self.intercept_)
        if hasattr(self, "coef_"):
            self.coef_ = np.atleast_2d(self.coef_)
        return self

    def decision_function(self, X: Any) -> Array:
        """One score, positive for the second class; or a column of scores for each of more than two."""
        scores = self._scores(X)
        scores = scores.reshape(len(scores), -1)
        if len(self.classes_) > 2:
            return scores
        return scores[:, 0] if scores.shape[1] == 1 else np.asarray(scores[:, 1] - scores[:, 0])

    def _has_probabilities(self) -> bool:
        return (
            self.loss is None or isinstance(self.loss, losses.Softmax) or getattr(self.loss, "link", 0) is losses.LOGIT
        )

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """One probability per class, in the order of ``classes_``."""
        return self._probabilities(X)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of the probabilities."""
        return self._log_probabilities(X)
