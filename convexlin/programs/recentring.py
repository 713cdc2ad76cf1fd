"""Telling an optimum of 0 from one that is small only beside the data.

Fit targets near 1e8 that differ by 1, and a poor answer looks like an exact fit, to eight digits. A solve for the step
from that answer no longer has the large numbers, and shows whether anything is left.
"""

from __future__ import annotations

import dataclasses
import functools

import numpy as np

from convexlin.linalg import largest
from convexlin.programs.attempts import attempts, outcomes
from convexlin.programs.conic import Pair
from convexlin.programs.measures import Measures
from convexlin.programs.scaling import Rescaled

_ROUNDS = 3


def recentred(measures: Measures, tol: float) -> Measures:
    """A pair with a smaller error, if the optimum may be 0 and there is one; or else the same."""
    if not measures.may_be_zero:
        return measures
    for _ in range(_ROUNDS):
        if measures.error <= max(measures.rounding, 0.0 if measures.may_be_zero else tol * measures.scale):
            break
        stepped = _stepped(measures, tol)
        if not stepped.error < measures.error / 2:
            break
        measures = stepped
    return measures


def _stepped(measures: Measures, tol: float) -> Measures:
    compiled, program, x = measures.compiled, measures.compiled.program, measures.pair.x
    origin = np.where(compiled.is_variable, x, 0.0)
    step = dataclasses.replace(program, c=program.c + program.P @ origin, b=program.b - program.A @ origin)
    _, tightened, *_ = attempts(tol)
    for _, (_, (moved, z)) in outcomes(step, [tightened], functools.partial(Rescaled, step, measures.magnitudes)):
        if np.isfinite(largest(moved) + largest(z)):
            x = origin + moved
            return Measures(compiled, Pair(compiled.with_values(x, compiled.values(x, project=True)), z))
    return measures
