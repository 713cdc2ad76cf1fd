"""A problem and a complete primal-dual pair become a certificate; a witness is accepted or rejected.

Everything is recomputed from the data. Nothing here trusts a solver, or runs one.
"""

from __future__ import annotations

import numpy as np

from convexlin.problems import MarginProblem, Point, Problem, Regression
from convexlin.verifier.certificate import Certificate, Check
from convexlin.verifier.convexity import require_convex
from convexlin.verifier.margins import MarginPair
from convexlin.verifier.pair import Pair
from convexlin.verifier.regression import RegressionPair

__all__ = ["Certificate", "Check", "MarginPair", "Pair", "examine", "require_convex"]


def examine(problem: Problem, point: Point, tol: float, derived: tuple[str, ...] = ()) -> Pair:
    """Check a pair. ``derived`` names its parts that were computed from the others rather than given."""
    require_convex(problem)
    with np.errstate(all="ignore"):  # NaN and overflow in the given numbers must fail checks, not warn
        if isinstance(problem, MarginProblem):
            return MarginPair(problem, point, tol, derived)
        assert isinstance(problem, Regression)
        return RegressionPair(problem, point, tol, derived)
