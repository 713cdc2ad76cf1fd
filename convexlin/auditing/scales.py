"""The sizes against which an error is judged. They come from the optimum, and from no column's units."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from convexlin.adapters.claims import Claim
from convexlin.auditing.coefficients import InFeatureSpace, Standardised, standard_deviations
from convexlin.linalg import Array, by_row, inner
from convexlin.solution import Solution, SVMSolution

ZERO = 1e-7  # of a score's unit; a certified optimum is known no better
CLEAR_EFFECT = 50  # times a score's rounding; correlated columns magnify it into smaller effects
_ROUNDINGS = 4  # units in the last place that a score may lose
_VOID = 1e-12  # of the scores that a free margin's multipliers could give


class Scales:
    """``best`` is the optimal point in use, and ``eps`` the precision in which the tool worked."""

    def __init__(self, best: Claim, optimum: Solution, eps: float) -> None:
        self.best, self.optimum, self._eps = best, optimum, eps
        self.problem = problem = best.task.problem
        self.share = problem.weight / problem.weight.sum()

    @cached_property
    def space(self) -> Standardised | InFeatureSpace:
        if self.problem.gram is not None:
            return InFeatureSpace(self.problem)
        return Standardised(self.problem)

    def root_mean_square(self, values: Array) -> float:
        return math.sqrt(inner(by_row(self.share, values) * values, values))

    @cached_property
    def term_size(self) -> float:
        return self.root_mean_square(self.best.score_sizes)

    @property
    def rounding(self) -> float:
        """How far rounding alone may move one of the optimum's scores."""
        return _ROUNDINGS * self._eps * self.term_size

    @property
    def _reach(self) -> float:
        """Under a free margin, the size of score that the multipliers would give if they did not cancel."""
        assert self.problem.free_margin is not None
        return self.problem.free_margin.reward * self.problem.radius**2

    @cached_property
    def is_void(self) -> bool:
        """Whether a free margin's optimum is 0 throughout, so that it predicts nothing."""
        return (
            self.problem.free_margin is not None and self.root_mean_square(self.best.score_sizes) <= _VOID * self._reach
        )

    @cached_property
    def unit(self) -> float:
        """The natural size of a score: a margin, 1 under a link, or the spread of ``y``."""
        if self.problem.free_margin is not None:
            assert isinstance(self.optimum, SVMSolution)
            return abs(self.optimum.rho or 0.0) if not self.is_void else self._reach
        if not self.problem.loss.quadratic:
            return self.problem.risk.unit
        y = self.problem.risk.target
        # Without an intercept, the residuals can spread more widely than y does.
        spread = max(standard_deviations(y[:, None], self.share)[0], self.root_mean_square(y - self.best.scores))
        return float(spread) if spread > self.rounding else self.root_mean_square(y) or 1.0

    def cost(self, error: float) -> float:
        """What a regression's loss gains if all the optimum's scores are off by ``error``, one way or the other."""
        risk, scores = self.problem.risk, self.best.scores
        if risk.loss.most_classes:
            return 0.0
        if risk.loss.quadratic:
            return error**2
        return max((risk.value(scores + error) + risk.value(scores - error)) / 2 - risk.value(scores), 0.0)

    @cached_property
    def divisor(self) -> float:
        """``|P*|``, unless that is 0 but for rounding. The least that a fit can then miss is its weakest column."""
        if self.is_void:
            return self.unit
        if abs(self.optimum.objective) > max(self.cost(self.rounding), self.optimum.certificate.gap):
            return abs(self.optimum.objective)
        effects = self.space.effects(self.best.w) if isinstance(self.space, Standardised) else np.zeros(0)
        known = self.rounding if self.problem.loss.quadratic else ZERO * self.unit  # only a direct solve is exact
        weakest = float(effects[effects > CLEAR_EFFECT * known].min(initial=self.unit))
        return self.cost(weakest) or self.problem.risk.typical_value
