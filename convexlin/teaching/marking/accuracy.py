"""How close an answer must be, and whether that is close enough to tell a right one from a wrong one."""

from __future__ import annotations

import numbers
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from convexlin.linalg import Array, largest
from convexlin.solution import Solution
from convexlin.teaching.marking.answers import Part, alpha_unit
from convexlin.validation import as_flag, as_tolerance, refuse

_HALF_A_UNIT = 0.55  # and a little more, since a solver's own error can tip a value that is near a tie
_NEGLIGIBLE = 1e-9  # of a score's unit: a true 0 may have come out as 1e-17
_LEADING_EFFECT = 0.25  # of the largest effect that any column has on the scores


@dataclass(frozen=True)
class Accuracy:
    """So many decimal places or significant figures; with ``digits=None``, a certificate at ``tol``."""

    digits: int | None
    significant: bool
    tol: float

    def __post_init__(self) -> None:
        as_tolerance(self.tol)
        least = int(as_flag(self.significant, "significant"))
        whole = isinstance(self.digits, numbers.Integral) and not isinstance(self.digits, bool)
        if (self.digits is not None or least) and not (whole and least <= (self.digits or 0) <= 17):
            raise refuse("digits", f"must be a whole number from {least} to 17, not {self.digits!r}")

    def part(self, value: Array) -> Part:
        """The numbers, with the leeway that their rounding gives them."""
        if self.digits is None:
            return Part(value, np.zeros_like(value))
        leading = _decade(value) * 10 if self.significant else np.ones_like(value)
        return Part(value, _HALF_A_UNIT * leading * 10.0**-self.digits)

    def narrowed(self, part: Part) -> Part:
        """Just what rounds to ``part``. Significant figures are finer below a power of ten: 0.95 is not 1.0."""
        if not self.significant:
            return part
        size = np.abs(part.value)
        low = np.maximum(size - part.leeway, _decade(size) - part.leeway / 10)
        high = size + part.leeway
        return Part(np.sign(part.value) * (low + high) / 2, (high - low) / 2)

    def too_coarse_for(self, optimum: Solution, names: Iterable[str]) -> str | None:
        """The first of the parts ``names`` in which these decimal places cannot tell what matters from 0."""
        if self.digits is None or self.significant:
            return None
        leeway = _HALF_A_UNIT * 10.0**-self.digits
        return next((name for name in names if _smallest_that_matters(optimum, name) <= leeway), None)


def _decade(value: Array) -> Array:
    """The greatest power of ten that does not exceed each magnitude, and 0 for 0."""
    with np.errstate(divide="ignore"):
        return np.asarray(10.0 ** np.floor(np.log10(np.abs(value))))


def _smallest_that_matters(optimum: Solution, name: str) -> float:
    """The largest multiplier, or the smallest coefficient among the columns that lead the scores."""
    problem = optimum.problem
    unit = problem.risk.unit
    if name == "alpha":
        size = largest(optimum.alpha)
        is_exact_fit = size <= _NEGLIGIBLE * alpha_unit(problem)
        return np.inf if is_exact_fit else size
    if name == "b":
        return np.inf
    sizes = np.abs(np.asarray(optimum.w)).reshape(problem.n_features, -1).max(axis=1)
    effects = sizes * problem.column_sizes[:-1]
    leading = effects > max(_LEADING_EFFECT * effects.max(), _NEGLIGIBLE * unit)
    return float(sizes[leading].min(initial=np.inf))
