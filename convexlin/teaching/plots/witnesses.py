"""The evidence that a problem has no solution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from convexlin.api import solve
from convexlin.errors import NotSeparableError, SeparationError
from convexlin.linalg import Array
from convexlin.model import Problem, require_problem
from convexlin.prediction import Scorer
from convexlin.teaching.plots import style
from convexlin.teaching.plots.plane import Plane
from convexlin.validation import refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HULL_LINES = ("-", "--")
STAR: style.Look = {
    "linestyle": "",
    "marker": "*",
    "markersize": 24,
    "color": "white",
    "markeredgecolor": style.INK,
    "zorder": 2.5,
}
ARROW: style.Look = {
    "arrowstyle": "-|>",
    "color": style.RED,
    "linewidth": 2.2,
    "mutation_scale": 18,
    "shrinkA": 0,
    "shrinkB": 0,
}


def hull(points: Array) -> Array:
    """The closed outline of the convex hull: a segment or a point where the hull is no more."""
    from scipy.spatial import ConvexHull, QhullError

    try:
        corners = ConvexHull(points - points[0]).vertices
    except QhullError:
        corners = np.lexsort(points.T)[[0, -1]]
    return np.asarray(points[np.append(corners, corners[0])])


def meeting_point(points: Array, weights: Array) -> Array:
    """The point that both classes' hulls contain, for a witness with an intercept."""
    return np.asarray(weights @ points / weights.sum())


def witness(
    problem: Problem, error: NotSeparableError | SeparationError | None = None, *, ax: Axes | None = None
) -> Axes:
    """Why a problem has no solution: hulls that overlap, or a direction that separates the classes.

    ``error`` is what ``solve`` raised. Without it, the problem is solved here.
    """
    plane = Plane.of(require_problem(problem), "problem")
    if error is None:
        try:
            solve(problem)
        except (NotSeparableError, SeparationError) as raised:
            error = raised
        else:
            raise refuse("problem", "has a solution, and so no witness; draw the solution with plots.boundary")
    if isinstance(error, NotSeparableError) and len(error.witness) == problem.n_samples:
        return _overlap(style.axes(ax), plane, problem, error.witness[problem.kept])
    if isinstance(error, SeparationError) and error.witness.w.shape == (problem.n_features, *problem.score_shape):
        return _direction(style.axes(ax), plane, error)
    raise refuse("error", "must be the NotSeparableError or SeparationError that this problem raised")


def _overlap(ax: Axes, plane: Plane, problem: Problem, weights: Array) -> Axes:
    used = np.flatnonzero(weights)
    note = plane.draw(ax, used, "witness, λ > 0")
    if problem.kernel is not None:
        verdict = "the classes' hulls overlap in the kernel's space"
    elif problem.constraints is not None or not problem.intercept:
        verdict = "the ringed samples rule out every allowed boundary"
    else:
        verdict = "the classes' hulls overlap"
        point = meeting_point(plane.points, weights)
        for k, dashes in enumerate(HULL_LINES):
            outline = hull(plane.points[plane.numbers == k]).T
            ax.fill(*outline, color=style.colour(k), alpha=1.5 * style.TINT, linewidth=0, zorder=0)
            ax.plot(*outline, color=style.colour(k), linestyle=dashes, linewidth=1.5, zorder=1)
            if len(plane.features) == 2:
                ax.plot(*hull(plane.points[used[plane.numbers[used] == k]]).T, color=style.INK, linewidth=0.9)
        if len(plane.features) == 1:
            ax.axvline(point[0], **style.GUIDE)
        ax.plot(*point, **STAR)
        ax.plot([], [], label="in both hulls", **{**STAR, "markersize": 15})
    plane.frame(ax, note)
    style.heading(ax, f"no separator: {verdict}")
    return ax


def _direction(ax: Axes, plane: Plane, error: SeparationError) -> Axes:
    w, b = error.witness
    note = plane.draw(ax)
    ax.plot([], [], label="separating boundary", **style.BOUNDARY)
    if w.ndim == 1:
        ax.plot([], [], marker=r"$\rightarrow$", markersize=14, linestyle="", color=style.RED, label="w grows for ever")
        plane.frame(ax, note)
        plane.field(ax, Scorer(w, b)).regions()
        if w.any():
            tail, head = arrow(ax, plane.points, np.append(w, 0)[:2], b)
            ax.annotate("", tuple(head), tuple(tail), arrowprops=ARROW, zorder=6)
    else:
        # Classes that the direction does not tell apart share one grey region.
        z = np.vstack([w, b]).T
        tied: Any = np.isclose(z[:, None], z, rtol=0, atol=1e-9 * np.abs(z).max(axis=0)).all(axis=2)
        first = np.unique(tied.argmax(axis=1))
        plane.frame(ax, note)
        tints = [style.colour(k) if tied[k].sum() == 1 else style.GREY for k in first]
        plane.field(ax, Scorer(w[:, first], b[first])).regions(tints)
    style.heading(ax, f"no estimate: the classes are {'quasi-' * (error.kind == 'quasi')}completely separated")
    return ax


def arrow(ax: Axes, points: Array, w: Array, b: float) -> tuple[Array, Array]:
    """The tail and head of an arrow from the boundary into the side +1, square to it on the screen."""
    box = ax.get_window_extent()
    per_pixel = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1) / box.size
    normal = w * per_pixel**2
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    tail = centre - normal * (w @ centre + b) / (w @ normal)
    return tail, tail + 0.2 * box.height * normal / np.linalg.norm(normal / per_pixel)
