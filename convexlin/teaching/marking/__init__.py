"""Marking homework: one answer with ``grade``, or a student's own solver with ``grade_solver``."""

from convexlin.teaching.marking.grading import Grade, grade
from convexlin.teaching.marking.trials import SolverGrade, grade_solver

__all__ = ["Grade", "SolverGrade", "grade", "grade_solver"]
