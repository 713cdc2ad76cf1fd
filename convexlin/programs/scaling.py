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

    A unit that is infinite is unknown, and becomes the one that the column's rows suggest.
    """

    def __init__(self, program: ConeProgram, units: Array, scale: float | None = None) -> None:
        are_known = np.isfinite(units)
        self._R = _balancing(program, np.where(are_known, units, 0.0))
        A = self._R @ program.A
        heights = abs(A).max(axis=0).toarray() if len(program.b) else np.zeros(len(units))
        units = np.where(are_known, units, 1 / np.where(heights > 0, heights, 1.0))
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
    K = program.K
    factors, shears = program.balancing(units), np.zeros(len(program.b))
    for cone, rows in K.groups:
        if isinstance(cone, cones.Exponential):
            x, y, z = rows.T
            shears[x] = factors[y] * np.log(factors[z] / factors[y])
    return diags_array([factors, shears[:-1]], offsets=[0, 1]) if K.exp else diags_array(factors)
