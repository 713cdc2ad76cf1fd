"""Whether an optimum is the only one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import scipy.linalg

from convexlin.linalg import Array, largest
from convexlin.linalg.factor import gram_factor
from convexlin.problems import MarginProblem, Perceptron, Point, Problem, Regression
from convexlin.problems.base import LARGEST_FACTORED
from convexlin.verifier import MarginPair, examine

_LARGEST_ACTIVE_SET = 2000


@dataclass(frozen=True, eq=False)
class Uniqueness(Mapping[str, bool | None]):
    """``True``, ``False`` or ``None`` (unknown) for each part of the optimum, by attribute or by key."""

    w: bool | None = None
    b: bool | None = None
    alpha: bool | None = None

    def __getitem__(self, name: str) -> bool | None:
        answer: bool | None = vars(self)[name]
        return answer

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return 3


def uniqueness(problem: Problem, point: Point, tol: float) -> Uniqueness:
    """For a certified ``point``."""
    if isinstance(problem, Perceptron):
        if problem.limits is not None:
            return Uniqueness(b=None if problem.intercept else True)
        return Uniqueness(False, not problem.intercept, True)
    if isinstance(problem, Regression):
        w, b = _coefficients_unique(problem, point)
        if problem.limits is not None:  # side constraints may remove the alternatives, but add none
            w, b = w or None, b or None
        return Uniqueness(w, b if problem.intercept else True, True)
    pair = examine(problem, point, tol)
    assert isinstance(pair, MarginPair)
    slack = max(1e-9 * min(1.0, problem.n_samples * pair.problem.radius**2 * largest(point.alpha)), pair.margin_floor)
    low, high = pair.b_interval
    return Uniqueness(
        True, high - low <= slack, _multipliers_unique(pair.problem, point.alpha, np.abs(pair.distance) <= slack)
    )


def _coefficients_unique(problem: Regression, point: Point) -> tuple[bool | None, bool | None]:
    """The scores are unique, so the question is whether different coefficients can give them."""
    from convexlin.linalg.span import Span

    softmax = point.w.ndim == 2
    if problem.l2:
        return True, not softmax
    if softmax:
        return (None if problem.l1 else False), False
    rows, columns = problem.rows, np.arange(problem.rows.d)
    if problem.l1:  # only columns whose correlation reaches l1 can be in any solution
        columns = np.flatnonzero(np.abs(rows.pull(problem.terms.theta(point.alpha))[:-1]) >= problem.l1 * (1 - 1e-7))
    elif rows.d > max(rows.n, 300):
        return False, None
    if len(columns) > LARGEST_FACTORED:
        return None, None
    if not len(columns):
        return True, True
    null = Span(rows.take_columns(columns), problem.weight, problem.intercept, offset=problem.offset[columns]).null
    if not null.size:
        return True, True
    moves = (
        _can_move(null[:-1], np.sign(rows.pull(problem.terms.theta(point.alpha))[columns]) * (point.w[columns] == 0))
        if problem.l1
        else True
    )
    if not moves:
        return True, True
    in_b = np.abs(null[-1] - problem.offset[columns] @ null[:-1])
    b_fixed = bool(
        (in_b <= 1e-9 * ((problem.column_sizes[columns] + np.abs(problem.offset[columns])) @ np.abs(null[:-1]))).all()
    )
    return False, b_fixed or (None if problem.l1 else False)


def _multipliers_unique(problem: MarginProblem, alpha: Array, on_margin: Array) -> bool | None:
    """Only samples on the margin have a choice, and they must leave ``Σ αᵢyᵢφ(xᵢ)`` and ``Σ αᵢyᵢ`` as they are."""
    chosen = np.flatnonzero(on_margin)
    if problem.terms.squared:
        return True
    if (
        problem.limits is not None
        or len(chosen) > _LARGEST_ACTIVE_SET
        or (problem.gram is None and len(chosen) * problem.rows.d > 2e7)
    ):
        return None
    if not len(chosen):
        return True
    points = problem.rows.take(chosen).dense() if problem.gram is None else gram_factor(problem.gram.block(chosen))
    if problem.kernel is not None and problem.kernel.radial:
        from convexlin.verifier.witnesses import row_identities

        identities = row_identities(problem, chosen)
        points = np.equal.outer(identities, np.arange(identities.max() + 1)) * 1.0
    signed = np.column_stack([points, np.full(len(chosen), float(problem.intercept))]) * problem.target[chosen, None]
    signed = signed[:, signed.any(axis=0)]
    signed = np.asarray(np.linalg.qr((signed / np.linalg.norm(signed, axis=0)).T, mode="r"))
    null = scipy.linalg.null_space(signed, rcond=1e-12) if signed.size else np.eye(len(chosen))
    sides = 1.0 * (alpha[chosen] == 0) - (alpha[chosen] == problem.terms.upper[chosen])
    return not (null.size and _can_move(null, sides))


def _can_move(directions: Array, sides: Array) -> bool:
    """Whether some non-zero combination of ``directions`` has the sign of ``sides`` wherever that is not 0."""
    from scipy.optimize import linprog

    bounded = (directions / np.linalg.norm(directions, axis=0) * sides[:, None])[sides != 0]
    if not len(bounded) or np.linalg.matrix_rank(bounded, tol=1e-9) < directions.shape[1]:
        return True
    total = bounded.sum(axis=0)
    best = linprog(
        -total, A_ub=np.vstack([-bounded, total]), b_ub=np.append(np.zeros(len(bounded)), 1), bounds=(None, None)
    )
    return bool(best.status == 0 and best.fun < -0.5)
