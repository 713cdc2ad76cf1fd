"""Three classic algorithms as generators of steps. They are written to be read; ``convexlin.solve`` is the fast way."""

from convexlin.teaching.algorithms.gradient_descent import GradientStep, gradient_descent_steps
from convexlin.teaching.algorithms.perceptron import PerceptronStep, perceptron_steps
from convexlin.teaching.algorithms.smo import SMOStep, smo_steps
from convexlin.teaching.algorithms.steps import Step

__all__ = [
    "GradientStep",
    "PerceptronStep",
    "SMOStep",
    "Step",
    "gradient_descent_steps",
    "perceptron_steps",
    "smo_steps",
]
