"""The method of multipliers: minimise the smoothed terms by Newton's method, move the anchors, stiffen, and repeat."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from convexlin import watch
from convexlin.linalg import EPS, TINY, Array, inner, largest
from convexlin.linalg.factor import Cholesky, conjugate_gradients
from convexlin.solvers.multipliers.terms import LARGEST_DENSE, Term

_MOST_ROUNDS = 80
_MOST_STEPS = 100  # in a round
_MOST_TRIALS = 60  # in a line search
_MOST_UNFINISHED = 8  # rounds that use up their steps
_MOST_PRODUCTS = 500  # in a step by conjugate gradients
_INEXACT = 0.01  # a round may end once a step gains this share of the multipliers' move
_DAMPING = 0.01  # a direction without curvature is followed for about the inverse of this, in units of the scores
_LEAST_DAMPING = 1e-13
_LONGEST = 1e4  # steps
_GRADIENT_NOISE = 4 * EPS


class Scales(NamedTuple):
    """The scores' ``unit``; for each entry of ``x``, its column's size and its gradient's; and how many may move."""

    unit: float
    sizes: Array
    gradient: Array
    used: int


def minimise(terms: Sequence[Term], start: Array, scales: Scales, goal: float) -> Array:
    """The step from ``start`` that leaves a relative gradient and violations below ``goal``, or rounding."""
    total = np.zeros(len(start))
    previous = np.full(len(terms), np.inf)
    stalls = unfinished = 0
    for _ in range(_MOST_ROUNDS):
        x = start + total
        allowed = max(goal * scales.unit, 4 * EPS * inner(scales.sizes, np.abs(x)), EPS**2 * scales.unit)
        for term in terms:
            term.anchor(x)
        steps = _round(terms, total, scales, max(goal, _GRADIENT_NOISE), allowed)
        violations = np.array([term.violation() for term in terms])
        worst = float(violations.max())
        stalls = stalls + 1 if previous.max() / 2 < worst < 1000 * allowed else 0
        unfinished += steps == _MOST_STEPS
        if not worst > allowed or stalls > 2 or unfinished > _MOST_UNFINISHED:
            break
        if not watch.current().allows_more(min(worst / scales.unit, 1.0)):
            break
        growth = 100.0 if steps <= 1 else 20.0 if steps <= 3 else 5.0 if steps < _MOST_STEPS else 1.0
        for term, now, before in zip(terms, violations, previous, strict=True):
            if now > max(allowed, worst / 1e6) and (now > before / 1000 or before == np.inf):
                term.stiffness *= growth
        previous = violations
    return total


def _round(terms: Sequence[Term], total: Array, scales: Scales, goal: float, allowed: float) -> int:
    """Newton's method around the present anchors. It adds to ``total``, and returns the number of steps."""
    best, stalls = np.inf, 0
    for steps in range(_MOST_STEPS):
        rhs = sum(term.rhs() for term in terms) + np.zeros(len(total))
        rhs[scales.used :] = 0
        error = largest(rhs / scales.gradient)
        stalls = stalls + 1 if best / 2 < error < 1e-11 else 0
        best = min(best, error)
        if not error > (goal if steps else 0.0) or stalls > 2 or watch.current().expired:
            return steps
        damping = max(_DAMPING * error, _LEAST_DAMPING) * scales.gradient * scales.sizes / scales.unit
        step = _direction(terms, rhs, damping, scales.used)
        descent = inner(rhs, step)
        if not descent > 0:
            return steps
        for term in terms:
            term.aim(step)
        is_rounding = descent <= _GRADIENT_NOISE * inner(scales.gradient, np.abs(step))
        if is_rounding and steps:
            return steps
        t = _step_length(terms, descent, 1.0 if is_rounding else _LONGEST)
        for term in terms:
            term.advance(t)
        total += t * step
        is_enough = max(t, 1.0) * descent <= _INEXACT * sum(term.moved() for term in terms)
        if is_enough and max(term.violation() for term in terms) > allowed:
            return steps + 1
    return _MOST_STEPS


def _direction(terms: Sequence[Term], rhs: Array, damping: Array, used: int) -> Array:
    step = np.zeros(len(rhs))
    if len(rhs) <= LARGEST_DENSE:
        H = np.diag(damping)
        for term in terms:
            term.add_hessian(H)
        step[:used] = Cholesky(H[:used, :used], 4 * EPS).solve(rhs[:used])
        return step
    products, diagonals = zip(*(term.hessian_operator() for term in terms), strict=True)
    inverse = 1 / (sum(diagonals) + damping + TINY**0.5)
    inverse[used:] = 0

    def times(direction: Array) -> Array:
        return np.asarray(sum(product(direction) for product in products) + damping * direction)

    return conjugate_gradients(times, rhs, inverse.__mul__, 1e-2, _MOST_PRODUCTS)[0]


def _step_length(terms: Sequence[Term], descent: float, longest: float) -> float:
    """Where the slope, which starts at ``−descent`` and never falls, all but vanishes."""
    t = 1.0
    low, low_slope = 0.0, -descent
    high, high_slope = np.inf, np.inf
    for trial in range(_MOST_TRIALS):
        slope = sum(term.rise(t) for term in terms) - descent
        if abs(slope) <= 1e-3 * descent or high - low <= EPS * low:
            return t
        if slope < 0:
            low, low_slope = t, slope
        else:
            high, high_slope = t, slope
        if high == np.inf:
            if t >= longest:
                return t
            t *= min(16.0, descent / max(descent + slope, TINY))
        elif trial % 3 == 2:  # the secant creeps along a flat stretch before a kink
            t = high / 16 if low == 0 else (low * high) ** 0.5
        else:
            t = low + (high - low) * low_slope / (low_slope - high_slope)
    return high if high < np.inf else t
