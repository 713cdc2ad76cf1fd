"""The fitted results that are made of solutions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from convexlin.linalg import Array
from convexlin.prediction import Scorer
from convexlin.records.fields import Record, merged, nested
from convexlin.records.labels import describe_classes
from convexlin.records.scorers import describe_scorer
from convexlin.solution import LogisticSolution, Saveable, Solution, require_saved, score_threshold
from convexlin.validation import refuse
from convexlin.verifier import Certificate


@dataclass(frozen=True, eq=False, repr=False)
class BinaryFits(Saveable):
    """One certified solution for each entry of ``classes``."""

    classes: Array
    solutions: tuple[Solution, ...]
    scorer: Scorer

    @property
    def certificates(self) -> tuple[Certificate, ...]:
        return tuple(solution.certificate for solution in self.solutions)

    def decision_function(self, X: Any) -> Array:
        """One column of scores per class."""
        return self.scorer(X)

    def _record(self, duals: bool) -> Record:
        """The solutions share the scorer, so each support vector is written once."""
        parts = nested(self._kind, (solution._record_without_scorer(duals) for solution in self.solutions))
        return merged(parts, describe_classes(self.classes), describe_scorer(self.scorer))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.solutions)} certified fits of {self.certificates[0].model}>"


class OneVsRest(BinaryFits):
    """Each class against all the others."""

    _kind = "one-vs-rest"

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        return np.asarray(self.classes.take(self.scorer(X).argmax(axis=1)))


class LogisticOneVsRest(OneVsRest):
    _kind = "logistic-one-vs-rest"

    def predict_proba(self, X: Any) -> Array:
        """Each class's own probability, scaled so that a row sums to 1."""
        from convexlin.linalg.probabilities import softmax

        scores = self.scorer(X)
        return softmax(np.minimum(scores, 0) - np.log1p(np.exp(-np.abs(scores))))


class MultiLabel(BinaryFits):
    """An independent logistic regression for each label."""

    _kind = "multilabel"

    def predict_proba(self, X: Any) -> Array:
        """The probability of each label; a row need not sum to 1."""
        from scipy.special import expit

        return np.asarray(expit(self.scorer(X)))

    def predict(self, X: Any, threshold: float = 0.5) -> Array:
        """1 for each label whose probability is at least ``threshold``, and 0 for the others."""
        return (self.scorer(X) >= score_threshold(threshold)).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Calibrated(Saveable):
    """``solution`` is the SVM on all rows, and ``sigmoid`` the logistic regression from its score to the class."""

    solution: Solution
    sigmoid: LogisticSolution

    @property
    def classes(self) -> Array | None:
        return self.solution.classes

    def decision_function(self, X: Any) -> Array:
        """The SVM's own scores."""
        return self.solution.decision_function(X)

    def predict_proba(self, X: Any) -> Array:
        """The probabilities of the two classes, in the order of ``classes``."""
        return self.sigmoid.predict_proba(self.decision_function(X)[:, None])

    def predict(self, X: Any, threshold: float = 0.5) -> Array:
        """The last class where its probability is at least ``threshold``. It can differ from the SVM's own choice."""
        return self.sigmoid.predict(self.decision_function(X)[:, None], threshold)

    def _record(self, duals: bool) -> Record:
        return nested("calibrated", [self.solution._record(duals), self.sigmoid._record(duals)])


class SolutionPath(list[Solution], Saveable):
    """A list with one solution for each value of an option."""

    def _record(self, duals: bool) -> Record:
        for entry in self:
            if not isinstance(entry, Solution):
                raise refuse(type(entry).__name__, "is not a fitted result of convexlin, so it cannot be saved")
        return nested("path", (solution._record(duals) for solution in self))


@dataclass(frozen=True, eq=False)
class PerceptronRun(Saveable):
    """Where the algorithm stopped, from ``w = 0`` at a rate of 1.

    Under a kernel, ``w`` is ``None``. ``bound`` is Novikoff's. ``solution`` is the same separator, scaled to margins
    of at least 1 and certified.
    """

    w: Array | None
    b: float
    _counts: Array | None
    updates: int
    bound: float
    solution: Solution

    @property
    def counts(self) -> Array:
        """The updates that each sample caused, so that ``w = Σ countsᵢ·yᵢφ(xᵢ)``."""
        return require_saved(self._counts, "counts")

    def _record(self, duals: bool) -> Record:
        fields, arrays = nested("rosenblatt", [self.solution._record(duals)])
        fields |= {"b": self.b, "updates": self.updates, "bound": self.bound}
        if self.w is not None:
            arrays["w"] = self.w
        if duals:
            arrays["counts"] = self.counts
        return fields, arrays
