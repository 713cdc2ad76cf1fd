"""The side constraints' and the bounds' part of optimality. Each is judged against its own terms."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import TINY, Array, by_row, largest
from convexlin.verifier.certificate import Check
from convexlin.verifier.judge import NOISE
from convexlin.verifier.pair import Pair


class Constraints:
    """Built from the pair and its objective ``value``, which limits how large a penalised coefficient could be."""

    def __init__(self, pair: Pair, value: float) -> None:
        self.pair = pair
        problem, point = pair.problem, pair.point
        if not problem.is_constrained:
            return
        given = np.concatenate([point.w, [point.b]])
        #: What a coefficient is measured against beside a level of 0, where it has no size of its own.
        self.natural = np.maximum(np.abs(given), self._natural_sizes(given, value))
        if (constraints := problem.constraints) is not None:
            self.slack = constraints.slack(given)
            terms = np.abs(constraints.G)
            own = terms @ np.abs(given).ravel() + np.abs(constraints.h)
            # The user's b is the difference of larger numbers.
            of_intercept = terms[:, -problem.scores_per_row :].sum(axis=1) * problem.centre_size(point.w)
            assert problem.centred_constraints is not None
            units = np.repeat(problem.column_units, problem.scores_per_row)
            self.sizes = self._sizes(
                np.where(constraints.h == 0, terms @ self.natural.ravel(), own),
                np.abs(problem.centred_constraints.G) @ (1 / units),
                own + of_intercept,
            )

    def _sizes(self, terms: Array, per_score: Array, magnitudes: Array) -> Array:
        """The size of a constraint's ``terms``, but no more than would move the scores by their unit, and rounding.

        Without that limit, a large level would hide a breach that changes every prediction.
        """
        rounding = 4 * NOISE * magnitudes / self.pair.judge.tol
        return np.asarray(np.minimum(terms, self.pair.problem.risk.unit * per_score) + rounding + TINY)

    def _natural_sizes(self, given: Array, value: float) -> Array:
        """A size that is modest in every sense: for the scores, for the penalty, and beside the other coefficients."""
        problem, z = self.pair.problem, self.pair.z
        columns = by_row(problem.column_units, z)
        effect = max(largest(z * columns), 1e-6 * problem.risk.unit)
        sizes = np.array(np.broadcast_to(effect / columns, z.shape))
        widest = max(largest(given[:-1]), 1e-6 * float(sizes[:-1].min()))
        value = abs(value) or np.inf
        affordable = np.minimum(
            np.divide(value, problem.penalty.radii), np.sqrt(np.divide(value, problem.penalty.ridge))
        )
        sizes[:-1] = np.minimum(np.minimum(sizes[:-1], widest), affordable)
        return sizes

    def bound_sizes(self, levels: Array) -> Array:
        """The size of the terms of ``w ≤ levels`` or ``w ≥ levels``."""
        own = np.abs(self.pair.w) + np.abs(levels)
        per_score = by_row(1 / self.pair.problem.column_units[:-1], own)
        return self._sizes(np.where(levels == 0, self.natural[:-1], own), per_score, own)

    def feasibility(self) -> list[Check]:
        """Finite coefficients, no intercept where there is none, the bounds and the side constraints."""
        pair, problem = self.pair, self.pair.problem
        stray = 0.0 if problem.intercept else largest(pair.z[-1]) / problem.risk.unit
        checks = [pair.judge(stray + 0 * largest(pair.z), "b must be 0 in a model without an intercept")]
        if problem.bounds is not None:
            nearest = problem.bounds.clip(pair.w)
            excess = np.abs(pair.w - nearest) / self.bound_sizes(nearest)
            checks.append(pair.judge(excess, "w lies outside its bounds", of="column"))
        if problem.constraints is not None:
            excess = np.where(problem.constraints.equal, np.abs(self.slack), -self.slack)
            checks.append(pair.judge(excess / self.sizes, "a side constraint is broken", of="constraint row"))
        return checks

    def price_checks(self, correlation_scale: Array) -> tuple[list[Check], list[Check]]:
        """The signs of the side constraints' multipliers, and their complementary slackness."""
        pair, constraints = self.pair, self.pair.problem.centred_constraints
        if constraints is None or pair.point.prices is None:
            return [], []
        scale = np.maximum(np.broadcast_to(correlation_scale, pair.z.shape), TINY).ravel()
        influence = (np.abs(constraints.G) / scale).max(axis=1)
        wrong_sign = np.abs(pair.point.prices - pair.prices) * influence
        idle = np.minimum(np.abs(self.slack) / self.sizes, np.abs(pair.prices) * influence)
        return (
            [pair.judge(wrong_sign, "an inequality has a negative price", of="constraint row")],
            [pair.judge(idle, "a slack side constraint has a price", of="constraint row")],
        )
