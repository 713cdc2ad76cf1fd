"""Kernels: inner products ``k(x, z) = φ(x)ᵀφ(z)`` in a feature space that is never built.

>>> Polynomial(degree=2, gamma=1, coef0=1)([[1, 1]], [[1, 1], [1, -1]]).tolist()
[[9.0, 1.0]]
"""

from __future__ import annotations

import math
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from convexlin.errors import InvalidProblemError
from convexlin.linalg import Array
from convexlin.validation import as_number, as_rows

if TYPE_CHECKING:
    from convexlin.data.rows import Rows

__all__ = ["RBF", "Function", "Kernel", "Laplacian", "Linear", "Polynomial", "Precomputed", "Sigmoid"]


@dataclass(frozen=True)
class Kernel(ABC):
    """The base of all kernels. Calling one on two matrices gives its value for every pair of rows."""

    #: Whether only the difference ``x − z`` matters. Such kernels here separate any distinct points.
    radial: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for name, positive in (("gamma", True), ("coef0", False)):
            if hasattr(self, name):
                value = as_number(getattr(self, name), name, above=0 if positive else -math.inf)
                object.__setattr__(self, name, value)

    @property
    def known_psd(self) -> bool:
        """Whether every Gram matrix is positive semidefinite, so that none needs checking."""
        return True

    @abstractmethod
    def block(self, A: Rows, B: Rows) -> Array:
        """The kernel between the rows of two validated matrices."""

    def __call__(self, A: Any, B: Any) -> Array:
        left = as_rows(A, "A")
        return self.block(left, as_rows(B, "B", width=left.d))


@dataclass(frozen=True)
class Linear(Kernel):
    """``xᵀz``: the same as no kernel."""

    def block(self, A: Rows, B: Rows) -> Array:
        return A.products(B)


@dataclass(frozen=True)
class Polynomial(Kernel):
    """``(gamma·xᵀz + coef0)^degree``."""

    degree: int = 3
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.degree, numbers.Real) or not self.degree >= 1 or self.degree % 1 != 0:
            message = f"degree must be a whole number of at least 1, not {self.degree!r}."
            raise InvalidProblemError(message, argument="degree")
        object.__setattr__(self, "degree", int(self.degree))

    @property
    def known_psd(self) -> bool:
        return self.coef0 >= 0

    def block(self, A: Rows, B: Rows) -> Array:
        base = A.products(B)
        base *= self.gamma
        base += self.coef0
        power = base.copy()
        for bit in f"{self.degree:b}"[1:]:  # repeated squaring, far quicker than a general power
            power *= power
            if bit == "1":
                power *= base
        return power


@dataclass(frozen=True)
class RBF(Kernel):
    """``exp(−gamma·‖x − z‖²)``."""

    gamma: float = 1.0
    radial = True

    def block(self, A: Rows, B: Rows) -> Array:
        from convexlin.data import distances

        values = A.products(B)
        distances.gaussian(A.data, B.data, A.squares, B.squares, self.gamma, values)
        return values


@dataclass(frozen=True)
class Laplacian(Kernel):
    """``exp(−gamma·‖x − z‖₁)``."""

    gamma: float = 1.0
    radial = True

    def block(self, A: Rows, B: Rows) -> Array:
        from convexlin.data import distances

        values = np.zeros((A.n, B.n))
        if A.stored < A.n * A.d / 50:
            distances.laplacian_by_pairs(A.data, B.data, self.gamma, values)
        else:
            distances.laplacian(A.dense(), B.dense_transposed, self.gamma, values)
        return values


@dataclass(frozen=True)
class Sigmoid(Kernel):
    """``tanh(gamma·xᵀz + coef0)``. It is indefinite on most data, and then refused."""

    gamma: float = 1.0
    coef0: float = 0.0

    @property
    def known_psd(self) -> bool:
        return False

    def block(self, A: Rows, B: Rows) -> Array:
        values: Array = np.tanh(self.gamma * A.products(B) + self.coef0)
        return values


@dataclass(frozen=True)
class _Supplied(Kernel):
    assume_psd: bool = field(default=False, kw_only=True)

    @property
    def known_psd(self) -> bool:
        return self.assume_psd


@dataclass(frozen=True)
class Precomputed(_Supplied):
    """``X`` is the Gram matrix. To predict, pass the kernel between the new rows and all training rows.

    ``assume_psd=True`` skips the check for convexity; the certificate then rests on that assumption.
    """

    def block(self, A: Rows, B: Rows) -> Array:
        raise InvalidProblemError("A precomputed kernel has no formula to evaluate.", argument="kernel")


@dataclass(frozen=True)
class Function(_Supplied):
    """A function of two matrices that returns the kernel for every pair of their rows.

    A bare function given as ``kernel`` is wrapped in this. ``assume_psd`` is as for ``Precomputed``.
    """

    function: Callable[[Any, Any], Any]

    def evaluate(self, A: Rows, B: Rows) -> Array:
        """The function's values, in the precision in which it gave them."""
        values = self.function(A.matrix.copy(), B.matrix.copy())
        values = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        if values.shape != (A.n, B.n):
            message = f"kernel returned shape {values.shape} for {A.n} and {B.n} rows; expected {(A.n, B.n)}."
            raise InvalidProblemError(message, argument="kernel")
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise InvalidProblemError("kernel returned a value that is not a finite number.", argument="kernel")
        return values

    def block(self, A: Rows, B: Rows) -> Array:
        return np.array(self.evaluate(A, B), dtype=np.float64, order="C")


def as_kernel(kernel: Any) -> Kernel | None:
    """The kernel that a user's argument means; ``None`` for the linear one."""
    if kernel is None or isinstance(kernel, Linear):
        return None
    if isinstance(kernel, Kernel):
        return kernel
    if callable(kernel) and not isinstance(kernel, type):
        return Function(kernel)
    message = f"kernel must be one from convexlin.kernels, such as RBF(gamma=1), or a function; got {kernel!r}."
    raise InvalidProblemError(message, argument="kernel")
