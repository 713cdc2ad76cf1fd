"""The augmented Lagrangian method for a ``Box``, with semismooth Newton steps.

Each round holds the multipliers at an anchor and minimises over ``w`` and ``b``, with
``θ = clip(anchor + σ·residual)``. That function is piecewise quadratic, its Hessian involves only the free
rows, and a step that leaves them the same rows is exact. As σ grows, a round becomes the solution of the KKT
system on the active set, for ``w``, ``b`` and ``θ`` together; unlike that system, it is never singular.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from convexlin import watch
from convexlin.linalg import Array, inner, largest, norm
from convexlin.linalg.compiled import compiled, compiled_in_order
from convexlin.losses import Box
from convexlin.solvers.boxes import optimality
from convexlin.solvers.boxes.spaces import Coefficients, Space

FINEST = 1e-15  # a goal that only rounding keeps a solve from
_MOST_ROUNDS = 70
_MOST_STEPS = 60  # in a round
_MOST_TRIALS = 120  # in a line search
_LEVEL = 1e-3  # of the first slope, at which a line search ends
_BRACKET = 16  # times that a step grows or shrinks, until the minimum is bracketed
_INEXACT = 0.03  # of the squared distance from the anchor; a round ends when a step gains less
_SMOOTH, _SMOOTHEST = 10, 1e12  # σ·ridge, from which one round can finish the problem, and at which it does
_FAST_GAIN = 1000  # times that a round must lower the violation for σ to stay
_NEAR_NOISE = 100  # times the rounding of a score
_MOST_NOISE = 1e-2  # in a score, beyond which nothing can be solved
_WORTH_RESTRICTING = 1500  # rows
_REACH = 3  # times the scores' last move; rows further from the margin are left out


@compiled
def _step_length(
    u: Array, lower: Array, upper: Array, slope: Array, q: Array, descent: float, curvature: float
) -> float:
    """The minimum along a direction: the root of a piecewise linear derivative, by bracketed Newton steps."""
    t = 1.0
    low, high = 0.0, np.inf
    for _ in range(_MOST_TRIALS):
        first, second = t * curvature - descent, curvature
        for i in range(len(u)):
            start = lower[i] if u[i] < lower[i] else upper[i] if u[i] > upper[i] else u[i]
            shift = t * slope[i] * q[i]
            room_above, room_below = upper[i] - start, lower[i] - start
            moved = (u[i] - start) - shift
            first -= q[i] * (room_below if moved < room_below else room_above if moved > room_above else moved)
            second += slope[i] * q[i] * q[i] if (moved > room_below) & (moved < room_above) else 0.0
        if abs(first) <= _LEVEL * descent or high - low <= FINEST * low:
            break
        if first > 0:
            high = t
        else:
            low = t
        t = t - first / second if second > 0 else np.inf
        if not low < t < high:
            t = _BRACKET * low if high == np.inf else high / _BRACKET if low == 0 else (low + high) / 2
    return t


@compiled_in_order
def _move(
    t: float, q: Array, slope: Array, lower: Array, upper: Array, anchor: Array,
    residual: Array, u: Array, theta: Array, change: Array, switched: Array,
) -> tuple[int, float]:  # fmt: skip
    """Take the step. Lists the rows that changed sides, and measures how far ``θ`` now is from its anchor."""
    count, distance = 0, 0.0
    for i in range(len(u)):
        residual[i] -= t * q[i]
        moved = u[i] - t * q[i] * slope[i]
        new = lower[i] if moved < lower[i] else upper[i] if moved > upper[i] else moved
        if ((lower[i] < u[i]) != (lower[i] < moved)) | ((u[i] < upper[i]) != (moved < upper[i])):
            switched[count] = i
            count += 1
        u[i] = moved
        change[i] = new - theta[i]
        theta[i] = new
        distance += (new - anchor[i]) ** 2
    return count, distance


@dataclass
class Settings:
    """``goal`` is the breach of optimality at which to stop, or ``cheap_goal`` on so few rows that it costs little.

    ``enough`` may end the solve after any round.
    """

    goal: float
    enough: Callable[[Array, Array], bool] | None = None
    cheap_goal: float = np.inf


def _round(space: Space, box: Box, anchor: Array, residual: Array, sigma: float) -> tuple[Array, int, bool]:
    """Minimise around one anchor, updating ``residual``. Returns ``θ``, the steps, and if the last was exact.

    ``u`` is ``θ`` before it is clipped, and ``q`` is a step's change of the scores.
    """
    slope = sigma / (1 + sigma * box.ridge)
    u = anchor + slope * (residual - box.ridge * anchor)
    theta = box.clip(u)
    change = np.empty_like(u)
    switched = np.empty(len(u), np.int64)
    space.begin(box, theta, slope)
    for steps in range(1, _MOST_STEPS + 1):
        q, descent, curvature = space.direction()
        if not descent > 0:
            return theta, steps, True
        t = _step_length(u, box.lower, box.upper, slope, q, descent, curvature)
        count, distance = _move(t, q, slope, box.lower, box.upper, anchor, residual, u, theta, change, switched)
        space.advance(t, change, switched[:count])
        if count == 0 and (t == 1 or max(t, 1.0) * largest(q) <= space.noise()):
            return theta, steps, True
        if max(t, 1.0) * descent * sigma <= _INEXACT * distance or watch.current().expired:
            break
    return theta, steps, False


def maximise(
    space: Space,
    box: Box,
    theta: Array,
    residual: Array,
    sigma: float,
    settings: Settings,
    trust_radius: float = np.inf,
) -> tuple[Array, float, bool]:
    """Solve from the anchor ``theta``, moving ``space`` and ``residual`` to the optimum.

    Returns ``θ``, the σ at which the active set last changed, and whether it converged. It gives up once the scores'
    root mean square change exceeds ``trust_radius``, beyond which rows that the caller left out would matter.
    """
    many_rows = len(theta) > _WORTH_RESTRICTING
    goal = settings.goal if many_rows else min(settings.goal, settings.cheap_goal)
    least_ridge = float(box.ridge.min()) if many_rows else 0.0
    start = residual.copy()
    settled = sigma
    previous = np.inf  # the last round's violation
    stalls = 0
    for _ in range(_MOST_ROUNDS):
        # Minimise around the anchor, and move the anchor there.
        before = residual.copy()
        if _SMOOTH < sigma * least_ridge < _SMOOTHEST:
            sigma = _SMOOTHEST / least_ridge
        theta, steps, exact = _round(space, box, theta, residual, sigma)
        settled = sigma if steps > 1 else settled

        # Stop at the optimum, or where going on is useless or unwanted.
        violation = optimality.violation(box, residual, theta)
        noise = space.noise()
        if violation <= max(goal, noise) and space.is_stationary(goal, exact):
            return theta, settled, True
        stalls = stalls + 1 if previous / 2 < violation < _NEAR_NOISE * noise else 0
        if stalls > 2 or not noise < _MOST_NOISE:
            break
        if not watch.current().allows_more(partial(optimality.relative_gap, box, residual, theta)):
            break
        if settings.enough is not None and settings.enough(theta, residual):
            break
        if trust_radius < np.inf and norm(residual - start) > trust_radius * len(start) ** 0.5:
            break

        # Raise σ, unless the round was hard or gained much.
        hoped = previous / _FAST_GAIN if previous < np.inf else 0.0
        if steps < _MOST_STEPS and violation > max(hoped, goal, noise):
            sigma *= space.growth(steps)
        previous = violation

        # Go on with the rows near the margin alone, if they are few.
        if many_rows and settings.enough is None and isinstance(space, Coefficients):
            move = np.subtract(before, residual, out=before)
            reach = _REACH * (inner(move, move) / len(move)) ** 0.5
            near = np.flatnonzero((np.abs(residual) <= reach) | box.is_free(theta))
            if 0 < len(near) < len(theta) / 3:
                sigma, converged = _maximise_on(near, space, box, theta, residual, sigma, settings, reach)
                if converged:
                    return theta, sigma, True
                previous = np.inf
    return theta, settled, False


def _maximise_on(
    near: Array, space: Coefficients, box: Box, theta: Array, residual: Array,
    sigma: float, settings: Settings, reach: float,
) -> tuple[float, bool]:  # fmt: skip
    """Solve in place for the rows ``near``. Returns σ, and whether that is optimal for all rows."""
    part = space.restricted(near, theta)
    theta[near], sigma, converged = maximise(part, box.take(near), theta[near], residual[near], sigma, settings, reach)
    np.subtract(box.target, space.rows.scores(space.z), out=residual)
    return sigma, converged and optimality.violation(box, residual, theta) <= max(settings.goal, 4 * space.noise())
