"""The distances between a tool's answer and the optimum, and the verdict that follows from them."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from convexlin.adapters.claims import Claim
from convexlin.auditing.coefficients import InFeatureSpace, Standardised, level
from convexlin.auditing.feasibility import worst_breach
from convexlin.auditing.optima import has_comparable_coefficients, nearest_optimum
from convexlin.auditing.predictions import are_many, changed_predictions
from convexlin.auditing.report import Verdict
from convexlin.auditing.scales import CLEAR_EFFECT, ZERO, Scales
from convexlin.linalg import TINY, Array, inner
from convexlin.model import Point
from convexlin.model.risk import PiecewiseRisk
from convexlin.solvers.finish import certified
from convexlin.solvers.workspace import Workspace
from convexlin.verifier import Certificate, certify, examine
from convexlin.watch import Watch


class Thresholds(NamedTuple):
    """The most by which the objective, and the coefficients or scores, may be off, relatively."""

    objective: float
    error: float


OPTIMAL = Thresholds(1e-6, 1e-4)
HARMLESS = Thresholds(1e-2, 5e-2)
CERTIFICATE_TOL = 1e-6
_OPTIMUM_TOL = 1e-8
_GOOD_START = 1e-2  # the relative gap of a claim from which the search for the optimum starts

# These two are shares of a score's unit.
_FAINT_W = 5e-3
_BREACH = 1e-6

_DIRECT_SOLVE = 2e-13  # of a score's terms: what an SVD may lose in float64 on columns of unlike sizes
_LEEWAY = 1e-2  # of a margin, or of the half-width of a tube


class Comparison:
    """A claim beside the optimum of its problem. ``eps`` is the precision in which the tool worked."""

    def __init__(self, claim: Claim, eps: float, workspace: Workspace | None) -> None:
        self.claim = claim
        self.problem = problem = claim.task.problem
        start, own = None, None
        if claim.theta is not None and not problem.is_constrained:
            point = Point(claim.w, claim.b, claim.theta)
            own = certify(problem, point, CERTIFICATE_TOL, claim.derived)
            start = point if problem.kernel is not None and own.relative_gap <= _GOOD_START else None
        self.optimum = certified(problem, start, _OPTIMUM_TOL, Watch(), workspace)
        self.best = nearest_optimum(claim, self.optimum, CERTIFICATE_TOL)
        self.scales = Scales(self.best, self.optimum, eps)
        self.certificate = self._completed_certificate() if own is None else own

    def _completed_certificate(self) -> Certificate:
        """Of the claim, with the optimal multipliers wherever it has none."""
        problem, claim, best = self.problem, self.claim, self.optimum.point
        assert best is not None
        theta, bound_prices = claim.theta, None
        if theta is None:
            theta = best.theta
            bound_prices = None if problem.bounds is None else examine(problem, best, CERTIFICATE_TOL).bound_prices
        point = Point(claim.w, claim.b, theta, best.prices, bound_prices)
        return certify(problem, point, CERTIFICATE_TOL, claim.derived)

    def _value(self, scores: Array) -> float:
        """The claim's penalty, and the loss of these scores."""
        problem, w, margin = self.problem, self.claim.w, self.problem.free_margin
        if margin is None:
            loss = problem.risk.value(scores)
        elif margin.is_intercept:
            loss = problem.risk.value(scores) + margin.reward * self.claim.b
        else:
            assert isinstance(problem.risk, PiecewiseRisk)
            rho = margin.best_rho(problem.risk, scores)
            loss = problem.risk.value(scores - rho * problem.target) - margin.reward * rho
        if isinstance(self.scales.space, InFeatureSpace):
            return float(problem.penalty.plain_ridge * abs(inner(w, self.claim.products)) / 2 + loss)
        return float(problem.penalty.value(w) + loss)

    @cached_property
    def objective(self) -> float:
        """``P``. The certificate's is infinite where a constraint is broken, however slightly."""
        value = self.certificate.primal_value
        return self._value(self.claim.scores) if value == math.inf else value

    @cached_property
    def infeasibility(self) -> str:
        """The constraint that the claim breaks most, if that moves the scores or lets it beat the optimum."""
        size, description = worst_breach(self.claim, self.scales.space)
        gain = self.optimum.objective - self.objective - self.scales.cost(self.scales.rounding)
        if size <= CLEAR_EFFECT * self.scales.rounding:
            return ""
        matters = size > _BREACH * self.scales.unit or gain > OPTIMAL.objective * self.scales.divisor
        return description if matters else ""

    def _excess(self, value: float) -> float:
        excess = (value - self.optimum.objective) / self.scales.divisor
        return math.inf if math.isnan(excess) or self.infeasibility else max(excess, 0.0)

    @cached_property
    def suboptimality(self) -> float:
        """``(P − P*)/|P*|``, which is infinite for an infeasible claim."""
        return self._excess(self.objective)

    @cached_property
    def _material_excess(self) -> float:
        """The suboptimality, less what an objective exaggerates.

        Under a large ``C`` it is ruled by scores a hair inside the margin or outside the tube. A regression's loss
        includes that of the scores' rounding.
        """
        loss = self.problem.loss
        value = self.objective - self.scales.cost(max(self.scales.rounding, _DIRECT_SOLVE * self.scales.term_size))
        is_margin = loss.most_classes and not loss.strictly_convex
        if leeway := _LEEWAY * (self.scales.unit if is_margin else getattr(loss, "epsilon", 0.0)):
            mended = self.best.scores.clip(self.claim.scores - leeway, self.claim.scores + leeway)
            value = min(value, self._value(mended))
        return self._excess(value)

    @cached_property
    def _w_distance(self) -> float:
        return self.scales.space.length(self.claim.w - self.best.w, self.claim.products - self.best.products)

    @property
    def largest_score_error(self) -> float:
        """A bound that holds for any row. Under a radial kernel, every row has the length 1."""
        claim, best, kernel = self.claim, self.best, self.problem.kernel
        if kernel is None or not kernel.radial:
            return math.inf
        step = claim.w - best.w
        square = abs(inner(step, claim.products - best.products)) + self.scales.rounding * float(np.abs(step).sum())
        return math.sqrt(square) + abs(claim.b - best.b) + ZERO * self.scales.term_size

    @cached_property
    def coefficient_error(self) -> float | None:
        """``‖w − w*‖/‖w*‖`` on standardised columns; ``None`` where other coefficients are optimal too."""
        if not has_comparable_coefficients(self.optimum):
            return None
        size = self.scales.space.length(self.best.w, self.best.products)
        if size <= ZERO * self.scales.unit and not self.changed.any():
            size = self.scales.unit
        return self._w_distance / max(size, TINY)

    @cached_property
    def worst_column(self) -> int | None:
        """The column whose coefficient's error moves the scores most, if the coefficients are to blame at all.

        Where they cannot be compared, it is the column that is most correlated with the error in the scores.
        """
        if not isinstance(self.scales.space, Standardised):
            return None
        if self.coefficient_error is None:
            return self.scales.space.most_correlated(self._score_errors) if np.ptp(self._score_errors) else None
        errors = self.scales.space.effects(self.claim.w - self.best.w)
        intercept_error = np.linalg.norm(self.scales.share @ self._score_errors)
        return None if errors.max() <= OPTIMAL.error * intercept_error else int(errors.argmax())

    @cached_property
    def _score_errors(self) -> Array:
        return np.asarray(level(self.claim.scores) - level(self.best.scores))

    @cached_property
    def score_error(self) -> float:
        """The root mean square error of the training scores, over their spread or their unit if that is larger."""
        best = level(self.best.scores)
        spread = self.scales.root_mean_square(best - self.scales.share @ best)
        return self.scales.root_mean_square(self._score_errors) / max(spread, self.scales.unit)

    @cached_property
    def changed(self) -> Array:
        """Whether the optimum predicts otherwise, for each row of positive weight."""
        return changed_predictions(self.problem, self.claim.scores, self.best.scores, self.scales.unit)

    @cached_property
    def verdict(self) -> Verdict:
        """The best verdict whose thresholds the claim meets."""
        if self.infeasibility or are_many(self.changed):
            return "wrong"
        error = self.coefficient_error or 0.0
        if self.suboptimality <= OPTIMAL.objective and np.max([error, self.score_error]) <= OPTIMAL.error:
            return "optimal"
        if self._w_distance <= _FAINT_W * self.scales.unit and not self.changed.any():
            error = 0.0  # a large share of a w that is itself too small to matter
        if self._material_excess <= HARMLESS.objective and np.max([error, self.score_error]) <= HARMLESS.error:
            return "harmless"
        return "wrong"
