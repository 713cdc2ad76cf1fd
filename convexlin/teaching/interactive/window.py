"""The playground itself: events change the board, and the board is solved and drawn again."""

from __future__ import annotations

import functools
import sys
import threading
from typing import TYPE_CHECKING, Any

from convexlin.errors import ConvexlinError, NotCertifiedError
from convexlin.linalg.threads import own_threads, this_thread_only
from convexlin.model import SoftMarginSVM
from convexlin.teaching.extras import require
from convexlin.teaching.interactive.board import KERNELS, MODELS, Board, Outcome
from convexlin.teaching.interactive.controls import TOOLS, Controls
from convexlin.teaching.interactive.examples import example
from convexlin.teaching.interactive.readout import Readout
from convexlin.teaching.interactive.scene import Scene
from convexlin.teaching.interactive.screen import Screen
from convexlin.teaching.plots.plane import Plane
from convexlin.validation import as_number, refuse

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_POINTS = 1000
MOVING_SECONDS = 0.025  # the solver's time while the mouse moves; it gets RESTING_SECONDS once the button is up
RESTING_SECONDS = 3.0

_LEFT, _RIGHT = 1, 3
_COMPILING = "The first use of a model compiles its solver, which can take a minute. The result is kept for later runs."


class Playground:
    """Drag, add and remove points of two classes, under any model and kernel. ``show`` opens it.

    ``X`` and ``y`` are two columns and two classes to start from. ``board`` holds the points and settings as they
    now are, and ``outcome`` their ``solution`` or ``error``.
    """

    def __init__(
        self,
        X: Any = None,
        y: Any = None,
        *,
        model: str = "soft margin",
        kernel: str = "linear",
        C: float = 1.0,
        gamma: float = 1.0,
    ) -> None:
        for argument, name, known in (("model", model, MODELS), ("kernel", kernel, KERNELS)):
            if not isinstance(name, str) or name not in known:
                raise refuse(argument, f"must be one of {', '.join(map(repr, known))}, not {name!r}")
        C, gamma = as_number(C, "C", above=0), as_number(gamma, "gamma", above=0)
        plane = None if X is None and y is None else _given_points(X, y)
        points, signs = example("apart") if plane is None else (plane.points.copy(), 2 * plane.numbers - 1)
        self.board, self.outcome = Board(points, signs, model, kernel, C, gamma), Outcome()
        self._held: int | None = None
        self._rehearsed: set[tuple[str, str]] = set()
        self._open = False

        self.figure = _new_figure()
        self.scene = Scene(self.figure.add_axes((0.215, 0.17, 0.448, 0.76)))
        self.scene.ax.set_title("Drag a sample; click to add one; right-click to remove one", fontsize="medium")
        self.readout = Readout(*(self.figure.add_axes((0.72, y0, 0.265, h)) for y0, h in ((0.67, 0.26), (0.17, 0.41))))
        self.controls = Controls(self.figure, self.board)
        self._screen = Screen(self.figure, [*self.scene.artists, *self.readout.artists, *self.controls.artists])
        self.scene.look_at(plane)
        self._connect()

    def show(self) -> None:
        """Open the window and wait until it is closed; in a notebook, display the playground and return."""
        pyplot, canvas = require("matplotlib.pyplot"), self.figure.canvas
        if canvas.required_interactive_framework is None and not self._screen.in_browser:
            pyplot.close(self.figure)
            raise ConvexlinError(
                f"The playground needs a window or a live notebook, but Matplotlib's backend {pyplot.get_backend()!r} "
                "only draws pictures. In a notebook, install ipympl and run %matplotlib widget first. Elsewhere it "
                "needs a display, and Tk or Qt (pip install PySide6)."
            )
        notice = threading.Timer(1.5, print, [_COMPILING], {"file": sys.stderr, "flush": True})
        notice.start()
        try:
            self.refresh()
        finally:
            notice.cancel()
        self._open = True
        pyplot.figure(self.figure)
        pyplot.show()

    def refresh(self, *, moving: bool = False) -> None:
        """Solve the board and draw it. Every event ends here; call it after changing ``board`` yourself."""
        self.controls.show(self.board)
        if self.board.route not in self._rehearsed:
            self._rehearse()
        with own_threads(), this_thread_only():  # at this size, waking another thread costs more than it saves
            self.outcome = self.board.solve(MOVING_SECONDS if moving else RESTING_SECONDS)
            self.scene.show(self.board, self.outcome)
        self.readout.show(self.board, self.outcome, self._held)
        self._screen.update()

    def _rehearse(self) -> None:
        self._rehearsed.add(self.board.route)
        if self._open:
            self.scene.show(self.board, Outcome())
            self.readout.show(self.board, Outcome(), None)
            self.readout.say("Preparing the solver…", _COMPILING)
            self._screen.paint()
            self.figure.canvas.flush_events()
        self.board.rehearse()

    def _connect(self) -> None:
        connect, controls = self.figure.canvas.mpl_connect, self.controls
        connect("button_press_event", self._press)
        connect("motion_notify_event", self._drag)
        connect("button_release_event", self._release)
        controls.model.on_clicked(functools.partial(self._choose, "model"))
        controls.kernel.on_clicked(functools.partial(self._choose, "kernel"))
        for name, slider in controls.sliders.items():
            slider.on_changed(functools.partial(self._slide, name))
        for name, button in controls.examples.items():
            button.on_clicked(functools.partial(self._load, name))
        # Matplotlib holds callbacks weakly, and a notebook's Playground().show() keeps no other reference.
        vars(self.figure)["playground"] = self

    def _press(self, event: Any) -> None:
        if event.inaxes is not self.scene.ax or event.button not in (_LEFT, _RIGHT) or self._held is not None:
            return
        row, sign = self.scene.row_at(event, self.board.X), TOOLS[self.controls.tool.value_selected]
        if event.button == _RIGHT or not sign:
            if row is None:
                return
            self.board.remove(row)
        elif row is not None:
            self._held = row
        elif len(self.board.y) < MOST_POINTS:
            self.board.add(self.scene.point_at(event), sign)
            self._held = len(self.board.y) - 1
        self.refresh(moving=self._held is not None)

    def _drag(self, event: Any) -> None:
        if self._held is not None:
            self.board.X[self._held] = self.scene.point_at(event)
            self.refresh(moving=True)

    def _release(self, event: Any) -> None:
        if self._held is not None or isinstance(self.outcome.error, NotCertifiedError):
            self._held = None
            self.refresh()

    def _choose(self, setting: str, name: str) -> None:
        setattr(self.board, setting, name)
        self._screen.forget()
        self.refresh()

    def _slide(self, setting: str, logarithm: float) -> None:
        setattr(self.board, setting, float(f"{10**logarithm:.2g}"))  # exactly the value that is shown
        self.refresh(moving=self.controls.sliders[setting].drag_active)

    def _load(self, name: str, event: object) -> None:
        self.board.X, self.board.y = example(name)
        self._held = None
        if name != "clear" and self.scene.plane is not None:
            self.scene.look_at(None)
            self._screen.forget()
        self.refresh()


def _given_points(X: Any, y: Any) -> Plane:
    if X is None or y is None:
        raise refuse("X" if X is None else "y", "is missing; give both X and y, or neither")
    problem = SoftMarginSVM(X, y)
    if problem.n_features != 2 or problem.n_samples > MOST_POINTS:
        shape = f"{problem.n_samples:,}×{problem.n_features:,}"
        raise refuse("X", f"is {shape}, but the playground takes two columns and at most {MOST_POINTS:,} rows")
    return Plane.of(problem, "X")


def _new_figure() -> Figure:
    """A figure without Matplotlib's own tools and keys, which would pan, zoom and rescale under the mouse."""
    pyplot = require("matplotlib.pyplot")
    try:
        with pyplot.rc_context({"toolbar": "none"}), pyplot.ioff():
            figure: Figure = pyplot.figure(figsize=(11.5, 5.93), layout="none", facecolor="white")
    except (ImportError, RuntimeError) as error:
        raise ConvexlinError(f"The playground needs a display, and Matplotlib could not open one: {error}") from error
    canvas: Any = figure.canvas
    canvas.manager.set_window_title("convexlin playground")
    canvas.mpl_disconnect(canvas.manager.key_press_handler_id)
    canvas.toolbar_visible = canvas.header_visible = canvas.footer_visible = False  # a notebook's own
    return figure
