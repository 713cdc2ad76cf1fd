"""Laws of a loss's graph: its convexity, its derivatives, and what it does far away."""

from __future__ import annotations

import numpy as np

from convexlin.linalg import EPS
from convexlin.losses.base import SmoothLoss
from convexlin.losses.laws.probe import Probe

_STEP = 1e-5  # of a central difference, whose own error is about its square
_FAR = 1e6
_FARTHEST = 1e12


def no_nan(probe: Probe) -> None:
    """A line search may try any score. Infinity tells it to turn back, and NaN tells it nothing."""
    loss = probe.loss
    value = probe.value()
    probe.require(np.shape(value) == probe.y.shape, "value", f"it has the shape {np.shape(value)}, not one per sample")
    probe.require(np.isfinite(value), "value", "it is {}", value)
    names = ("value", "derivative", "curvature") if isinstance(loss, SmoothLoss) else ("value",)
    for step in np.outer([0, 40, 400, 800, _FAR, _FARTHEST], [1, -1]).ravel():
        f = probe.moved(step)
        for name in names:
            probe.require(~np.isnan(getattr(loss, name)(probe.y, f)), "no NaN", f"{name} is NaN", f=f)


def convexity(probe: Probe) -> None:
    middle = probe.value()
    for step in (0.01, 0.3, 2.0, 30.0):
        chord = (probe.value(-step) + probe.value(step)) / 2
        complaint = "value is {}, above the {} of the chord from f − {} to f + {}"
        probe.require(middle <= chord + 1e-11 * (1 + np.abs(middle)), "convexity", complaint, middle, chord, step, step)


def bounded_below(probe: Probe) -> None:
    for sign in (1, -1):
        far = probe.value(sign * _FAR)
        farthest = probe.value(sign * _FARTHEST)
        levels_off = np.isposinf(farthest) | (farthest >= far - 1e-2)
        complaint = "value has fallen to {}, and is still falling"
        probe.require(levels_off, "bounded below", complaint, farthest, f=probe.moved(sign * _FARTHEST))


def derivatives(probe: Probe) -> None:
    loss = probe.loss
    if not isinstance(loss, SmoothLoss):
        return
    for name, integral in (("derivative", probe.value), ("curvature", probe.slope)):
        stated = getattr(loss, name)(probe.y, probe.f)
        probe.require(np.shape(stated) == probe.f.shape, name, f"it has the shape {np.shape(stated)}, not that of f")
        difference = (integral(_STEP) - integral(-_STEP)) / (2 * _STEP)
        rounding = 1e3 * EPS * (1 + np.abs(probe.y) + np.abs(integral(0.0))) / _STEP
        room = 1e-6 * np.abs(difference) + rounding
        probe.require_close(probe.along(stated), difference, room, name, "it is {}, but differences give {}")
    if loss.quadratic:
        square = (probe.y - probe.f) ** 2
        probe.require_close(probe.value(), square, 1e-12 * square, "quadratic", "value is {}, not the squared error {}")


def slopes(probe: Probe) -> None:
    """The ends of ``slopes`` are the limits of the slope. With several scores, ``clip`` states the domain instead."""
    loss = probe.loss
    if probe.f.ndim == 1:
        for sign, end in zip((-1, 1), loss.slopes(probe.y), strict=True):
            far = probe.slope(sign * _FAR)
            farthest = probe.slope(sign * _FARTHEST)
            arrives = np.abs(farthest - end) <= 1e-5 * (1 + np.abs(farthest))
            diverges = np.isinf(farthest) | (sign * (farthest - far) > 1e-2 * np.abs(far))
            holds = np.where(diverges & np.isinf(end), sign * end > 0, arrives & np.isfinite(farthest))
            complaint = "the slope there is {}, but slopes gives the limit {}"
            probe.require(holds, "slopes", complaint, farthest, end, f=probe.moved(sign * _FARTHEST))
    g = probe.attained_slopes()
    probe.require_close(loss.clip(probe.y, g), g, 1e-12 * (1 + np.abs(g)), "slopes", "clip gives {} for the slope {}")


def strict_convexity(probe: Probe) -> None:
    """Only a loss that claims it is searched for a witness, so any other must reach its infimum."""
    loss = probe.loss
    if loss.strictly_convex:
        if isinstance(loss, SmoothLoss):
            rises = probe.along(loss.curvature(probe.y, probe.f)) > 0
        else:
            rises = probe.slope(0.5) > probe.slope(0.0) + 1e-9
        probe.require(rises, "strictly_convex", "the slope does not rise here; set strictly_convex = False")
        return
    for sign in (1, -1):
        falls = probe.value(sign * _FAR) < probe.value(sign * 30)
        complaint = "value is still falling, and may never reach its infimum; set strictly_convex = True"
        probe.require(~falls, "strictly_convex", complaint, f=probe.moved(sign * 30))


def link(probe: Probe) -> None:
    loss = probe.loss
    back = loss.link.score(loss.link.mean(probe.f))
    room = 1e-9 * (1 + np.abs(probe.f))
    probe.require_close(back, probe.f, room, "link", "score(mean(f)) is {}, not {}")
    if not loss.most_classes:
        exact = loss.link.score(probe.y)
        least = loss.value(probe.y, np.where(np.isinf(exact), probe.f, exact))
        value = probe.value()
        complaint = f"value is {{}}, but {{}} at the score {{}}, which predicts y under the {loss.link.name} link"
        probe.require(least <= value + 1e-9 * (1 + np.abs(value)), "link", complaint, value, least, exact)


def units(probe: Probe) -> None:
    loss = probe.loss
    unit = 4.0
    if (rescaled := loss.in_units(unit)) is None:
        return
    other, factor = rescaled
    level = 3.0 if loss.link.name == "identity" else 0.0
    f = loss.link.score((loss.link.mean(probe.f) - level) / unit)
    found = factor * other.value((probe.y - level) / unit, f)
    value = probe.value()
    probe.require_close(found, value, 1e-9 * (1 + np.abs(value)), "in_units", "the rescaled loss gives {}, not {}")
