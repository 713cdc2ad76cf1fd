"""``Xᵀθ ∈ ∂R(w)`` column by column, for any penalty and bounds; and the dual bound, from a repaired ``θ``."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from convexlin.linalg import TINY, Array, by_row, inner, largest, norm, spread_sample
from convexlin.model import Model
from convexlin.verifier.certificate import Check
from convexlin.verifier.coefficients import Coefficients, Duality
from convexlin.verifier.constraints import Constraints
from convexlin.verifier.exactness import is_exact
from convexlin.verifier.existence import must_exist
from convexlin.verifier.judge import NOISE
from convexlin.verifier.pair import Bound, Pair
from convexlin.verifier.projection import Projector, Repaired
from convexlin.verifier.samples import Samples, SmoothSamples

_NEARLY_CERTAIN = 1e-9  # of the largest mobility
_LARGEST_PENALISED = 2000  # coefficients to project on; a penalised column has a bound without that
#: What rounding may leave of an equality of the dual, beside its scale: without side constraints, and with them.
_LEFT_OVER, _PRICED_LEFT_OVER = 1e-13, 1e-11


def stationarity_scale(problem: Model, w: Array, theta_size: float) -> Array:
    """The size against which each entry of ``X̃ᵀθ − ∂R(w)`` is judged: the bound on its two terms."""
    penalty = problem.penalty
    ridge_size = (
        penalty.ridge * norm(w) if isinstance(penalty.ridge, float) else norm(penalty.ridge * w) * (penalty.ridge > 0)
    )
    scale = by_row(problem.column_sizes * theta_size + TINY, w)
    scale[:-1] += penalty.radii + ridge_size
    return scale


def _any_class(entries: Array) -> Array:
    return np.asarray(entries if entries.ndim == 1 else entries.any(axis=1))


class Columns(Coefficients):
    def __init__(self, pair: Pair, samples: Samples, constraints: Constraints) -> None:
        self.pair, self.samples = pair, samples
        self.problem = problem = pair.problem
        self.value = problem.penalty.value(pair.w)
        self.scale = stationarity_scale(problem, pair.w, problem.risk.theta_size(pair.theta))
        if problem.constraints is not None:
            self.scale = self.scale + pair.normal_sizes
        self.theta_scale = math.inf if isinstance(samples, SmoothSamples) else largest(pair.clipped) + TINY
        self.free = problem.penalty.free(problem.rows.d)
        #: ``Xᵀθ`` less what the side constraints and the bounds take up.
        self.v = pair.correlations[:-1]
        self._exists = must_exist(problem)
        self._idle = 0.0
        if problem.bounds is not None:
            self.bound_prices = self._read_bound_prices(constraints)
            self.v = self.v - self.bound_prices
        self.subgradient = problem.penalty.nearest_subgradient(pair.w, self.v)

    def _read_bound_prices(self, constraints: Constraints) -> Array:
        """A bound takes up a column's excess if that is the smaller breach, so the slack counts as one."""
        pair, bounds = self.pair, self.problem.bounds
        assert bounds is not None
        prices = pair.point.bound_prices
        if prices is None:
            excess = self.v - self.problem.penalty.nearest_subgradient(pair.w, 0 * self.v)
            leeway = np.abs(excess) / self.scale[:-1] * constraints.bound_sizes(bounds.priced(excess))
            prices = bounds.holding(pair.w, excess, np.nan_to_num(leeway, posinf=0.0))
        prices = np.where(np.isfinite(bounds.priced(prices)), prices, 0.0)
        levels = bounds.priced(prices)
        self._idle = np.minimum(
            np.abs(prices) / self.scale[:-1], np.abs(pair.w - levels) / constraints.bound_sizes(levels)
        )
        return prices

    def stationarity(self) -> Check:
        pair, problem = self.pair, self.problem
        error = np.abs(self.v - self.subgradient)
        if problem.penalty.has_norm and not largest(error / self.scale[:-1]) <= pair.judge.tol:
            # A coefficient too small to move a score may stand for 0.
            least = pair.judge.tol * min(problem.risk.unit, largest(pair.scores))
            w = pair.w * (np.abs(pair.w) * by_row(problem.column_sizes[:-1], pair.w) > least)
            error = np.minimum(error, np.abs(self.v - problem.penalty.nearest_subgradient(w, self.v)))
        error /= self.scale[:-1]
        error = error if self.bound_prices is None else np.maximum(error, self._idle)
        return pair.judge(error, "the gradient of the Lagrangian in w is not 0", of="column")

    def domain(self) -> list[Check]:
        penalty = self.problem.penalty
        if np.all(penalty.ridge):
            return []
        excess = np.abs(penalty.excess(self.v)) * (penalty.ridge == 0) / self.scale[:-1]
        verb = "exceeds the penalty's strength" if penalty.has_norm else "is not 0"
        return [self.pair.judge(excess, f"a column's correlation with the multipliers {verb}", of="column")]

    def duality(self, stationary: bool) -> Duality:
        """The first bound that will do, or else the best. An exact fit's gap is judged against the scale of y."""
        pair, risk, tol = self.pair, self.problem.risk, self.pair.judge.tol
        primal = self.samples.value + self.value
        exists = self._exists
        ridge = float(np.min(self.problem.penalty.ridge))
        if not math.isfinite(primal + largest(pair.correlations)):
            return Duality(primal, Bound(-math.inf, primal, 0.0), 1.0, ridge, exists)
        least = self._least() if primal <= 1e-4 * risk.typical_value else None
        exact = least is not None and is_exact(pair, self.samples, primal - least)
        size = risk.typical_value if exact else max(abs(primal), primal - (least or 0.0), TINY)
        allowed = tol * size

        found: list[Duality] = []
        for repaired in () if exact and exists else self._repairs(allowed, stationary, exists):
            if repaired is None or (bound := self._bound(repaired, primal)) is None:
                continue
            exists = exists or repaired.interior
            convexity = max(ridge, repaired.convexity if self.problem.loss.quadratic else 0.0)
            found.append(Duality(primal, bound, size, convexity, rank=None if self.problem.penalty else repaired.rank))
            if bound.noise <= allowed / 10 and ((bound.gap <= allowed and exists) or not stationary):
                break
        if exact or not found:  # θ = 0 is always feasible
            least = self._least()
            found.append(Duality(primal, Bound(least, max(primal - least, 0.0), self.samples.gap_noise), size, ridge))
        # All are valid. One that is explained by its own rounding comes first, and then the tightest.
        best = min(found, key=lambda one: (one.bound.gap > max(allowed, one.bound.noise), sum(one.bound[1:])))
        return best._replace(exists=exists)

    def _least(self) -> float:
        """The least that the loss could be, were every score free."""
        return self.problem.risk.dual_value(np.zeros(self.pair.theta.shape))

    def _repairs(self, allowed: float, stationary: bool, exists: bool) -> Iterator[Repaired | None]:
        """Feasible dual points near the given one, from the cheapest to find."""
        pair, problem = self.pair, self.problem
        held = np.zeros(pair.w.shape, bool) if self.bound_prices is None else self.bound_prices != 0
        free = by_row(self.free, held) & ~held
        if exists and not free.any() and pair.imbalance_of(pair.theta) <= _LEFT_OVER * largest(self.scale[-1]):
            yield Repaired(pair.theta, pair.prices, pair.correlations, NOISE * pair.correlation_sizes)
        projector = Projector(pair, self.samples.mobility(), min(allowed / 1e4, 1e-14 * problem.risk.typical_value))
        if free.any() or not exists:
            count = self._sufficient_rows(int(np.count_nonzero(free)) + problem.scores_per_row)
            if stationary and count < problem.rows.n / 3:
                yield self._projected(projector, free, self.subgradient, among=spread_sample(problem.rows.n, count))
            yield self._projected(projector, free, self.subgradient)
        # Under a weak penalty, a tiny error in the multipliers can be all that keeps the gap open.
        in_use = ~held & ((pair.w != 0) | (problem.penalty.radii == 0) | (self.v != self.subgradient))
        affordable = (
            problem.penalty and np.count_nonzero(_any_class(in_use)) * problem.scores_per_row <= _LARGEST_PENALISED
        )
        if affordable:
            yield self._projected(projector, in_use, self.subgradient)
        if problem.constraints is not None:
            yield self._projected(projector, in_use if affordable else free, self.subgradient, prices_move=True)
        if affordable and self.value <= allowed and pair.w.size <= _LARGEST_PENALISED:  # the penalty is negligible
            yield self._projected(projector, ~held, 0 * self.subgradient)
        # Samples all but at the end of the domain may span a direction, and be unable to pay for it.
        projector.certain = _NEARLY_CERTAIN
        if exists and not problem.loss.quadratic:
            entries = in_use if affordable else free
            yield self._projected(projector, entries, self.subgradient, prices_move=problem.constraints is not None)

    def _sufficient_rows(self, coefficients: int) -> int:
        """How many rows can take up a stationary point's error. That of least squares is mere rounding."""
        if self.problem.loss.quadratic:
            return 3 * coefficients + 200
        return max(self.problem.rows.n // 16, 10 * coefficients, 1000)

    def _projected(
        self,
        projector: Projector,
        entries: Array,
        subgradient: Array,
        among: Array | None = None,
        prices_move: bool = False,
    ) -> Repaired | None:
        """Project on the columns of these ``entries``, and on any whose bound would lose its price by that."""
        columns = _any_class(entries)
        prices = 0 * subgradient if self.bound_prices is None else self.bound_prices
        for _ in range(4):
            goal = np.zeros(self.pair.z.shape)
            goal[:-1][columns] = (subgradient + prices)[columns]
            repaired = projector.project(np.flatnonzero(columns), goal, among=among, prices_move=prices_move)
            if repaired is None or self.bound_prices is None:
                return repaired
            left = (repaired.correlations[:-1] - subgradient) * np.sign(prices)
            doubt = repaired.correlation_noise[:-1]
            if not self._exists:  # then a bound holds a direction only by a price that rounding cannot explain
                unsure = (repaired.noise * float(projector.mobility.by_row.sum())) ** 0.5
                sizes = by_row(self.problem.column_sizes, self.pair.z)
                doubt = doubt + (NOISE * self.pair.correlation_sizes + unsure * sizes)[:-1]
            lost = _any_class((prices != 0) & (left <= 8 * doubt)) & self.free & ~columns
            if not lost.any():
                return repaired
            columns = columns | lost
        return None

    def _bound(self, repaired: Repaired, primal: float) -> Bound | None:
        """The bound from a point that meets the dual's equalities; ``None`` if it does not."""
        pair, problem, penalty, w = self.pair, self.problem, self.problem.penalty, self.pair.w
        v, theta = repaired.correlations[:-1], repaired.theta
        slack, levels = pair.priced_slack(repaired.prices), pair.priced_levels(repaired.prices)
        if self.bound_prices is not None:
            assert problem.bounds is not None
            prices = self.bound_prices + (v - pair.correlations[:-1])
            prices = np.where(prices * np.sign(self.bound_prices) > 0, prices, 0.0)
            v = v - prices
            slack += inner(np.abs(prices), np.abs(problem.bounds.priced(prices) - w))
            levels += inner(prices, problem.bounds.priced(prices))

        left_over = np.zeros(pair.z.shape)
        left_over[-1] = repaired.correlations[-1] * problem.intercept
        if self.free.any():
            left_over[:-1][self.free] = v[self.free]
            v = v - left_over[:-1]
        if not largest(left_over / self.scale) <= (_LEFT_OVER if problem.constraints is None else _PRICED_LEFT_OVER):
            return None  # no change of θ could remove it
        shrink = penalty.dual_scale(v)  # scaling keeps the dual's other constraints
        if shrink < 1:
            theta, v = shrink * theta, shrink * v
        gap = self.samples.gap(theta) + penalty.gap(w, v) + abs(inner(pair.z, left_over)) + shrink * slack
        gap += repaired.unrepaired
        dual = problem.risk.dual_value(theta) - penalty.conjugate(v) - shrink * levels
        noise = self.samples.gap_noise + repaired.noise + self._penalty_noise(v / shrink, repaired, primal)
        return Bound(dual, max(gap, 0.0), noise)

    def _penalty_noise(self, v: Array, repaired: Repaired, primal: float) -> float:
        """What the rounding of ``v`` can do to the penalty's gap. Well inside the dual ball it does nothing."""
        penalty, w = self.problem.penalty, self.pair.w
        if not penalty:
            return 0.0
        noise = np.broadcast_to(repaired.correlation_noise[:-1], w.shape)
        if not penalty.has_norm:
            return penalty.over_ridge(noise) + inner(noise * (penalty.ridge > 0), np.abs(w))
        block_noise = penalty.block_norms(noise)
        matters = penalty.block_norms(v) + block_noise >= penalty.radii
        noise = noise * (matters & (penalty.ridge > 0))
        share = largest(
            block_noise * matters / np.where((penalty.ridge == 0) & (penalty.radii > 0), penalty.radii, np.inf)
        )
        return penalty.over_ridge(noise) + inner(noise, np.abs(w)) + 2 * share * self.value + share**2 * abs(primal)
