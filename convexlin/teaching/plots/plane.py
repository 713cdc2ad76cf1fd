"""Samples of one or two features, and functions drawn over them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from convexlin.kernels import Precomputed
from convexlin.linalg import Array
from convexlin.model import Problem
from convexlin.teaching.inputs import coordinates
from convexlin.teaching.plots import style
from convexlin.teaching.plots.data import class_numbers, thinned, thinning_note
from convexlin.validation import refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KERNEL_VALUES = 2e8  # the most that one grid may cost


def is_flat(problem: Problem) -> bool:
    """Whether the samples are points of a line or a plane."""
    return problem.n_features <= 2 and not isinstance(problem.kernel, Precomputed)


def extent(points: Array, padding: float = 0.08) -> tuple[Array, Array]:
    """The corners of a box around the points, of some width even where they coincide."""
    low, high = points.min(axis=0), points.max(axis=0)
    room = np.where(high > low, padding * (high - low), np.maximum(1.0, 1e-3 * np.abs(low)))
    return low - room, high + room


def alike_in_scale(span: Array) -> bool:
    """Whether a view of this width and height can be drawn to one scale, which keeps right angles right."""
    return bool(1 / 4 < span[0] / span[1] < 4)


@dataclass(frozen=True, eq=False)
class Plane:
    """Labelled points. With one feature, each class gets a row of its own, and nothing depends on the height."""

    points: Array
    numbers: Array
    names: list[str]
    features: list[str]

    @classmethod
    def of(cls, problem: Problem, argument: str, numbers: Array | None = None, classes: Any = None) -> Plane:
        """``numbers`` and ``classes`` replace the problem's own labels."""
        numbers = class_numbers(problem, argument) if numbers is None else numbers
        names = style.class_names(problem.classes if classes is None else classes)
        if isinstance(problem.kernel, Precomputed):
            raise refuse(argument, "has a precomputed kernel, so its samples have no coordinates; try plots.margins")
        if not is_flat(problem):
            raise refuse(
                argument,
                f"has {problem.n_features:,} features, and this plot can show one or two; "
                "fit two of the columns, or use plots.margins, which takes any number",
            )
        if len(names) > len(style.MARKERS):
            raise refuse(argument, f"has {len(names)} classes, past the {len(style.MARKERS)} that markers tell apart")
        X = coordinates(problem)
        features = [style.feature_name(problem, column) for column in range(problem.n_features)]
        return cls(X if X.shape[1] == 2 else np.column_stack([X, numbers]), numbers, names, features)

    def draw(self, ax: Axes, ringed: Array | None = None, meaning: str = "") -> str | None:
        """Draw the samples, and rings around the rows ``ringed``. Returns the note that the legend needs."""
        shown = thinned(self.numbers, ringed)
        size = style.mark_size(len(shown))
        for k, name in enumerate(self.names):
            ax.plot(*self.points[shown[self.numbers[shown] == k]].T, label=name, **style.mark(k, size))
        if ringed is not None and len(ringed):
            rings = self.points[np.intersect1d(ringed, shown)]
            look = {**style.RING, "markersize": 2.1 * size, "markeredgewidth": 1.2 if len(rings) <= 40 else 0.6}
            if len(rings) > 150:  # so many would blot out the boundary
                look |= {"color": style.GREY, "zorder": 1}
            ax.plot(*rings.T, label=meaning, **look)
        return thinning_note(shown, len(self.numbers))

    def frame(self, ax: Axes, note: str | None = None) -> None:
        """Add the legend and the labels, and fix the view with the legend clear of the samples."""
        share, (low, high) = style.legend(ax, note), extent(ax.dataLim.get_points())
        ax.set_xlabel(self.features[0])
        if len(self.features) == 1:
            low[1], high[1] = -0.6, len(self.names) - 0.4
            ax.set_yticks(range(len(self.names)), self.names)
        else:
            ax.set_ylabel(self.features[1])
        centre, span = (low + high) / 2, high - low
        if len(self.features) == len(self.names) == 2 and alike_in_scale(span):
            box = ax.get_window_extent()
            room = np.array([box.width, box.height * (1 - share)])
            span = room * (span / room).max()
            ax.set_aspect("equal")
        low, high = centre - span / 2, centre + span / 2
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], low[1] + span[1] / (1 - share)))

    def field(self, ax: Axes, score: Callable[[Array], Array], cost: int = 1) -> Field:
        """``score`` over the whole view. ``cost`` is the number of kernel values that one score takes."""
        side = int(np.clip((_KERNEL_VALUES / max(cost, 1)) ** 0.5, 60, 240))
        xs, ys = np.meshgrid(np.linspace(*ax.get_xlim(), side), np.linspace(*ax.get_ylim(), side))
        values = score(np.column_stack([xs.ravel(), ys.ravel()][: len(self.features)]))
        return Field(ax, xs, ys, values.reshape(side, side, *values.shape[1:]))


@dataclass(frozen=True, eq=False)
class Field:
    """Scores on a grid: one per point, or one per point and class."""

    ax: Axes
    xs: Array
    ys: Array
    values: Array

    def trace(self, values: Array, level: float, line: style.Look) -> None:
        """The curve along which ``values`` equals ``level``, if it is in view."""
        if values.min() < level < values.max():
            look: style.Look = {f"{name}s": [line[name]] for name in ("color", "linewidth", "linestyle")}
            self.ax.contour(self.xs, self.ys, values, [level], zorder=3.5 if level == 0 else 2, **look)

    def regions(self, colours: list[str] | None = None) -> None:
        """Tint each class's region, and draw the boundaries between them."""
        if self.values.ndim == 2:
            advantages = [-self.values, self.values + np.finfo(float).tiny]  # a score of 0 predicts the last class
        else:
            runner_up, best = np.moveaxis(np.sort(self.values)[..., -2:], -1, 0)
            advantages = [own - np.where(own == best, runner_up, best) for own in np.moveaxis(self.values, -1, 0)]
        for k, advantage in enumerate(advantages):
            if advantage.max() > 0:
                tint: style.Look = {
                    "colors": [colours[k] if colours else style.colour(k)],
                    "alpha": style.TINT,
                    "zorder": 0,
                }
                self.ax.contourf(self.xs, self.ys, advantage, [0, 2 * advantage.max()], **tint)
            if k:
                self.trace(advantage, 0, style.BOUNDARY)
