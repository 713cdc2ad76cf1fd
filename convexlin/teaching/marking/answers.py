"""A student's answer, and whether some optimum lies within its rounding.

All optima follow from one. They form a polyhedron in ``(w, b)`` times a polyhedron in ``alpha``, and a rounded answer
is a box, so the question is one of linear feasibility. No tolerance has to be widened to let rounding through.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from convexlin.linalg import Array, largest
from convexlin.model import Problem
from convexlin.solution import Solution, SVMSolution
from convexlin.teaching.inputs import caps, is_margin_model, is_textbook

_ACCURACY = 1e-9  # of a certified optimum, relative to the size of a part
_OWN_ACCURACY = 1e-12  # of an entry itself, which may be far larger: the intercept beside a timestamp


@dataclass(frozen=True)
class Part:
    """The numbers given for ``w``, ``b`` or ``alpha``, each good to within its ``leeway``."""

    value: Array
    leeway: Array

    def times(self, factor: Any) -> Part:
        """The numbers and their leeway, scaled."""
        return Part(self.value * factor, self.leeway * np.abs(factor))

    def covers(self, values: Any) -> bool:
        """Whether all of ``values`` lie within the leeway."""
        return bool((np.abs(self.value - values) <= self.leeway + _OWN_ACCURACY * np.abs(values)).all())

    def joined(self, other: Part) -> Part:
        """Both parts as one flat vector."""
        return Part(np.append(self.value, other.value), np.append(self.leeway, other.leeway))


Answer = dict[str, Part]


def loosened(answer: Answer, share: float) -> Answer:
    """The same, with more leeway by a ``share`` of each part's largest entry."""
    return {name: Part(part.value, part.leeway + share * largest(part.value)) for name, part in answer.items()}


def fits(optimum: Solution, answer: Answer) -> bool:
    """Whether the problem that ``optimum`` solves has an optimum within the answer's leeway.

    Only a textbook model's other optima are searched. See ``undecidable``.
    """
    if "alpha" in answer and not _multipliers_fit(optimum, answer["alpha"]):
        return False
    if "w" not in answer and "b" not in answer:
        return True
    if is_textbook(optimum.problem) and not isinstance(optimum, SVMSolution):
        return _coefficients_fit(optimum, answer)
    return _known_ones_fit(optimum, answer)


def undecidable(optimum: Solution, names: Collection[str], rounded: bool) -> str | None:
    """A part that cannot be marked, since the model may have other optimal values of it that ``fits`` cannot find."""
    problem = optimum.problem
    if is_textbook(problem):
        return None
    doubtful = {name for name in names if not optimum.unique[name]}
    if isinstance(optimum, SVMSolution):  # whose interval of b is known
        doubtful.discard("b")
    if not rounded:  # the certificate judges any optimum, unless it has to borrow a part that may not suit it
        if "b" in names and ("w" if problem.kernel is None else "alpha") in names:
            doubtful -= {"w", "b"}
        if problem.constraints is None:
            doubtful -= {"w", "alpha"}
    return min(doubtful, default=None)


def _known_ones_fit(optimum: Solution, answer: Answer) -> bool:
    if "w" in answer:
        sizes = _coefficient_sizes(optimum)[: answer["w"].value.size].reshape(answer["w"].value.shape)
        if not _with_accuracy(answer["w"], sizes).covers(optimum.w):
            return False
    if "b" not in answer:
        return True
    b = np.clip(answer["b"].value, *optimum.b_interval) if isinstance(optimum, SVMSolution) else optimum.b
    return _with_accuracy(answer["b"], optimum.problem.risk.unit).covers(b)


def _with_accuracy(part: Part, size: Any) -> Part:
    """A true 0 may have come out as 1e-17."""
    return Part(part.value, part.leeway + _ACCURACY * size)


def _anything(values: Any) -> Part:
    """A part of this size that was not asked for, and so may take any value."""
    return Part(np.ravel(values), np.full(np.size(values), np.inf))


def _coefficient_sizes(optimum: Solution) -> Array:
    """For each entry of ``w`` and then ``b``, the size at which it would move the scores as much as any does."""
    problem, columns = optimum.problem, optimum.problem.column_units
    effect = max(largest(np.asarray(optimum.w).T * columns[:-1]), 1e-3 * problem.risk.unit)
    return np.repeat(effect / columns, math.prod(problem.score_shape))


def _coefficients_fit(optimum: Solution, answer: Answer) -> bool:
    """For a regression or a perceptron, whose ``w`` and ``b`` can only change together."""
    problem = optimum.problem
    assert optimum.point is not None
    z, sizes = np.append(np.asarray(optimum.w), optimum.b), _coefficient_sizes(optimum)
    count = math.prod(problem.score_shape)
    box = (answer.get("w") or _anything(optimum.w)).joined(answer.get("b") or _anything(optimum.b))
    moves = _Moves(z, _with_accuracy(box, sizes), sizes)
    if not problem.intercept:
        moves.limit(slice(-count, None), 0, 0)
    design = scipy.sparse.hstack([scipy.sparse.csr_array(problem.X[problem.kept]), np.ones((problem.rows.n, 1))])
    if problem.is_feasibility_problem:
        signed = scipy.sparse.diags_array(problem.target) @ design
        moves.require(signed, np.minimum(1 - signed @ z, 0), np.inf)
    else:
        differences = np.diff(np.eye(count), axis=0) if problem.score_shape else np.ones((1, 1))
        moves.require(scipy.sparse.kron(design, differences), 0, 0)  # the scores are unique
        w = z[:-count]
        if optimum.unique.b:
            moves.limit(slice(-count, None), 0, 0)
        if optimum.unique.w:
            moves.limit(slice(-count), 0, 0)
        elif l1 := problem.penalty.radii:  # a coefficient has the sign of v, and is 0 unless v reaches l1
            v = np.ravel(design.T @ optimum.point.theta)
            if problem.constraints is not None:
                v = v - optimum.point.prices @ problem.constraints.G
            up, down = (sign * v[:-count] >= l1 * (1 - 1e-6) for sign in (1, -1))
            moves.limit(slice(-count), np.where(down | (w < 0), -np.inf, -w), np.where(up | (w > 0), np.inf, -w))
    if (side := problem.constraints) is not None:
        prices = np.asarray(optimum.point.prices)
        binding = side.equal | (prices > 1e-9 * largest(prices))
        moves.require(side.G, np.where(binding, 0, -np.inf), np.where(binding, 0, np.maximum(side.slack(z), 0)))
    return moves.exist()


def alpha_unit(problem: Problem) -> float:
    """The size of a regression's ``alpha`` where the scores are one unit off, against which it may be rounding."""
    if problem.classes is not None:
        return 0.0
    return largest(problem.alpha_of(problem.risk.slope_unit * problem.risk.weight))


def _multipliers_fit(optimum: Solution, alpha: Part) -> bool:
    problem, size = optimum.problem, largest(optimum.alpha) or 1.0
    alpha = _with_accuracy(alpha, max(size, alpha_unit(problem)))
    if alpha.covers(optimum.alpha):
        return True
    if not isinstance(optimum, SVMSolution) or optimum.unique.alpha or not is_margin_model(problem):
        return False
    assert optimum.point is not None

    # Only samples on the margin have a choice, and they must leave Σαᵢyᵢφ(xᵢ) and Σαᵢyᵢ as they are.
    margin = problem.target * optimum.decision_function(problem.X)[problem.kept]
    free = np.flatnonzero(np.abs(margin - 1) <= optimum.certificate.checks["complementary_slackness"].tolerance)
    rows = problem.kept[free]
    if not Part(np.delete(alpha.value, rows), np.delete(alpha.leeway, rows)).covers(np.delete(optimum.alpha, rows)):
        return False
    points = problem.rows.take(free).dense() if problem.gram is None else problem.gram.block(free)
    signed = np.column_stack([points, np.full(len(free), float(problem.intercept))]).T * problem.target[free]
    own, box = optimum.alpha[rows], Part(alpha.value[rows], alpha.leeway[rows])
    low, high = np.zeros(len(rows)), caps(problem)[free]
    if (side := problem.centred_constraints) is not None:  # the prices of tight side constraints have a choice too
        tight = side.slack(problem.coefficients(optimum.point.w, optimum.b)) <= 1e-8 * (1 + np.abs(side.h))
        prices = np.asarray(optimum.point.prices)[tight]
        G = side.G[tight] * np.append(np.ones(problem.rows.d), problem.intercept)
        signed, own, box = np.hstack([signed, -G.T]), np.append(own, prices), box.joined(_anything(prices))
        low = np.append(low, np.where(side.equal[tight], -np.inf, 0))
        high = np.append(high, np.full(len(prices), np.inf))
    moves = _Moves(own, box, np.full(len(own), size))
    moves.limit(slice(None), low - own, high - own)
    moves.require(signed, 0, 0)
    return moves.exist()


class _Moves:
    """The changes to a known optimum that keep it optimal and bring it into a box."""

    def __init__(self, known: Array, box: Part, sizes: Array) -> None:
        leeway = box.leeway + _OWN_ACCURACY * np.abs(known)
        self.low = box.value - leeway - known
        self.high = box.value + leeway - known
        self.sizes = np.minimum(sizes, 1e3 * leeway)  # so that the linear program's tolerance is far below the leeway
        self.rows: list[tuple[Any, Any, Any]] = []

    def limit(self, entries: slice, low: Any, high: Any) -> None:
        self.low[entries], self.high[entries] = np.maximum(self.low[entries], low), np.minimum(self.high[entries], high)

    def require(self, matrix: Any, low: Any, high: Any) -> None:
        """``low ≤ matrix @ change ≤ high``, which no change at all must satisfy."""
        matrix = scipy.sparse.csr_array(matrix) @ scipy.sparse.diags_array(self.sizes)
        lengths = np.ravel(abs(matrix).max(axis=1).toarray())
        scale = 1 / np.where(lengths > 0, lengths, 1.0)
        self.rows.append((scipy.sparse.diags_array(scale) @ matrix, low * scale, high * scale))

    def exist(self) -> bool:
        from scipy.optimize import milp

        if (self.low > self.high).any():
            return False
        if (self.low <= 0).all() and (self.high >= 0).all():
            return True
        bounds = (self.low / self.sizes, self.high / self.sizes)
        return bool(milp(np.zeros(len(self.sizes)), constraints=self.rows, bounds=bounds).status == 0)
