"""The penalty's part of optimality, ``Xᵀθ ∈ ∂R(w)``: what its two ways of being checked have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

from convexlin.linalg import Array
from convexlin.verifier.certificate import Check
from convexlin.verifier.pair import Bound


class Duality(NamedTuple):
    """The primal value and the best bound on it. ``size`` is what their gap is judged against."""

    primal: float
    bound: Bound
    size: float
    #: A modulus of strong convexity in ``w``, or 0.
    convexity: float = 0.0
    #: Whether the problem was shown to have an optimum.
    exists: bool = True
    #: The rank of the free columns, if it is less than their number.
    rank: int | None = None


class Coefficients(ABC):
    #: ``R(w)``.
    value: float
    #: What each entry of ``X̃ᵀθ`` is judged against.
    scale: Array
    #: The size of a multiplier that matters.
    theta_scale: float
    #: How far apart the scores can be, if that is less than their unit.
    crowding: float = 1.0
    #: The multipliers of the bounds on ``w``.
    bound_prices: Array | None = None

    @abstractmethod
    def stationarity(self) -> Check:
        """The Lagrangian's gradient in ``w`` is 0."""

    @abstractmethod
    def duality(self, stationary: bool) -> Duality:
        """Bound the optimum. A pair that is not ``stationary`` fails anyway, and is worth less effort."""

    def domain(self) -> list[Check]:
        """``Xᵀθ`` is where the penalty's conjugate is finite."""
        return []

    def recovery(self) -> dict[str, Check]:
        """Further checks, by name."""
        return {}
