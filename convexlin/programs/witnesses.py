"""Witnesses that a cone program has no optimum: cleaning a solver's, and checking them.

A witness is accepted if it is exact for data that differ from the user's by ``EXACT`` of each entry at most.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from convexlin import watch
from convexlin.linalg import TINY, Array, inner, largest
from convexlin.programs.conic import ConeProgram
from convexlin.programs.polish import nearest_solution

EXACT = 1e-11
#: What a witness proves must exceed its own error this many times.
_MARGIN = 1e3
#: A solver leaves small entries where the witness has zeros. These shares of the largest are tried as the border.
_NEGLIGIBLE = (0.0, 1e-12, 1e-9, 1e-7, 1e-5, 1e-3)


def shows_infeasible(program: ConeProgram, z: Array) -> bool:
    """Farkas: if ``z ∈ K*``, ``Aᵀz = 0`` and ``bᵀz < 0``, then ``zᵀ(b − Ax)`` is negative for every ``x``."""
    breach = largest(program.K.repaired(z, np.abs(z), dual=True)[1])
    error = largest(np.append(_shares(program.A.T, z), breach))
    return _is_negative(program.b, z, error)


def shows_descent(program: ConeProgram, ray: Array) -> bool:
    """If ``Pd = 0``, ``−Ad ∈ K`` and ``cᵀd < 0``, the objective falls for ever along ``d`` from a feasible point."""
    breach = largest(program.K.repaired(-(program.A @ ray), program.abs_A @ np.abs(ray))[1])
    error = largest(np.append(_shares(program.P, ray), breach))
    return _is_negative(program.c, ray, error)


def _shares(matrix: Any, vector: Array) -> Array:
    return (matrix @ vector) / (abs(matrix) @ np.abs(vector) + TINY)


def _is_negative(costs: Array, witness: Array, error: float) -> bool:
    doubt = max(_MARGIN * error, EXACT / 100) * inner(np.abs(costs), np.abs(witness))
    return error <= EXACT and inner(costs, witness) < -doubt


def farkas_multipliers(program: ConeProgram, z: Array) -> Array | None:
    """Checked multipliers near a solver's, if there are any."""

    def projected(z: Array) -> Array:
        z = nearest_solution(program.A.T, np.zeros(len(program.c)), z, np.abs(z))
        return program.K.repaired(z, np.abs(z), dual=True)[0]

    heights = program.K.spread(np.maximum, program.abs_A.sum(axis=1))
    return _cleaned(z, np.where(heights > 0, heights, 1.0), projected, lambda z: shows_infeasible(program, z))


def descent_ray(program: ConeProgram, ray: Array) -> Array | None:
    """A checked ray near a solver's, if there is one."""
    matrix = scipy.sparse.vstack([program.P, program.A], format="csr")

    def projected(ray: Array) -> Array:
        slacks, sizes = -(program.A @ ray), program.abs_A @ np.abs(ray)
        inside, breaches = program.K.repaired(slacks, sizes)
        is_tight = np.abs(slacks) <= _NEGLIGIBLE[-2] * sizes
        targets = np.concatenate([np.zeros(len(ray)), np.where(is_tight, 0.0, -inside)])
        held = np.concatenate([np.ones(len(ray), bool), is_tight | (breaches > 0)])
        return nearest_solution(matrix[held], targets[held], ray, np.abs(ray))

    heights = abs(matrix).sum(axis=0)
    return _cleaned(ray, np.where(heights > 0, heights, 1.0), projected, lambda ray: shows_descent(program, ray))


def _cleaned(
    witness: Array, heights: Array, projected: Callable[[Array], Array], holds: Callable[[Array], bool]
) -> Array | None:
    """The sparsest version of a witness that holds."""
    if not 0 < largest(witness) < np.inf:
        return None

    def without(values: Array, share: float) -> Array:
        return np.where(np.abs(values) * heights > share * largest(values * heights), values, 0.0)

    tried = set()
    for share in reversed(_NEGLIGIBLE):
        candidate = without(witness, share)
        if (support := np.count_nonzero(candidate)) in tried or watch.current().expired:
            continue
        tried.add(support)
        for _ in range(3):
            moved = projected(candidate)
            candidate = np.where(np.abs(moved) > _NEGLIGIBLE[-2] * np.abs(candidate), moved, 0.0)
            if holds(candidate):
                return candidate / largest(candidate)
    return None
