"""Optimality for least squares, logistic and softmax regression."""

from __future__ import annotations

import math

import numpy as np

from convexlin.linalg import TINY, Array, by_row, inner, largest, norm, spread_sample
from convexlin.problems import LeastSquares, Point, Regression
from convexlin.verifier.pair import NOISE, Bound, Pair, worst_of
from convexlin.verifier.projection import project, stationarity_scale


class RegressionPair(Pair):
    """``exists`` says whether the problem was shown to have an optimum."""

    problem: Regression

    def __init__(self, problem: Regression, point: Point, tol: float, derived: tuple[str, ...]) -> None:
        super().__init__(problem, point, tol, derived)
        loss, penalty, w = problem.terms, problem.penalty, self.w
        squares = isinstance(problem, LeastSquares)

        clipped = loss.clip(point.alpha)
        self.alpha, self.theta, imbalance = self.balanced(clipped)
        self.scores, score_sizes, pull, pull_sizes = problem.rows.sweep(self.z, self.theta)
        self.v, self.pull_noise = pull - self.force, NOISE * (pull_sizes + self.force_sizes)
        self.primal = loss.value(self.scores) + penalty.value(w)

        own = loss.alpha_at(self.scores)
        own_theta, weight = loss.theta(own), by_row(loss.weight, own)
        score_sizes += self.offset_size
        if squares:
            score_sizes += np.abs(loss.target)
        curvature = loss.curvature(own).by_row
        theta_noise = 2 * NOISE * curvature * score_sizes
        self.score_noise = 2 * NOISE * inner(theta_noise, score_sizes) + (0 if squares else 16 * NOISE * self.primal)
        theta_unit = 2 * loss.unit if squares else max(largest(own_theta / weight), TINY)
        slackness = self.judge(
            np.abs(loss.theta(clipped) - own_theta) / (weight * theta_unit),
            f"alpha is not the {'residual' if squares else 'probability'} that w and b give",
            floor=largest(theta_noise / loss.weight) / theta_unit,
            of="sample",
        )

        scale = stationarity_scale(problem, w, loss.theta_size(self.theta)) + self.force_sizes
        subgradient = penalty.nearest_subgradient(w, self.v[:-1])
        error = np.abs(self.v[:-1] - subgradient)
        if penalty.l1:  # a coefficient too small to move a score may stand for 0
            visible = np.abs(w) * by_row(problem.column_sizes[:-1], w) > tol * min(loss.unit, largest(self.scores))
            error = np.minimum(error, np.abs(self.v[:-1] - penalty.nearest_subgradient(w * visible, self.v[:-1])))
        balance = self.judge(
            imbalance / largest(scale[-1]), "the signed multipliers do not sum to 0, as the intercept requires"
        )
        gradient = self.judge(error / scale[:-1], "the gradient of the Lagrangian in w is not 0", of="column")
        signs, idle = self.price_checks(loss.unit, scale)
        feasible = [
            self.judge(np.abs(point.alpha - clipped), "alpha is not a probability", of="sample"),
            balance,
            *signs,
        ]
        if not penalty.l2:
            complaint = "a column's correlation with the multipliers " + ("exceeds l1" if penalty else "is not 0")
            feasible.append(self.judge(np.abs(penalty.excess(self.v[:-1])) / scale[:-1], complaint, of="column"))

        # An exact fit has no relative gap of its own, and is judged against the scale of y.
        fits_freely = squares and (not penalty or loss.target.min() == loss.target.max())
        exact_fit = fits_freely and self.primal <= max((tol * loss.unit) ** 2, self.score_noise)
        size = loss.unit**2 if exact_fit or not self.primal else self.primal
        confined = problem.constraints is not None and problem.constraints.confine(w.size)
        self.exists, self.convexity = squares or bool(penalty) or confined, problem.l2
        bound = Bound(0.0, self.primal, self.score_noise)  # θ = 0 is always feasible
        if math.isfinite(self.primal + largest(self.v)) and not exact_fit:
            bound = self._best_bound(subgradient, scale, size, gradient.ok) or bound
        if not penalty and "span" in problem.shared and problem.span.null.size:
            self.remark = f", columns of rank {problem.span.rank - problem.intercept} to rounding"
        self.conclude(
            self.primal,
            bound,
            size,
            self.convexity,
            {
                "primal_feasibility": self.primal_feasibility(loss.unit),
                "dual_feasibility": worst_of(*feasible),
                "stationarity": worst_of(gradient, balance),
                "complementary_slackness": worst_of(slackness, *idle),
            },
            "" if self.exists else "no strictly feasible dual point was found, so an optimum may not exist",
        )

    def _best_bound(self, subgradient: Array, scale: Array, size: float, stationary: bool) -> Bound | None:
        problem, bound = self.problem, None
        if problem.penalty and self.imbalance(self.theta) <= 1e-13 * largest(scale[-1]):
            bound = self._bound(self.alpha, self.v, self.pull_noise)
            # Under a weak penalty, a tiny error in the multipliers can be all that keeps the gap open.
            if bound.noise <= self.tol * size / 10 and (bound.gap <= self.tol * size or not stationary):
                return bound
        goal = np.concatenate([subgradient, self.v[-1:] * 0])
        given = problem, self.alpha, goal + self.force, self.v + self.force, self.pull_noise, self.tol * size / 1e4
        projected, count = None, max(problem.rows.n // 16, 10 * self.z.size, 1000)
        if not self.exists and problem.limits is None and stationary and count < problem.rows.n / 3:
            projected = project(*given, among=spread_sample(problem.rows.n, count))
            projected = projected if projected and projected.interior and projected.length < given[-1] else None
        projected = projected or project(*given)
        if not self.exists and problem.limits is not None and (projected is None or not projected.interior):
            projected = project(*given, self.prices) or projected
        if projected is None:
            return bound
        self.exists |= projected.interior
        if problem.penalty:
            v = goal + projected.remainder
            better = self._bound(projected.alpha, v, NOISE * np.abs(v) + NOISE * np.abs(self.v - v))
            better = better._replace(noise=better.noise + projected.noise)
            # Both bounds are valid. One that is explained by its own rounding comes first, and then the tighter.
            options = [better] if bound is None else [better, bound]
            return min(options, key=lambda one: (one.gap > max(self.tol * size, one.noise), one.gap + one.noise))
        if not largest(projected.remainder / scale) <= 1e-11:  # the prices push where no column can answer
            return None
        self.convexity = projected.convexity
        if projected.prices is not None:
            self.price_constraints(projected.prices)
        gap = problem.terms.gap(self.scores, projected.alpha) + abs(inner(self.z, projected.remainder))
        dual = problem.terms.dual_value(projected.alpha) - self.priced_bounds
        return Bound(dual, gap + self.priced_slack, self.score_noise + projected.noise)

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
            alpha, v = loss.alpha_of(shrink * loss.theta(alpha)), shrink * v
            share = largest(v_noise) / penalty.l1
            noise = 2 * share * penalty.value(w) + share**2 * self.primal
        gap = loss.gap(self.scores, alpha) + penalty.gap(w, v) + intercept_term + shrink * self.priced_slack
        dual = loss.dual_value(alpha) - penalty.conjugate(v) - shrink * self.priced_bounds
        return Bound(dual, max(gap, 0.0), noise + self.score_noise)
