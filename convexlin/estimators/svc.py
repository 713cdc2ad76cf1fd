"""The support vector classifiers."""

from __future__ import annotations

import dataclasses
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from convexlin.adapters import parameters
from convexlin.adapters.expansion import votes
from convexlin.adapters.tasks import Task, class_factors, reweighted
from convexlin.api import solve
from convexlin.calibration import calibrate
from convexlin.estimators.base import Classifier, NotFittedError, checking, solved
from convexlin.estimators.coupling import coupled
from convexlin.estimators.kernel_base import SupportVectorMachine
from convexlin.estimators.machines import Machine, gathered, margin_of
from convexlin.linalg import TINY, Array
from convexlin.model import SoftMarginSVM
from convexlin.validation import as_flag, refuse, require_finite

_SCORES_AT_ONCE = 2**22  # predict needs a score for each pair of classes, but not for all rows at once


class _Voting(Classifier, SupportVectorMachine):
    """Binary machines, and their vote."""

    probability: bool | str
    decision_function_shape: str
    break_ties: bool
    random_state: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the certified optimum of every problem, or raise the error that says why one has none."""
        self._begin_fit(y)
        pairwise, calibrated = parameters.is_pairwise(self), self._wants_probabilities()
        self._require_consistent_output(pairwise)
        X = self._read_training(X)
        labels, classes, weights = self._read_classes(
            y, parameters.read_weights(sample_weight, parameters.count_rows(X))
        )
        factors = class_factors(self.class_weight, classes, labels, weights)
        gamma = self._read_gamma(X, weights)
        setting = parameters.svc_setting(self, X, labels, self._weighted(weights, labels, classes, factors), gamma)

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
        self.classes_, self.class_weight_, self.n_iter_ = classes, factors, np.ones(len(machines), np.int32)
        self._keep(X, setting.kernel, machines, support)
        return self

    def _weighted(self, weights: Array, labels: Array, classes: Array, factors: Array) -> Array:
        return reweighted(weights, labels, classes, factors)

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


class SVC(_Voting):
    """Minimise ``‖w‖²/2 + C·Σ sᵢξᵢ`` for each pair of classes. ``C=np.inf`` is a true hard margin.

    ``kernel`` is one of scikit-learn's names, a function, or a kernel from ``convexlin.kernels``.
    ``multi_class="ovr"`` fits each class against the rest instead. ``random_state`` draws the folds for
    ``probability=True``. ``shrinking``, ``tol``, ``cache_size``, ``verbose`` and ``max_iter`` are inert.
    """

    _mirrors = "SVC"

    def __init__(
        self, *, C: float = 1.0, kernel: Any = "rbf", degree: int = 3, gamma: str | float = "scale", coef0: float = 0.0,
        shrinking: bool = True, probability: bool | str = False, tol: float = 1e-3, cache_size: float = 200,
        class_weight: Any = None, verbose: bool = False, max_iter: int = -1, decision_function_shape: str = "ovr",
        break_ties: bool = False, random_state: Any = None, multi_class: str = "ovo",
    ) -> None:  # fmt: skip
        self._store(locals())


class NuSVC(_Voting):
    """Solve a ν-SVM for each pair of classes, scaled to a margin of 1. The other parameters are those of ``SVC``.

    As in scikit-learn, ``class_weight`` does not enter the problem.
    """

    _mirrors = "NuSVC"

    def __init__(
        self, *, nu: float = 0.5, kernel: Any = "rbf", degree: int = 3, gamma: str | float = "scale",
        coef0: float = 0.0, shrinking: bool = True, probability: bool | str = "deprecated", tol: float = 1e-3,
        cache_size: float = 200, class_weight: Any = None, verbose: bool = False, max_iter: int = -1,
        decision_function_shape: str = "ovr", break_ties: bool = False, random_state: Any = None,
    ) -> None:  # fmt: skip
        self._store(locals())

    def _weighted(self, weights: Array, labels: Array, classes: Array, factors: Array) -> Array:
        return weights

    def _calibrated(self, task: Task) -> tuple[Machine, tuple[float, float]]:
        """The sigmoid is that of the soft margin with the same solution."""
        problem, fit = task.problem, solve(task.problem)
        C = 1 / (margin_of(task, fit) * problem.weight.sum())
        same = SoftMarginSVM(problem.X, problem.y, C=C, kernel=problem.kernel, sample_weight=problem.sample_weight)
        return Machine.of(task, fit), super()._calibrated(dataclasses.replace(task, problem=same))[1]
