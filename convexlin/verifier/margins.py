"""Optimality for the SVMs and the perceptron."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import scipy.linalg

from convexlin.linalg import TINY, Array, inner, norm
from convexlin.problems import MarginProblem, Perceptron, Point
from convexlin.verifier.certificate import Check
from convexlin.verifier.pair import NOISE, Bound, Pair, worst_of

_LARGEST_ABSORPTION = 2e7  # entries of the support vectors' matrix


class Mismatch(NamedTuple):
    """For ``r = w − Σ θᵢφ(xᵢ)``: its length, ``wᵀr``, and the length's rounding."""

    length: float
    along_w: float
    noise: float


class MarginPair(Pair):
    """Also finds ``w_norm``, ``b_interval`` and the rounding of each score, ``score_noise``."""

    problem: MarginProblem

    def __init__(self, problem: MarginProblem, point: Point, tol: float, derived: tuple[str, ...]) -> None:
        super().__init__(problem, point, tol, derived)
        loss, radius = problem.terms, problem.radius
        self.clipped = loss.clip(point.alpha)
        self.alpha, self.theta, imbalance = self.balanced(self.clipped)
        mass = float(self.clipped.sum()) + float(self.force_sizes[-1]) + TINY
        mismatch = self._evaluate()
        self.shortfall = shortfall = 1 - loss.target * self.scores
        self.distance = shortfall - loss.ridge * self.clipped if loss.squared else shortfall
        # Only where a sample may be on the margin does the rounding of its score decide anything.
        self.undecided = (np.abs(self.distance) <= 4 * self.score_noise) | (
            (self.clipped > 0) & (self.clipped < loss.upper)
        )
        self.undecided |= (shortfall > 0) & loss.hard
        self.margin_floor = 4 * float(self.score_noise.max(where=self.undecided, initial=0.0))

        margins = []
        if loss.hard:
            margins.append(self.judge(shortfall, "a margin y·f is below 1", floor=self.margin_floor, of="sample"))
        feasible = self.primal_feasibility(1.0, *margins)
        if isinstance(problem, Perceptron):
            self._conclude_perceptron(feasible)
            return

        # When w is 0 it has no size of its own; a length that moves the scores by a margin serves instead.
        self.w_scale = max(self.w_norm, min(1 / radius, radius * mass), TINY)
        # The rounding of a long sum can reach a few tenths of √n times that of a short one.
        if problem.gram is None and mismatch.noise * max(problem.rows.n**0.5 / 4, 100) > tol * self.w_scale / 2:
            mismatch = self._absorb_rounding(mismatch)
        alpha_scale = np.minimum(loss.upper, self.w_scale / radius)
        balance = self.judge(imbalance / mass, "the sum of alpha·y is not 0")
        box = self.judge(
            np.abs(point.alpha - self.clipped) / np.maximum(alpha_scale, self.clipped),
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
                "w_recovery": self._w_recovery(mismatch, max(tol, self.margin_floor)),
                "b_recovery": self._b_recovery(),
            },
        )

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
            mismatch = self._kernel_mismatch(w - self.theta)
        self.score_noise = NOISE * (sizes + (1 + self.offset_size))
        return mismatch

    def _kernel_mismatch(self, difference: Array) -> Mismatch:
        gram, differing = self.problem.gram, np.flatnonzero(difference)
        assert gram is not None
        if not len(differing) or isinstance(self.problem, Perceptron):
            return Mismatch(0.0, 0.0, 0.0)
        square = inner(difference[differing], gram.times(difference, at=differing))
        noise = 2 * NOISE * inner(np.abs(difference), gram.term_sizes(difference))
        return Mismatch(abs(square) ** 0.5, inner(difference, self._products), noise**0.5)

    def _absorb_rounding(self, mismatch: Mismatch) -> Mismatch:
        """Where ``Σ θᵢxᵢ`` cancels badly, rounding the multipliers is enough to move it far from ``w``.

        The sum is taken exactly, and multipliers strictly inside their bounds may each change by the
        tolerance, which stands for the digits that a float cannot hold. What is left is a real mismatch.
        """
        problem, loss = self.problem, self.problem.terms
        free = np.flatnonzero((self.clipped > 0) & (self.clipped < loss.upper))
        if not math.isfinite(mismatch.length):
            return mismatch
        used = slice(0, problem.rows.d + problem.intercept)
        high, low = problem.rows.exact_pull(loss.theta(self.clipped))
        units = np.append(np.ones(problem.rows.d), problem.radius)[used]
        gradient = ((np.append(self.w, 0.0) + self.force - high) - low)[used] * units
        if len(free) * problem.rows.d > _LARGEST_ABSORPTION or norm(gradient) <= self.tol * self.w_scale / 10:
            free = free[:0]
        normals, allowance = problem.rows.take(free).with_ones()[:, used] * units, self.clipped[free]
        allowance = np.minimum(
            min(self.tol, 1e-8) * allowance.max(initial=0), np.minimum(allowance, loss.upper[free] - allowance)
        )
        if problem.limits is not None:
            normals = np.vstack([normals, problem.limits.G[:, used] * units])
            allowance = np.append(allowance, min(self.tol, 1e-8) * np.abs(self.prices))
        normals = normals.T * allowance
        lengths = np.linalg.norm(normals, axis=1, keepdims=True)
        lengths[lengths == 0] = 1
        share = (
            scipy.linalg.lstsq(normals / lengths, gradient / lengths[:, 0], cond=1e-13)[0]
            if len(allowance)
            else allowance
        )
        left = gradient - normals @ share.clip(-1, 1)
        noise = (
            8
            * NOISE
            * (norm(np.abs(normals) @ np.minimum(np.abs(share), 1)) + norm(self.force_sizes[:-1]) + self.w_norm)
        )
        absorbed = Mismatch(norm(left), inner(self.w, left[: problem.rows.d]), noise)
        if absorbed.length > max(self.tol * self.w_scale, noise):
            return mismatch
        self.alpha = self.clipped
        return absorbed

    def _compare(self, mismatch: Mismatch, complaint: str) -> Check:
        return self.judge(mismatch.length / self.w_scale, complaint, floor=2 * mismatch.noise / self.w_scale)

    def _slackness(self, alpha_scale: Array, unit: float) -> Check:
        """Each sample is on the margin, or its multiplier is at the bound for its side of it.

        A tiny C keeps all scores within a hair of each other; ``unit`` narrows the tolerance to match.
        """
        room = np.where(self.distance > 0, self.problem.terms.upper * (1 - NOISE) - self.clipped, self.clipped)
        residuals = np.minimum(np.abs(self.distance), unit * np.maximum(room, 0) / alpha_scale)
        complaint = "alpha does not match the margin (it must be 0 beyond the margin" + (
            ")"
            if self.problem.terms.hard
            else ", and 2C times the slack inside it)"
            if self.problem.terms.squared
            else ", and C inside it)"
        )
        return self.judge(residuals, complaint, floor=self.margin_floor, of="sample", unit=unit)

    def _w_recovery(self, mismatch: Mismatch, tolerance: float) -> Check:
        """Rebuild ``w`` from the samples on or inside the margin alone."""
        stray = self.theta * (self.shortfall < -tolerance)
        if stray.any() and self.problem.gram is None:
            mismatch = mismatch._replace(length=norm(self._gradient + self.problem.rows.pull(stray)[:-1]))
        elif stray.any():
            mismatch = self._kernel_mismatch(self.w - self.theta + stray)
        return self._compare(mismatch, "the samples on or inside the margin do not rebuild w")

    def _b_recovery(self) -> Check:
        """``b`` minimises the objective for this ``w``, and each support vector on the margin gives it."""
        problem, loss, centred_b = self.problem, self.problem.terms, float(self.z[-1])
        low = high = 0.0 if math.isfinite(centred_b + self.w_norm) else math.nan
        if not problem.intercept:
            low = high = -centred_b
        elif math.isfinite(low):
            low, high = loss.best_intercepts(self.scores, float(self.force[-1]))
            if problem.limits is not None:
                slope, bounded = problem.limits.G[:, -1], problem.limits.equal
                room = np.where(bounded, 0.0, np.maximum(self.slack, 0)) / np.abs(slope)
                low = min(max(low, -room.min(where=(slope < 0) | (bounded & (slope > 0)), initial=np.inf)), high)
                high = max(min(high, room.min(where=(slope > 0) | (bounded & (slope < 0)), initial=np.inf)), low)
        self.b_interval = (float(self.point.b + low), float(self.point.b + high))
        least, most = (f"{end:.8g}" for end in self.b_interval)
        expected = f"be {least}" if least == most else f"lie in [{least}, {most}]"
        complaint = f"b is {self.point.b:.8g}, but for this w it must {expected}"
        return self.judge(max(low, -high, 0.0), complaint, floor=max(self.margin_floor, 4 * NOISE * self.offset_size))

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
