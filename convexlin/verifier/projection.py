"""Repair of a dual point, by projection onto the dual's equalities.

A free column needs ``xⱼᵀθ = 0`` exactly, and a small ``Xᵀθ`` bounds nothing when ``X`` is ill-conditioned. The
projection is in the metric of the multipliers' mobility ``C``: with ``H = X̃ᵀCX̃`` on the columns concerned,

    step = H⁻¹(X̃ᵀθ − goal),    θ ← θ − C·X̃·step.

That shrinks each correction in proportion to the distance from the end of the domain.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from convexlin.data.rows import Rows
from convexlin.data.span import RowSpan
from convexlin.linalg import TINY, Array, inner, largest, norm
from convexlin.linalg.curvature import Curvature
from convexlin.model.model import LARGEST_FACTORED
from convexlin.verifier.judge import NOISE
from convexlin.verifier.pair import Pair
from convexlin.verifier.roots import constrained_root, plain_root

_SAFE_SHIFT = 0.25  # of a score's unit; it changes no multiplier by as much as its distance from the domain's end


class Repaired(NamedTuple):
    """A dual point, its ``X̃ᵀθ − Gᵀμ``, and the rounding of that."""

    theta: Array
    prices: Array
    correlations: Array
    correlation_noise: Array
    #: What rounding can add to the gap.
    noise: float = 0.0
    #: It is strictly inside the conjugate's domain, rounding included, on samples that span the columns projected on.
    interior: bool = False
    #: The least curvature in ``w``, if all columns were projected on and are independent; otherwise 0.
    convexity: float = 0.0
    #: The rank of the columns projected on, if they are dependent.
    rank: int | None = None
    #: What the objective could gain along directions in which no sample could move to restore the equalities.
    unrepaired: float = 0.0


class Projector:
    """Moves a pair's ``θ``. A cost of ``negligible`` or less to the gap is not worth care.

    A sample stays put if its mobility, beside the largest, is below ``certain``. It need not be interior, so long as
    the others span.
    """

    def __init__(self, pair: Pair, mobility: Curvature, negligible: float, certain: float = 1e-30) -> None:
        self.pair, self.mobility, self.negligible = pair, mobility, negligible
        self.problem, self.certain = pair.problem, certain
        self._exact: Array | None = None

    def project(
        self, columns: Array, goal: Array, *, among: Array | None = None, prices_move: bool = False
    ) -> Repaired | None:
        """The point with ``X̃ᵀθ − Gᵀμ = goal`` in ``columns`` and the intercept; ``None`` if it would leave the domain.

        Given ``among``, only those rows move, and only if the move is negligible. If the ``prices_move`` as well, a
        binding constraint holds a direction as a sample does.
        """
        pair, problem = self.pair, self.problem
        is_plain = not goal.any() and not pair.normal.any()
        if is_plain and problem.loss.quadratic and problem.is_wide and len(columns) == problem.rows.d:
            return self._from_the_rows()
        if len(columns) * problem.scores_per_row > LARGEST_FACTORED:
            return None
        chosen, movable, mobility = self._movable(among)
        entries = np.append(columns, problem.rows.d)
        rows = movable.take_columns(columns)
        normals, stiffness = self._binding(entries, prices_move)
        if prices_move:
            found = constrained_root(problem, columns, rows, mobility, normals[stiffness > 0], stiffness[stiffness > 0])
        else:
            found = plain_root(problem, columns, rows, mobility, persist=among is None)
        if found is None:
            return None
        root = found.matrix
        noise = np.broadcast_to(NOISE * pair.correlation_sizes, pair.z.shape)
        rounding = norm(noise[entries].ravel() @ np.abs(root))
        exact = bool(problem.penalty) or rounding**2 * problem.rows.n > self.negligible
        rounding *= 1.0 if exact else problem.rows.n**0.5
        remainder = (self._exact_correlations() if exact else pair.correlations) - goal
        before = remainder

        change, moved, movement = 0 * mobility.diagonal, np.zeros(len(stiffness)), 0.0
        settles = not is_plain or prices_move or not found.spans or len(columns) < problem.rows.d
        for _ in range(2 if problem.penalty else 1):  # columns in far-apart units need a second round
            step = np.reshape(root @ (remainder[entries].ravel() @ root), (len(entries), *problem.score_shape))
            shift, lift = rows.scores(step) if rows.n else change, normals @ step.ravel()
            further = mobility.times(shift)
            change += further
            moved += stiffness * lift
            movement += largest(shift)
            if settles and (rows.n or prices_move):
                remainder = remainder - movable.adjoint(further, exact=exact) - self._normal(stiffness * lift)
        remainder = remainder.copy()
        if is_plain and found.spans:  # what is left lies along columns that are collinear to rounding
            remainder[entries] = 0
        remainder[-1] *= problem.intercept

        theta = pair.theta.copy()
        theta[chosen] -= change
        # What could not be removed might be all that holds a tiny multiplier up.
        doubt = rounding + norm(np.abs(remainder[entries]).ravel() @ np.abs(root))
        movement = (movement + doubt * self._leverage(columns, rows, root, doubt)) / problem.risk.unit
        interior = found.spans and movement < _SAFE_SHIFT
        if among is not None and not (interior and inner(shift, change) < self.negligible):
            return None
        if movement >= _SAFE_SHIFT and not np.allclose(problem.risk.clip(theta), theta, rtol=4 * NOISE, atol=0):
            return None
        prices = pair.prices
        if prices_move:
            assert problem.constraints is not None
            prices = prices + moved
            price_doubt = np.abs(moved) + stiffness * doubt * np.linalg.norm(normals @ root, axis=1)
            if (problem.constraints.clip(prices) != prices).any():
                return None
            interior = interior and bool(((price_doubt <= np.abs(pair.prices) / 2) | problem.constraints.equal).all())
        correlations = goal + remainder
        independent = found.rank is None and len(columns) == problem.rows.d and not prices_move
        convexity = 1 / norm(root[:-1]) ** 2 if independent else 0.0
        correlation_noise = NOISE * (np.abs(correlations) + np.abs(before - remainder))
        repaired = Repaired(
            theta, prices, correlations, correlation_noise, rounding**2, interior, convexity, found.rank
        )
        if found.whole is None or problem.penalty:
            return repaired
        reach = max(problem.risk.unit, largest(pair.scores))
        return repaired._replace(
            rank=None, unrepaired=reach * norm(found.whole.T @ remainder[entries].reshape(len(found.whole), -1))
        )

    def _exact_correlations(self) -> Array:
        if self._exact is None:
            self._exact = self.problem.rows.adjoint(self.pair.theta, exact=True) - self.pair.normal
        return self._exact

    def _from_the_rows(self) -> Repaired:
        pair, weights = self.pair, self.mobility.diagonal
        theta = weights * RowSpan(self.problem.rows).unexplained(pair.theta / weights, weights, self.problem.intercept)
        return Repaired(theta, pair.prices, 0 * pair.z, 0 * pair.z)

    def _movable(self, among: Array | None) -> tuple[Array | slice, Rows, Curvature]:
        rows, sizes = self.problem.rows, self.mobility.by_row
        least = self.certain * sizes.max()
        if among is None and sizes.min() > least:
            return slice(None), rows.view(), self.mobility
        chosen = np.flatnonzero(sizes > least) if among is None else among[sizes[among] > least]
        return chosen, rows.take(chosen), self.mobility.take(chosen)

    def _binding(self, entries: Array, prices_move: bool) -> tuple[Array, Array]:
        """The side constraints' normals, and how cheaply each price can move: like all samples, if it is not tiny."""
        problem, constraints = self.problem, self.problem.centred_constraints
        if constraints is None or not prices_move:
            return np.zeros((0, len(entries) * problem.scores_per_row)), np.zeros(0)
        G = constraints.G.reshape(len(constraints.h), problem.rows.d + 1, -1)[:, entries]
        lengths = np.linalg.norm(G / problem.column_units[entries, None], axis=(1, 2)) + TINY**0.25
        like_samples = max(float(self.mobility.by_row.sum()), largest(self.pair.prices * lengths) / problem.risk.unit)
        own = np.where(constraints.equal, np.inf, 1e4 * np.abs(self.pair.prices) * lengths / problem.risk.unit)
        return G.reshape(len(G), -1), np.minimum(own, like_samples) / lengths**2

    def _normal(self, prices: Array) -> Array | float:
        constraints = self.problem.centred_constraints
        return 0.0 if constraints is None or not len(prices) else (prices @ constraints.G).reshape(self.pair.z.shape)

    def _leverage(self, columns: Array, rows: Rows, root: Array, rounding: float) -> float:
        """A bound on ``‖Tᵀx̃‖`` over the rows; exact, if the cheap one would not do."""
        summary = self.problem.rows.columns
        extent = np.append(np.maximum(np.maximum(-summary.low, summary.high), 0)[columns], 1.0)
        by_column = root.reshape(rows.d + 1, -1)
        cheap = float(extent @ np.linalg.norm(by_column, axis=1))
        if cheap * rounding < 0.01 * self.problem.risk.unit or not self.problem.loss.strictly_convex:
            return cheap
        parts = (slice(*bounds) for bounds in rows.blocks(0, rows.n, by_column.shape[1]))
        return max((largest(np.linalg.norm(rows.take(part).scores(by_column), axis=1)) for part in parts), default=0.0)
