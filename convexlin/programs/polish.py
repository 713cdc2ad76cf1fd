"""From a point near the optimum of a linear or quadratic program to one that is exact to rounding."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import qdldl  # type: ignore[import-not-found]
import scipy.sparse
from scipy.sparse import diags_array, eye_array

from convexlin import watch
from convexlin.linalg import Array, norm
from convexlin.programs.conic import ConeProgram, Pair

_ROUNDS = 8
_REFINEMENTS = 30
_EQUILIBRATIONS = 6
#: It makes every order of pivots possible, and refinement takes it out again.
_REGULARISATION = 1e-7


def polished(program: ConeProgram, pair: Pair, are_active: Array) -> Iterator[Pair]:
    """Solve the KKT equations with the active rows as equalities, and correct that guess by the signs."""
    x, z = pair
    is_equality = np.arange(len(z)) < program.K.zero
    A = program.A.tocsr()
    for _ in range(_ROUNDS):
        are_active = are_active | is_equality
        x, multipliers = saddle_point(program.P, program.c, A[are_active], program.b[are_active], x, z[are_active])
        z = np.zeros(len(z))
        z[are_active] = multipliers
        yield Pair(x, z)
        are_wrong = ~is_equality & np.where(are_active, z < 0, A @ x > program.b)
        if not are_wrong.any() or watch.current().expired:
            return
        are_active = are_active ^ are_wrong


def saddle_point(P: Any, c: Array, A: Any, b: Array, x: Array, z: Array) -> tuple[Array, Array]:
    """The solution of ``Px + c + Aᵀz = 0`` and ``Ax = b``. Where there are many, it is one near the given pair."""
    matrix = scipy.sparse.block_array([[P, A.T], [A, None]], format="csc")
    scales = _equilibration(matrix)
    matrix = diags_array(scales) @ matrix @ diags_array(scales)
    signs = np.concatenate([np.ones(len(x)), -np.ones(len(z))])
    target = scales * np.concatenate([-c, b])
    point = np.concatenate([x, z]) / scales
    try:
        factor = qdldl.Solver(scipy.sparse.csc_matrix(matrix + diags_array(_REGULARISATION * signs)))
    except (ValueError, RuntimeError):  # a pivot cancelled to 0
        return x, z
    residual = target - matrix @ point
    for _ in range(_REFINEMENTS):
        refined = point + factor.solve(residual)
        left = target - matrix @ refined
        if not norm(left) < norm(residual):
            break
        point, residual = refined, left
    point *= scales
    return point[: len(x)], point[len(x) :]


def nearest_solution(A: Any, b: Array, x: Array, weights: Array) -> Array:
    """The solution of ``Ax = b`` that is nearest to ``x``, with each entry's change measured in its weight."""
    scaled = scipy.sparse.csr_array(A @ diags_array(weights))
    heights = abs(scaled).sum(axis=1)
    scaled = diags_array(1 / heights[heights > 0]) @ scaled[heights > 0]
    for _ in range(2):
        missing = (b - A @ x)[heights > 0] / heights[heights > 0]
        origin = np.zeros(len(x))
        x = x + weights * saddle_point(eye_array(len(x)), origin, scaled, missing, origin, 0 * missing)[0]
    return x


def _equilibration(matrix: Any) -> Array:
    """Ruiz's scales for a symmetric matrix."""
    magnitudes, scales = abs(matrix), np.ones(matrix.shape[0])
    for _ in range(_EQUILIBRATIONS):
        heights = scales * np.sqrt(magnitudes.power(2) @ scales**2)
        scales /= np.sqrt(np.where(heights > 0, heights, 1.0))
    return scales
