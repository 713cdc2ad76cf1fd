"""What is asked: validated data, a loss, a penalty and constraints, frozen together."""

from convexlin.model.constraints import SideConstraints
from convexlin.model.model import Model, Problem, require_problem
from convexlin.model.presets import HardMarginSVM, LeastSquares, Logistic, Perceptron, SoftMarginSVM, Softmax
from convexlin.model.training_set import Point

__all__ = [
    "HardMarginSVM",
    "LeastSquares",
    "Logistic",
    "Model",
    "Perceptron",
    "Point",
    "Problem",
    "SideConstraints",
    "SoftMarginSVM",
    "Softmax",
    "require_problem",
]
