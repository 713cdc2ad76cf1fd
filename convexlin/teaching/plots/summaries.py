"""Views of a solution that work with any number of features."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from convexlin.linalg import Array
from convexlin.losses import IDENTITY
from convexlin.solution import Solution
from convexlin.teaching.inputs import (
    alpha_is_probability,
    alpha_is_residual,
    coordinates,
    has_margins,
    is_margin_model,
    leads,
    require_solution,
)
from convexlin.teaching.plots import style
from convexlin.teaching.plots.boundaries import caption
from convexlin.teaching.plots.data import (
    class_numbers,
    margin_of,
    of_own_class,
    shared_bound,
    thinned,
    thinning_note,
    training_scores,
)
from convexlin.teaching.plots.plane import extent
from convexlin.validation import as_vector, refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_RESIDUALS = 500
_MOST_COEFFICIENTS = 20


def segments(starts: Array, ends: Array) -> Array:
    """The x and y of one broken line that joins each start to its end."""
    return np.stack([starts, ends, np.full(starts.shape, np.nan)], axis=1).reshape(-1, 2).T


def fit(solution: Solution, x: Any = None, *, ax: Axes | None = None) -> Axes:
    """A regression's predictions, with each residual as a vertical line.

    The horizontal axis is the only feature if there is no offset, or else the fitted value. If the features were all
    made from one variable, such as its powers, pass that as ``x`` to see the fitted curve.
    """
    problem = require_solution(solution).problem
    if problem.classes is not None:
        raise refuse(
            "solution", f"must be a least-squares fit or another regression, not {problem.title}; try plots.boundary"
        )
    fitted, observed = solution.link.mean(training_scores(solution)), problem.target
    if x is not None:
        across, name = as_vector(x, "x", problem.n_samples)[problem.kept], style.literal(getattr(x, "name", "") or "x")
    elif problem.n_features == 1 and problem.offset is None:
        across, name = coordinates(problem)[:, 0], style.feature_name(problem, 0)
    else:
        across, name = fitted, "fitted value f" if solution.link is IDENTITY else "fitted mean"
    shown = thinned(np.zeros(len(across)), np.array([across.argmin(), across.argmax()]), _MOST_RESIDUALS)
    shown = shown[np.argsort(across[shown])]
    points, feet = (np.column_stack([across[shown], height[shown]]) for height in (observed, fitted))

    ax = style.axes(ax)
    ax.plot(*points.T, label="sample", **style.mark(0, 0.85 * style.mark_size(len(shown))))
    ax.plot(*feet.T, label="fit", **style.BOUNDARY)
    width = 1.2 if len(shown) <= 60 else 0.5
    label = "residual α = y − f" if alpha_is_residual(problem) else "residual"
    ax.plot(*segments(points, feet), color=style.RED, linewidth=width, zorder=1, label=label)
    ax.set(xlabel=name, ylabel="y")
    style.heading(ax, caption(problem))
    style.legend_above(ax, thinning_note(shown, len(across)))
    return ax


def _margin_axis(ax: Axes, solution: Solution) -> None:
    ax.axvline(0, **{**style.BOUNDARY, "linewidth": 1.0}, zorder=1, label="boundary")
    if (margin := margin_of(solution)) is not None:
        ax.axvline(margin.score, **style.MARGIN, zorder=1, label=f"margin, y·f = {margin.name}")
    ax.set_xlabel("lead of the true class's score" if solution.problem.score_shape else "margin y·f")


def margins(solution: Solution, *, ax: Axes | None = None) -> Axes:
    """A histogram of every sample's margin ``y·f``. Those left of 0 are misclassified."""
    problem = require_solution(solution).problem
    numbers = class_numbers(problem, "solution")
    lead = leads(problem, training_scores(solution), problem.kept)
    margin = margin_of(solution)
    low, high = extent(np.append(lead, [0.0, margin.score if margin else 1.0]), 0.02)
    width = (high - low) / np.clip(2 * len(lead) ** 0.5, 12, 60)
    edges = width * np.arange(np.floor(low / width), np.ceil(high / width) + 1)  # no bar straddles the boundary

    ax = style.axes(ax)
    names = ["samples"] if problem.score_shape else style.class_names(problem.classes)
    for k, name in enumerate(names):
        counts = np.histogram(lead if problem.score_shape else lead[numbers == k], edges)[0]
        look: style.Look = {"facecolor": "none", "hatch": "////"} if k else {"facecolor": style.BLUE + "66"}
        ax.stairs(counts, edges, fill=True, edgecolor=style.RED if k else style.BLUE, linewidth=1, label=name, **look)
    _margin_axis(ax, solution)
    ax.set_ylabel("samples")
    ax.locator_params(axis="y", integer=True)
    style.heading(ax, f"{np.count_nonzero(lead < 0):,} of {len(lead):,} samples lie on the wrong side")
    style.legend_above(ax)
    return ax


def _multipliers(solution: Solution) -> tuple[Array, str]:
    """For each row kept, a number that is positive where its loss falls as its margin grows; and its name."""
    problem = solution.problem
    alpha = of_own_class(problem, solution.alpha[problem.kept])
    if is_margin_model(problem) or problem.free_margin is not None:
        return alpha, "multiplier α"
    if alpha_is_probability(problem):
        if problem.score_shape:
            return 1 - alpha, "probability of a wrong class"
        return alpha, "α, the probability of the wrong class"
    return (alpha, "α of the sample's own class") if problem.score_shape else (problem.target * alpha, "y·α")


def multipliers(solution: Solution, *, ax: Axes | None = None) -> Axes:
    """Each sample's ``alpha`` against its margin: for an SVM, complementary slackness as a picture."""
    problem = require_solution(solution).problem
    numbers = class_numbers(problem, "solution")
    alpha, meaning = _multipliers(solution)
    groups = np.zeros_like(numbers) if problem.score_shape else numbers
    shown = thinned(groups, np.flatnonzero(alpha))
    lead = leads(problem, training_scores(solution, shown), problem.kept[shown])

    ax = style.axes(ax)
    for k, name in enumerate(["sample"] if problem.score_shape else style.class_names(problem.classes)):
        own = groups[shown] == k
        ax.plot(lead[own], alpha[shown][own], label=name, **style.mark(k, style.mark_size(len(shown))))
    _margin_axis(ax, solution)
    bound = shared_bound(problem)
    if bound is not None and alpha.max() > bound / 10:  # a bound far above them all would flatten the picture
        ax.axhline(bound, label="α = C", **style.GUIDE)
    ax.set_ylabel(meaning)
    if has_margins(problem):
        style.heading(ax, "complementary slackness: α is 0 wherever y·f > 1")
    else:
        style.heading(ax, "the smaller its margin, the more a sample counts")
    style.legend_above(ax, thinning_note(shown, len(alpha)))
    return ax


def leading_features(w: Array, count: int) -> Array:
    """Every feature in its own order, or if there are over ``count``, those with the largest coefficients."""
    sizes = np.abs(w).reshape(len(w), -1).max(axis=1)
    return np.arange(len(w)) if len(w) <= count else np.argsort(-sizes, kind="stable")[:count]


def coefficients(solution: Solution, *, ax: Axes | None = None) -> Axes:
    """The entries of ``w``, by feature: the 20 largest, if there are more."""
    problem, w = require_solution(solution).problem, solution.w
    if w is None:
        raise refuse("solution", "has no w under a non-linear kernel; try plots.multipliers")
    if w.ndim == 2 and w.shape[1] > len(style.MARKERS):
        raise refuse("solution", f"has {w.shape[1]} classes, past the {len(style.MARKERS)} that markers tell apart")
    shown = leading_features(w, _MOST_COEFFICIENTS)
    heights = -np.arange(len(shown))

    ax = style.axes(ax)
    ax.set_yticks(heights, [style.feature_name(problem, column) for column in shown], fontsize="small")
    ax.set(xlabel="coefficient in w", ylim=(heights[-1] - 0.7, 0.7))
    ax.axvline(0, color=style.INK, linewidth=0.8)
    if w.ndim == 1:
        ax.barh(heights, w[shown], 0.65, color=style.BLUE)
    else:
        ax.hlines(heights, w[shown].min(axis=1), w[shown].max(axis=1), color=style.GREY, linewidth=0.8)
        for k, name in enumerate(style.class_names(problem.classes)):
            ax.plot(w[shown, k], heights, label=name, **style.mark(k))
        style.legend_above(ax)
    style.heading(ax, f"the {len(shown)} largest of {len(w):,} coefficients" if len(shown) < len(w) else "coefficients")
    return ax
