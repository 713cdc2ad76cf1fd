"""The dual of any DCP problem, as a textbook would write it.

``lagrangian.py`` makes the Lagrangian linear in the variables, by ``adjoints.py`` and ``conjugates.py``.
``simplification.py`` then removes what it can, and ``printing.py`` writes the result.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import cvxpy as cp

from convexlin.cvxpy_lock import alone_and_quiet
from convexlin.duality.data import Data, given_name
from convexlin.duality.dual import Dual
from convexlin.duality.naming import callers_names
from convexlin.model import Problem
from convexlin.programs.admission import require_program
from convexlin.validation import refuse

__all__ = ["Dual", "dualize"]


def dualize(problem: Any, *, names: Mapping[str, Any] | None = None) -> Dual:
    """The Lagrange dual of a DCP ``cvxpy.Problem``, or of anything that holds one as ``.cvxpy``.

    An array has no name in CVXPY, so it is printed under that of an equal array in ``names``, by default the
    caller's own variables. The problem and its values are left as they are.

    >>> import cvxpy as cp, numpy as np
    >>> A, b, x = np.array([[1.0, 2.0, 0.0], [0.0, 1.0, 3.0]]), np.array([1.0, 2.0]), cp.Variable(3)
    >>> print(dualize(cp.Problem(cp.Minimize(cp.sum_squares(x)), [A @ x == b])))
    maximise    −bᵀν − ¼‖Aᵀν‖²
    where       ν ∈ ℝ²   multiplier of Ax = b
    """
    if isinstance(problem, Problem):
        advice = "cl.dual.formulate(model) is its dual, and cl.dualize(cl.primal.formulate(model)) derives one"
        raise refuse("problem", f"must be a cvxpy.Problem, not one of convexlin's models: {advice}")
    if names is not None and not (isinstance(names, Mapping) and all(isinstance(name, str) for name in names)):
        raise refuse("names", "must map names to arrays, variables or parameters, as in {'X': X}")
    with alone_and_quiet():
        held = getattr(problem, "cvxpy", None)
        program = require_program(held if isinstance(held, cp.Problem) else problem, needs_values=False)
        known = callers_names() if names is None else names
        taken = {given_name(leaf) for leaf in [*program.variables(), *program.parameters()]}
        return Dual(program, Data({name: value for name, value in known.items() if name not in taken}))
