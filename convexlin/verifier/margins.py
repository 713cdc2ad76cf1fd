"""Optimality for the SVMs and the perceptron."""

from __future__ import annotations

import math

import numpy as np

from convexlin.linalg import TINY, Array, inner, norm
from convexlin.problems import MarginProblem, Perceptron, Point
from convexlin.verifier.certificate import Check
from convexlin.verifier.mismatch import Mismatch, beyond_rounding, kernel_mismatch
from convexlin.verifier.pair import NOISE, Bound, Pair, worst_of


class MarginPair(Pair):
    """Also finds ``w_norm``, ``b_interval`` and the rounding of each score, ``score_noise``."""

    problem: MarginProblem

    def __init__(self, problem: MarginProblem, point: Point, tol: float, derived: tuple[str, ...]) -> None:
        super().__init__(problem, point, tol, derived)
        loss = problem.terms
        self.clipped = loss.clip(point.alpha)
        self.alpha, self.theta, imbalance = self.balanced(self.clipped)
        mismatch = self._evaluate()
        self.shortfall = 1 - loss.target * self.scores
        self.distance = self.shortfall - loss.ridge * self.clipped if loss.squared else self.shortfall
        self._find_margin_floor()

        margins = []
        if loss.hard:
            margins.append(self.judge(self.shortfall, "a margin y·f is below 1", floor=self.margin_floor, of="sample"))
        feasible = self.primal_feasibility(1.0, *margins)
        if isinstance(problem, Perceptron):
            self._conclude_perceptron(feasible)
        else:
            self._conclude_svm(feasible, mismatch, imbalance)

    def _evaluate(self) -> Mismatch:
        """Set the scores and the length of ``w``, and compare ``w`` with the multipliers."""
        gram, w = self.problem.gram, self.w
        if gram is None:
            self.scores, sizes, pull, pull_sizes = self.problem.rows.sweep(self.z, self.theta)
            self.w_norm, self._gradient = norm(w), w - pull[:-1] + self.force[:-1]
            noise = NOISE * norm(pull_sizes[:-1] + self.force_sizes[:-1])
            mismatch = Mismatch(norm(self._gradient), inner(w, self._gradient), noise)
        else:
            self._products, sizes = gram.times(w), gram.term_sizes(w) + abs(self.z[-1])
            self.scores, self.w_norm = self._products + self.z[-1], abs(inner(w, self._products)) ** 0.5
            any_w = isinstance(self.problem, Perceptron)
            mismatch = Mismatch() if any_w else kernel_mismatch(gram, w - self.theta, self._products)
        self.score_noise = NOISE * (sizes + (1 + self.offset_size))
        return mismatch

    def _find_margin_floor(self) -> None:
        """Only where a sample may be on the margin does the rounding of its score decide anything."""
        loss = self.problem.terms
        self.undecided = np.abs(self.distance) <= 4 * self.score_noise
        self.undecided |= (self.clipped > 0) & (self.clipped < loss.upper)
        if loss.hard:
            self.undecided |= self.shortfall > 0
        self.margin_floor = 4 * float(self.score_noise.max(where=self.undecided, initial=0.0))

    def _conclude_svm(self, feasible: Check, mismatch: Mismatch, imbalance: float) -> None:
        loss, radius = self.problem.terms, self.problem.radius
        mass = float(self.clipped.sum()) + float(self.force_sizes[-1]) + TINY
        # When w is 0 it has no size of its own; a length that moves the scores by a margin serves instead.
        self.w_scale = max(self.w_norm, min(1 / radius, radius * mass), TINY)
        mismatch, alpha_scale = self._sharpened(mismatch), np.minimum(loss.upper, self.w_scale / radius)
        balance = self.judge(imbalance / mass, "the sum of alpha·y is not 0")
        box = self.judge(
            np.abs(self.point.alpha - self.clipped) / np.maximum(alpha_scale, self.clipped),
            "alpha is negative" if loss.hard or loss.squared else "alpha lies outside [0, C]",
            of="sample",
        )
        signs, idle = self.price_checks(1.0, np.append(np.full(len(self.w), self.w_scale), mass))
        slackness = self._slackness(alpha_scale, min(1.0, radius * radius * mass))
        self.conclude(
            *self._bound(mismatch, mass),
            1.0,
            {
                "primal_feasibility": feasible,
                "dual_feasibility": worst_of(box, balance, *signs),
                "stationarity": worst_of(self._compare(mismatch, "w is not the sum of alpha·y·x"), balance),
                "complementary_slackness": worst_of(slackness, *idle),
                "w_recovery": self._w_recovery(mismatch, max(self.tol, self.margin_floor)),
                "b_recovery": self._b_recovery(),
            },
        )

    def _sharpened(self, mismatch: Mismatch) -> Mismatch:
        """Measure again if rounding may matter. That of a long sum can reach a few tenths of √n times a short one's."""
        allowed = self.tol * self.w_scale
        doubtful = mismatch.noise * max(self.problem.rows.n**0.5 / 4, 100) > allowed / 2
        if self.problem.gram is not None or not doubtful or not math.isfinite(mismatch.length):
            return mismatch
        real = beyond_rounding(self)
        if real.length > max(allowed, real.noise):
            return mismatch
        self.alpha = self.clipped
        return real

    def _compare(self, mismatch: Mismatch, complaint: str) -> Check:
        return self.judge(mismatch.length / self.w_scale, complaint, floor=2 * mismatch.noise / self.w_scale)

    def _slackness(self, alpha_scale: Array, unit: float) -> Check:
        """Each sample is on the margin, or its multiplier is at the bound for its side of it.

        A tiny C keeps all scores within a hair of each other; ``unit`` narrows the tolerance to match.
        """
        loss = self.problem.terms
        room = np.where(self.distance > 0, loss.upper * (1 - NOISE) - self.clipped, self.clipped)
        residuals = np.minimum(np.abs(self.distance), unit * np.maximum(room, 0) / alpha_scale)
        inside = "" if loss.hard else f", and {'2C times the slack' if loss.squared else 'C'} inside it"
        complaint = f"alpha does not match the margin (it must be 0 beyond the margin{inside})"
        return self.judge(residuals, complaint, floor=self.margin_floor, of="sample", unit=unit)

    def _w_recovery(self, mismatch: Mismatch, tolerance: float) -> Check:
        """Rebuild ``w`` from the samples on or inside the margin alone."""
        stray, gram = self.theta * (self.shortfall < -tolerance), self.problem.gram
        if stray.any() and gram is not None:
            mismatch = kernel_mismatch(gram, self.w - self.theta + stray, self._products)
        elif stray.any():
            mismatch = mismatch._replace(length=norm(self._gradient + self.problem.rows.pull(stray)[:-1]))
        return self._compare(mismatch, "the samples on or inside the margin do not rebuild w")

    def _b_recovery(self) -> Check:
        """``b`` minimises the objective for this ``w``, and each support vector on the margin gives it."""
        problem, loss, centred_b = self.problem, self.problem.terms, float(self.z[-1])
        low = high = 0.0 if math.isfinite(centred_b + self.w_norm) else math.nan
        if not problem.intercept:
            low = high = -centred_b
        elif math.isfinite(low):
            low, high = self._within_constraints(*loss.best_intercepts(self.scores, float(self.force[-1])))
        self.b_interval = (float(self.point.b + low), float(self.point.b + high))
        least, most = (f"{end:.8g}" for end in self.b_interval)
        expected = f"be {least}" if least == most else f"lie in [{least}, {most}]"
        complaint = f"b is {self.point.b:.8g}, but for this w it must {expected}"
        return self.judge(max(low, -high, 0.0), complaint, floor=max(self.margin_floor, 4 * NOISE * self.offset_size))

    def _within_constraints(self, low: float, high: float) -> tuple[float, float]:
        """The part of an interval of changes to ``b`` that the side constraints allow."""
        if self.problem.limits is None:
            return low, high
        slope, equal = self.problem.limits.G[:, -1], self.problem.limits.equal
        room = np.where(equal, 0.0, np.maximum(self.slack, 0)) / np.abs(slope)
        low = min(max(low, -room.min(where=(slope < 0) | (equal & (slope > 0)), initial=np.inf)), high)
        return low, max(min(high, room.min(where=(slope > 0) | (equal & (slope < 0)), initial=np.inf)), low)

    def _bound(self, mismatch: Mismatch, mass: float) -> tuple[float, Bound, float]:
        """The primal value, the dual bound, and the scale of their gap."""
        loss, alpha, noise = self.problem.terms, self.alpha, self.score_noise
        square, (length, along_w, length_noise) = self.w_norm**2, mismatch
        dual = loss.dual_value(alpha) - (square - 2 * along_w + length**2) / 2 - self.priced_bounds
        if not self.imbalance(loss.theta(alpha)) <= 1e-13 * mass:  # only side constraints can prevent the repair
            dual = -math.inf
        stretch = 1.0
        if loss.hard:  # only a feasible point bounds from above, so stretch w and b until it is one
            least = 1 - float(self.shortfall.max())
            if not least > 0:
                return math.inf, Bound(dual, math.inf + least * 0, 0.0), 1.0
            stretch = max(1.0, 1 / least)
        primal = stretch**2 * square / 2 + loss.value(self.scores)
        gap = loss.gap(stretch * self.scores, alpha) + self.priced_slack
        gap += ((stretch - 1) ** 2 * square + 2 * (stretch - 1) * along_w + length**2) / 2
        if loss.hard:
            rounding = (float(alpha.sum()) + square) * self.margin_floor
        elif loss.squared:
            rounding = inner(noise, alpha + 16 * loss.weight * noise * self.undecided)
        else:
            slopes = alpha * (self.shortfall <= noise) + (loss.upper - alpha) * (self.shortfall >= -noise)
            rounding = 4 * inner(noise, slopes)
        gap = max(gap, 0.0) if dual > -math.inf or math.isnan(dual) else math.inf
        return primal, Bound(dual, gap, rounding + 2 * length_noise**2), max(primal, TINY)

    def _conclude_perceptron(self, feasible: Check) -> None:
        """A separator makes the optimum 0, and then only ``alpha = 0`` is dual feasible."""
        alpha, self.b_interval = self.point.alpha, (math.nan, math.nan)
        vanishing = self.judge(np.abs(alpha), "alpha is not 0, as it must be for separable data", of="sample")
        value = 0.0 if feasible.ok else math.inf
        checks = dict.fromkeys(("dual_feasibility", "stationarity"), vanishing)
        slackness = self.judge(np.abs(alpha * self.shortfall), "a sample beyond the margin has alpha > 0", of="sample")
        checks = {"primal_feasibility": feasible, **checks, "complementary_slackness": slackness}
        self.conclude(value, Bound(0.0, value, 0.0), 1.0, 0.0, checks)
