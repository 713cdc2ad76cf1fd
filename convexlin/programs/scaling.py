"""A cone program in other units, in which a point of a given magnitude has entries and slacks near 1."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse import diags_array

from convexlin.linalg import Array, largest
from convexlin.programs import cones
from convexlin.programs.conic import ConeProgram, Pair


class Rescaled:
    """``x = units·x′`` and ``s′ = R·s``, where ``R`` maps the cone onto itself. The objective is divided by ``scale``.

    Only the columns marked in ``are_known`` keep their units; the others take the ones that their rows suggest.
    """

    def __init__(
        self, program: ConeProgram, units: Array, scale: float | None = None, are_known: Array | None = None
    ) -> None:
        self._R = _balancing(program, units)
        A = self._R @ program.A
        if are_known is not None and len(program.b):
            heights = abs(A).max(axis=0).toarray()
            units = np.where(are_known | (heights == 0), units, 1 / heights)
        D = diags_array(units)
        P, c = D @ program.P @ D, units * program.c
        self._units = units
        self._scale = scale or max(largest(c), largest(P.data)) or 1.0
        A, P = scipy.sparse.csc_array(A @ D), scipy.sparse.csc_array(P / self._scale)
        A.sort_indices()
        P.sort_indices()
        self.program = ConeProgram(P, c / self._scale, A, self._R @ program.b, program.K)

    def restored(self, pair: Pair) -> Pair:
        return Pair(self._units * pair.x, self._scale * (self._R.T @ pair.z))


def _balancing(program: ConeProgram, units: Array) -> Any:
    """CVXPY writes ``x² ≤ t`` as a cone in ``1 + t`` and ``1 − t``, which no common factor can bring near 1."""
    turn = _turn(program)
    varying = abs(turn @ program.A) @ units
    sizes = varying + np.abs(turn @ program.b)
    widest = program.K.spread(np.maximum, sizes)
    sizes = np.where(sizes > 0, sizes, np.where(widest > 0, widest, 1.0))
    factors, shears = 1 / sizes, np.zeros(len(sizes))
    for cone, rows in program.K.groups:
        size = sizes[rows]
        if isinstance(cone, cones.SecondOrder) and rows.shape[1] > 2:
            square = size[:, 2:].max(axis=1) ** 2
            q = np.where(varying[rows[:, 0]] == 0, square / size[:, 0], size[:, 1])
            p = np.where((varying[rows[:, 1]] == 0) & (varying[rows[:, 0]] > 0), square / q, size[:, 0])
            factors[rows] = 1 / np.sqrt(p * q)[:, None]
            factors[rows[:, 0]], factors[rows[:, 1]] = 1 / p, 1 / q
        elif isinstance(cone, cones.SecondOrder):
            factors[rows] = 1 / size.max(axis=1, keepdims=True)
        elif isinstance(cone, cones.Semidefinite):
            roots = np.sqrt(size[:, cone.on_diagonal])
            factors[rows] = 1 / (roots[:, cone.rows] * roots[:, cone.columns])
        elif isinstance(cone, cones.Power):
            factors[rows[:, -1]] = 1 / np.prod(size[:, :-1] ** cone.alpha, axis=1)
        elif isinstance(cone, cones.Exponential):
            factors[rows[:, 0]] = 1 / size[:, 1]
            shears[rows[:, 0]] = np.log(size[:, 1] / size[:, 2]) / size[:, 1]
    if program.K.is_polyhedral:
        return diags_array(factors)
    return turn @ diags_array([factors, shears[:-1]], offsets=[0, 1]) @ turn


def _first_rows(program: ConeProgram) -> Array:
    """Of the second-order cones that have a third row."""
    K = program.K
    return K.starts[K.flat_rows + np.flatnonzero(np.greater(K.soc, 2))]


def _turn(program: ConeProgram) -> Any:
    """The reflection that takes each such cone's first two rows to their sum and difference, over √2."""
    first, m = _first_rows(program), len(program.b)
    diagonal, beside = np.ones(m), np.zeros(m)
    diagonal[first], diagonal[first + 1], beside[first] = 0.5**0.5, -(0.5**0.5), 0.5**0.5
    if not len(first):
        return diags_array(diagonal)
    return diags_array([beside[:-1], diagonal, beside[:-1]], offsets=[-1, 0, 1]).tocsr()
