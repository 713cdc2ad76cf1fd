"""Whether any coefficients satisfy the side constraints and the bounds."""

from __future__ import annotations

import math

import numpy as np
import scipy.sparse
from scipy.optimize import linprog

from convexlin.errors import InfeasibleConstraintsError
from convexlin.model.bounds import Bounds
from convexlin.model.constraints import SideConstraints


def require_feasible(constraints: SideConstraints, bounds: Bounds | None, columns: int, intercept: bool) -> None:
    """Raise ``InfeasibleConstraintsError`` if they contradict each other."""
    classes = constraints.G.shape[1] // (columns + 1)
    G = scipy.sparse.csr_array(constraints.G[:, : (columns + intercept) * classes])
    lengths = abs(G).max(axis=1).toarray()
    lengths[lengths == 0] = 1
    # Each equality is two inequalities.
    origin = np.append(np.arange(len(lengths)), np.flatnonzero(constraints.equal))
    factor = np.append(1 / lengths, -1 / lengths[constraints.equal])
    G = scipy.sparse.diags_array(factor) @ G[origin]
    h = factor * constraints.h[origin]
    if bounds is not None:
        identity = scipy.sparse.eye_array(columns * classes, G.shape[1], format="csr")
        levels = np.repeat(np.append(bounds.upper, -bounds.lower), classes)
        G = scipy.sparse.vstack([G, scipy.sparse.vstack([identity, -identity], "csr")[np.isfinite(levels)]])
        h = np.append(h, levels[np.isfinite(levels)])

    # Farkas: they contradict each other just when some non-negative combination of them reads 0 ≤ a negative number.
    if h.min() >= 0:
        return
    result = linprog(h / np.abs(h).max(), A_eq=G.T, b_eq=np.zeros(G.shape[1]), bounds=(0, 1))
    if result.status != 0:
        return
    weights = result.x * (result.x > 1e-9)
    if weights @ h < -1e-10 * (weights @ np.abs(h)) and (np.abs(weights @ G) <= 1e-12 * (weights @ abs(G))).all():
        ends = np.cumsum([math.prod(shape) for shape in constraints.shapes])
        culprits = np.unique(np.searchsorted(ends, origin[weights[: len(origin)] > 0], side="right"))
        listed = ", ".join(map(str, culprits))
        which = f"constraints {listed} together" if len(culprits) > 1 else f"constraint {listed}"
        within = " within the bounds" if weights[len(origin) :].any() else ""
        message = f"The side constraints are infeasible: no w and b{within} satisfy {which} (counted from 0)."
        raise InfeasibleConstraintsError(message, argument="constraints")
