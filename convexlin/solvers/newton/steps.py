"""What every kind of Newton step is asked for."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from convexlin.linalg import Array
from convexlin.model import Model
from convexlin.model.risk import SmoothRisk
from convexlin.solvers.workspace import Workspace


class Steps(ABC):
    """A rule for Newton steps towards a relative gradient of ``goal``. A goal of 0 asks for all possible care."""

    name: ClassVar[str]
    #: Whether a step takes long even among few coefficients.
    is_costly: ClassVar[bool] = False
    #: How many times its own length a step may be taken.
    longest = 1.0
    prices: Array | None = None

    def __init__(self, problem: Model, goal: float, workspace: Workspace) -> None:
        assert isinstance(problem.risk, SmoothRisk)
        self.problem, self.risk, self.workspace = problem, problem.risk, workspace
        self.goal = goal
        self.careful = not goal

    @abstractmethod
    def step(self, z: Array, rhs: Array, scores: Array, error: float) -> Array:
        """The step from ``z``, where the loss and the ridge have the gradient ``−rhs``, a relative ``error`` from 0."""

    def normal(self) -> Any:
        """``Gᵀμ``, the part of ``X̃ᵀθ`` that the side constraints take up."""
        return 0.0

    def tidy(self, z: Array) -> Array:
        """The conventional one among the coefficients that are as good as ``z``: softmax's sum to 0 where they may."""
        problem = self.problem
        if z.ndim == 2 and problem.constraints is None:
            shiftable = np.append(self.unbounded & np.ravel(problem.penalty.radii == 0), True)
            z[shiftable] -= z[shiftable].mean(axis=1, keepdims=True)
        return z

    @property
    def unbounded(self) -> Array:
        """Whether each column is without bounds."""
        bounds = self.problem.bounds
        return np.ones(self.problem.rows.d, bool) if bounds is None else np.isinf(bounds).all(axis=0).ravel()
