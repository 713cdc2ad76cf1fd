"""The dual of each model in CVXPY, one page to a file, each under its derivation."""

from convexlin.formulation import Formulation
from convexlin.model import Problem

__all__ = ["formulate"]


def formulate(problem: Problem) -> Formulation:
    """The problem's dual, ready to solve."""
    return Formulation(problem, "dual")
