"""Optimality for least squares, logistic and softmax regression."""

from __future__ import annotations

import math

import numpy as np

from convexlin.linalg import TINY, Array, by_row, inner, largest, norm, spread_sample
from convexlin.problems import LeastSquares, Point, Regression
from convexlin.verifier.certificate import Check
from convexlin.verifier.pair import NOISE, Bound, Pair, worst_of
from convexlin.verifier.projection import Projection, Repair, project


def stationarity_scale(problem: Regression, w: Array, theta_size: float) -> Array:
    """The size against which each entry of ``X̃ᵀθ − ∂R(w)`` is judged: the bound on its two terms."""
    scale = problem.column_sizes * theta_size
    scale[:-1] += problem.l1 + problem.l2 * norm(w) + TINY
    scale[-1] += TINY
    return by_row(scale, w)


class RegressionPair(Pair):
    """``v`` is ``X̃ᵀθ − Gᵀμ``, and ``exists`` says whether the problem was shown to have an optimum."""

    problem: Regression

    def __init__(self, problem: Regression, point: Point, tol: float, derived: tuple[str, ...]) -> None:
        super().__init__(problem, point, tol, derived)
        loss, penalty = problem.terms, problem.penalty
        self.squares = isinstance(problem, LeastSquares)
        clipped = loss.clip(point.alpha)
        self.alpha, self.theta, imbalance = self.balanced(clipped)
        self.scores, score_sizes, self.v, pull_sizes = problem.rows.sweep(self.z, self.theta)
        self.scale = stationarity_scale(problem, self.w, loss.theta_size(self.theta))
        if problem.limits is not None:
            self.v, pull_sizes = self.v - self.force, pull_sizes + self.force_sizes
            self.scale = self.scale + self.force_sizes
        self.pull_noise = NOISE * pull_sizes
        self.primal = loss.value(self.scores) + penalty.value(self.w)
        self.subgradient = penalty.nearest_subgradient(self.w, self.v[:-1])

        slackness, gradient = self._slackness(clipped, score_sizes), self._stationarity()
        balance = self.judge(
            imbalance / largest(self.scale[-1]), "the signed multipliers do not sum to 0, as the intercept requires"
        )
        signs, idle = self.price_checks(loss.unit, self.scale)
        feasible = worst_of(balance, *self._domain(clipped), *signs)

        confined = problem.constraints is not None and problem.constraints.confine(self.w.size)
        self.exists, self.convexity = self.squares or bool(penalty) or confined, problem.l2
        bound, size = self._gap(gradient.ok)
        if not penalty and "span" in problem.shared and problem.span.null.size:
            self.remark = f", columns of rank {problem.span.rank - problem.intercept} to rounding"
        self.conclude(
            self.primal,
            bound,
            size,
            self.convexity,
            {
                "primal_feasibility": self.primal_feasibility(loss.unit),
                "dual_feasibility": feasible,
                "stationarity": worst_of(gradient, balance),
                "complementary_slackness": worst_of(slackness, *idle),
            },
            "" if self.exists else "no strictly feasible dual point was found, so an optimum may not exist",
        )

    def _slackness(self, alpha: Array, score_sizes: Array) -> Check:
        """Each multiplier is the one that its score gives. Also sets ``score_noise``, the rounding of the loss."""
        loss = self.problem.terms
        own = loss.alpha_at(self.scores)
        score_sizes += self.offset_size
        if self.squares:
            score_sizes += np.abs(loss.target)
            unit, reach, drift = loss.unit, score_sizes, 2 * inner(loss.weight * score_sizes, score_sizes)
        else:
            sensitivity = loss.curvature(own).by_row * score_sizes
            own, alpha = loss.unweighted(own), loss.unweighted(alpha)
            unit, reach, drift = max(largest(own), TINY), sensitivity / loss.weight, inner(sensitivity, score_sizes)
        self.score_noise = 4 * NOISE**2 * drift + (0 if self.squares else 16 * NOISE * self.primal)
        return self.judge(
            np.abs(np.subtract(alpha, own, out=own), out=own),
            f"alpha is not the {'residual' if self.squares else 'probability'} that w and b give",
            floor=2 * NOISE * reach.max() / unit,
            of="sample",
            per=unit,
        )

    def _stationarity(self) -> Check:
        problem, w, v = self.problem, self.w, self.v[:-1]
        error = np.abs(v - self.subgradient)
        if problem.l1:  # a coefficient too small to move a score may stand for 0
            least = self.tol * min(problem.terms.unit, largest(self.scores))
            faint = (np.abs(w) * by_row(problem.column_sizes[:-1], w) <= least) & (w != 0)
            error[faint] = np.minimum(error[faint], np.abs(problem.penalty.excess(v[faint])))
        error /= self.scale[:-1]
        return self.judge(error, "the gradient of the Lagrangian in w is not 0", of="column")

    def _domain(self, clipped: Array) -> list[Check]:
        """Where the conjugates are finite: probabilities for the loss's, and ``|v| ≤ l1`` for the penalty's."""
        penalty, checks = self.problem.penalty, []
        if not self.squares:
            checks.append(self.judge(np.abs(self.point.alpha - clipped), "alpha is not a probability", of="sample"))
        if not penalty.l2:
            complaint = "a column's correlation with the multipliers " + ("exceeds l1" if penalty else "is not 0")
            checks.append(self.judge(np.abs(penalty.excess(self.v[:-1])) / self.scale[:-1], complaint, of="column"))
        return checks

    def _gap(self, stationary: bool) -> tuple[Bound, float]:
        """The best bound, and the size that its gap is judged against. For an exact fit, that is the scale of y."""
        loss, problem = self.problem.terms, self.problem
        exact_fit = self.squares and self.primal <= max((self.tol * loss.unit) ** 2, self.score_noise)
        exact_fit = exact_fit and (not problem.penalty or loss.target.min() == loss.target.max())
        size = loss.unit**2 if exact_fit or not self.primal else self.primal
        bound = None
        if math.isfinite(self.primal + largest(self.v)) and not exact_fit:
            allowed = self.tol * size
            bound = (self._penalised_bound if problem.penalty else self._unpenalised_bound)(allowed, stationary)
        return bound or Bound(0.0, self.primal, self.score_noise), size  # θ = 0 is always feasible

    def _repair(self, allowed: float) -> Repair:
        goal = np.concatenate([self.subgradient, self.v[-1:] * 0])
        return Repair(self.alpha, self.theta, goal + self.force, self.v + self.force, self.pull_noise, allowed / 1e4)

    def _unpenalised_bound(self, allowed: float, stationary: bool) -> Bound | None:
        problem, projected = self.problem, self._projected(self._repair(allowed), stationary)
        if projected is None:
            return None
        self.exists |= projected.interior
        if not largest(projected.remainder / self.scale) <= 1e-11:  # the prices push where no column can answer
            return None
        self.convexity = projected.convexity
        if projected.prices is not None:
            self.price_constraints(projected.prices)
        gap = (problem.terms.gap(self.scores, projected.alpha) ** 0.5 + projected.skipped**0.5) ** 2
        gap += abs(inner(self.z, projected.remainder)) + self.priced_slack
        dual = problem.terms.dual_value(projected.alpha) - self.priced_bounds
        dual = min(dual, self.primal - gap) if projected.skipped else dual
        return Bound(dual, gap, self.score_noise + projected.noise)

    def _projected(self, repair: Repair, stationary: bool) -> Projection | None:
        """Moving a sample of the rows is cheapest, and moving the prices too is the last resort."""
        problem, projected = self.problem, None
        count = max(problem.rows.n // 16, 10 * self.z.size, 1000)
        if not self.exists and problem.limits is None and stationary and count < problem.rows.n / 3:
            projected = project(problem, repair, among=spread_sample(problem.rows.n, count))
        projected = projected or project(problem, repair)
        if not self.squares and problem.limits is not None and (projected is None or not projected.interior):
            projected = project(problem, repair, prices=self.prices) or projected
        return projected

    def _penalised_bound(self, allowed: float, stationary: bool) -> Bound | None:
        bound = None
        if self.imbalance(self.theta) <= 1e-13 * largest(self.scale[-1]):
            bound = self._bound(self.alpha, self.v, self.pull_noise)
            if bound.noise <= allowed / 10 and (bound.gap <= allowed or not stationary):
                return bound
        # Under a weak penalty, a tiny error in the multipliers can be all that keeps the gap open.
        projected = project(self.problem, self._repair(allowed))
        if projected is None:
            return bound
        v = np.concatenate([self.subgradient, self.v[-1:] * 0]) + projected.remainder
        better = self._bound(projected.alpha, v, NOISE * np.abs(v) + NOISE * np.abs(self.v - v))
        better = better._replace(noise=better.noise + projected.noise)
        # Both bounds are valid. One that is explained by its own rounding comes first, and then the tighter.
        options = [better] if bound is None else [better, bound]
        return min(options, key=lambda one: (one.gap > max(allowed, one.noise), one.gap + one.noise))

    def _bound(self, alpha: Array, v: Array, v_noise: Array) -> Bound:
        """The bound from a balanced ``alpha`` whose ``X̃ᵀθ − Gᵀμ`` is ``v``, under a penalty."""
        loss, penalty, w = self.problem.terms, self.problem.penalty, self.w
        intercept_term = abs(inner(self.z[-1], v[-1]))
        v, v_noise, shrink = v[:-1], np.broadcast_to(v_noise[:-1], w.shape), 1.0
        v_noise = v_noise * (np.abs(v) + v_noise >= penalty.l1) if penalty.l1 else v_noise
        if penalty.l2:
            noise = norm(v_noise) ** 2 / penalty.l2 + inner(v_noise, np.abs(w))
        else:  # the dual needs |v| ≤ l1, and scaling keeps its other constraints
            shrink = penalty.l1 / max(largest(v), penalty.l1)
            alpha, v = loss.shrunk(alpha, shrink), shrink * v
            share = largest(v_noise) / penalty.l1
            noise = 2 * share * penalty.value(w) + share**2 * self.primal
        gap = loss.gap(self.scores, alpha) + penalty.gap(w, v) + intercept_term + shrink * self.priced_slack
        dual = loss.dual_value(alpha) - penalty.conjugate(v) - shrink * self.priced_bounds
        return Bound(dual, max(gap, 0.0), noise + self.score_noise)
