"""The intercepts that are best for given scores, under a piecewise loss."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array, inner
from convexlin.losses import Box
from convexlin.model.risk import PiecewiseRisk


def best_intercepts(risk: PiecewiseRisk, scores: Array, total: float = 0.0) -> tuple[float, float]:
    """The interval of ``b`` that minimises ``L(scores + b) + total·b``, which is where ``Σθ`` can equal ``total``.

    Under a hard margin it is the feasible interval, or the least infeasible point.
    """
    box = risk.box._replace(target=risk.box.target - risk.per_piece(scores))
    if risk.loss.hard:
        low = float(box.target[box.upper > 0].max())
        high = float(box.target[box.lower < 0].min())
        return (low, high) if low <= high else ((low + high) / 2,) * 2
    return _between_parabolas(box, total, risk.unit) if risk.has_ridge else between_kinks(box, total)


def between_kinks(box: Box, total: float) -> tuple[float, float]:
    """Far to the left every ``θ`` is at its upper bound, and at its target it drops to the lower."""
    drops = box.upper - box.lower
    needed = float(box.upper.sum()) - total
    flat = 1e-15 * len(drops) ** 0.5 * float(drops.sum()) + 1e-9 * abs(total)
    ends = np.concatenate([[-np.inf], box.target, [np.inf]])
    if drops.min() == drops.max():  # counting needs no sorting
        places = np.ceil(np.array([needed - flat, needed + flat]) / drops[0]).clip(0, len(ends) - 1).astype(np.intp)
        ends.partition(places[1])
        return float(ends[: places[0] + 1].max()), float(ends[places[1]])
    order = np.argsort(box.target)
    ends[1:-1] = box.target[order]
    places = np.searchsorted(np.append(0.0, np.cumsum(drops[order])), [needed - flat, needed + flat])
    return float(ends[places[0]]), float(ends[places[1]])


def _between_parabolas(box: Box, total: float, unit: float) -> tuple[float, float]:
    """Newton's method on the piecewise linear ``Σθ``, kept inside a bracket."""
    slopes = 1 / box.ridge
    reach = abs(total) * float(box.ridge.max())
    low, high = float(box.target.min()) - reach, float(box.target.max()) + reach
    b = 0.0
    for _ in range(200):
        b = b if low <= b <= high else (low + high) / 2
        theta = box.clip((box.target - b) * slopes)
        excess, curvature = float(theta.sum()) - total, inner(slopes, box.is_free(theta))
        if abs(excess) <= 1e-15 * (curvature * max(unit, abs(b)) + float(np.abs(theta).sum())) or low >= high:
            break
        low, high = (np.nextafter(b, high), high) if excess > 0 else (low, np.nextafter(b, low))
        b += excess / curvature if curvature else np.inf
    # With no θ free, b can move until one leaves its bound.
    near = 1e-13 * max(unit, abs(b))
    leaves_upper, reaches_lower = box.target - box.ridge * box.upper, box.target - box.ridge * box.lower
    if ((leaves_upper + near < b) & (b < reaches_lower - near)).any():
        return b, b
    low = float(reaches_lower.max(where=reaches_lower <= b + near, initial=-np.inf))
    high = float(leaves_upper.min(where=leaves_upper >= b - near, initial=np.inf))
    return min(low, b), max(high, b)
