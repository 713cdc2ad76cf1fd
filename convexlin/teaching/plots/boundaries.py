"""Samples, and the boundaries and margins that a classifier draws between them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from convexlin.kernels import Function, Precomputed
from convexlin.model import Problem, require_problem
from convexlin.solution import LogisticSolution, Solution
from convexlin.teaching.inputs import has_support_vectors, parameters, require_solution
from convexlin.teaching.plots import style
from convexlin.teaching.plots.data import margin_of
from convexlin.teaching.plots.plane import Plane
from convexlin.validation import refuse

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def samples(problem: Problem, *, ax: Axes | None = None) -> Axes:
    """The samples of a classification problem with one or two features, before any fit."""
    plane = Plane.of(require_problem(problem), "problem")
    ax = style.axes(ax)
    plane.frame(ax, plane.draw(ax))
    return ax


def boundary(solution: Any, *, ax: Axes | None = None) -> Axes:
    """A classifier's regions and boundary over its samples, which have one or two features.

    An SVM adds its margins and rings its support vectors; logistic regression adds the lines of 10% and 90%.
    ``solution`` may also be the result of ``one_vs_rest``: then each class has its own margin, ``f = 1``.
    """
    parts = [require_solution(part) for part in getattr(solution, "solutions", [solution])]
    first, problem = parts[0], parts[0].problem
    if problem.offset is not None:
        raise refuse("solution", "has an offset, which gives each sample a boundary of its own; try plots.margins")
    if len(parts) == 1:
        plane = Plane.of(problem, "solution")
    else:
        members = np.array([part.problem.target > 0 for part in parts])
        if (members.sum(axis=0) != 1).any():
            raise refuse("solution", "gives a sample several labels or none; draw each of its solutions in turn")
        plane = Plane.of(problem, "solution", members.argmax(axis=0), solution.classes)

    ax = style.axes(ax)
    is_svm = has_support_vectors(first)
    support = np.flatnonzero(sum(part.alpha[problem.kept] != 0 for part in parts)) if is_svm else None
    note = plane.draw(ax, support, "support vector")
    levels, meaning = side_lines(first)
    ax.plot([], [], label="boundary", **style.BOUNDARY)
    if levels and (is_svm or len(parts) == 1):
        ax.plot([], [], label=meaning if len(parts) == 1 else "each class's margin", **style.MARGIN)
    plane.frame(ax, note)

    cost = sum(len(part.scorer.coefficients) for part in parts)
    field = plane.field(ax, (first if len(parts) == 1 else solution).decision_function, cost)
    field.regions()
    if len(parts) == 1:
        for level in levels:
            field.trace(field.values, level, style.MARGIN)
    elif is_svm:
        for k in range(len(parts)):
            field.trace(field.values[..., k], 1, {**style.MARGIN, "color": style.colour(k), "linewidth": 1.3})
    doubt = "" if all(part.certificate.ok for part in parts) else " (NOT certified)"
    style.heading(ax, f"{'one-vs-rest ' * (len(parts) > 1)}{caption(problem)}{doubt}")
    return ax


def side_lines(solution: Solution) -> tuple[tuple[float, ...], str]:
    """The scores that are worth a line on each side of the boundary, and their name."""
    if (margin := margin_of(solution)) is not None and not solution.problem.is_feasibility_problem:
        return (-margin.score, margin.score), f"margins, f = ±{margin.name}"
    if isinstance(solution, LogisticSolution):
        return (-math.log(9), math.log(9)), "p = 0.1 and 0.9"
    return (), ""


def caption(problem: Problem) -> str:
    """The model and its settings, in a few words."""
    words = [problem.title.replace("$", r"\$")]  # a user's loss has a name of its own
    for name, value in parameters(problem).items():
        if value != 0:
            words.append(f"{name} by column" if value is None else f"{name} = {style.number(value)}")
    words += ["squared hinge"] * (problem.options.get("loss") == "squared_hinge")
    if (kernel := problem.kernel) is not None:
        if isinstance(kernel, Function | Precomputed):
            words.append("custom kernel")
        elif hasattr(kernel, "degree"):
            words.append(f"degree {kernel.degree} kernel")
        else:
            words.append(f"{type(kernel).__name__} kernel")
            words += [f"γ = {style.number(kernel.gamma)}"] if hasattr(kernel, "gamma") else []
    return ", ".join(words)
