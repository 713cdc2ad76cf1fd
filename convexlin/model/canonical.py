"""The matrix of affine CVXPY expressions, as CVXPY itself would hand it to a solver."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse
import scipy.sparse.linalg

from convexlin.cvxpy_lock import alone_and_quiet
from convexlin.linalg import Array


def coefficients(expressions: Sequence[cp.Expression], variables: Sequence[cp.Variable]) -> tuple[Any, Array]:
    """The sparse ``F`` and the ``g`` for which ``Fz + g`` lists the expressions' entries.

    ``z`` lists those of the variables. Both lists are in C order.
    """
    # The variables are stated too, so that each has its columns even if no expression has it.
    stated = [cp.Zero(cp.vec(part, order="C")) for part in (*variables, *expressions) if part.size]
    with alone_and_quiet():
        data = cp.Problem(cp.Minimize(0), stated).get_problem_data("CLARABEL", canon_backend="COO")[0]
    A = scipy.sparse.csr_array(data["A"])
    constant = -data["b"]

    rows_of = {}
    start = 0
    for constraint in data["param_prob"].constraints:
        rows_of[constraint.id] = np.arange(start, start + constraint.size)
        start += constraint.size
    stated_rows = np.concatenate([rows_of[constraint.id] for constraint in stated])
    variable_rows, rows = np.split(stated_rows, [sum(variable.size for variable in variables)])
    columns = A[variable_rows].nonzero()[1]
    F = A[rows][:, columns]
    g = constant[rows]

    # For an atom such as cumsum, CVXPY adds variables u and as many equations Du + Ez + e = 0 that define them.
    definitions = np.setdiff1d(np.arange(data["dims"].zero), stated_rows)
    if definitions.size:
        added = np.setdiff1d(A[definitions].nonzero()[1], columns)
        D = scipy.sparse.linalg.splu(A[definitions][:, added].tocsc())
        combinations = scipy.sparse.csr_array(D.solve(A[rows][:, added].toarray().T, trans="T").T)
        F = F - combinations @ A[definitions][:, columns]
        g = g - combinations @ constant[definitions]
    return F, g
