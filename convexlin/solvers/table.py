"""The one table that chooses a method. The first row that applies is taken."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable
from typing import NamedTuple, cast

from convexlin.losses import PiecewiseLoss
from convexlin.model import Model, Point
from convexlin.model.risk import PiecewiseRisk
from convexlin.solvers.merging import merger_of
from convexlin.solvers.workspace import Candidate, Candidates, Workspace

_WIDEST_RIDGE = 300  # columns; beyond, Newton's method is quicker than the direct one, since it inverts nothing


class Method(NamedTuple):
    """``module`` has a function ``candidates``. It is imported when chosen, since that loads its compiled loops."""

    applies: Callable[[Model], bool]
    module: str


def _is_piecewise(problem: Model) -> bool:
    return isinstance(problem.loss, PiecewiseLoss)


def _has_box_dual(problem: Model) -> bool:
    ridge_alone = bool(problem.penalty.plain_ridge) and problem.bounds is None
    return _is_piecewise(problem) and (ridge_alone or problem.is_feasibility_problem)


def _is_radial_one_class(problem: Model) -> bool:
    margin, kernel = problem.free_margin, problem.kernel
    return bool(margin and margin.is_intercept and kernel and kernel.radial)


def _is_linear_system(problem: Model) -> bool:
    smooth = not problem.penalty.has_norm and not problem.is_constrained
    return problem.loss.quadratic and smooth and (not problem.penalty or problem.rows.d <= _WIDEST_RIDGE)


METHODS = (
    Method(_is_radial_one_class, "boxes.one_class"),
    Method(lambda problem: problem.free_margin is not None, "margin_search"),
    Method(lambda problem: problem.kernel is not None and _is_piecewise(problem), "boxes.kernel"),
    Method(lambda problem: problem.kernel is not None, "kernel_factor"),
    Method(_has_box_dual, "boxes.linear"),
    Method(_is_piecewise, "multipliers.piecewise"),
    Method(_is_linear_system, "direct"),
    Method(lambda problem: True, "newton.descent"),
)


def _costs_nothing(problem: Model) -> bool:
    """Whether a constant score lies where every sample's loss is flat, as in a wide tube."""
    assert isinstance(problem.risk, PiecewiseRisk)
    target, lower, upper, _ = problem.risk.box
    least, most = target.max(where=upper > 0, initial=-math.inf), target.min(where=lower < 0, initial=math.inf)
    return problem.free_margin is None and bool(least <= most if problem.intercept else least <= 0 <= most)


def candidates(problem: Model, start: Point | None, tol: float, workspace: Workspace) -> Candidates:
    if start is not None and _has_box_dual(problem) and _costs_nothing(problem):
        start = None  # from anywhere else, rounding would be left of multipliers that must all be 0
    if (merger := merger_of(problem)) is not None:
        within = Workspace(merger.merged, workspace.memory)
        found = candidates(merger.merged, start and merger.gather(start), tol, within)
        return (Candidate(f"{method}, on merged rows", merger.spread(point, problem)) for method, point in found)
    method = next(method for method in METHODS if method.applies(problem))
    module = importlib.import_module(f"convexlin.solvers.{method.module}")
    return cast(Candidates, module.candidates(problem.variant(rows=workspace.rows), start, tol, workspace))
