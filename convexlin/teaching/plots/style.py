"""The look that all pictures share: marks, lines, legends, and text that stays text."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

from convexlin.model import Problem
from convexlin.teaching.extras import require
from convexlin.validation import refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Look = dict[str, Any]  # keywords for Matplotlib

FIGURE_SIZE = (6.4, 4.8)

# Okabe and Ito's palette for the colour-blind. The first two also differ most in grey.
BLUE, ORANGE, GREEN, PURPLE, RED, SKY = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9"
INK, GREY = "#1A1A1A", "#767676"
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY, RED, "#F0E442", GREY)
MARKERS = "o^sDvPX<>p*h"

BOUNDARY: Look = {"color": INK, "linewidth": 1.8, "linestyle": "-"}
MARGIN: Look = {"color": INK, "linewidth": 1.0, "linestyle": "--"}
GUIDE: Look = {"color": GREY, "linewidth": 0.9, "linestyle": ":", "zorder": 1}
RING: Look = {"linestyle": "", "marker": "o", "markerfacecolor": "none", "color": INK, "zorder": 4}
TINT = 0.11  # the opacity of a class's region

_LONGEST_NAME = 32
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def axes(ax: Axes | None) -> Axes:
    """The Axes given, or that of a new figure."""
    if ax is not None and not isinstance(ax, require("matplotlib.axes").Axes):
        raise refuse("ax", f"must be one Matplotlib Axes, not {type(ax).__name__}")
    chosen: Axes = ax or require("matplotlib.pyplot").subplots(figsize=FIGURE_SIZE, layout="constrained")[1]
    chosen.spines[["top", "right"]].set_visible(False)
    return chosen


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def mark(k: int, size: float = 6.5) -> Look:
    """How ``ax.plot`` draws the samples of class ``k``."""
    return {
        "linestyle": "",
        "marker": MARKERS[k],
        "markersize": size * (1.12 if MARKERS[k] in "^v<>*" else 1),
        "color": colour(k),
        "markeredgecolor": INK,
        "markeredgewidth": size / 13,
        "zorder": 3,
    }


def mark_size(count: int) -> float:
    """Marks shrink as they crowd."""
    return float(min(7.5, max(3.0, 21 / max(count, 1) ** 0.28)))


def literal(value: object) -> str:
    """A user's name or label, in a form that Matplotlib shows as it is."""
    text = "".join(character if character.isprintable() else " " for character in str(value))
    if len(text) > _LONGEST_NAME:
        text = f"{text[: _LONGEST_NAME - 11]}…{text[-10:]}"
    # A legend drops a label that starts with an underscore.
    return "\N{ZERO WIDTH SPACE}" * text.startswith("_") + text.replace("$", r"\$")


def feature_name(problem: Problem, column: int) -> str:
    """A column's own name, or else x₁, x₂ and so on."""
    if problem.feature_names:
        return literal(problem.feature_names[column])
    return "x" if problem.n_features == 1 else f"x{column + 1}".translate(_SUBSCRIPTS)


def class_names(classes: Any) -> list[str]:
    """The labels as a legend shows them. Of two, each carries the sign that the formulas give it."""
    labels = list(classes.tolist())
    if labels == [-1, 1]:
        return ["y = −1", "y = +1"]
    names = [literal(label) if isinstance(label, str) else f"class {literal(label)}" for label in labels]
    return [f"{names[0]} (−1)", f"{names[1]} (+1)"] if len(names) == 2 else names


def number(value: float, digits: int = 3) -> str:
    """So many significant digits, with a true minus sign and no negative zero."""
    return f"{value + 0.0:.{digits}g}".replace("-", "−")


def heading(ax: Axes, text: str) -> None:
    ax.set_title(text[:1].upper() + text[1:] if text[:1].isascii() else text, fontsize="medium", wrap=True)


def legend(ax: Axes, note: str | None = None) -> float:
    """Put the legend along the top, in as few rows as fit, and return the share of the height that it takes."""
    box = ax.get_window_extent()
    handles, labels = ax.get_legend_handles_labels()
    for rows in itertools.count(1):
        columns = -(-len(labels) // rows)
        key = ax.legend(
            handles,
            labels,
            loc="upper center",
            ncols=columns,
            title=note,
            fontsize="small",
            title_fontsize="small",
            columnspacing=1.2,
            handletextpad=0.5,
            labelspacing=0.7,
            borderaxespad=0,
            frameon=False,
        )
        size = key.get_window_extent()
        if size.width <= 0.98 * box.width or columns == 1:
            break
    key.set_in_layout(False)
    # A blank strip behind it, so that lines end at the legend and do not run through it.
    strip = require("matplotlib.patches").Rectangle(
        (0, 1 - size.height / box.height), 1, 1, transform=ax.transAxes, color=ax.get_facecolor(), zorder=4.5
    )
    ax.add_artist(strip)
    ax.spines.left.set_zorder(4.6)
    return float(min(0.5, size.height / box.height + 0.02))


def legend_above(ax: Axes, note: str | None = None) -> None:
    """Add the legend, and raise the top of the plot until it hides nothing."""
    share, scale = legend(ax, note), ax.yaxis.get_transform()
    bottom, top = ax.get_ylim()
    low, high = scale.transform([bottom, top])
    ax.set_ylim(bottom, scale.inverted().transform([low + (high - low) / (1 - share)])[0])
