"""The distances between a tool's answer and the optimum, and the verdict that follows from them."""

from __future__ import annotations

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from convexlin.adapters.claims import Claim, highest_score
from convexlin.auditing.coefficients import InFeatureSpace, Standardised, level, standard_deviations
from convexlin.auditing.predictions import are_many, changed_classes
from convexlin.auditing.report import Verdict
from convexlin.linalg import TINY, Array, by_row, inner
from convexlin.model import Point
from convexlin.solution import Solution, SVMSolution
from convexlin.verifier import examine


class Thresholds(NamedTuple):
    """The most by which the objective, and the coefficients or scores, may be off, relatively."""

    objective: float
    error: float


OPTIMAL = Thresholds(1e-6, 1e-4)
HARMLESS = Thresholds(1e-2, 5e-2)
CERTIFICATE_TOL = 1e-6

# These three are shares of a score's unit.
_ZERO_W = 1e-7
_FAINT_W = 5e-3
_CHANGED_VALUE = 1e-2

_ROUNDINGS = 4  # units in the last place that a score may lose
_DIRECT_SOLVE = 2e-13  # of a score's terms: what an SVD may lose in float64 on columns of unlike sizes
_CLEAR_EFFECT = 50  # times a score's rounding; correlated columns magnify it into smaller effects
_STRETCHES = 1 + np.append(0.0, np.geomspace(1e-9, 1e-2, 22))


class Comparison:
    """A claim beside the optimum of its problem. ``eps`` is the precision in which the tool worked."""

    def __init__(self, claim: Claim, optimum: Solution, eps: float) -> None:
        self.claim = claim
        self.optimum = optimum
        self.problem = problem = claim.task.problem
        self._eps = eps
        self._share = problem.weight / problem.weight.sum()
        best = optimum.point
        assert best is not None
        #: From the optimum's own intercept to the optimal one nearest the claim's.
        self.b_shift = np.clip(claim.b, *optimum.b_interval) - best.b if isinstance(optimum, SVMSolution) else 0.0
        self._best = Claim(claim.task, best.w, best.b + self.b_shift)
        if claim.alpha is None:
            bound_prices = None if problem.bounds is None else examine(problem, best, CERTIFICATE_TOL).bound_prices
            point = Point(claim.w, claim.b, best.theta, bound_prices=bound_prices)
            derived = "alpha"
        else:
            point = Point(claim.w, claim.b, problem.theta_of(claim.alpha))
            derived = "w"
        self.certificate = examine(problem, point, CERTIFICATE_TOL, (derived,)).certificate

    @cached_property
    def _space(self) -> Standardised | InFeatureSpace:
        if self.problem.gram is not None:
            return InFeatureSpace(self.problem)
        return Standardised(self.problem)

    def _root_mean_square(self, values: Array) -> float:
        return math.sqrt(inner(by_row(self._share, values) * values, values))

    @cached_property
    def _term_size(self) -> float:
        return self._root_mean_square(self._best.score_sizes)

    @property
    def _rounding(self) -> float:
        """How far rounding alone may move one of the optimum's scores."""
        return _ROUNDINGS * self._eps * self._term_size

    @cached_property
    def _unit(self) -> float:
        """The natural size of a score: a margin, a logit, or the standard deviation of ``y``."""
        if not self.problem.loss.quadratic:
            return 1.0
        y = self.problem.target
        # Without an intercept, the residuals can spread more widely than y does.
        spread = max(standard_deviations(y[:, None], self._share)[0], self._root_mean_square(y - self._best.scores))
        return float(spread) if spread > self._rounding else self._root_mean_square(y) or 1.0

    @cached_property
    def _divisor(self) -> float:
        """``P*``, unless that is 0 but for rounding. The least that a fit can then miss is its weakest column."""
        if not self.problem.loss.quadratic or self.optimum.objective > self._rounding**2:
            return max(self.optimum.objective, TINY)
        assert isinstance(self._space, Standardised)
        effects = self._space.effects(self._best.w)
        return float(effects[effects > _CLEAR_EFFECT * self._rounding].min(initial=self._unit)) ** 2

    def _excess(self, value: float) -> float:
        excess = (value - self.optimum.objective) / self._divisor
        return math.inf if math.isnan(excess) else max(excess, 0.0)

    @cached_property
    def suboptimality(self) -> float:
        """``(P − P*)/P*``."""
        return self._excess(self.certificate.primal_value)

    @cached_property
    def _material_excess(self) -> float:
        """The suboptimality, less what an objective exaggerates.

        Under a large ``C`` it is ruled by margins a hair short of 1, which scaling ``w`` and ``b`` mends without
        changing a prediction. A squared error includes the square of the scores' rounding.
        """
        problem = self.problem
        value = self.certificate.primal_value
        if problem.loss.quadratic:
            value -= max(self._rounding, _DIRECT_SOLVE * self._term_size) ** 2
        elif "C" in problem.options:
            w = self.claim.w
            square = self._space.square(w) if isinstance(self._space, InFeatureSpace) else inner(w, w)
            value = min(t * t * square / 2 + problem.risk.value(t * self.claim.scores) for t in _STRETCHES)
        return min(self._excess(value), self.suboptimality)

    @cached_property
    def _w_distance(self) -> float:
        return self._space.length(self.claim.w - self._best.w)

    @cached_property
    def coefficient_error(self) -> float | None:
        """``‖w − w*‖/‖w*‖`` on standardised columns; ``None`` where other coefficients are optimal too."""
        if not self.problem.penalty.ridge and not self._identified():
            return None
        size = self._space.length(self._best.w)
        if size <= _ZERO_W * self._unit and not self.changed.any():
            size = self._unit
        return self._w_distance / max(size, TINY)

    def _identified(self) -> bool:
        if self.problem.score_shape:  # unique but for a shift common to all classes, which level removes
            return not self.problem.penalty and getattr(self.optimum, "rank", 0) == self.problem.n_features
        return bool(self.optimum.unique.w)

    @cached_property
    def worst_column(self) -> int | None:
        """The column whose coefficient's error moves the scores most, if the coefficients are to blame at all.

        Where they cannot be compared, it is the column that is most correlated with the error in the scores.
        """
        if not isinstance(self._space, Standardised):
            return None
        if self.coefficient_error is None:
            return self._space.most_correlated(self._score_errors) if np.ptp(self._score_errors) else None
        errors = self._space.effects(self.claim.w - self._best.w)
        intercept_error = np.linalg.norm(self._share @ self._score_errors)
        return None if errors.max() <= OPTIMAL.error * intercept_error else int(errors.argmax())

    @cached_property
    def _score_errors(self) -> Array:
        return np.asarray(level(self.claim.scores) - level(self._best.scores))

    @cached_property
    def score_error(self) -> float:
        """The root mean square error of the training scores, over their spread or their unit if that is larger."""
        best = level(self._best.scores)
        spread = self._root_mean_square(best - self._share @ best)
        return self._root_mean_square(self._score_errors) / max(spread, self._unit)

    @cached_property
    def changed(self) -> Array:
        """Whether the optimum predicts otherwise, for each row of positive weight."""
        if self.problem.loss.quadratic:
            return np.asarray(np.abs(self._score_errors) > _CHANGED_VALUE * self._unit)
        theirs, best = (level(claim.scores).reshape(len(self._share), -1) for claim in (self.claim, self._best))
        return changed_classes(highest_score, theirs, best)

    def _breaks_its_bounds(self) -> bool:
        """The only bound that an audited tool has is ``w ≥ 0``."""
        if self.problem.bounds is None:
            return False
        return self._space.length(np.minimum(self.claim.w, 0)) > _CLEAR_EFFECT * self._rounding

    @cached_property
    def verdict(self) -> Verdict:
        """The best verdict whose thresholds the claim meets."""
        # A hard margin's shortfall is already in its primal value, which is that of the stretched point.
        if self._breaks_its_bounds() or are_many(self.changed):
            return "wrong"
        error = self.coefficient_error or 0.0
        if self.suboptimality <= OPTIMAL.objective and np.max([error, self.score_error]) <= OPTIMAL.error:
            return "optimal"
        if self._w_distance <= _FAINT_W * self._unit and not self.changed.any():
            error = 0.0  # a large share of a w that is itself too small to matter
        if self._material_excess <= HARMLESS.objective and np.max([error, self.score_error]) <= HARMLESS.error:
            return "harmless"
        return "wrong"
