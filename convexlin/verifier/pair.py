"""A primal-dual pair, and all that one pass over the data says about it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from convexlin.linalg import EPS, Array, column_sums, inner, largest
from convexlin.model import Model, Point
from convexlin.model.risk import Risk
from convexlin.verifier.judge import NOISE, Judge


class Bound(NamedTuple):
    """The value of a feasible dual point, its distance below the primal value, and the rounding of that."""

    dual: float
    gap: float
    noise: float


@dataclass(frozen=True, eq=False)
class Pair:
    """Violations are those of the ``point`` as given. Bounds come from a repaired one, since only that bounds anything.

    Each array of ``sizes`` holds the sum of the magnitudes of a sum's terms, which sets its rounding.
    """

    problem: Model
    point: Point
    judge: Judge
    z: Array
    #: The given ``θ`` within the conjugate's domain, and by how much it breaks the intercept's equality.
    clipped: Array
    imbalance: float
    #: The same with that equality restored.
    theta: Array
    #: The prices ``μ`` of the side constraints with the right signs, and ``Gᵀμ``.
    prices: Array
    normal: Array
    normal_sizes: Array
    scores: Array
    score_sizes: Array
    #: ``X̃ᵀθ − Gᵀμ``; under a kernel, ``Kβ`` instead.
    correlations: Array
    correlation_sizes: Array

    @classmethod
    def of(cls, problem: Model, point: Point, tol: float) -> Pair:
        risk, constraints = problem.risk, problem.centred_constraints
        z = problem.coefficients(point.w, point.b)
        prices = np.zeros(0)
        normal = normal_sizes = np.zeros(z.shape)
        if constraints is not None:
            assert point.prices is not None
            prices = constraints.clip(point.prices)
            normal = (prices @ constraints.G).reshape(z.shape)
            normal_sizes = (np.abs(prices) @ np.abs(constraints.G)).reshape(z.shape)

        theta = clipped = risk.clip(point.theta)
        imbalance = largest(column_sums(theta) - normal[-1]) if problem.intercept else 0.0
        if imbalance and imbalance > 4 * NOISE * float(np.abs(theta).sum()):
            theta = risk.balanced(theta, normal[-1]) if theta.ndim == 1 else _classes_balanced(risk, theta, normal[-1])

        if problem.gram is None:
            scores, score_sizes, correlations, sizes = problem.rows.sweep(z, theta)
            if constraints is not None:
                correlations, sizes = correlations - normal, sizes + normal_sizes
        else:
            correlations, sizes = problem.gram.times(z[:-1]), problem.gram.term_sizes(z[:-1])
            scores, score_sizes = correlations + z[-1], sizes + largest(z[-1])
        score_sizes += problem.centre_size(z[:-1])
        if risk.offset is not None:
            score_sizes += np.abs(risk.offset).reshape(len(scores), -1).max(axis=1)
        score_sizes += np.abs(risk.y) if risk.in_units_of_y else risk.unit
        return cls(
            problem, point, Judge(tol, problem.kept), z, clipped, imbalance, theta,
            prices, normal, normal_sizes, scores, score_sizes, correlations, sizes,
        )  # fmt: skip

    @property
    def w(self) -> Array:
        return self.z[:-1]

    def imbalance_of(self, theta: Array) -> float:
        return largest(column_sums(theta) - self.normal[-1]) if self.problem.intercept else 0.0

    def priced_slack(self, prices: Array) -> float:
        """The side constraints' part of the gap."""
        constraints = self.problem.centred_constraints
        return 0.0 if constraints is None else float(np.abs(prices * constraints.slack(self.z)).sum())

    def priced_levels(self, prices: Array) -> float:
        """The side constraints' part of the dual value."""
        return 0.0 if self.problem.constraints is None else inner(prices, self.problem.constraints.h)

    @property
    def priced_noise(self) -> float:
        if self.problem.constraints is None:
            return 0.0
        of_intercept = largest(self.normal_sizes[-1]) * self.problem.centre_size(self.w)
        return 4 * NOISE * (inner(self.normal_sizes, np.abs(self.z)) + of_intercept)


def _classes_balanced(risk: Risk, theta: Array, total: Array) -> Array:
    """Tilt the classes' probabilities, as a change of the intercept would, by Newton's method."""
    own = np.arange(len(theta)), risk.y
    weight = risk.weight[:, None]
    probabilities = theta / -weight
    probabilities[own] += 1
    for _ in range(30):
        excess = column_sums(theta) - total
        if not largest(excess) > EPS * float(theta[own].sum()):
            break
        links = (weight * probabilities).T @ probabilities * (1 - np.eye(len(excess)))
        tilt = np.linalg.lstsq(np.diag(links.sum(axis=0)) - links, excess, rcond=1e-13)[0]
        probabilities = probabilities * np.exp(tilt / max(1.0, largest(tilt)))
        probabilities /= (probabilities @ np.ones(len(excess)))[:, None]
        theta = -weight * risk.loss.clip(risk.y, probabilities)
        if largest(tilt) < 1e-8:
            break
    return theta
