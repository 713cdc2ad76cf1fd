"""What is asked: validated data, a loss, a penalty and constraints, frozen together."""

from convexlin.model.constraints import SideConstraints
from convexlin.model.model import Model, Problem, require_problem
from convexlin.model.nu import NuSVM, OneClassSVM
from convexlin.model.presets import (
    SVR,
    HardMarginSVM,
    Huber,
    LeastSquares,
    Logistic,
    Perceptron,
    Poisson,
    Quantile,
    SoftMarginSVM,
    Softmax,
)
from convexlin.model.training_set import Point

__all__ = [
    "SVR",
    "HardMarginSVM",
    "Huber",
    "LeastSquares",
    "Logistic",
    "Model",
    "NuSVM",
    "OneClassSVM",
    "Perceptron",
    "Point",
    "Poisson",
    "Problem",
    "Quantile",
    "SideConstraints",
    "SoftMarginSVM",
    "Softmax",
    "require_problem",
]
