"""An algorithm at work: one step on its data, and all steps closing in on the optimum."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from convexlin.linalg import Array
from convexlin.model import Point, Problem, require_problem
from convexlin.prediction import Scorer
from convexlin.teaching.algorithms import Step
from convexlin.teaching.inputs import is_margin_model, is_textbook
from convexlin.teaching.plots import style
from convexlin.teaching.plots.plane import Plane
from convexlin.validation import as_number, refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_RINGED = 10  # a step that touches more rows, as gradient descent does, singles out none


def _require_step(step: Any, argument: str) -> Step:
    if not isinstance(step, Step):
        raise refuse(argument, f"must come from an algorithm such as smo_steps(problem), not be {type(step).__name__}")
    return step


def _scorer(problem: Problem, step: Step) -> Scorer:
    shape = (problem.n_features,) if problem.kernel is None else ()
    fits = len(step.alpha) == problem.n_samples and (() if step.w is None else step.w.shape) == shape
    if not fits or not is_textbook(problem):
        raise refuse("step", f"belongs to another problem than {problem!r}")
    if step.w is not None:
        return Scorer(step.w, step.b)
    theta = problem.theta_of(step.alpha[problem.kept])
    if not theta.any():
        return Scorer(np.zeros(problem.n_features), step.b)
    return Scorer.of(problem, Point(theta, step.b, theta))


def step(problem: Problem, step: Step, *, ax: Axes | None = None) -> Axes:
    """The boundary after one step of an algorithm, with rings around the samples that the step touched."""
    plane = Plane.of(require_problem(problem), "problem")
    scorer = _scorer(problem, _require_step(step, "step"))
    touched = np.flatnonzero(np.isin(problem.kept, step.rows)) if len(step.rows) <= _MOST_RINGED else None
    levels = (-1, 1) if is_margin_model(problem) and problem.penalty else ()

    ax = style.axes(ax)
    note = plane.draw(ax, touched, "this step")
    ax.plot([], [], label="boundary", **style.BOUNDARY)
    if levels:
        ax.plot([], [], label="f = ±1", **style.MARGIN)
    plane.frame(ax, note)
    field = plane.field(ax, scorer, len(scorer.coefficients))
    field.regions()
    for level in levels:
        field.trace(field.values, level, style.MARGIN)
    values = {"primal": step.primal_value, "dual": step.dual_value}
    told = ", ".join(f"{name} {style.number(value, 4)}" for name, value in values.items() if value is not None)
    style.heading(ax, f"step {step.number}{': ' * bool(told)}{told}")
    return ax


def _values(steps: Iterable[Step]) -> tuple[Array, Array, Array]:
    """The steps' numbers, and their primal and dual values with NaN where there is no finite one."""
    if not isinstance(steps, Iterable):
        raise refuse(
            "steps", f"must be the steps of an algorithm such as smo_steps(problem), not {type(steps).__name__}"
        )
    table = [(_require_step(step, "steps").number, step.primal_value, step.dual_value) for step in steps]
    if not table:
        raise refuse("steps", "is empty; a generator runs only once, so keep its steps with list(...)")
    values = np.array(table, dtype=float)
    counts, primal, dual = np.where(np.isfinite(values), values, np.nan).T
    return counts, primal, dual


def _step_axis(ax: Axes) -> None:
    ax.set_xlabel("step")
    ax.locator_params(axis="x", integer=True)


def convergence(steps: Iterable[Step], optimum: float | None = None, *, ax: Axes | None = None) -> Axes:
    """The primal and dual values of an algorithm's steps. By weak duality the ``optimum`` lies between them."""
    counts, primal, dual = _values(steps)
    if np.isnan(primal).all() and np.isnan(dual).all():
        raise refuse("steps", "have no objective, as the perceptron has none; draw each with plots.step")
    optimum = None if optimum is None else as_number(optimum, "optimum")
    ax = style.axes(ax)
    bounded, size = np.isfinite(dual).any(), 5 * (len(counts) <= 60)
    if np.isfinite(primal).any():
        label = "primal value, an upper bound" if bounded else "primal value"
        ax.plot(counts, primal, "v-", color=style.BLUE, markersize=size, linewidth=1.8, label=label)
    if bounded:
        ax.plot(counts, dual, "^--", color=style.RED, markersize=size, linewidth=1.8, label="dual value, a lower bound")
        ax.fill_between(counts, dual, primal, color=style.GREY, alpha=0.15, linewidth=0, label="duality gap")
    if optimum is not None:
        ax.axhline(optimum, label=f"optimum, {style.number(optimum, 5)}", **{**style.GUIDE, "color": style.INK})
    if bounded and (best := np.min(primal, initial=np.inf, where=np.isfinite(primal))) > 0 and np.isfinite(best):
        low, high = ax.get_ylim()  # an early value may be thousands of times the optimum, and flatten the rest
        ax.set_ylim(max(low, min(np.nanmin(dual), 0) - 0.2 * best, -best), min(high, 5 * best))
    _step_axis(ax)
    ax.set_ylabel("objective")
    style.legend_above(ax)
    return ax


def gap(steps: Iterable[Step], *, ax: Axes | None = None) -> Axes:
    """The duality gap of each step on a logarithmic scale, which shows the digits that ``convergence`` cannot."""
    counts, primal, dual = _values(steps)
    gaps = primal - dual
    if not (gaps > 0).any():
        raise refuse("steps", "has no step with a positive, finite duality gap; try plots.convergence")
    ax = style.axes(ax)
    ax.semilogy(counts[gaps > 0], gaps[gaps > 0], "o-", color=style.BLUE, markersize=4 * (len(counts) <= 60))
    ax.grid(axis="y", color=style.GREY, alpha=0.2)
    _step_axis(ax)
    ax.set_ylabel("duality gap: primal − dual")
    return ax
