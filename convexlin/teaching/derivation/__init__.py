"""The way from each primal to its dual and back, for the variant that a problem asks for."""

from __future__ import annotations

from typing import Any

from convexlin.model import Problem, require_problem
from convexlin.teaching.derivation.document import Derivation, Section
from convexlin.teaching.derivation.steps import sections_of
from convexlin.validation import printable

__all__ = ["Derivation", "Section", "derive"]


def derive(problem: Problem | Any, *, numbers: bool = True) -> Derivation:
    """The primal, the Lagrangian, stationarity, the dual, the KKT conditions and the way back to ``w`` and ``b``.

    A named model is derived in its own terms, and any other in those of the conjugates ``ℓ*`` and ``R*``. A tiny named
    one (up to 8 samples, 3 features and 3 classes) is also written out and solved, in exact fractions
    where it has them. ``numbers=False`` leaves out all that depends on the data.

    A ``cvxpy.Problem`` gets its Lagrangian, dual function, dual and KKT conditions, and a test of Slater's condition.

    >>> import convexlin as cl
    >>> print(derive(cl.HardMarginSVM([[3, 3], [4, 3], [1, 1]], [1, 1, -1])).sections[-1])
    Its optimum
    -----------
    These fractions satisfy the KKT conditions exactly.
    <BLANKLINE>
               w = (1/2, 1/2)
               b = −2
               α = (1/4, 0, 1/4)
        value  1/4
    """
    if hasattr(problem, "is_dcp"):
        from convexlin.teaching.derivation.program import derive_program  # it loads CVXPY

        return derive_program(problem, numbers)
    sections = sections_of(require_problem(problem), numbers)
    # A capital ν looks like N.
    title = printable(problem.title if problem.title[0] == "ν" else problem.title[0].upper() + problem.title[1:])
    return Derivation(title + " with a kernel" * (problem.kernel is not None), sections)
