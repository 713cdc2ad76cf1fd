"""The playground's plane. Its artists are made once, and only their data changes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from convexlin.errors import NotSeparableError, SeparationError
from convexlin.linalg import Array
from convexlin.prediction import Scorer
from convexlin.solution import SVMSolution
from convexlin.teaching.extras import require
from convexlin.teaching.interactive.board import Board, Outcome
from convexlin.teaching.interactive.examples import CORNER
from convexlin.teaching.plots import style
from convexlin.teaching.plots.boundaries import side_lines
from convexlin.teaching.plots.plane import Plane, alike_in_scale, extent
from convexlin.teaching.plots.witnesses import ARROW, HULL_LINES, STAR, arrow, hull, meeting_point

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRID = 72  # points along each side
_REACH = 10  # of a click, in typographic points
_NOWHERE = np.empty((0, 2))


class Scene:
    """The samples, and a boundary or a witness over them."""

    def __init__(self, ax: Axes) -> None:
        patches, self._path = require("matplotlib.patches"), require("matplotlib.path").Path
        self.ax = ax

        def line(**look: Any) -> Any:
            return ax.plot([], [], **look)[0]

        def area(k: int) -> Any:
            look = {"facecolor": style.colour(k), "alpha": 1.2 * style.TINT, "linewidth": 0, "zorder": 0}
            return ax.add_patch(patches.PathPatch(self._path(_NOWHERE), **look))

        self.areas = [area(k) for k in range(2)]
        self.hulls = [line(color=style.colour(k), linestyle=HULL_LINES[k]) for k in range(2)]
        self.boundary, self.margins, self.star = line(**style.BOUNDARY), line(**style.MARGIN), line(**STAR)
        self.samples = [line(**style.mark(k, 7.5)) for k in range(2)]
        self.rings = line(markersize=15, **style.RING)
        self.arrow: Any = ax.add_patch(patches.FancyArrowPatch((0, 0), (1, 1), visible=False, zorder=6, **ARROW))
        self._lines = [*self.hulls, self.boundary, self.margins, self.star, self.rings]
        self.artists = [*self.areas, *self._lines, *self.samples, self.arrow]

    def look_at(self, plane: Plane | None) -> None:
        """Fit the view to someone's points, or to the examples."""
        low, high = (-CORNER, CORNER) if plane is None else extent(plane.points, 0.2)
        features = ["x₁", "x₂"] if plane is None else plane.features
        if to_scale := alike_in_scale(high - low):
            centre, reach = (low + high) / 2, CORNER * ((high - low) / CORNER).max() / 2
            low, high = centre - reach, centre + reach
        self.ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel=features[0], ylabel=features[1])
        self.ax.set_aspect("equal" if to_scale else "auto")
        self.plane, self._low, self._high = plane, low, high
        self._xs, self._ys = np.meshgrid(*np.linspace(low, high, _GRID).T)

    def point_at(self, event: Any) -> Array:
        """The point of the view that is nearest to the mouse."""
        return np.asarray(np.clip(self.ax.transData.inverted().transform((event.x, event.y)), self._low, self._high))

    def row_at(self, event: Any, X: Array) -> int | None:
        """The sample under the mouse, if there is one."""
        distances = np.hypot(*(self.ax.transData.transform(X) - (event.x, event.y)).T)
        return int(distances.argmin()) if (distances <= _REACH * self.ax.figure.dpi / 72).any() else None

    def show(self, board: Board, outcome: Outcome) -> None:
        """Set every artist from an outcome."""
        for line in self._lines:
            line.set_data([], [])
        for area in self.areas:
            area.set_path(self._path(_NOWHERE))
        self.arrow.set_visible(False)
        for marks, sign in zip(self.samples, (-1, 1), strict=True):
            marks.set_data(board.X[board.y == sign].T)

        solution, error = outcome.solution, outcome.error
        if solution is not None:
            self._show_scores(solution.decision_function, side_lines(solution)[0])
            if isinstance(solution, SVMSolution):
                self.rings.set_data(board.X[solution.support].T)
        elif isinstance(error, SeparationError):
            self._show_scores(Scorer(*error.witness), ())
            self.arrow.set_positions(*arrow(self.ax, board.X, *error.witness))
            self.arrow.set_visible(True)
        elif isinstance(error, NotSeparableError):
            self.rings.set_data(board.X[error.witness > 0].T)
            if board.route[1] == "linear":
                self.star.set_data(meeting_point(board.X, error.witness)[:, None])
                for outline, area, sign in zip(self.hulls, self.areas, (-1, 1), strict=True):
                    corners = hull(board.X[board.y == sign])
                    outline.set_data(corners.T)
                    area.set_path(self._path(corners))

    def _show_scores(self, score: Callable[[Array], Array], levels: tuple[float, ...]) -> None:
        values = score(np.column_stack([self._xs.ravel(), self._ys.ravel()])).reshape(self._xs.shape)
        values[np.abs(values) < 1e-12] = 1e-12  # where w = 0 and b = 0, draw the tie's winner and not its rounding
        contours = require("contourpy").contour_generator(
            self._xs, self._ys, values, line_type="ChunkCombinedNan", fill_type="ChunkCombinedCode"
        )
        flat = np.ptp(values) < 1e-9
        for line, heights in ((self.boundary, (0.0,)), (self.margins, levels)):
            curves = [] if flat else [contours.lines(height)[0][0] for height in heights]
            broken = [part for curve in curves if curve is not None for part in (curve, [[np.nan, np.nan]])]
            line.set_data(np.vstack([_NOWHERE, *broken]).T)
        for area, band in zip(self.areas, ((-np.inf, 0), (0, np.inf)), strict=True):
            (corners,), (codes,) = contours.filled(*band)
            if corners is not None:
                area.set_path(self._path(corners, codes))
