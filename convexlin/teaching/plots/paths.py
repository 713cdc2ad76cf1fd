"""How a fit changes with ``C`` or with the strength of its penalty."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from convexlin.linalg import Array
from convexlin.solution import Solution
from convexlin.teaching.inputs import has_support_vectors, is_margin_model, parameters, require_solution
from convexlin.teaching.plots import style
from convexlin.teaching.plots.data import class_numbers, of_own_class, shared_bound, thinned
from convexlin.teaching.plots.summaries import leading_features
from convexlin.validation import refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES = 60


def _along(solutions: Iterable[Solution]) -> tuple[str, Array, list[Any]]:
    """The first parameter that varies, its values in rising order, and their solutions."""
    fits = [require_solution(fit, "solutions") for fit in solutions] if isinstance(solutions, Iterable) else []
    if len(fits) < 2 or len({fit.problem.loss.name for fit in fits}) > 1:
        raise refuse("solutions", "must be two or more fits of one model, such as convexlin.path(svm, C=[0.1, 1, 10])")
    if not all(np.array_equal(fit.problem.target, fits[0].problem.target) for fit in fits):
        raise refuse("solutions", "must all be fitted to the same samples")
    settings = [parameters(fit.problem) for fit in fits]
    for name in settings[0]:
        values: list[Any] = [setting.get(name) for setting in settings]
        if None not in values and len(set(values)) > 1:
            return name, np.sort(values), [fits[k] for k in np.argsort(values)]
    raise refuse("solutions", "must differ in one number, such as C, l1, l2 or strength")


def parameter_axis(ax: Axes, name: str, values: Array) -> None:
    """Logarithmic, unless the path reaches 0."""
    ax.set(xscale="log" if values.min() > 0 else "linear", xlabel=name)


def alpha_path(solutions: Iterable[Solution], *, ax: Axes | None = None) -> Axes:
    """Each sample's ``alpha`` along the result of ``convexlin.path``; under softmax, that of its own class.

    For a named SVM both scales are logarithmic. Under the hinge loss a curve leaves the diagonal ``α = C`` when its
    sample reaches the margin, and drops out of sight when the sample stops being a support vector.
    """
    parameter, values, fits = _along(solutions)
    problem = fits[0].problem
    alpha = np.array([of_own_class(problem, fit.alpha[problem.kept]) for fit in fits]).T
    ever = np.flatnonzero(alpha.any(axis=1))
    two_classes = problem.loss.most_classes == 2
    numbers = class_numbers(problem, "solutions") if two_classes else np.zeros(len(alpha))
    shown = ever[thinned(numbers[ever], most=_MOST_CURVES)]

    ax = style.axes(ax)
    if is_margin_model(problem):
        floor = alpha.max(axis=0).min() / 10
        alpha = np.maximum(alpha, floor / 10)
        ax.set(yscale="log", ylim=(floor, 1.5 * alpha.max()))
    for k, name in enumerate(style.class_names(problem.classes) if two_classes else ["sample"]):
        own = alpha[shown[numbers[shown] == k]]
        broken = np.column_stack([own, np.full(len(own), np.nan)]).ravel()
        look: style.Look = {"color": (style.BLUE, style.RED)[k], "linestyle": ("-", "--")[k], "linewidth": 1.3}
        ax.plot(np.tile(np.append(values, np.nan), len(own)), broken, label=name, **look)
    if shared_bound(problem) is not None:
        ax.plot(values, values, color=style.GREY, alpha=0.3, linewidth=6, zorder=1, label="the bound α = C")
    parameter_axis(ax, parameter, values)
    ax.set_ylabel("α of the sample's own class" if problem.score_shape else "multiplier α")
    style.heading(ax, f"each sample's multiplier along {parameter}")
    kind = "samples" if problem.loss.strictly_convex else "support vectors"
    style.legend_above(ax, f"{len(shown)} of {len(ever):,} {kind} shown" if len(shown) < len(ever) else None)
    return ax


def coefficient_path(solutions: Iterable[Solution], *, ax: Axes | None = None) -> Axes:
    """The entries of ``w`` along a path: the 12 that grow largest. Under softmax, each feature's length."""
    parameter, values, fits = _along(solutions)
    if any(fit.w is None for fit in fits):
        raise refuse("solutions", "have no w under a non-linear kernel; try plots.alpha_path")
    if len({fit.w.shape for fit in fits}) > 1:
        raise refuse("solutions", "must all be fitted to the same features")
    problem = fits[0].problem
    w = np.array([np.linalg.norm(fit.w, axis=1) if problem.score_shape else fit.w for fit in fits]).T
    shown = leading_features(w, len(style.MARKERS))

    ax = style.axes(ax)
    ax.axhline(0, color=style.INK, linewidth=0.8)
    for k, column in enumerate(shown):
        look: style.Look = {**style.mark(k, 5), "linestyle": "-", "markevery": max(len(values) // 8, 1)}
        ax.plot(values, w[column], label=style.feature_name(problem, column), **look)
    parameter_axis(ax, parameter, values)
    ax.set_ylabel("length of the feature's row of w" if problem.score_shape else "coefficient in w")
    style.heading(ax, f"the coefficients along {parameter}")
    style.legend_above(ax, f"{len(shown)} of {len(w):,} features shown" if len(shown) < len(w) else None)
    return ax


def margin_path(solutions: Iterable[Solution], *, ax: Axes | None = None) -> Axes:
    """The margin's width ``2/‖w‖`` along a path, with the number of support vectors at some of the points."""
    parameter, values, fits = _along(solutions)
    if not all(has_support_vectors(fit) for fit in fits):
        raise refuse("solutions", "have no margin, which takes a hinge loss under a ridge; try plots.coefficient_path")
    widths = np.array([fit.margin for fit in fits])
    if not np.isfinite(widths).any():
        raise refuse("solutions", "all have w = 0, so that the margin is infinitely wide")
    ax = style.axes(ax)
    ax.semilogy(values, widths, color=style.BLUE, linewidth=2, label="width of the margin")
    counted = np.unique(np.linspace(0, len(values) - 1, 7).round().astype(int))
    ax.plot(values[counted], widths[counted], label="number of support vectors", **style.mark(0))
    for at in counted[np.isfinite(widths[counted])]:
        count = f"{len(fits[at].support):,}"
        ax.annotate(count, (values[at], widths[at]), (3, 6), textcoords="offset points", fontsize="small")
    parameter_axis(ax, parameter, values)
    ax.margins(0.1)
    ax.yaxis.set_major_formatter("{x:g}")
    low, high = ax.get_ylim()
    ax.yaxis.set_minor_formatter(lambda value, _: f"{value:g}" if high < 12 * low or f"{value:e}"[0] in "25" else "")
    ax.set_ylabel("2 / ‖w‖")
    style.heading(ax, f"the width of the margin along {parameter}")
    style.legend_above(ax)
    return ax
