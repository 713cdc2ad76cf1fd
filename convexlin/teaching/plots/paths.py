"""How a soft-margin SVM changes with ``C``."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from convexlin.linalg import Array
from convexlin.solution import Solution
from convexlin.teaching.inputs import require_solution
from convexlin.teaching.plots import style
from convexlin.teaching.plots.data import class_numbers, shared_bound, thinned
from convexlin.validation import refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES = 60


def _along_C(solutions: Iterable[Solution]) -> tuple[Array, list[Any]]:
    """The values of ``C`` in rising order, and their solutions."""
    fits = [require_solution(fit, "solutions") for fit in solutions] if isinstance(solutions, Iterable) else []
    if len(fits) < 2 or not all("C" in fit.options for fit in fits):
        raise refuse("solutions", "must be two or more soft-margin SVMs, such as convexlin.path(svm, C=[0.1, 1, 10])")
    if not all(np.array_equal(fit.problem.target, fits[0].problem.target) for fit in fits):
        raise refuse("solutions", "must all be fitted to the same samples")
    fits.sort(key=lambda fit: fit.problem.options["C"])
    return np.array([fit.problem.options["C"] for fit in fits]), fits


def alpha_path(solutions: Iterable[Solution], *, ax: Axes | None = None) -> Axes:
    """Each sample's ``alpha`` along ``C``, for the result of ``convexlin.path``.

    Both scales are logarithmic. Under the hinge loss a curve leaves the diagonal ``α = C`` when its sample
    reaches the margin, and drops out of sight when the sample stops being a support vector.
    """
    C, fits = _along_C(solutions)
    problem = fits[0].problem
    alpha = np.array([fit.alpha[problem.kept] for fit in fits]).T
    ever = np.flatnonzero(alpha.any(axis=1))
    numbers = class_numbers(problem, "solutions")
    shown = ever[thinned(numbers[ever], most=_MOST_CURVES)]
    floor = alpha.max(axis=0).min() / 10

    ax = style.axes(ax)
    for k, name in enumerate(style.class_names(problem.classes)):
        own = np.maximum(alpha[shown[numbers[shown] == k]], floor / 10)
        broken = np.column_stack([own, np.full(len(own), np.nan)]).ravel()
        look: style.Look = {"color": (style.BLUE, style.RED)[k], "linestyle": ("-", "--")[k], "linewidth": 1.3}
        ax.plot(np.tile(np.append(C, np.nan), len(own)), broken, label=name, **look)
    if shared_bound(problem) is not None:
        ax.plot(C, C, color=style.GREY, alpha=0.3, linewidth=6, zorder=1, label="the bound α = C")
    ax.set(xscale="log", yscale="log", xlabel="C", ylabel="multiplier α", ylim=(floor, 1.5 * alpha.max()))
    style.heading(ax, "each sample's multiplier along C")
    style.legend_above(ax, f"{len(shown)} of {len(ever):,} support vectors shown" if len(shown) < len(ever) else None)
    return ax


def margin_path(solutions: Iterable[Solution], *, ax: Axes | None = None) -> Axes:
    """The margin's width ``2/‖w‖`` along ``C``, with the number of support vectors at some of the points."""
    C, fits = _along_C(solutions)
    widths = np.array([fit.margin for fit in fits])
    if not np.isfinite(widths).any():
        raise refuse("solutions", "all have w = 0, so that the margin is infinitely wide")
    ax = style.axes(ax)
    ax.loglog(C, widths, color=style.BLUE, linewidth=2, label="width of the margin")
    counted = np.unique(np.linspace(0, len(C) - 1, 7).round().astype(int))
    ax.plot(C[counted], widths[counted], label="number of support vectors", **style.mark(0))
    for at in counted[np.isfinite(widths[counted])]:
        count = f"{len(fits[at].support):,}"
        ax.annotate(count, (C[at], widths[at]), (3, 6), textcoords="offset points", fontsize="small")
    ax.margins(0.1)
    ax.yaxis.set_major_formatter("{x:g}")
    low, high = ax.get_ylim()
    ax.yaxis.set_minor_formatter(lambda value, _: f"{value:g}" if high < 12 * low or f"{value:e}"[0] in "25" else "")
    ax.set(xlabel="C", ylabel="2 / ‖w‖")
    style.heading(ax, "the width of the margin along C")
    style.legend_above(ax)
    return ax
