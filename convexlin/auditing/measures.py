"""The distances between a tool's answer and the optimum, and the verdict that follows from them."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from convexlin.adapters.claims import Claim
from convexlin.auditing.report import Verdict
from convexlin.linalg import TINY, Array, by_row, inner, norm
from convexlin.problems import LeastSquares, MarginProblem, Point
from convexlin.solution import Solution, SVMSolution
from convexlin.verifier import examine

#: For each verdict, the most by which the objective and the coefficients may be off, relatively.
THRESHOLDS: dict[Verdict, tuple[float, float]] = {"optimal": (1e-6, 1e-4), "harmless": (1e-2, 5e-2)}
CERTIFICATE_TOL = 1e-6

_EXACT_FIT = 1e-14  # of the variance of y: an objective below it is rounding, and no scale for anything
_NEAR_EXACT_FIT = 1e-4
_FAINT_SCORES = 1e-2  # of a score's unit: an optimal w that moves the scores by less is as good as 0
_STRETCHES = 1 + np.append(0.0, np.geomspace(1e-9, 1e-2, 22))


class Comparison:
    """A claim beside the optimum of its problem."""

    def __init__(self, claim: Claim, optimum: Solution) -> None:
        self.claim, self.optimum, self.problem = claim, optimum, claim.task.problem
        best = optimum.point
        assert best is not None
        alpha, derived = (best.alpha, "alpha") if claim.alpha is None else (claim.alpha, "w")
        point = Point(claim.w, claim.b, alpha, best.prices)
        self.certificate = examine(self.problem, point, CERTIFICATE_TOL, (derived,)).certificate
        #: From the optimum's own intercept to the optimal one nearest the claim's.
        self.b_shift = np.clip(claim.b, *optimum.b_interval) - best.b if isinstance(optimum, SVMSolution) else 0.0
        self.best = Claim(claim.task, best.w, best.b + self.b_shift)
        #: The natural size of a score: the standard deviation of ``y``, a margin, or a logit.
        self.unit = self.problem.terms.unit if isinstance(self.problem, LeastSquares) else 1.0

    def _excess(self, value: float, scale: float) -> float:
        excess = (value - self.optimum.objective) / max(scale, TINY)
        return math.inf if math.isnan(excess) else max(excess, 0.0)

    @cached_property
    def suboptimality(self) -> float:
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
            square = self._length(self.claim.w) ** 2
            value = min(t * t * square / 2 + problem.terms.value(t * self.claim.scores) for t in _STRETCHES)
        return min(self._excess(value, least), self.suboptimality)

    def _length(self, w: Array) -> float:
        if isinstance(self.problem, MarginProblem) and self.problem.gram is not None:
            return math.sqrt(abs(inner(w, self.problem.gram.times(w))))
        return norm(_level(w))

    @cached_property
    def coefficient_error(self) -> float | None:
        """``‖w − w*‖/‖w*‖``, under a kernel in its space; ``None`` where other coefficients are optimal too."""
        problem = self.problem
        if not problem.penalty.l2 and not self._identified():
            return None
        radius = problem.radius if isinstance(problem, MarginProblem) else norm(problem.column_sizes[:-1])
        size = max(self._length(self.best.w), _FAINT_SCORES * self.unit / (radius or 1.0))
        return self._length(self.claim.w - self.best.w) / size

    def _identified(self) -> bool:
        if self.problem.score_shape:  # unique but for a shift common to all classes, which _level removes
            return not self.problem.penalty and getattr(self.optimum, "rank", 0) == self.problem.n_features
        return bool(self.optimum.unique.w)

    @cached_property
    def score_error(self) -> float:
        """The root mean square error of the training scores, over their spread or their unit if that is larger."""
        share, best = self.problem.weight / self.problem.weight.sum(), _level(self.best.scores)
        error, spread = _level(self.claim.scores) - best, best - share @ best
        size = max(inner(by_row(share, spread) * spread, spread) ** 0.5, self.unit)
        return float(inner(by_row(share, error) * error, error) ** 0.5 / size)

    @cached_property
    def verdict(self) -> Verdict:
        # A hard margin's shortfall is already in its primal value, which is that of the stretched point.
        feasible = self.problem.constraints is None or self.certificate.checks["primal_feasibility"].ok
        objectives = {"optimal": self.suboptimality, "harmless": self._material_excess}
        for verdict, (most_objective, most_error) in THRESHOLDS.items():
            errors = (self.coefficient_error or 0.0, self.score_error)
            if feasible and objectives[verdict] <= most_objective and all(error <= most_error for error in errors):
                return verdict
        return "wrong"


def _level(values: Array) -> Array:
    """Softmax's coefficients or scores less their mean over the classes, which changes no probability."""
    return values if values.ndim == 1 else values - values.mean(axis=1, keepdims=True)
