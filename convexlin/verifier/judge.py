"""Residuals become checks."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from convexlin.linalg import EPS, TINY, Array
from convexlin.verifier.certificate import LARGEST_FLOOR, Check

#: The rounding error of a sum, relative to the sum of its terms' magnitudes.
NOISE = 2 * EPS
_NAMED = 5  # places


class Judge(NamedTuple):
    """``kept`` gives each sample's row in the user's data."""

    tol: float
    kept: Array

    def __call__(
        self,
        residuals: Any,
        complaint: str,
        *,
        floor: float = 0.0,
        of: str | None = None,
        per: float = 1.0,
        unit: float = 1.0,
    ) -> Check:
        """Compare ``residuals/per`` with ``tol·unit``. ``of`` says what an array of residuals runs over."""
        residual = float(residuals if of is None else residuals.max(initial=0.0)) / per
        floor = float(floor)
        tolerance = max(self.tol * unit, floor, TINY)
        if math.isnan(residual + floor):
            complaint = "a value is not a finite number"
        elif residual <= tolerance:
            if floor <= max(LARGEST_FLOOR, self.tol):
                return Check(True, residual, tolerance, floor)
            return Check(False, residual, tolerance, floor, (), f"float64 rounding alone can cost {floor:.1e}")
        if of is None:
            return Check(False, residual, tolerance, floor, (), complaint)
        each = np.nan_to_num(residuals.reshape(len(residuals), -1).max(axis=1) / per, nan=np.inf)
        broken = np.flatnonzero(each > tolerance)
        worst = broken[np.argsort(-each[broken], kind="stable")[:_NAMED]]
        places = tuple(map(int, self.kept[worst] if of == "sample" else worst))
        if places:
            complaint += f", at {of}{'s' if len(places) > 1 else ''} {', '.join(map(str, places))}"
        if len(broken) > _NAMED:
            complaint += f" and {len(broken) - _NAMED} more"
        return Check(False, residual, tolerance, floor, places if of == "sample" else (), complaint)


def worst_of(*checks: Check) -> Check:
    """The check that fails, or comes nearest to failing."""
    return max(checks, key=lambda check: (not check.ok, check.residual / check.tolerance))
