"""Every way in which convexlin declines to answer."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray


class ConvexlinError(Exception):
    """The root of every error that convexlin raises."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Keyword-only evidence must survive the trip from a worker process.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class InvalidProblemError(ConvexlinError, ValueError):
    """Bad input. ``argument``, ``row`` and ``column`` locate it, where they apply."""

    def __init__(
        self, message: str, *, argument: str | None = None, row: int | None = None, column: int | None = None
    ) -> None:
        super().__init__(message)
        self.argument, self.row, self.column = argument, row, column


class InfeasibleConstraintsError(InvalidProblemError):
    """No ``w`` and ``b`` satisfy the side constraints, whatever the data."""


class NotSeparableError(ConvexlinError):
    """No hyperplane separates the two classes.

    ``witness`` is ``λ ≥ 0`` with ``Σλ = 1``, ``Σλᵢyᵢφ(xᵢ) = 0`` and, with an intercept, ``Σλᵢyᵢ = 0``.
    ``margin_bound`` is the widest margin that its rounding still allows. Under side constraints,
    ``prices`` are their multipliers in the witness.
    """

    def __init__(
        self,
        message: str,
        *,
        witness: NDArray[np.float64],
        margin_bound: float,
        prices: NDArray[np.float64] | None = None,
    ) -> None:
        super().__init__(message)
        self.witness, self.margin_bound, self.prices = witness, margin_bound, prices


class Direction(NamedTuple):
    """A direction in the space of coefficients."""

    w: NDArray[np.float64]
    b: Any


class SeparationError(ConvexlinError):
    """No maximum-likelihood estimate exists: the loss falls for ever along ``witness = (w, b)``.

    ``kind`` is ``"complete"`` when that direction helps every sample and ``"quasi"`` when it leaves some as
    they are. ``infinite`` lists the columns whose coefficients it sends to infinity.
    """

    def __init__(
        self, message: str, *, witness: Direction, kind: Literal["complete", "quasi"], infinite: tuple[int, ...]
    ) -> None:
        super().__init__(message)
        self.witness, self.kind, self.infinite = witness, kind, infinite


class NotConvexError(ConvexlinError):
    """The kernel matrix is indefinite: ``witness`` is ``v`` with ``vᵀKv = value < 0``."""

    def __init__(self, message: str, *, witness: NDArray[np.float64], value: float) -> None:
        super().__init__(message)
        self.witness, self.value = witness, value


class InfeasibleError(ConvexlinError):
    """No point satisfies the constraints of a CVXPY problem.

    ``witness`` has Farkas multipliers, one entry for each of ``problem.constraints``, shaped and signed as its
    ``dual_value`` is. The constraints, weighted by them, add up to one that no point can meet.
    """

    def __init__(self, message: str, *, witness: tuple[Any, ...]) -> None:
        super().__init__(message)
        self.witness = witness


class UnboundedError(ConvexlinError):
    """The objective of a CVXPY problem improves without end.

    ``witness`` is the ray along which it does, and ``point`` the feasible point from which the ray starts. Each maps
    the problem's variables to arrays.
    """

    def __init__(self, message: str, *, witness: dict[Any, Any], point: dict[Any, Any]) -> None:
        super().__init__(message)
        self.witness, self.point = witness, point


class NotCertifiedError(ConvexlinError):
    """No answer could be certified. ``solution`` is the best one found, or ``None``."""

    def __init__(self, message: str, *, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution


class WeakDualityError(NotCertifiedError):
    """A dual value lies above the primal one, which only a wrong conjugate or an indefinite kernel can cause."""


class CertificateError(ConvexlinError, AssertionError):
    """``require`` was called on a certificate or an audit that fails."""
