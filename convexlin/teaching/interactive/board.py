"""What the playground holds, and what solving it gives. Nothing here draws."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from convexlin.api import solve
from convexlin.errors import ConvexlinError, NotCertifiedError
from convexlin.kernels import RBF, Kernel, Laplacian, Linear, Polynomial
from convexlin.linalg import Array
from convexlin.model import HardMarginSVM, LeastSquares, Logistic, Perceptron, Problem, SoftMarginSVM
from convexlin.solution import Solution
from convexlin.teaching.interactive.examples import example

KERNELS: dict[str, Callable[[float], Kernel]] = {
    "linear": lambda gamma: Linear(),
    "quadratic": lambda gamma: Polynomial(2, gamma),
    "cubic": lambda gamma: Polynomial(3, gamma),
    "RBF": RBF,
    "Laplacian": Laplacian,
}


class Model(NamedTuple):
    """How to state a problem from ``X``, ``y``, ``C`` and a kernel, and which of the last two it uses."""

    build: Callable[[Array, Array, float, Kernel], Problem]
    uses_C: bool
    uses_kernel: bool


MODELS = {
    "soft margin": Model(lambda X, y, C, k: SoftMarginSVM(X, y, C=C, kernel=k), True, True),
    "squared hinge": Model(lambda X, y, C, k: SoftMarginSVM(X, y, C=C, kernel=k, loss="squared_hinge"), True, True),
    "hard margin": Model(lambda X, y, C, k: HardMarginSVM(X, y, kernel=k), False, True),
    "perceptron": Model(lambda X, y, C, k: Perceptron(X, y, kernel=k), False, True),
    "logistic": Model(lambda X, y, C, k: Logistic(X, y), False, False),
    "logistic, penalised": Model(lambda X, y, C, k: Logistic(X, y, l2=1 / (C * len(y))), True, False),
    "least squares": Model(lambda X, y, C, k: LeastSquares(X, y), False, False),
}


@dataclass(frozen=True)
class Outcome:
    """A solution, an error, or both if the solution is not certified. Neither while a class is empty."""

    solution: Solution | None = None
    error: ConvexlinError | None = None


@dataclass(eq=False)
class Board:
    """Points ``X`` with signs ``y``, and the settings of the controls."""

    X: Array
    y: Array
    model: str
    kernel: str
    C: float
    gamma: float

    @property
    def uses_kernel(self) -> bool:
        """Whether the chosen model takes a kernel."""
        return MODELS[self.model].uses_kernel

    @property
    def route(self) -> tuple[str, str]:
        """Boards that agree in this run the same compiled code."""
        return self.model, self.kernel if self.uses_kernel else "linear"

    def add(self, point: Array, sign: int) -> None:
        """Add a point of the class ``sign``, which is +1 or −1."""
        self.X, self.y = np.vstack([self.X, point]), np.append(self.y, sign)

    def remove(self, row: int) -> None:
        """Remove a point."""
        self.X, self.y = np.delete(self.X, row, axis=0), np.delete(self.y, row)

    def solve(self, seconds: float | None = None) -> Outcome:
        """Solve within so many seconds. An error becomes part of the outcome."""
        if len(np.unique(self.y)) < 2:
            return Outcome()
        try:
            problem = MODELS[self.model].build(self.X, self.y, self.C, KERNELS[self.kernel](self.gamma))
            return Outcome(solve(problem, time_limit=seconds))
        except ConvexlinError as error:
            return Outcome(error.solution if isinstance(error, NotCertifiedError) else None, error)

    def rehearse(self) -> None:
        """Meet a solution and a witness once, so that Numba compiles now and not in the middle of a drag."""
        apart, overlap = example("apart", 100), example("overlap", 100)
        coincident = np.vstack([overlap[0], overlap[0][:1]]), np.append(overlap[1], -overlap[1][0])
        for X, y in (apart, overlap, coincident):
            outcome = dataclasses.replace(self, X=X, y=y, C=1.0, gamma=1.0).solve()
            if outcome.solution is not None:
                outcome.solution.decision_function(X)
