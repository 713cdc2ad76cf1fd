"""What a loss states.

Every method works sample by sample, on arrays of targets ``y``, scores ``f`` and slopes ``g``. A slope is the dual
variable of one sample: with the sample's share ``p`` of the weight, its multiplier is ``θ = −p·g``.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from convexlin.linalg import TINY, Array
from convexlin.linalg.curvature import Curvature
from convexlin.losses.links import IDENTITY, Link

#: A CVXPY expression, and one with the constraints under which it holds. CVXPY is imported only to write them.
Expression = Any
Constrained = tuple[Expression, list[Any]]


class Loss(ABC):
    """A convex function ``ℓ(y, f)`` of the score, bounded below. Subclass ``SmoothLoss`` or ``PiecewiseLoss``."""

    #: What ``predict`` makes of a score.
    link: ClassVar[Link] = IDENTITY
    #: How many classes ``y`` may have, or 0 if it holds numbers. Two classes arrive as −1 and +1.
    most_classes: ClassVar[float] = 0
    #: The targets that ``accepts`` lets through, in words.
    targets: ClassVar[str] = "numbers"
    #: Whether the loss is the squared error, whose fit is one linear system.
    quadratic: ClassVar[bool] = False
    #: Whether the slope never stops rising. Such a loss may fall for ever without reaching its infimum.
    strictly_convex: ClassVar[bool] = True
    #: Whether the loss is a constraint, which is met or not.
    hard: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return type(self).__name__

    def accepts(self, y: Array) -> Array:
        """Whether each target is a possible one."""
        return np.ones(len(y), bool)

    @abstractmethod
    def value(self, y: Array, f: Array) -> Array:
        """``ℓ(y, f)``."""

    def slopes(self, y: Array) -> tuple[Any, Any]:
        """The infimum and the supremum of the slope, between which the conjugate is finite.

        They also say what the loss does far away: it does not rise in a direction whose end is 0.
        """
        return -np.inf, np.inf

    def clip(self, y: Array, g: Array) -> Array:
        """A nearby slope at which the conjugate is finite."""
        lowest, highest = self.slopes(y)
        return np.asarray(np.minimum(np.maximum(g, lowest), highest))

    @abstractmethod
    def conjugate(self, y: Array, g: Array) -> Array:
        """``ℓ*(y, g)``, the supremum of ``g·f − ℓ(y, f)``, for ``g`` within ``slopes``."""

    @abstractmethod
    def primal_form(self, y: Array, f: Expression) -> Constrained:
        """``value`` in CVXPY."""

    @abstractmethod
    def dual_form(self, y: Array, g: Expression) -> Constrained:
        """``conjugate`` in CVXPY."""

    def dual_form_at(self, y: Array, f: Array, g: Array) -> tuple[dict[str, Array], list[Array]]:
        """Where ``g`` is the slope at ``f``: the variables that ``dual_form`` adds, and its constraints' multipliers.

        The variables go by name. The multipliers are those of maximising ``g·f − ℓ*(y, g)``, one for each sample.
        """
        return {}, []

    def in_units(self, unit: float) -> tuple[Loss, float] | None:
        """A loss and a factor whose product is this loss, once targets and predictions are divided by ``unit``.

        It lets CVXPY see data of ordinary size. Only a loss of the residual alone, or one with the log link, can say.
        """
        return None


class SmoothLoss(Loss):
    """A loss with two derivatives. Written as NumPy arithmetic, they are compiled into the passes over ``X``."""

    @abstractmethod
    def derivative(self, y: Array, f: Array) -> Array:
        """``ℓ′(y, f)``, the slope."""

    @abstractmethod
    def curvature(self, y: Array, f: Array) -> Array:
        """``ℓ″(y, f)``."""

    def hessian(self, y: Array, f: Array) -> Curvature:
        """All second derivatives, which are more than ``curvature`` only if a sample has several scores."""
        return Curvature(self.curvature(y, f))


def x_log_x(x: Array) -> Array:
    """``x·log x``, which is 0 at 0."""
    return np.asarray(x * np.log(np.maximum(x, TINY)))


def x_log1p(x: Array, t: Array) -> Array:
    """``x·log(1 + t)``, for an ``x`` that vanishes with ``1 + t``."""
    return np.asarray(x * np.log1p(np.maximum(t, 2.0**-53 - 1)))


def coin_entropy(p: Array) -> Array:
    """``−p·log p − (1 − p)·log(1 − p)``, accurate for a tiny ``p``."""
    return np.asarray(-x_log_x(p) - x_log1p(1 - p, -p))
