"""From problems and solutions to the arrays that are drawn."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from convexlin.linalg import Array
from convexlin.model import Problem
from convexlin.solution import Solution
from convexlin.teaching.inputs import has_margins
from convexlin.validation import refuse

MOST_SHOWN = 1000  # more marks than this only hide each other
_ALWAYS_SHOWN = 100


def class_numbers(problem: Problem, argument: str) -> Array:
    """For each row of positive weight, the place of its label in ``classes``."""
    if problem.classes is None:
        raise refuse(argument, f"is {problem.title}, which has no classes; draw it with plots.fit")
    return problem.target if problem.score_shape else (problem.target > 0).astype(np.intp)


def training_scores(solution: Solution, rows: Array | slice = slice(None)) -> Array:
    """``f`` with its offset at the rows of positive weight, or at some of them."""
    problem = solution.problem
    chosen = problem.kept[rows]
    return solution.decision_function(
        problem.X[chosen], offset=None if problem.offset is None else problem.offset[chosen]
    )


def of_own_class(problem: Problem, values: Array) -> Array:
    """One value for each row kept: under softmax, the one in the column of its class."""
    return values[np.arange(len(values)), problem.target] if problem.score_shape else values


def shared_bound(problem: Problem) -> float | None:
    """``C``, where that is the upper bound of every multiplier."""
    bounded = problem.options.get("loss") == "hinge" and (problem.weight == 1).all()
    return problem.options["C"] if bounded else None


def thinned(groups: Array, wanted: Array | None = None, most: int = MOST_SHOWN) -> Array:
    """The rows to draw: all, or a fixed random choice that keeps small groups, and ``wanted`` if they are few."""
    if len(groups) <= most:
        return np.arange(len(groups))
    order = np.random.default_rng(0).permutation(len(groups))
    chosen = [order[:most], *(order[groups[order] == group][:10] for group in np.unique(groups))]
    if wanted is not None and len(wanted) <= _ALWAYS_SHOWN:
        chosen.append(wanted)
    return np.unique(np.concatenate(chosen))


def thinning_note(shown: Array, count: int) -> str | None:
    """What the legend says when some samples are left out."""
    return f"{len(shown):,} of {count:,} samples shown" if len(shown) < count else None


class Margin(NamedTuple):
    score: float
    name: str


def margin_of(solution: Solution) -> Margin | None:
    """The ``y·f`` that the loss asks for, if that lies off the boundary."""
    if has_margins(solution.problem):
        return Margin(1.0, "1")
    free, rho = solution.problem.free_margin, getattr(solution, "rho", None)
    return Margin(rho, "ρ") if free is not None and not free.is_intercept and rho else None
