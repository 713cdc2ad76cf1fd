"""The distances between a tool's answer and the optimum, and the verdict that follows from them."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from convexlin.adapters.claims import Claim, highest_score
from convexlin.auditing.report import Verdict
from convexlin.linalg import TINY, Array, by_row, inner, norm
from convexlin.problems import LeastSquares, MarginProblem, Point
from convexlin.solution import Solution, SVMSolution
from convexlin.verifier import examine


class Thresholds(NamedTuple):
    """The most by which the objective, and the coefficients or scores, may be off, relatively."""

    objective: float
    error: float


OPTIMAL, HARMLESS = Thresholds(1e-6, 1e-4), Thresholds(1e-2, 5e-2)
CERTIFICATE_TOL = 1e-6

_EXACT_FIT = 1e-14  # of the variance of y: an objective below it is rounding, and no scale for anything
_NEAR_EXACT_FIT = 1e-4
_ZERO_W, _FAINT_W = 1e-7, 5e-3  # by how much of a score's unit a w, or an error in it, can move a typical score
_CHANGED_VALUE = 1e-2  # of the standard deviation of y
_STRETCHES = 1 + np.append(0.0, np.geomspace(1e-9, 1e-2, 22))


class Comparison:
    """A claim beside the optimum of its problem."""

    def __init__(self, claim: Claim, optimum: Solution) -> None:
        self.claim, self.optimum, self.problem = claim, optimum, claim.task.problem
        best = optimum.point
        assert best is not None
        #: From the optimum's own intercept to the optimal one nearest the claim's.
        self.b_shift = np.clip(claim.b, *optimum.b_interval) - best.b if isinstance(optimum, SVMSolution) else 0.0
        # Under a kernel these come first, while the solver's last product with the Gram matrix is still at hand.
        self._best_scores = Claim(claim.task, best.w, best.b + self.b_shift).scores
        self._best_w, self._best_length = best.w, self._length(best.w)
        alpha, derived = (best.alpha, "alpha") if claim.alpha is None else (claim.alpha, "w")
        point = Point(claim.w, claim.b, alpha, best.prices)
        self.certificate = examine(self.problem, point, CERTIFICATE_TOL, (derived,)).certificate
        self._claim_length = self._length(claim.w)
        #: The natural size of a score: the standard deviation of ``y``, a margin, or a logit.
        self.unit = self.problem.terms.unit if isinstance(self.problem, LeastSquares) else 1.0

    def _excess(self, value: float, scale: float) -> float:
        excess = (value - self.optimum.objective) / max(scale, TINY)
        return math.inf if math.isnan(excess) else max(excess, 0.0)

    @cached_property
    def suboptimality(self) -> float:
        """``(P − P*)/P*``; for an exact least-squares fit, the divisor is the variance of ``y``."""
        least, variance = self.optimum.objective, self.unit**2
        exact = isinstance(self.problem, LeastSquares) and least <= _EXACT_FIT * variance
        return self._excess(self.certificate.primal_value, variance if exact else least)

    @cached_property
    def _material_excess(self) -> float:
        """The suboptimality, less what an objective exaggerates.

        Under a large ``C`` it is ruled by margins a hair short of 1, which scaling ``w`` and ``b`` mends without
        changing a prediction. Near an exact fit it is a ratio of two negligible numbers.
        """
        problem, value, least = self.problem, self.certificate.primal_value, self.optimum.objective
        if isinstance(problem, LeastSquares):
            least = max(least, _NEAR_EXACT_FIT * self.unit**2)
        elif isinstance(problem, MarginProblem) and not problem.terms.hard:
            square = self._claim_length**2
            value = min(t * t * square / 2 + problem.terms.value(t * self.claim.scores) for t in _STRETCHES)
        return min(self._excess(value, least), self.suboptimality)

    def _length(self, w: Array) -> float:
        if isinstance(self.problem, MarginProblem) and self.problem.gram is not None:
            return math.sqrt(abs(inner(w, self.problem.gram.times(w))))
        return norm(_level(w))

    @cached_property
    def _w_unit(self) -> float:
        """The length of a ``w`` that can move a typical row's score by its unit."""
        problem = self.problem
        radius = problem.radius if isinstance(problem, MarginProblem) else norm(problem.column_sizes[:-1])
        return self.unit / (radius or 1.0)

    @cached_property
    def _w_distance(self) -> float:
        return self._length(self.claim.w - self._best_w)

    @cached_property
    def coefficient_error(self) -> float | None:
        """``‖w − w*‖/‖w*‖``, under a kernel in its space; ``None`` where other coefficients are optimal too."""
        if not self.problem.penalty.l2 and not self._identified():
            return None
        size = self._best_length
        if size <= _ZERO_W * self._w_unit and not self.changed.any():
            size = self._w_unit
        return self._w_distance / max(size, TINY)

    def _identified(self) -> bool:
        if self.problem.score_shape:  # unique but for a shift common to all classes, which _level removes
            return not self.problem.penalty and getattr(self.optimum, "rank", 0) == self.problem.n_features
        return bool(self.optimum.unique.w)

    @cached_property
    def score_error(self) -> float:
        """The root mean square error of the training scores, over their spread or their unit if that is larger."""
        share, best = self.problem.weight / self.problem.weight.sum(), _level(self._best_scores)
        error, spread = _level(self.claim.scores) - best, best - share @ best
        size = max(inner(by_row(share, spread) * spread, spread) ** 0.5, self.unit)
        return float(inner(by_row(share, error) * error, error) ** 0.5 / size)

    @cached_property
    def changed(self) -> Array:
        """Whether the optimum predicts otherwise, for each row of positive weight."""
        theirs, ours = (scores.reshape(len(scores), -1) for scores in (self.claim.scores, self._best_scores))
        if isinstance(self.problem, LeastSquares):
            return np.asarray(np.abs(theirs - ours)[:, 0] > _CHANGED_VALUE * self.unit)
        return np.asarray(highest_score(theirs) != highest_score(ours))

    @cached_property
    def verdict(self) -> Verdict:
        """The best verdict whose thresholds the claim meets."""
        # A hard margin's shortfall is already in its primal value, which is that of the stretched point.
        if self.problem.constraints is not None and not self.certificate.checks["primal_feasibility"].ok:
            return "wrong"
        error = self.coefficient_error or 0.0
        if self.suboptimality <= OPTIMAL.objective and np.max([error, self.score_error]) <= OPTIMAL.error:
            return "optimal"
        if self._w_distance <= _FAINT_W * self._w_unit and not self.changed.any():
            error = 0.0  # a large share of a w that is itself too small to matter
        if self._material_excess <= HARMLESS.objective and np.max([error, self.score_error]) <= HARMLESS.error:
            return "harmless"
        return "wrong"


def _level(values: Array) -> Array:
    """Softmax's coefficients or scores less their mean over the classes, which changes no probability."""
    return values if values.ndim == 1 else values - values.mean(axis=1, keepdims=True)
