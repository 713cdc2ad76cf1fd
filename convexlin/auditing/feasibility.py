"""Which constraint a claim breaks most, measured so that no column's units matter."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from convexlin.adapters.claims import Claim
from convexlin.auditing.coefficients import InFeatureSpace, Standardised
from convexlin.linalg import by_row, largest

_LEAST_MARGIN = 0.99  # of a hard margin; scaling w and b mends a smaller shortfall, and changes no prediction


class Breach(NamedTuple):
    """``size`` is how far the scores must move to mend it."""

    size: float
    description: str


def worst_breach(claim: Claim, space: Standardised | InFeatureSpace) -> Breach:
    """Its size is 0 for a feasible claim."""
    return max([Breach(0.0, ""), *_breaches(claim, space)], key=lambda breach: breach.size)


def _breaches(claim: Claim, space: Standardised | InFeatureSpace) -> Iterator[Breach]:
    problem, w = claim.task.problem, claim.w
    if not problem.intercept:
        yield Breach(largest(np.ravel(claim.b)), "b is not 0, in a problem without an intercept")
    if problem.loss.hard:
        margins = problem.target * claim.scores
        if margins[row := margins.argmin()] < _LEAST_MARGIN:
            place = claim.task.kept[row]
            yield Breach(1 - margins[row], f"row {place} has the margin {margins[row]:.6g}, where 1 is required")
    if not isinstance(space, Standardised):
        return
    if problem.bounds is not None:
        nearest = problem.bounds.clip(w)
        sizes = np.abs(w - nearest) * by_row(space.units, w)
        at = np.unravel_index(sizes.argmax(), w.shape)
        name = problem.column_name(int(at[0]))
        yield Breach(sizes[at], f"the coefficient of {name} is {w[at]:.8g}, past its bound of {nearest[at]:.8g}")
    if (constraints := problem.constraints) is not None:
        slack = constraints.slack(np.concatenate([w, [claim.b]]))
        excess = np.where(constraints.equal, np.abs(slack), -slack)
        sizes = space.distances(constraints.G, excess)
        row = sizes.argmax()
        number = np.searchsorted(np.cumsum([math.prod(shape) for shape in constraints.shapes]), row, side="right")
        yield Breach(sizes[row], f"side constraint {number} (counted from 0) is broken by {excess[row]:.3g}")
