"""Rosenblatt's algorithm: visit the samples in turn, and add each misclassified one to ``w``.

Novikoff's theorem bounds the number of updates. If ``yᵢ(wᵀxᵢ + b) ≥ 1`` and ``‖xᵢ‖ ≤ R`` for all samples, there are at
most ``(R² + 1)(‖w‖² + b²)``; without a bias, ``R²‖w‖²``.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse

from convexlin.api import solve
from convexlin.data.rows import Rows
from convexlin.errors import NotCertifiedError
from convexlin.kernels import Precomputed
from convexlin.kernels.gram import LARGEST_CHECKED
from convexlin.linalg import EPS, Array, inner
from convexlin.linalg.compiled import compiled_exactly, row_add, row_dot
from convexlin.model import HardMarginSVM, Perceptron, Point
from convexlin.results import PerceptronRun
from convexlin.solution import Solution, solution_of
from convexlin.validation import as_number, refuse
from convexlin.verifier import examine

_BETWEEN_INTERRUPTS = 1e8  # multiply-adds


@compiled_exactly
def _passes(X: Any, y: Array, bias: float, by_scores: bool, state: Array, counts: Array, passes: int, left: int) -> int:
    """Returns the updates left, or −1 if one more was needed. ``state`` ends with ``b``, after ``w`` or ``Kθ``."""
    for _ in range(passes):
        before = left
        for i in range(len(y)):
            if not y[i] * ((state[i] if by_scores else row_dot(X, i, state)) + state[-1]) > 0:
                if left == 0:
                    return -1
                row_add(X, i, y[i], state)
                state[-1] += bias * y[i]
                counts[i] += 1
                left -= 1
        if left == before:
            break
    return left


def rosenblatt(problem: Perceptron, max_updates: int = 1_000_000) -> PerceptronRun:
    """Run the algorithm until a whole pass makes no mistake.

    Data that it would never separate raise ``NotSeparableError`` at once. Reaching ``max_updates`` raises
    ``NotCertifiedError``.

    >>> import convexlin as cl
    >>> run = cl.rosenblatt(cl.Perceptron([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> run.w.tolist(), run.b, run.updates, round(run.bound, 9)
    ([1.0, 1.0], -3.0, 7, 117.0)
    """
    if not isinstance(problem, Perceptron) or problem.constraints is not None:
        raise refuse("problem", f"must be a Perceptron without side constraints, not {problem!r}")
    if as_number(max_updates, "max_updates", at_least=1) % 1:
        raise refuse("max_updates", f"must be a whole number, not {max_updates!r}")
    if problem.gram is not None and problem.rows.n > LARGEST_CHECKED:
        limit = f"past the limit of {LARGEST_CHECKED:,} for this algorithm with a kernel; convexlin.solve takes more"
        raise refuse("X", f"has {problem.rows.n:,} rows, {limit}")
    separator = solve(problem)
    rows = problem.rows.shifted(-problem.centre) if problem.gram is None else Rows(problem.gram.whole())
    bound = _novikoff(problem, rows, separator)

    y, state, counts = problem.target, np.zeros(rows.d + 1), np.zeros(rows.n, np.int64)
    passes, before, left = int(_BETWEEN_INTERRUPTS / (rows.stored + rows.n)) + 1, -1, int(min(max_updates, 2**62))
    while left >= 0 and left != before:
        settings = float(problem.intercept), problem.gram is not None
        before, left = left, _passes(rows.data, y, *settings, state, counts, passes, left)
    if left < 0:
        raise NotCertifiedError(
            f"The data are separable, but {int(max_updates):,} updates were not enough; Novikoff's bound is "
            f"{bound:.3g}. Raise max_updates, standardise X, or use convexlin.solve."
        )
    w, b = state[:-1] if problem.gram is None else y * counts, float(state[-1])
    stretch = (1 + 4 * EPS) / (y * rows.scores(np.append(w, b))).min()
    solution = solution_of(examine(problem, Point(stretch * w, float(stretch * b), 0 * y), 1e-8), "Rosenblatt")
    if not solution.certificate.ok:
        raise NotCertifiedError(f"The separator is lost in rounding.\n{solution.certificate}", solution=solution)
    return PerceptronRun(w if problem.gram is None else None, b, counts, int(counts.sum()), bound, solution)


def _novikoff(problem: Perceptron, rows: Rows, separator: Solution) -> float:
    """Any separator gives a bound. The best is the hard-margin SVM that counts ``b`` as one more weight."""
    bias, linear = float(problem.intercept), problem.gram is None
    if linear:
        stack: Any = scipy.sparse.hstack if rows.sparse else np.hstack
        lifted, squares = stack([rows.matrix, np.full((rows.n, 1), bias)]), rows.squares
    else:
        lifted, squares = rows.matrix + bias, rows.matrix.diagonal()
    kernel = None if linear else Precomputed(assume_psd=bool(problem.kernel and problem.kernel.known_psd))
    try:
        length = 2 * solve(HardMarginSVM(lifted, problem.target, kernel=kernel, intercept=False)).objective
    except NotCertifiedError:
        assert separator.point is not None
        w = separator.point.w
        length = inner(w, w if linear else rows.matrix @ w) + separator.b**2
    return float((squares.max() + bias) * length)
