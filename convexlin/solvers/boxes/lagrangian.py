"""The augmented Lagrangian method for a ``Box``, with semismooth Newton steps.

Each round holds the multipliers at an anchor and minimises over ``w`` and ``b``, with
``θ = clip(anchor + σ·residual)``. That function is piecewise quadratic, its Hessian involves only the free
rows, and a step that leaves them the same rows is exact. As σ grows, a round becomes the solution of the KKT
system on the active set, for ``w``, ``b`` and ``θ`` together; unlike that system, it is never singular.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from convexlin import watch
from convexlin.linalg import Array, inner, largest, norm
from convexlin.linalg.compiled import compiled, compiled_in_order
from convexlin.losses import Box
from convexlin.solvers.boxes import optimality
from convexlin.solvers.boxes.spaces import Coefficients, Space

_MOST_ROUNDS = 70
_MOST_STEPS = 60
_WORTH_RESTRICTING = 1500  # rows


@compiled
def _step_length(
    u: Array, lower: Array, upper: Array, slope: Array, q: Array, descent: float, curvature: float
) -> float:
    """The minimum along a direction: the root of a piecewise linear derivative, by bracketed Newton steps."""
    t, low, high = 1.0, 0.0, np.inf
    for _ in range(120):
        first, second = t * curvature - descent, curvature
        for i in range(len(u)):
            start = lower[i] if u[i] < lower[i] else upper[i] if u[i] > upper[i] else u[i]
            shift = t * slope[i] * q[i]
            room_above, room_below = upper[i] - start, lower[i] - start
            moved = (u[i] - start) - shift
            first -= q[i] * (room_below if moved < room_below else room_above if moved > room_above else moved)
            second += slope[i] * q[i] * q[i] if (moved > room_below) & (moved < room_above) else 0.0
        if abs(first) <= 1e-3 * descent or high - low <= 1e-15 * low:
            break
        if first > 0:
            high = t
        else:
            low = t
        t = t - first / second if second > 0 else np.inf
        if not low < t < high:
            t = 16 * low if high == np.inf else high / 16 if low == 0 else (low + high) / 2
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
        u[i], change[i], theta[i] = moved, new - theta[i], new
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


def _round(
    space: Space, box: Box, anchor: Array, residual: Array, sigma: float, settings: Settings
) -> tuple[Array, int, bool]:
    """Minimise around one anchor, updating ``residual``. Returns ``θ``, the steps, and if the last was exact."""
    slope = sigma / (1 + sigma * box.ridge)
    u = anchor + slope * (residual - box.ridge * anchor)
    theta = box.clip(u)
    change, switched = np.empty_like(u), np.empty(len(u), np.int64)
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
        if max(t, 1.0) * descent * sigma <= 0.03 * distance or watch.current().expired:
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

    Returns ``θ``, the σ at which the active set last changed, and whether it converged. It gives up once the
    scores have moved by ``trust_radius``, beyond which rows that the caller left out would matter.
    """
    start, settled, previous, stalls = residual.copy(), sigma, np.inf, 0
    least_ridge = float(box.ridge.min()) if len(theta) > _WORTH_RESTRICTING else 0.0
    for _ in range(_MOST_ROUNDS):
        before = residual.copy()
        if 10 < sigma * least_ridge < 1e12:  # the problem is smooth at this scale, and one round can finish it
            sigma = 1e12 / least_ridge
        theta, steps, exact = _round(space, box, theta, residual, sigma, settings)
        violation, noise = optimality.violation(box, residual, theta), space.noise()
        settled = sigma if steps > 1 else settled
        goal = settings.goal if len(theta) > _WORTH_RESTRICTING else min(settings.goal, settings.cheap_goal)
        if violation <= max(goal, noise) and space.is_stationary(goal, exact):
            return theta, settled, True
        stalls = stalls + 1 if violation > previous / 2 and violation < 100 * noise else 0
        if (
            stalls > 2
            or not noise < 1e-2
            or not watch.current().allows_more(lambda theta=theta: optimality.relative_gap(box, residual, theta))  # type: ignore[misc]
            or (settings.enough is not None and settings.enough(theta, residual))
            or (trust_radius < np.inf and norm(residual - start) > trust_radius * len(start) ** 0.5)
        ):
            break
        if steps < _MOST_STEPS and violation > max(previous / 1000 if previous < np.inf else 0, goal, noise):
            sigma *= space.growth(steps)
        previous = violation
        if len(theta) > _WORTH_RESTRICTING and settings.enough is None and isinstance(space, Coefficients):
            before -= residual
            reach = 3 * (inner(before, before) / len(before)) ** 0.5
            near = np.flatnonzero((np.abs(residual) <= reach) | box.is_free(theta))
            if 0 < len(near) < len(theta) / 3:
                part = space.restricted(near, theta)
                theta[near], sigma, converged = maximise(
                    part, box.take(near), theta[near], residual[near], sigma, settings, reach
                )
                np.subtract(box.target, space.rows.scores(space.z), out=residual)
                if converged and optimality.violation(box, residual, theta) <= max(settings.goal, 4 * space.noise()):
                    return theta, sigma, True
                previous = np.inf
    return theta, settled, False
