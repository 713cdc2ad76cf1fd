"""The solutions that have more to tell: probabilities, residuals or support vectors."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from convexlin.linalg import Array
from convexlin.records.fields import Record
from convexlin.solution.base import Solution
from convexlin.validation import as_number, refuse

if TYPE_CHECKING:
    from convexlin.inference import Weights


@dataclass(frozen=True, eq=False, repr=False, kw_only=True, init=False)
class LeastSquaresSolution(Solution):
    _kind = "least-squares"

    @property
    def singular_values(self) -> Array:
        """Of ``X``, centred if there is an intercept and weighted, from the largest down."""
        return self._inference.design.singular_values()

    @property
    def noise_variance(self) -> float:
        """The weighted mean of the squared residuals. Under frequency weights, the likeliest variance of the noise."""
        return self._inference.mean_squared_residual()

    @property
    def residual_sd(self) -> float:
        """The root of the unbiased estimate of the noise's variance. Any sample weights must be counts."""
        return self.residual_sd_under(None)

    def residual_sd_under(self, weights: Weights | None) -> float:
        """``residual_sd`` for this kind of weights. Under precision weights, it is that of a row of weight 1."""
        return math.sqrt(self._inference.dispersion(weights))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True, init=False)
class SoftmaxSolution(Solution):
    _kind = "softmax"

    def predict_proba(self, X: Any, *, offset: Any = None) -> Array:
        """One probability per class, in the order of ``classes``."""
        from convexlin.linalg.probabilities import softmax

        return softmax(self.decision_function(X, offset=offset))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True, init=False)
class LogisticSolution(Solution):
    _kind = "logistic"

    def predict_proba(self, X: Any, *, offset: Any = None) -> Array:
        """The probabilities of the two classes, in the order of ``classes``."""
        from convexlin.linalg.probabilities import both_classes

        return both_classes(self.decision_function(X, offset=offset))

    def predict(self, X: Any, threshold: float = 0.5, *, offset: Any = None) -> Array:
        """The last class where its probability is at least ``threshold``."""
        assert self.classes is not None
        scores = self.decision_function(X, offset=offset)
        return self.classes.take((scores >= score_threshold(threshold)).view(np.uint8))


def score_threshold(probability: float) -> float:
    """The score at which a logistic model gives this probability."""
    from scipy.special import logit

    if as_number(probability, "threshold", at_least=0) > 1:
        raise refuse("threshold", f"must be a probability between 0 and 1, not {probability!r}")
    return float(logit(probability))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True, init=False)
class SVMSolution(Solution):
    """A piecewise loss under a ridge penalty.

    ``b_interval`` holds every optimal intercept, and ``margin`` is the width ``2/‖w‖``. Where the margin is a
    variable, ``rho`` is the score at it, and the width is ``2ρ/‖w‖``.
    """

    _kind = "svm"

    b_interval: tuple[float, float]
    margin: float
    rho: float | None = None

    @property
    def support(self) -> Array:
        """The rows where ``alpha`` is not 0; it is exactly 0 elsewhere."""
        return np.flatnonzero(self.alpha)

    def _record_without_scorer(self, duals: bool) -> Record:
        fields, arrays = super()._record_without_scorer(duals)
        arrays["b_interval"] = np.array(self.b_interval, dtype=np.float64)
        arrays["margin"] = np.array(self.margin)
        if self.rho is not None:
            arrays["rho"] = np.array(self.rho)
        return fields, arrays
