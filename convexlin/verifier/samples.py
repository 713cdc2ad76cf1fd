"""The loss's part of optimality, ``−θ ∈ ∂L(f)``, sample by sample."""

from __future__ import annotations

from abc import ABC, abstractmethod

import numpy as np

from convexlin.linalg import TINY, Array, by_row, inner, largest
from convexlin.linalg.curvature import Curvature
from convexlin.model.risk import PiecewiseRisk, SmoothRisk
from convexlin.verifier.certificate import Check
from convexlin.verifier.judge import NOISE
from convexlin.verifier.pair import Pair

_PARABOLIC = 1e-4  # of a score's unit; over so short a way, a smooth loss's curvature is constant


class Samples(ABC):
    """``gap_noise`` is what the rounding of the scores can add to the gap."""

    gap_noise: float
    #: The power of a residual's size with which a regression's loss grows near an exact fit.
    growth: int

    def __init__(self, pair: Pair) -> None:
        self.pair = pair
        self.value = pair.problem.risk.value(pair.scores)

    @abstractmethod
    def domain(self, theta_scale: float) -> Check:
        """The given ``θ`` is where the conjugate is finite. ``theta_scale`` is the size of one that matters."""

    @abstractmethod
    def slackness(self, theta_scale: float, crowding: float) -> Check:
        """Each multiplier is one that its score allows. A ``crowding`` below 1 narrows the tolerance."""

    @abstractmethod
    def gap(self, theta: Array, stretch: float = 1.0) -> float:
        """``L(f) + L*(−θ) + θᵀf`` at ``stretch`` times the scores, summed so that nothing cancels."""

    @abstractmethod
    def mobility(self) -> Curvature:
        """How cheaply each multiplier can move. Times a quarter of a score's unit, it stays inside the domain."""

    def feasibility(self) -> list[Check]:
        """The constraints that the loss puts on the scores."""
        return []


class SmoothSamples(Samples):
    growth = 2

    def __init__(self, pair: Pair, risk: SmoothRisk) -> None:
        super().__init__(pair)
        self.risk = risk
        self.own = risk.theta_at(pair.scores)
        self.curvature = risk.curvature(pair.scores)
        self._sensitivity = self.curvature.by_row * pair.score_sizes
        self.gap_noise = 4 * NOISE**2 * inner(self._sensitivity, pair.score_sizes) + 16 * NOISE * abs(self.value)

    def _per_weight(self, first: Array, second: Array) -> Array:
        difference = np.subtract(first, second)
        difference /= by_row(self.risk.weight, difference)
        return np.abs(difference, out=difference)

    def domain(self, theta_scale: float) -> Check:
        given, clipped = self.pair.point.theta, self.pair.clipped
        complaint = "alpha is not a probability" if self.risk.loss.most_classes else "alpha lies outside its bounds"
        if given is clipped:
            return self.pair.judge(0 * self.pair.imbalance, complaint)
        return self.pair.judge(self._per_weight(given, clipped), complaint, of="sample", per=self.risk.slope_unit or 1)

    def slackness(self, theta_scale: float, crowding: float) -> Check:
        risk = self.risk
        unit = risk.slope_unit or max(largest(risk.slopes_of(self.own)), TINY)
        floor = 2 * NOISE * float((self._sensitivity / risk.weight).max()) / unit
        kind = "probability" if risk.loss.most_classes else "residual" if risk.loss.quadratic else "multiplier"
        complaint = f"alpha is not the {kind} that w and b give"
        return self.pair.judge(
            self._per_weight(self.pair.clipped, self.own), complaint, floor=floor, of="sample", per=unit
        )

    def gap(self, theta: Array, stretch: float = 1.0) -> float:
        risk, change = self.risk, theta - self.own
        shift = change / np.maximum(self.curvature.diagonal, 1e-200)
        if risk.loss.quadratic:
            return inner(change, shift) / 2
        if (size := largest(shift) / risk.unit) < _PARABOLIC:
            return inner(change, shift) / 2 * (1 + size)
        return max(self.value - risk.dual_value(theta) + inner(theta, self.pair.scores), 0.0)

    def mobility(self) -> Curvature:
        """The curvature, but no more than the distance from the end of the domain."""
        risk, theta = self.risk, self.pair.theta
        if risk.loss.quadratic:
            return self.curvature
        slopes = risk.slopes_of(theta)
        if theta.ndim == 2:  # the curvature at the scores to which θ belongs
            from convexlin.linalg.probabilities import variances

            slopes[np.arange(len(slopes)), risk.y] += 1
            return Curvature(variances(slopes), slopes).weighted(risk.weight)
        lowest, highest = risk.loss.slopes(risk.y)
        room = np.minimum(slopes - lowest, highest - slopes)
        room *= risk.weight / risk.unit
        if not (risk.loss.most_classes and np.isfinite(largest(room))):  # between two ends, the room alone will do
            np.minimum(self.curvature.diagonal, room, out=room)
        return Curvature(np.maximum(room, 0, out=room))


class PiecewiseSamples(Samples):
    """Its arrays have an entry for each piece of each sample. ``gradient`` is the dual's, in the scores' units."""

    def __init__(self, pair: Pair, risk: PiecewiseRisk) -> None:
        super().__init__(pair)
        self.risk = risk
        self.growth = 2 if risk.has_ridge and risk.in_units_of_y else 1
        box = risk.box
        self.parts = risk.split(pair.clipped)
        self.score_noise = NOISE * risk.per_piece(pair.score_sizes)
        self.residual = box.target - risk.per_piece(pair.scores)
        self.gradient = self.residual - box.ridge * self.parts if risk.has_ridge else self.residual
        # Only where a sample may be at a kink does the rounding of its score decide anything.
        undecided = (np.abs(self.gradient) <= 4 * self.score_noise) | box.is_free(self.parts)
        if risk.loss.hard:
            undecided |= self.shortfall > 0
        self.floor = 4 * float(self.score_noise.max(where=undecided, initial=0.0)) / risk.unit
        self.gap_noise = self._gap_noise(undecided)

    @property
    def shortfall(self) -> Array:
        """``1 − y·f``, for a classifier."""
        return np.asarray(self.risk.y * self.residual)

    def _gap_noise(self, undecided: Array) -> float:
        box, noise, parts = self.risk.box, self.score_noise, self.parts
        if self.risk.loss.hard:
            return float(np.abs(parts).sum()) * self.floor
        if self.risk.has_ridge:
            return inner(noise, np.abs(parts) + 8 * noise * undecided / box.ridge)
        slopes = (parts - box.lower) * (self.residual <= noise) + (box.upper - parts) * (self.residual >= -noise)
        return 4 * inner(noise, slopes)

    def _by_sample(self, values: Array) -> Array:
        return values if self.risk.pieces == 1 else values.reshape(self.risk.pieces, -1).max(axis=0)

    def _scales(self, theta_scale: float) -> Array:
        return np.minimum(self.risk.box.upper - self.risk.box.lower, theta_scale)

    def feasibility(self) -> list[Check]:
        if not self.risk.loss.hard:
            return []
        return [self.pair.judge(self.shortfall, "a margin y·f is below 1", floor=self.floor, of="sample")]

    def domain(self, theta_scale: float) -> Check:
        given, clipped = self.pair.point.theta, self.pair.clipped
        scales = np.maximum(self._by_sample(self._scales(theta_scale)), np.abs(clipped))
        return self.pair.judge(np.abs(given - clipped) / scales, "alpha lies outside its bounds", of="sample")

    def slackness(self, theta_scale: float, crowding: float) -> Check:
        """Each sample is at a kink, or its multiplier is at the bound for its side of it."""
        box, unit = self.risk.box, self.risk.unit
        room = np.where(self.gradient > 0, box.upper - self.parts, self.parts - box.lower)
        room -= NOISE * np.abs(self.parts)
        residuals = np.minimum(np.abs(self.gradient) / unit, crowding * np.maximum(room, 0) / self._scales(theta_scale))
        if self.risk.loss.most_classes:
            complaint = (
                "alpha does not match the margin (it must be 0 beyond the margin, and the loss's slope inside it)"
            )
        else:
            complaint = "alpha is not a slope of the loss at the residual that w and b give"
        return self.pair.judge(self._by_sample(residuals), complaint, floor=self.floor, of="sample", unit=crowding)

    def gap(self, theta: Array, stretch: float = 1.0) -> float:
        box, parts = self.risk.box, self.risk.split(theta)
        residual = self.residual if stretch == 1 else box.target - stretch * self.pair.scores
        if self.risk.loss.hard:
            return inner(np.abs(parts), np.abs(residual))
        if not self.risk.has_ridge:
            return inner(np.where(residual > 0, box.upper, box.lower) - parts, residual)
        best = box.clip(residual / box.ridge)
        return inner(best - parts, residual - box.ridge * (best + parts) / 2)

    def mobility(self) -> Curvature:
        box, parts = self.risk.box, self.risk.split(self.pair.theta)
        room = np.minimum(parts - box.lower, box.upper - parts)
        if self.risk.has_ridge:
            return Curvature(self.risk.per_sample(np.minimum(room / self.risk.unit, 1 / box.ridge)))
        return Curvature(self.risk.per_sample(room) / self.risk.unit)


def samples_of(pair: Pair) -> Samples:
    risk = pair.problem.risk
    if isinstance(risk, SmoothRisk):
        return SmoothSamples(pair, risk)
    assert isinstance(risk, PiecewiseRisk)
    return PiecewiseSamples(pair, risk)
