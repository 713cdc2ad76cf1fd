"""The curves behind the models: the losses, the sigmoid, and the lift to a parabola."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from convexlin.api import solve
from convexlin.errors import NotSeparableError
from convexlin.linalg import Array
from convexlin.model import HardMarginSVM
from convexlin.solution import LogisticSolution, Solution, score_threshold
from convexlin.teaching.inputs import require_solution
from convexlin.teaching.plots import style
from convexlin.teaching.plots.data import class_numbers, thinned, thinning_note, training_scores
from convexlin.teaching.plots.plane import Plane, extent
from convexlin.teaching.plots.summaries import segments
from convexlin.validation import as_numbers, as_vector, refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOSSES: dict[str, tuple[str, Callable[[Array], Array], str, Any]] = {
    "zero_one": ("0/1", lambda m: 1.0 * (m < 0), style.INK, "-"),
    "hinge": ("hinge", lambda m: np.maximum(0, 1 - m), style.BLUE, "--"),
    "logistic": ("logistic ÷ log 2", lambda m: np.logaddexp(0, -m) / np.log(2), style.RED, "-."),
    "squared_hinge": ("squared hinge", lambda m: np.maximum(0, 1 - m) ** 2, style.GREEN, ":"),
    "squared": ("squared error", lambda m: (1 - m) ** 2, style.PURPLE, (0, (5, 1.5, 1, 1.5, 1, 1.5))),
    "perceptron": ("perceptron", lambda m: np.maximum(0, -m), style.ORANGE, (0, (8, 2))),
}


def losses(*names: str, ax: Axes | None = None) -> Axes:
    """Losses against the margin: by default ``"zero_one"``, ``"hinge"`` and ``"logistic"``.

    The others are ``"squared_hinge"``, ``"squared"`` and ``"perceptron"``. The logistic loss is divided by
    ``log 2``, so that it bounds the 0/1 loss as the hinge does.
    """
    for name in names:
        if not isinstance(name, str) or name not in _LOSSES:
            raise refuse("names", f"must be among {', '.join(_LOSSES)}, not {name!r}")
    ax = style.axes(ax)
    margin = np.sort(np.append(np.linspace(-3, 3, 601), [-1e-9, 0.0]))
    for name in names or ("zero_one", "hinge", "logistic"):
        label, loss, colour, dashes = _LOSSES[name]
        ax.plot(margin, loss(margin), color=colour, linestyle=dashes, linewidth=2.2, label=label)
    ax.axvspan(-3, 0, color=style.GREY, alpha=0.08, linewidth=0)
    ax.text(-1.5, 0.4, "misclassified", color=style.GREY, ha="center")
    ax.set(xlim=(-3, 3), ylim=(-0.1, 4), xlabel="margin y·f", ylabel="loss", yticks=range(5))
    ax.legend(loc="upper right", edgecolor="none", handlelength=3)
    return ax


def sigmoid(solution: Solution | None = None, threshold: float = 0.5, *, ax: Axes | None = None) -> Axes:
    """The sigmoid, and the score at which it reaches ``threshold``.

    With a logistic ``solution``, its samples stand at their scores, at height 0 or 1 by class.
    """
    cut = score_threshold(threshold)
    if not np.isfinite(cut):
        raise refuse("threshold", f"must lie strictly between 0 and 1, where the sigmoid is, not {threshold!r}")
    if solution is not None and not isinstance(require_solution(solution), LogisticSolution):
        raise refuse("solution", f"must be a logistic regression, not {solution.problem.title}")
    ax = style.axes(ax)
    reach, note = np.array([-6.0, 6.0, cut - 1, cut + 1]), None
    if solution is not None:
        numbers = class_numbers(solution.problem, "solution")
        shown = thinned(numbers)
        scores, note = training_scores(solution, shown), thinning_note(shown, len(numbers))
        reach = np.append(reach, scores)
        for k, name in enumerate(style.class_names(solution.classes)):
            own = scores[numbers[shown] == k]
            ax.plot(own, np.full(len(own), k), label=name, **style.mark(k, style.mark_size(len(shown))))
    low, high = map(float, extent(reach, 0.03))
    f = np.union1d(np.linspace(low, high, 200), np.linspace(-6, 6, 200))
    ax.plot(f, expit(f), label="p = 1 / (1 + exp(−f))", **style.BOUNDARY)
    meaning = f"threshold p = {style.number(threshold)}, at f = {style.number(cut)}"
    ax.plot([low, cut, cut], [threshold, threshold, -0.06], label=meaning, **{**style.MARGIN, "color": style.RED})
    ax.plot(cut, threshold, "D", color=style.RED, zorder=4)
    for k, (edge, side) in enumerate([(low, "left"), (high, "right")]):
        ax.axvspan(edge, cut, color=style.colour(k), alpha=style.TINT, linewidth=0, zorder=0)
        ax.text(0.02 + 0.96 * k, 0.07, f"predict {'−+'[k]}1", ha=side, transform=ax.get_yaxis_transform())
    ax.set(xlim=(low, high), ylim=(-0.06, 1.06), yticks=np.linspace(0, 1, 5))
    ax.set(xlabel="score f", ylabel="probability p of the class +1")
    style.legend_above(ax, note)
    return ax


def lift(x: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Two classes on a line, lifted by ``x → (x, x²)``, and the widest straight boundary there if one exists."""
    x = as_numbers(x, "x")
    x = as_vector(x, "x", len(np.atleast_1d(x)))
    problem = HardMarginSVM(np.column_stack([x, x**2]), y)
    numbers, names = class_numbers(problem, "y"), style.class_names(problem.classes)
    try:
        separator = solve(problem)
    except NotSeparableError:
        separator = None

    ax = style.axes(ax)
    note = Plane(problem.X, numbers, names, ["x", "x²"]).draw(ax)
    shown = thinned(numbers)
    tops, feet = problem.X[shown], problem.X[shown] * [1, 0]
    for k in range(2):
        hollow = {"markerfacecolor": "white", "markeredgecolor": style.colour(k), "markeredgewidth": 1.2}
        ax.plot(*feet[numbers[shown] == k].T, **{**style.mark(k, style.mark_size(len(shown))), **hollow, "zorder": 2.5})
    ax.plot([], [], **{**style.mark(0), "markerfacecolor": "white"}, label="before the lift")
    if len(shown) <= 60:
        ax.plot(*segments(feet, tops), **style.GUIDE)
    low, high = extent(np.vstack([tops, feet]))
    across = np.linspace(low[0], high[0], 200)
    ax.plot(across, across**2, color=style.GREY, linewidth=0.9, zorder=1)
    ax.axhline(0, color=style.GREY, linewidth=0.9, zorder=1)
    if separator is not None:
        assert separator.w is not None
        w, centre = separator.w, (low + high) / 2
        on_line = centre - w * (w @ centre + separator.b) / (w @ w)
        ax.axline(
            tuple(on_line), tuple(on_line + np.array([-w[1], w[0]]) / (w @ w)), label="boundary", **style.BOUNDARY
        )
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), xlabel="x", ylabel="x²")
    style.heading(ax, f"after the lift x → (x, x²), {'a' if separator else 'still no'} line separates the classes")
    style.legend_above(ax, note)
    return ax
