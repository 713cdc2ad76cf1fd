"""Under a ridge penalty ``(λ/2)·‖w‖²``, optimality says that ``w = Σ θᵢφ(xᵢ)/λ``: the support vectors rebuild it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from convexlin.linalg import TINY, Array, inner, largest, nonzero_rows, norm, spread_sample
from convexlin.model.intercepts import best_intercepts
from convexlin.verifier.certificate import Check
from convexlin.verifier.coefficients import Coefficients, Duality
from convexlin.verifier.exactness import is_exact
from convexlin.verifier.existence import must_exist
from convexlin.verifier.judge import NOISE
from convexlin.verifier.pair import Bound, Pair
from convexlin.verifier.samples import PiecewiseSamples, Samples

_LARGEST_ABSORPTION = 2e7  # entries of the support vectors' matrix
_ROWS_PER_COLUMN = 100  # that absorb rounding; more would add time, and little room


class Mismatch(NamedTuple):
    """For ``r = w − Σ θᵢφ(xᵢ)/λ``: its length, ``wᵀr``, and the length's rounding."""

    length: float = 0.0
    along_w: float = 0.0
    noise: float = 0.0


class Expansion(Coefficients):
    def __init__(self, pair: Pair, samples: Samples) -> None:
        self.pair, self.samples = pair, samples
        problem = pair.problem
        self.ridge = problem.penalty.plain_ridge
        self.w_norm = norm(pair.w) if problem.gram is None else abs(inner(pair.w, pair.correlations)) ** 0.5
        self.value = self.ridge * self.w_norm**2 / 2
        self.mass = float(np.abs(pair.clipped).sum()) + largest(pair.normal_sizes[-1]) + TINY
        if isinstance(samples, PiecewiseSamples):
            self.b_interval = self._b_interval(samples)
        else:
            self.mass = max(self.mass, problem.risk.slope_unit * problem.risk.total_weight)

        # When w is 0 it has no size of its own; a length that moves the scores by their unit serves instead.
        radius, unit = problem.radius, problem.risk.unit
        self.w_scale = max(self.w_norm, min(unit / radius, radius * self.mass / self.ridge), TINY)
        self.theta_scale = self.ridge * self.w_scale / radius
        self.crowding = min(1.0, radius * radius * self.mass / (self.ridge * unit))
        self.scale = np.full(pair.z.shape, self.ridge * self.w_scale)
        self.scale[-1] = self.mass
        self.theta = pair.theta
        self.mismatch = self._kernel_mismatch(pair.theta) if problem.gram else self._linear_mismatch()

    def _kernel_mismatch(self, theta: Array) -> Mismatch:
        pair, gram = self.pair, self.pair.problem.gram
        assert gram is not None
        difference = pair.w - theta / self.ridge
        differing = nonzero_rows(difference)
        sizes = np.abs(difference).reshape(len(theta), -1).sum(axis=1)
        if not len(differing):
            return Mismatch()
        at_most = inner(sizes, gram.term_sizes(difference))
        if at_most**0.5 <= pair.judge.tol * self.w_scale / 100:  # then the product is not worth its time
            return Mismatch(at_most**0.5, inner(difference, pair.correlations))
        square = inner(difference[differing], gram.times(difference, at=differing))
        return Mismatch(abs(square) ** 0.5, inner(difference, pair.correlations), (2 * NOISE * at_most) ** 0.5)

    def _linear_mismatch(self) -> Mismatch:
        """Measure again if rounding may matter. That of a long sum can reach a few tenths of √n times a short one's."""
        pair = self.pair
        self._difference = pair.w - pair.correlations[:-1] / self.ridge
        noise = NOISE * norm(pair.correlation_sizes[:-1]) / self.ridge
        plain = Mismatch(norm(self._difference), inner(pair.w, self._difference), noise)
        allowed = pair.judge.tol * self.w_scale
        if noise * max(pair.problem.rows.n**0.5 / 4, 100) <= allowed / 2 or not math.isfinite(plain.length):
            return plain
        real = self._beyond_rounding()
        if real.length > max(allowed, real.noise):
            return plain
        self.theta = pair.clipped
        return real

    def _beyond_rounding(self) -> Mismatch:
        """Where ``Σ θᵢxᵢ`` cancels badly, rounding the multipliers is enough to move it far from ``λw``.

        The sum is taken exactly, and multipliers strictly inside their bounds may each change by the tolerance,
        which stands for the digits that a float cannot hold. What is left is a real mismatch. With an intercept,
        ``Σθ`` is one more entry, so that those changes cannot break it.
        """
        pair, problem, samples = self.pair, self.pair.problem, self.samples
        assert isinstance(samples, PiecewiseSamples)
        rows, box, tol = problem.rows, samples.risk.box, pair.judge.tol
        used = slice(0, rows.d + problem.intercept)
        units = np.append(np.ones(rows.d), problem.radius)[used] / self.ridge
        high, low = rows.exact_adjoint(pair.clipped)
        difference = ((np.append(self.ridge * pair.w, 0.0) + pair.normal - high) - low)[used] * units

        room = samples.risk.per_sample(np.minimum(samples.parts - box.lower, box.upper - samples.parts))
        free = np.flatnonzero(room > 0)
        if len(free) * rows.d > _LARGEST_ABSORPTION or norm(difference) <= tol * self.w_scale / 10:
            free = free[:0]
        elif len(free) > (enough := _ROWS_PER_COLUMN * (rows.d + 1)):
            free = free[spread_sample(len(free), enough)]
        digits = min(tol, 1e-8)
        normals = rows.take(free).with_ones()
        allowance = np.minimum(digits * largest(pair.clipped[free]), room[free])
        if problem.centred_constraints is not None:
            normals = np.vstack([normals, problem.centred_constraints.G])
            allowance = np.append(allowance, digits * np.abs(pair.prices))

        moves = (normals[:, used] * units).T * allowance
        shares = _shares(moves, difference)
        left = difference - moves @ shares
        sizes = norm(np.abs(moves) @ np.abs(shares)) + norm(pair.normal_sizes[:-1]) / self.ridge + self.w_norm
        return Mismatch(norm(left), inner(pair.w, left[: rows.d]), 8 * NOISE * sizes)

    def _compare(self, mismatch: Mismatch, complaint: str) -> Check:
        return self.pair.judge(mismatch.length / self.w_scale, complaint, floor=2 * mismatch.noise / self.w_scale)

    def stationarity(self) -> Check:
        return self._compare(self.mismatch, "w is not the sum of the samples, each times its signed multiplier")

    def recovery(self) -> dict[str, Check]:
        if not isinstance(self.samples, PiecewiseSamples):
            return {}
        return {"w_recovery": self._w_recovery(self.samples), "b_recovery": self._b_recovery(self.samples)}

    def _w_recovery(self, samples: PiecewiseSamples) -> Check:
        """Rebuild ``w`` without the samples where the loss is flat, such as those beyond the margin."""
        pair, risk, mismatch = self.pair, samples.risk, self.mismatch
        parts = risk.split(pair.theta)
        flat = np.sign(parts) * samples.residual < -max(pair.judge.tol, samples.floor) * risk.unit
        if flat.any():
            stray = risk.per_sample(parts * flat)
            if pair.problem.gram is not None:
                mismatch = self._kernel_mismatch(pair.theta - stray)
            else:
                lost = pair.problem.rows.adjoint(stray)[:-1] / self.ridge
                mismatch = mismatch._replace(length=norm(self._difference + lost))
        return self._compare(mismatch, "the samples on or inside the margin do not rebuild w")

    def _b_interval(self, samples: PiecewiseSamples) -> tuple[float, float]:
        """The changes to ``b`` that minimise the objective for this ``w``, as far as the side constraints allow."""
        pair, constraints = self.pair, self.pair.problem.centred_constraints
        if not pair.problem.intercept:
            return -float(pair.z[-1]), -float(pair.z[-1])
        if not math.isfinite(pair.z[-1] + self.w_norm):
            return math.nan, math.nan
        low, high = best_intercepts(samples.risk, pair.scores, float(pair.normal[-1]))
        if constraints is None:
            return low, high
        slope, equal = constraints.G[:, -1], constraints.equal
        room = np.where(equal, 0.0, np.maximum(constraints.slack(pair.z), 0)) / np.abs(slope)
        below = room.min(where=(slope < 0) | (equal & (slope > 0)), initial=np.inf)
        above = room.min(where=(slope > 0) | (equal & (slope < 0)), initial=np.inf)
        low = min(max(low, -below), high)
        return low, max(min(high, above), low)

    def _b_recovery(self, samples: PiecewiseSamples) -> Check:
        """``b`` minimises the objective for this ``w``, and each support vector on the margin gives it."""
        pair, unit = self.pair, samples.risk.unit
        low, high = self.b_interval
        least, most = (f"{pair.point.b + end:.8g}" for end in self.b_interval)
        expected = f"be {least}" if least == most else f"lie in [{least}, {most}]"
        complaint = f"b is {pair.point.b:.8g}, but for this w it must {expected}"
        floor = max(samples.floor, 4 * NOISE * (pair.problem.centre_size(pair.w) + abs(pair.z[-1])) / unit)
        return pair.judge(max(low, -high, 0.0) / unit, complaint, floor=floor)

    def duality(self, stationary: bool) -> Duality:
        pair, samples, risk = self.pair, self.samples, self.pair.problem.risk
        square, (length, along_w, length_noise) = self.w_norm**2, self.mismatch
        dual = risk.dual_value(self.theta) - self.ridge * (square - 2 * along_w + length**2) / 2
        dual -= pair.priced_levels(pair.prices)
        if pair.imbalance_of(self.theta) > 1e-13 * self.mass:  # only side constraints can prevent the repair
            dual = -math.inf
        noise = samples.gap_noise + 2 * self.ridge * length_noise**2
        stretch = 1.0
        if risk.loss.hard:  # only a feasible point bounds from above, so stretch w and b until it is one
            assert isinstance(samples, PiecewiseSamples)
            least = 1 - float(samples.shortfall.max())
            if not least > 0:
                return Duality(math.inf, Bound(dual, math.inf + least * 0, 0.0), 1.0, self.ridge)
            stretch = max(1.0, 1 / least)
            noise += square * samples.floor
        primal = stretch**2 * self.value + samples.value
        gap = samples.gap(self.theta, stretch) + pair.priced_slack(pair.prices)
        gap += self.ridge * ((stretch - 1) ** 2 * square + 2 * (stretch - 1) * along_w + length**2) / 2
        gap = math.inf if dual == -math.inf else max(gap, 0.0)
        exact = not risk.loss.most_classes and is_exact(pair, samples, abs(primal))
        size = risk.typical_value if exact else abs(primal)
        return Duality(primal, Bound(dual, gap, noise), max(size, TINY), self.ridge, must_exist(pair.problem))


def _shares(moves: Array, wanted: Array) -> Array:
    """How much of each column of ``moves``, from −1 to 1, brings their sum near ``wanted`` in every entry."""
    if not moves.size:
        return np.zeros(moves.shape[1])
    lengths = np.linalg.norm(moves, axis=1)
    lengths[lengths == 0] = 1
    shares = np.linalg.lstsq(moves / lengths[:, None], wanted / lengths, rcond=1e-13)[0].clip(-1, 1)
    # Entries that determine each other cannot all be met, and then those in large units matter most.
    favouring_large = (shares + np.linalg.lstsq(moves, wanted - moves @ shares, rcond=1e-8)[0]).clip(-1, 1)
    return np.asarray(min(shares, favouring_large, key=lambda shares: norm(wanted - moves @ shares)))
