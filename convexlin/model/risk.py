"""The empirical risk ``L(f) = Σ weightᵢ·ℓ(yᵢ, fᵢ + offsetᵢ)``, as a function of the scores ``f = X̃z``.

With the multipliers ``θ``, the gap of every model is

    P − D = [L(f) + L*(−θ) + θᵀf] + [R(w) + R*(Xᵀθ) − wᵀXᵀθ] − b·1ᵀθ
"""

from __future__ import annotations

import copy
import functools
import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from convexlin.linalg import Array, by_row, inner, largest
from convexlin.linalg.curvature import Curvature
from convexlin.losses import IDENTITY, Box, Loss, PiecewiseLoss, SmoothLoss

if TYPE_CHECKING:
    from convexlin.data.loss_passes import CompiledMethod

_WORTH_COMPILING = 5000  # samples
_CONSTANT = 1e-14  # a target that varies by less, beside its level, is constant but for rounding


class Risk(ABC):
    """``unit`` is the size against which a change of score is judged, and ``slope_unit`` that for a slope."""

    unit: float
    slope_unit: float

    def __init__(self, loss: Loss, y: Array, weight: Array, offset: Array | None, intercept: bool) -> None:
        self.loss, self.y, self.weight, self.offset = loss, y, weight, offset
        self.intercept = intercept
        self.total_weight = float(weight.sum())
        self.in_units_of_y = loss.link is IDENTITY and not loss.most_classes

    def merged(self, firsts: Array, groups: Array) -> Self:
        """With each group of equal samples as one, for a risk without an offset."""
        merged = type(self)(self.loss, self.y[firsts], np.bincount(groups, self.weight), None, self.intercept)
        merged.unit, merged.slope_unit = self.unit, self.slope_unit
        return merged

    def with_offset(self, scores: Array) -> Array:
        return scores if self.offset is None else scores + self.offset

    @property
    def target(self) -> Array:
        """What the scores would be in an exact fit, for a loss in the units of ``y``."""
        return self.y if self.offset is None else self.y - self.offset

    @property
    def typical_value(self) -> float:
        """The loss of scores that are one unit off, against which an exact fit is judged."""
        return self.unit * (self.slope_unit or 1.0) * self.total_weight / 2

    def value(self, scores: Array) -> float:
        """``L(f)``."""
        return inner(self.weight, self.loss.value(self.y, self.with_offset(scores)))

    @abstractmethod
    def dual_value(self, theta: Array) -> float:
        """``−L*(−θ)``, for ``θ`` in the domain."""

    @abstractmethod
    def clip(self, theta: Array) -> Array:
        """A nearby point of the conjugate's domain."""

    def theta_size(self, theta: Array) -> float:
        """The length against which ``θ``'s correlation with a column is judged. An exact fit has ``θ = 0``."""
        length = math.sqrt(inner(theta, theta / by_row(self.weight, theta)) * self.total_weight)
        return max(length, self.slope_unit * self.total_weight)

    def balanced(self, theta: Array, total: float = 0.0) -> Array:
        """``θ`` with the sum ``total``, if shrinking its heavier sign can give that. Clipping could not keep it."""
        excess = theta.sum() - total
        heavy = theta * excess > 0
        mass = theta @ heavy
        return theta * (1 - heavy * min(excess / mass, 1.0)) if mass else theta


class SmoothRisk(Risk):
    loss: SmoothLoss

    def __init__(self, loss: SmoothLoss, y: Array, weight: Array, offset: Array | None, intercept: bool) -> None:
        super().__init__(loss, y, weight, offset, intercept)
        self.unit, self.slope_unit = 1.0, 0.0
        if self.in_units_of_y:
            target = self.target
            level = float(weight @ target) * intercept
            spread = target - level
            self.unit = inner(weight * spread, spread) ** 0.5
            if self.unit <= _CONSTANT * abs(level) or (intercept and target.min() == target.max()):
                self.unit = abs(level)
            self.unit = self.unit or 1.0
        if not loss.most_classes:  # a classifier's slopes may all be tiny, and are judged against each other
            mean = np.full(2, weight @ y)
            with np.errstate(all="ignore"):
                scores = loss.link.score(mean) + np.array([-1, 1]) * self.unit
                slope = float(np.abs(loss.derivative(mean, scores)).min())
            self.slope_unit = slope if math.isfinite(slope) else 0.0

    def take(self, chosen: Array) -> Self:
        """The mean over some of the samples."""
        part = copy.copy(self)
        part.y, part.weight = self.y[chosen], self.weight[chosen] / self.weight[chosen].sum()
        part.offset = None if self.offset is None else self.offset[chosen]
        return part

    def slopes_of(self, theta: Array) -> Array:
        slopes: Array = theta / by_row(self.weight, theta)
        return np.negative(slopes, out=slopes)

    def dual_value(self, theta: Array) -> float:
        conjugates = self.loss.conjugate(self.y, self.slopes_of(theta))
        return -inner(self.weight, conjugates) - (0.0 if self.offset is None else inner(theta, self.offset))

    def clip(self, theta: Array) -> Array:
        if self.loss.quadratic:
            return theta
        slopes = self.slopes_of(theta)
        beyond = np.subtract(slopes, self.loss.clip(self.y, slopes), out=slopes)
        return theta + by_row(self.weight, theta) * beyond if beyond.any() else theta

    def compiled(self, method: Any) -> CompiledMethod | None:
        """One of the loss's methods inside loops, if it has one score per sample and enough samples to repay that."""
        if len(self.y) < _WORTH_COMPILING or self.loss.most_classes > 2:
            return None
        from convexlin.data.loss_passes import CompiledMethod

        return CompiledMethod.of(method)

    def theta_at(self, scores: Array) -> Array:
        """``−∇L(f)``."""
        if derivative := self.compiled(self.loss.derivative):
            return derivative.weighted(self.y, self.with_offset(scores), self.weight, -1.0)
        return np.asarray(by_row(-self.weight, scores) * self.loss.derivative(self.y, self.with_offset(scores)))

    def curvature(self, scores: Array) -> Curvature:
        """``∇²L(f)``."""
        if self.loss.quadratic:
            return Curvature(2 * self.weight)
        if curvature := self.compiled(self.loss.curvature):
            return Curvature(curvature.weighted(self.y, self.with_offset(scores), self.weight, 1.0))
        return self.loss.hessian(self.y, self.with_offset(scores)).weighted(self.weight)

    def constant_score(self) -> Any:
        """The intercept that predicts the mean of ``y``, which for most losses is the best constant."""
        if self.in_units_of_y:
            return self.weight @ self.target
        shift = 0.0 if self.offset is None else self.weight @ self.offset
        if self.loss.most_classes > 2:
            scores = np.log(np.bincount(self.y, self.weight))
            return scores - scores.mean() - shift
        mean = self.weight @ (self.y > 0 if self.loss.most_classes else self.y)
        score = float(self.loss.link.score(mean))
        return (score if math.isfinite(score) else 0.0) - shift


class PiecewiseRisk(Risk):
    """``box`` has an entry for each piece of each sample: all of the first piece, and then all of the second."""

    loss: PiecewiseLoss

    def __init__(self, loss: PiecewiseLoss, y: Array, weight: Array, offset: Array | None, intercept: bool) -> None:
        super().__init__(loss, y, weight, offset, intercept)
        pieces = loss.pieces(y)
        boxes = [piece.times(weight) for piece in pieces]
        boxes = boxes if offset is None else [box._replace(target=box.target - offset) for box in boxes]
        self.box = functools.reduce(Box.joined, boxes)
        self.pieces = len(pieces)
        self.has_ridge = any(np.any(piece.ridge) for piece in pieces)
        self.unit = _typical_size(self.target, intercept) if self.in_units_of_y else 1.0
        first = Box(*(np.ravel(part)[0] for part in pieces[0]))
        reach = self.unit / first.ridge if first.ridge else np.inf
        self.slope_unit = min(min(abs(end) for end in (first.lower, first.upper) if end), reach)

    def per_piece(self, values: Array) -> Array:
        """One value per sample, repeated for each piece."""
        return values if self.pieces == 1 else np.tile(values, self.pieces)

    def per_sample(self, theta: Array) -> Array:
        """Each sample's multiplier, from those of its pieces."""
        return theta if self.pieces == 1 else theta.reshape(self.pieces, -1).sum(axis=0)

    def split(self, theta: Array) -> Array:
        """The multipliers of the pieces, for ``θ`` in the domain."""
        return theta if self.pieces == 1 else self.box.clip(self.per_piece(theta))

    def clip(self, theta: Array) -> Array:
        return self.per_sample(self.box.clip(self.per_piece(theta)))

    def dual_value(self, theta: Array) -> float:
        parts = self.split(theta)
        return inner(parts, self.box.target) - (inner(self.box.ridge * parts, parts) / 2 if self.has_ridge else 0.0)


def _typical_size(values: Array, centred: bool) -> float:
    """The median distance from the median, which outliers do not inflate; failing that, any distance."""
    distances = np.abs(values - np.median(values) if centred else values)
    distances = distances[distances > _CONSTANT * largest(values)]
    return float(np.median(distances)) if len(distances) else largest(values) or 1.0
