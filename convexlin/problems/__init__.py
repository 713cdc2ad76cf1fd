"""What is asked: validated data, with each model's objective and its conjugate in NumPy."""

from convexlin.problems.base import Point, Problem
from convexlin.problems.constraints import SideConstraints
from convexlin.problems.models import (
    HardMarginSVM,
    LeastSquares,
    Logistic,
    MarginProblem,
    Perceptron,
    Regression,
    SoftMarginSVM,
    Softmax,
)

__all__ = [
    "HardMarginSVM",
    "LeastSquares",
    "Logistic",
    "MarginProblem",
    "Perceptron",
    "Point",
    "Problem",
    "Regression",
    "SideConstraints",
    "SoftMarginSVM",
    "Softmax",
]
