"""The support vector classifier."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import scipy.sparse
from scipy.special import expit, log_expit, softmax
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from convexlin.adapters import parameters
from convexlin.adapters.expansion import KernelScorer, votes
from convexlin.adapters.tasks import Task, class_factors, reweighted
from convexlin.calibration import calibrate
from convexlin.estimators.base import Classifier, NotFittedError, checking, solved
from convexlin.estimators.coupling import coupled
from convexlin.estimators.machines import Machine, gathered
from convexlin.kernels import Kernel, Linear, Precomputed
from convexlin.linalg import TINY, Array
from convexlin.validation import as_flag, as_number, refuse, require_finite, require_unmasked

_SCORES_AT_ONCE = 2**22  # predict needs a score for each pair of classes, but not for all rows at once


class SVC(Classifier):
    """Minimise ``‖w‖²/2 + C·Σ sᵢξᵢ`` for each pair of classes. ``C=np.inf`` is a true hard margin.

    ``kernel`` is one of scikit-learn's names, a function, or a kernel from ``convexlin.kernels``.
    ``multi_class="ovr"`` fits each class against the rest instead. ``random_state`` draws the folds for
    ``probability=True``. ``shrinking``, ``tol``, ``cache_size``, ``verbose`` and ``max_iter`` are inert.
    """

    _mirrors = "SVC"

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        multi_class: str = "ovo",
    ) -> None:
        self.C, self.kernel, self.degree, self.gamma, self.coef0 = C, kernel, degree, gamma, coef0
        self.class_weight, self.multi_class = class_weight, multi_class
        self.probability, self.random_state = probability, random_state
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties
        self.shrinking, self.tol, self.cache_size = shrinking, tol, cache_size
        self.verbose, self.max_iter = verbose, max_iter

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._takes_kernel_values()
        return tags

    def _takes_kernel_values(self) -> bool:
        return self.kernel == "precomputed" or isinstance(self.kernel, Precomputed)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the certified optimum of every problem, or raise the error that says why one has none."""
        self._begin_fit(y)
        pairwise, calibrated = parameters.is_pairwise(self), self._wants_probabilities()
        self._require_consistent_output(pairwise)
        self._function = self.kernel if callable(self.kernel) and not isinstance(self.kernel, Kernel) else None
        if self._function:
            require_unmasked(X, "X")
        else:
            X = self._read_X(X, reset=True)
        labels, classes, weights = self._read_classes(
            y, parameters.read_weights(sample_weight, parameters.count_rows(X))
        )
        factors = class_factors(self.class_weight, classes, labels, weights)
        self._gamma = _gamma(self.gamma, X, weights) if self.kernel in ("rbf", "poly", "sigmoid") else 0.0
        setting = parameters.svc_setting(self, X, labels, reweighted(weights, labels, classes, factors), self._gamma)

        tasks = parameters.svc_tasks(self, setting, classes)
        if calibrated:
            machines, sigmoids = zip(*map(self._calibrated, tasks), strict=True)
            self.probA_, self.probB_ = np.transpose(sigmoids)
            if len(classes) == 2:  # scikit-learn turns the score round to the second class, but not the sigmoid
                self.probB_ = -self.probB_
        else:
            machines = tuple(Machine.of(task, solution) for task, solution in solved(tasks))
            self.probA_, self.probB_ = np.empty((2, 0))
        support, self._expansion = gathered(machines, labels, classes, pairwise)
        self._keep_vectors(X, setting.X, setting.kernel, support)
        if isinstance(setting.kernel, Linear):
            rows = [machine.w for machine in machines]
            self.coef_ = scipy.sparse.vstack(rows) if scipy.sparse.issparse(X) else np.vstack(rows)
        self.classes_, self.class_weight_, self.support_ = classes, factors, support.astype(np.int32)
        self.n_support_, self.dual_coef_ = self._expansion.counts, self._expansion.coefficients
        if scipy.sparse.issparse(self.support_vectors_):
            self.dual_coef_ = scipy.sparse.csr_matrix(self.dual_coef_)
        self.intercept_, self.shape_fit_ = self._expansion.intercepts, getattr(X, "shape", (len(labels),))
        self.n_iter_, self.fit_status_ = np.ones(len(machines), np.int32), 0
        self.certificates_ = tuple(machine.certificate for machine in machines)
        return self

    def _wants_probabilities(self) -> bool:
        return self.probability != "deprecated" and as_flag(self.probability, "probability")

    def _require_consistent_output(self, pairwise: bool) -> None:
        ties = as_flag(self.break_ties, "break_ties")
        if parameters.as_choice(self.decision_function_shape, "decision_function_shape", "ovr", "ovo") == "ovo":
            if ties:
                raise refuse("break_ties", "must be False when decision_function_shape is 'ovo'")
            if not pairwise:
                raise refuse("decision_function_shape", "cannot be 'ovo' when multi_class is 'ovr'")

    def _calibrated(self, task: Task) -> tuple[Machine, tuple[float, float]]:
        """The machine, and Platt's ``A`` and ``B``: its positive class has the probability ``1/(1 + e^(Af + B))``."""
        with checking("random_state"):
            seed = 0 if self.random_state is None else int(check_random_state(self.random_state).randint(2**31 - 1))
        fit = calibrate(task.problem, seed=seed)
        assert fit.sigmoid.w is not None
        return Machine.of(task, fit.solution), (-fit.sigmoid.w[0], -task.sign * fit.sigmoid.b)

    def _keep_vectors(self, X: Any, matrix: Any, kernel: Kernel, support: Array) -> None:
        precomputed = isinstance(kernel, Precomputed)
        self.support_vectors_ = np.empty((0, 0)) if precomputed else matrix[support].astype(np.float64, copy=False)
        self._objects = parameters.take_rows(X, support) if self._function else None
        explicit = not precomputed and not isinstance(kernel, Linear)
        self._scorer = KernelScorer(self._expansion, kernel, self.support_vectors_) if explicit else None

    def _scores(self, X: Any) -> Array:
        """A column for each problem."""
        return self._scores_of(self._read_new(X))

    def _read_new(self, X: Any) -> Any:
        """The rows to score; under a function or a precomputed kernel, their kernel values with the vectors."""
        self._require_fitted()
        if self._function:
            require_unmasked(X, "X")
            shape = parameters.count_rows(X), len(self.support_)
            return parameters.kernel_values(self._function, X, self._objects, shape)
        X = parameters.as_table(self._read_X(X))
        if self.support_vectors_.shape[1]:
            return X
        require_finite(X, "X")
        return parameters.as_dense(X[:, self.support_])

    def _scores_of(self, X: Any) -> Array:
        if hasattr(self, "coef_"):
            return self._linear_scores(X)
        return self._expansion.of_values(X) if self._scorer is None else self._scorer(X)

    def decision_function(self, X: Any) -> Array:
        """Of two classes, one score, positive for the second. Of more, one per class or, under ``"ovo"``, per pair."""
        scores = self._scores(X)
        if len(self.classes_) == 2:
            return scores[:, 0]
        if self._expansion.pairwise and self.decision_function_shape == "ovr":
            return votes(scores, len(self.classes_), break_ties=True)
        return scores

    def predict(self, X: Any) -> Array:
        """The class that wins most pairs. A tie goes to the first, or under ``break_ties`` to the most confident."""
        X = self._read_new(X)
        step = max(_SCORES_AT_ONCE // len(self.intercept_), 1)
        if X.shape[0] <= step:
            return self.classes_.take(self._winners(X))
        require_finite(X, "X")  # a batch would give a bad value's place within itself
        return self.classes_.take(np.hstack([self._winners(X[top : top + step]) for top in range(0, X.shape[0], step)]))

    def _winners(self, X: Any) -> Array:
        scores = self._scores_of(X)
        if len(self.classes_) == 2:
            return (scores[:, 0] >= 0).view(np.uint8)
        if self._expansion.pairwise:
            scores = votes(scores, len(self.classes_), break_ties=self.break_ties)
        return np.asarray(scores.argmax(axis=1))

    @available_if(_wants_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Platt's probabilities, from held-out scores. The likeliest class can differ from that of ``predict``."""
        scores = self._scores(X)
        if not len(self.probA_):
            raise NotFittedError("predict_proba is not available when fitted with probability=False.")
        if len(self.classes_) == 2:
            first = self.probA_ * scores - self.probB_
            return np.asarray(expit(np.hstack([first, -first])))
        logits = -(self.probA_ * scores + self.probB_)
        if self._expansion.pairwise:
            return coupled(expit(logits), len(self.classes_))
        return np.asarray(softmax(log_expit(logits), axis=1))

    @available_if(_wants_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithms of ``predict_proba``."""
        return np.asarray(np.log(np.maximum(self.predict_proba(X), TINY)))


def _gamma(gamma: Any, X: Any, weights: Array) -> float:
    """``"scale"`` is ``1/(d·variance)`` of all entries, with each row counted as often as its weight says."""
    if not isinstance(gamma, str):
        return as_number(gamma, "gamma", above=0)
    if parameters.as_choice(gamma, "gamma", "scale", "auto") == "auto":
        return float(1 / X.shape[1])
    require_finite(X, "X")
    X, share = X.astype(np.float64, copy=False), weights / (weights.sum() * X.shape[1])
    mean = (share @ X).sum()
    if scipy.sparse.issparse(X):
        variance = (share @ X.multiply(X)).sum() - mean**2
    else:
        centred = X - mean
        variance = share @ np.einsum("ij,ij->i", centred, centred)
    return float(1 / (X.shape[1] * variance)) if variance > (1e-13 * mean) ** 2 else 1.0  # constant but for rounding
