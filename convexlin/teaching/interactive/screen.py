"""Quick redraws: what stays is drawn once and kept as pixels, and only what moves is drawn over it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.figure import Figure


class Screen:
    """A figure in which only the artists ``moving`` change from frame to frame."""

    def __init__(self, figure: Figure, moving: Iterable[Artist]) -> None:
        self._figure = figure
        self._moving = sorted(moving, key=lambda artist: artist.get_zorder())
        self._background: Any = None
        canvas: Any = figure.canvas
        self.in_browser = hasattr(canvas, "handle_draw")
        self._blits = canvas.supports_blit or self.in_browser
        if self.in_browser:
            # A browser asks for a frame when it is ready for one, so frames never queue up behind the mouse.
            canvas.handle_draw = lambda request: self.paint()
            # Opaque figures are sent as differences, and one frame lost would garble all later ones.
            figure.patch.set_alpha(0.99)
        for artist in self._moving:
            artist.set_animated(self._blits)
        canvas.mpl_connect("draw_event", self._keep_background)
        canvas.mpl_connect("resize_event", self.forget)
        canvas.mpl_connect("close_event", self._close)
        self._canvas = canvas

    def _close(self, event: object) -> None:
        self._canvas = None

    def forget(self, event: object = None) -> None:
        """Say that something which usually stays has changed."""
        self._background = None

    def _keep_background(self, event: object) -> None:
        canvas: Any = self._figure.canvas
        if canvas.is_saving() or not self._blits:  # a saved picture has everything in it, at another size
            self.forget()
        else:
            self._background = canvas.copy_from_bbox(self._figure.bbox)
            self._draw_moving()

    def _draw_moving(self) -> None:
        for artist in self._moving:
            self._figure.draw_artist(artist)

    def update(self) -> None:
        """Paint now or, in a browser, when it next asks for a frame."""
        if self.in_browser:
            self._figure.canvas.draw_idle()
        else:
            self.paint()

    def paint(self) -> None:
        """Draw a frame, over the kept background if there is one."""
        canvas: Any = self._figure.canvas
        if canvas is not self._canvas:  # the window was closed while the solver ran
            return
        if self._background is None:
            canvas.draw()
        else:
            canvas.restore_region(self._background)
            self._draw_moving()
        canvas.blit(self._figure.bbox)
