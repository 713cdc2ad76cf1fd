"""The playground's buttons and sliders."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from convexlin.teaching.extras import require
from convexlin.teaching.interactive.board import KERNELS, MODELS, Board
from convexlin.teaching.interactive.examples import EXAMPLES
from convexlin.teaching.plots import style

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TOOLS = {"adds ● (−1)": -1, "adds ▲ (+1)": 1, "removes": 0}
RANGES = {"C": (0.01, 1000.0), "gamma": (0.01, 30.0)}
_UNUSED = "#B8B8B8"
_BUTTON = {"color": "#F0F0F0", "hovercolor": "#F0F0F0", "useblit": False}  # a hover would need a full redraw


class Controls:
    """Matplotlib's widgets, laid out. A slider's value is the logarithm of its setting."""

    def __init__(self, figure: Figure, board: Board) -> None:
        widgets = require("matplotlib.widgets")

        def choice(title: str, labels: list[str], chosen: str, top: float) -> Any:
            height = 0.041 * (len(labels) + 1)
            ax = figure.add_axes((0.0, top - height, 0.165, height), frameon=False)
            figure.text(0.017, top - 0.008, title, fontweight="bold")
            return widgets.RadioButtons(ax, labels, labels.index(chosen), activecolor=style.BLUE, useblit=False)

        def slider(name: str, label: str, bottom: float) -> Any:
            value, (low, high) = getattr(board, name), RANGES[name]
            ax = figure.add_axes((0.745, bottom, 0.185, 0.04))
            ends = math.log10(min(low, value)), math.log10(max(high, value))
            made = widgets.Slider(ax, label, *ends, valinit=math.log10(value), initcolor="none", color=style.BLUE)
            made.drawon = False
            return made

        self.model = choice("Model", list(MODELS), board.model, 0.945)
        self.kernel = choice("Kernel", list(KERNELS), board.kernel, 0.565)
        self.tool = choice("A click", list(TOOLS), "adds ▲ (+1)", 0.265)
        self.sliders = {"C": slider("C", "C", 0.085), "gamma": slider("gamma", "γ", 0.025)}
        self.examples = {
            name: widgets.Button(figure.add_axes((0.215 + 0.091 * k, 0.025, 0.084, 0.05)), name, **_BUTTON)
            for k, name in enumerate(EXAMPLES)
        }
        for widget in (self.model, self.kernel, *self.examples.values()):
            widget.drawon = False
        self.artists = [
            artist
            for slider in self.sliders.values()
            for artist in (slider.poly, *slider.ax.lines, slider.label, slider.valtext)
        ]

    def show(self, board: Board) -> None:
        """Write each slider's setting beside it, and grey out what the model ignores."""
        used = {"C": MODELS[board.model].uses_C, "gamma": board.route[1] != "linear"}
        for name, slider in self.sliders.items():
            colour = style.INK if used[name] else _UNUSED
            slider.valtext.set(text=f"{getattr(board, name):g}", color=colour)
            slider.label.set_color(colour)
            slider.poly.set_color(style.BLUE if used[name] else _UNUSED)
        for label in self.kernel.labels:
            label.set_color(style.INK if board.uses_kernel else _UNUSED)
