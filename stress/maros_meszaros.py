"""The convex QPs of I. Maros and Cs. Mészáros (1999), from ``.mat`` files and an ``optima.json`` in one folder."""

from __future__ import annotations

import json
from pathlib import Path

import cvxpy as cp
import scipy.io
import scipy.sparse as sp

_NO_BOUND = 1e19


def optima(folder: Path) -> dict[str, float]:
    return json.loads((folder / "optima.json").read_text())


def read(folder: Path, name: str) -> cp.Problem:
    """Minimise ``½xᵀPx + qᵀx + r`` subject to ``l ≤ Ax ≤ u``."""
    data = scipy.io.loadmat(folder / f"{name}.mat")
    P, A = (sp.csr_array(data[key], dtype=float) for key in "PA")
    q, r, lower, upper = (data[key].astype(float).ravel() for key in "qrlu")
    x = cp.Variable(len(q), name="x")
    fixed = lower == upper
    below, above = ~fixed & (lower > -_NO_BOUND), ~fixed & (upper < _NO_BOUND)
    constraints = [A[fixed] @ x == lower[fixed]] if fixed.any() else []
    constraints += [A[below] @ x >= lower[below]] if below.any() else []
    constraints += [A[above] @ x <= upper[above]] if above.any() else []
    return cp.Problem(cp.Minimize(cp.quad_form(x, P, assume_PSD=True) / 2 + q @ x + r.item()), constraints)
