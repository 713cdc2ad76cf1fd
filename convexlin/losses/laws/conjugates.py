"""Laws of the conjugate, on which every dual bound rests."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import Array
from convexlin.losses.laws.probe import Probe
from convexlin.losses.piecewise import Box, PiecewiseLoss

_SWEEPS = 40  # over the scores of a sample that has several
_HALVINGS = 50


def boxes(probe: Probe) -> None:
    if not isinstance(probe.loss, PiecewiseLoss):
        return
    pieces = probe.loss.pieces(probe.y)
    probe.require(len(pieces) in (1, 2), "pieces", f"there are {len(pieces)} boxes, not one or two")
    for box in pieces:
        proper = (box.lower <= 0) & (box.upper >= 0) & (box.ridge >= 0)
        probe.require(proper, "pieces", "a box must contain θ = 0, and have a ridge of at least 0")
    if len(pieces) == 2:
        first, second = pieces
        ordered = (first.lower == 0) & (second.upper == 0) & (first.target <= second.target)
        probe.require(ordered, "pieces", "the first box must have θ ≥ 0, and the second θ ≤ 0 and no smaller a target")
    for step in (0.0,) if probe.loss.hard else (0.0, 30.0, -30.0):
        f = probe.moved(step)
        total = sum(_maximum(box, f) for box in pieces)
        value = probe.value(step)
        agrees = np.abs(total - value) <= 1e-10 * (1 + np.abs(value))
        probe.require(agrees, "pieces", "the boxes add up to {}, but value is {}", total, value, f=f)


def _maximum(box: Box, f: Array) -> Array:
    residual = box.target - f
    theta = box.clip(np.where(residual == 0, 0.0, residual / np.asarray(box.ridge, float)))
    return theta * (residual - box.ridge * theta / 2)


def _tilted(probe: Probe, g: Array, f: Array) -> Array:
    """``g·f − ℓ(y, f)``."""
    return (g * f).reshape(len(f), -1).sum(axis=1) - probe.loss.value(probe.y, f)


def _supremum(probe: Probe, g: Array) -> Array:
    """Of ``g·f − ℓ(y, f)``, from ``value`` alone: bisect along each score in turn, from a poor start."""
    f = probe.f + 0.4 * probe.direction
    axes = [1.0] if f.ndim == 1 else list(np.eye(f.shape[1])) * _SWEEPS
    for axis in axes:
        for step in 4 * 0.5 ** np.arange(_HALVINGS if f.ndim == 1 else _HALVINGS // 2):
            trials = np.array([f, f + step * axis, f - step * axis])
            best = np.argmax([_tilted(probe, g, trial) for trial in trials], axis=0)
            f = trials[best, np.arange(len(f))]
    return _tilted(probe, g, f)


def _rounding(probe: Probe, g: Array) -> Array:
    return 1e-9 * (1 + np.abs(probe.value()) + np.abs(g * probe.f).reshape(len(g), -1).sum(axis=1))


def conjugate(probe: Probe) -> None:
    g = probe.attained_slopes()
    complaint = "it is {}, but the supremum of g·f − value is {}, for the slope g = {}"
    stated = probe.loss.conjugate(probe.y, g)
    probe.require_close(stated, _supremum(probe, g), _rounding(probe, g), "conjugate", complaint, g)


def fenchel_young(probe: Probe) -> None:
    """``ℓ(f) + ℓ*(g) ≥ g·f`` for any pair, also at slopes that were clipped from far outside."""
    rng = np.random.default_rng(1)
    for spread in (0.0, 0.1, 1.0, 10.0, 1e3):
        g = probe.loss.clip(probe.y, np.asarray(rng.normal(0, spread, probe.f.shape)))
        stated = probe.loss.conjugate(probe.y, g)
        probe.require(np.isfinite(stated), "finite conjugate", "it is {} at the slope g = {}", stated, g)
        tilted = _tilted(probe, g, probe.f)
        complaint = "the conjugate is {}, below g·f − value = {}, for the slope g = {}"
        probe.require(stated >= tilted - _rounding(probe, g), "Fenchel-Young", complaint, stated, tilted, g)


def ends(probe: Probe) -> None:
    """At a finite end of ``slopes``, where clipping puts a multiplier, the conjugate is its limit from within."""
    if probe.f.ndim > 1:
        return
    inside = probe.attained_slopes()
    for end in probe.loss.slopes(probe.y):
        g = np.where(np.isfinite(end), end, inside)
        stated = probe.loss.conjugate(probe.y, g)
        limit = probe.loss.conjugate(probe.y, g + 1e-13 * np.clip(inside - g, -1, 1))
        complaint = "it is {}, but tends to {}, at the slope g = {}"
        probe.require_close(stated, limit, 1e-5 * (1 + np.abs(limit)), "finite conjugate", complaint, g)
