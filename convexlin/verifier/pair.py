"""What the examination of a primal-dual pair has in common across models."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from convexlin.linalg import EPS, TINY, Array, by_row, column_sums, inner, largest
from convexlin.problems import Point, Problem
from convexlin.verifier.certificate import LARGEST_FLOOR, Certificate, Check, Checks

#: The rounding error of a sum, relative to the sum of its terms' magnitudes.
NOISE = 2 * EPS


class Bound(NamedTuple):
    """The value of a feasible dual point, its distance below the primal value, and the rounding of that."""

    dual: float
    gap: float
    noise: float


def worst_of(*checks: Check) -> Check:
    """The check that fails, or comes nearest to failing."""
    return max(checks, key=lambda check: (not check.ok, check.residual / check.tolerance))


class Pair:
    """A pair under examination. Subclasses compute ``scores`` and ``certificate``.

    Violations are those of the point as given. Bounds come from a repaired dual point, since only a feasible
    one bounds anything.
    """

    scores: Array
    certificate: Certificate
    remark = ""

    def __init__(self, problem: Problem, point: Point, tol: float, derived: tuple[str, ...]) -> None:
        self.problem, self.point, self.tol, self.derived = problem, point, tol, derived
        self.z = problem.coefficients(point.w, point.b) if problem.kernel is None else np.append(point.w, point.b)
        self.w = self.z[:-1]
        #: How much larger than its centred form the user's intercept is, which coarsens every score.
        shifted = problem.shifted if problem.kernel is None else problem.shifted[:0]
        self.offset_size = largest(np.abs(problem.offset[shifted]) @ np.abs(self.w[shifted]))
        #: ``Gᵀμ``, with which the side constraints push back on ``z``, and the size of its terms.
        self.force = self.force_sizes = np.zeros(self.z.shape)
        self.priced_slack = self.priced_bounds = self.priced_noise = 0.0
        if (limits := problem.limits) is not None:
            assert point.prices is not None
            self.prices = limits.clip(point.prices)
            self.force = (self.prices @ limits.G).reshape(self.z.shape)
            self.force_sizes = (np.abs(self.prices) @ np.abs(limits.G)).reshape(self.z.shape)
            self.slack = limits.slack(self.z)
            self.price_constraints(self.prices)
            self.priced_noise = (
                4 * NOISE * (inner(self.force_sizes, np.abs(self.z)) + largest(self.force_sizes[-1]) * self.offset_size)
            )

    def price_constraints(self, prices: Array) -> None:
        """Set the side constraints' parts of the gap and of the dual value."""
        assert self.problem.limits is not None
        self.priced_slack = float(np.abs(prices * self.slack).sum())
        self.priced_bounds = inner(prices, self.problem.limits.h)

    def judge(
        self,
        residuals: Any,
        complaint: str,
        *,
        floor: float = 0.0,
        of: str | None = None,
        per: float = 1.0,
        unit: float = 1.0,
    ) -> Check:
        """Compare ``residuals/per`` with ``tol·unit``. ``of`` says what an array of residuals runs over."""
        residual, floor = float(residuals if of is None else residuals.max(initial=0.0)) / per, float(floor)
        tolerance = max(self.tol * unit, floor, TINY)
        if math.isnan(residual + floor):
            complaint = "a value is not a finite number"
        elif residual <= tolerance:
            if floor <= max(LARGEST_FLOOR, self.tol):
                return Check(True, residual, tolerance, floor)
            return Check(False, residual, tolerance, floor, (), f"float64 rounding alone can cost {floor:.1e}")
        places: Any = ()
        if of is not None:
            each = np.nan_to_num(residuals.reshape(len(residuals), -1).max(axis=1) / per, nan=np.inf)
            broken = np.flatnonzero(each > tolerance)
            places = broken[np.argsort(-each[broken], kind="stable")[:5]]
            places = self.problem.kept[places] if of == "sample" else places
            more = f" and {len(broken) - 5} more" * (len(broken) > 5)
            complaint += f", at {of}{'s' * (len(broken) > 1)} {', '.join(map(str, places))}{more}" * bool(len(broken))
        return Check(False, residual, tolerance, floor, tuple(map(int, places)) if of == "sample" else (), complaint)

    def primal_feasibility(self, score_unit: float, *others: Check) -> Check:
        """Finite coefficients, no intercept where there is none, and the side constraints."""
        stray = 0.0 if self.problem.intercept else largest(self.z[-1]) / score_unit
        checks = [self.judge(stray + 0 * largest(self.z), "b must be 0 in a model without an intercept"), *others]
        if self.problem.limits is not None:
            excess = np.where(self.problem.limits.equal, np.abs(self.slack), -self.slack)
            checks.append(
                self.judge(
                    excess / self._constraint_sizes(score_unit), "a side constraint is broken", of="constraint row"
                )
            )
        return worst_of(*checks)

    def _constraint_sizes(self, score_unit: float) -> Array:
        """The scale of each side constraint: what its two sides come to, for coefficients of natural size."""
        problem, magnitude = self.problem, np.abs(self.z)
        assert problem.limits is not None
        columns = by_row(problem.column_units, self.z)
        natural = np.maximum(magnitude, max(largest(magnitude * columns), 1e-6 * score_unit) / columns)
        sizes: Array = np.abs(problem.limits.G) @ natural.ravel() + np.abs(problem.limits.h) + TINY
        return sizes

    def price_checks(self, score_unit: float, pull_scale: Array) -> tuple[list[Check], list[Check]]:
        """The signs of the side constraints' multipliers, and their complementary slackness."""
        limits, given = self.problem.limits, self.point.prices
        if limits is None or given is None:
            return [], []
        influence = (np.abs(limits.G) / np.maximum(np.broadcast_to(pull_scale, self.z.shape), TINY).ravel()).max(axis=1)
        signs = self.judge(
            np.abs(given - self.prices) * influence, "an inequality has a negative price", of="constraint row"
        )
        idle = np.minimum(np.abs(self.slack) / self._constraint_sizes(score_unit), np.abs(self.prices) * influence)
        return [signs], [self.judge(idle, "a slack side constraint has a price", of="constraint row")]

    def balanced(self, alpha: Array) -> tuple[Array, Array, float]:
        """``alpha`` and ``θ`` with the intercept's equality restored, and by how much it was broken."""
        loss = self.problem.terms
        theta = loss.theta(alpha)
        excess = self.imbalance(theta)
        if excess and excess > 4 * NOISE * float(np.abs(theta).sum()):
            alpha = loss.balance(alpha, self.force[-1])
            theta = loss.theta(alpha)
        return alpha, theta, excess

    def imbalance(self, theta: Array) -> float:
        return largest(column_sums(theta) - self.force[-1]) if self.problem.intercept else 0.0

    def conclude(
        self,
        primal: float,
        bound: Bound,
        scale: float,
        convexity: float,
        checks: dict[str, Check],
        gap_complaint: str = "",
    ) -> None:
        """Add strong duality and issue the certificate. ``convexity`` is the modulus in ``w``, or 0."""
        relative = bound.gap / scale if math.isfinite(primal) and bound.gap else bound.gap
        floor = (bound.noise + self.priced_noise) / scale if math.isfinite(primal) and bound.noise else 0.0
        duality = self.judge(relative, f"the primal value lies {bound.gap:.3g} above the dual bound", floor=floor)
        if gap_complaint:
            duality = Check(False, duality.residual, duality.tolerance, floor, (), gap_complaint)
        names = list(checks)
        ordered = (
            {name: checks[name] for name in names[:4]}
            | {"strong_duality": duality}
            | {name: checks[name] for name in names[4:]}
        )
        problem = self.problem
        self.certificate = Certificate(
            model=f"{problem.title}, {problem.n_samples} samples"
            + (f", {type(problem.kernel).__name__} kernel" if problem.kernel else self.remark),
            tol=self.tol,
            primal_value=float(primal),
            dual_value=float(min(bound.dual, primal)),
            gap=float(bound.gap),
            relative_gap=float(relative),
            w_error_bound=math.sqrt(2 * abs(bound.gap + bound.noise) / convexity) if convexity else None,
            checks=Checks(ordered),
            derived=self.derived,
        )
