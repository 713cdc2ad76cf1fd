"""Completing what a solver left: the multipliers and auxiliary values that CVXPY does not keep.

They come from a solver, and are judged like any others.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator

import numpy as np
import scipy.sparse

from convexlin.linalg import Array, largest
from convexlin.programs.attempts import attempts, outcomes
from convexlin.programs.compilation import Compiled
from convexlin.programs.conic import ConeProgram, Pair
from convexlin.programs.measures import Measures
from convexlin.programs.scaling import Rescaled

_WIDENING = 1e6  # at most, from one attempt to the next


def with_defined_columns(compiled: Compiled, x: Array) -> tuple[Array, Array]:
    """``x`` with the auxiliary values that an equality defines, such as a residual; and which columns are known."""
    program, x = compiled.program, x.copy()
    definitions = np.flatnonzero(~compiled.is_stated[: program.K.zero])
    A, b = program.A[definitions].tocsr(), program.b[definitions]
    auxiliary = A @ scipy.sparse.diags_array(1.0 - compiled.is_variable)
    auxiliary.eliminate_zeros()
    rows = np.flatnonzero(np.diff(auxiliary.indptr) == 1)
    entries = auxiliary.indptr[rows]
    columns = auxiliary.indices[entries]
    x[columns] = (b - A @ np.where(compiled.is_variable, x, 0.0))[rows] / auxiliary.data[entries]
    are_known = compiled.is_variable.copy()
    are_known[columns] = True
    return x, are_known


def completions(compiled: Compiled, pair: Pair, are_given: Array, tol: float) -> Iterator[Measures]:
    """The pair with the other rows' multipliers at their best, by one attempt after another.

    They are the multipliers of a problem in the step from ``x``: minimise the Lagrangian of the given rows, under the
    other rows. The variables may move only within a box, whose own multipliers are then what is left of the gradient.
    """
    program = compiled.program
    x, are_known = with_defined_columns(compiled, pair.x)
    start = Measures(compiled, Pair(x, pair.z))
    if are_given.all() or not (program.has_objective and np.isfinite(largest(x) + largest(pair.z))):
        yield start
        return
    scale = abs(start.primal.cost - compiled.offset)
    scale = scale if 0 < scale < np.inf else start.scale
    units = np.where(are_known, start.primal.units, _auxiliary_units(start, scale))
    radii = start.primal.units
    latest = start
    plain, tightened, in_units, *others = attempts(tol)
    for attempt in (plain, in_units, tightened, *others):
        step = _step_program(program, Pair(x, start.z), ~are_given, are_known, radii * compiled.is_variable)
        for _, outcome in outcomes(step, [attempt], functools.partial(Rescaled, step, units, scale / len(x))):
            moved, multipliers = outcome.pair
            if np.isfinite(largest(moved) + largest(multipliers)) and not outcome.hints_infeasible:
                z = pair.z.copy()
                z[~are_given] = np.delete(
                    multipliers, step.K.zero + np.arange(len(multipliers) - np.count_nonzero(~are_given))
                )
                latest = Measures(compiled, Pair(np.where(are_known, x, moved), z))
                yield latest
                if latest.error < latest.scale / 100:
                    units = np.where(are_known, units, latest.magnitudes)
                # Where the box was too narrow, a gradient that fails its check came cheaper than a tiny gap.
                is_cheap = np.abs(latest.residuals) > tol * latest.column_sizes
                radii = np.where(is_cheap, np.clip(latest.scale / latest.column_sizes, radii, _WIDENING * radii), radii)
    if latest is start:
        yield start


def _auxiliary_units(start: Measures, scale: float) -> Array:
    """The value at which a column would be the whole objective, or all the terms of a constraint."""
    compiled = start.compiled
    sizes = np.where(compiled.is_stated, start.primal.own_terms, 0.0)
    units = np.fmin(compiled.units(0 * start.pair.x, sizes), scale / np.abs(compiled.program.c))
    return np.where(units > 0, units, np.inf)


def _step_program(program: ConeProgram, pair: Pair, are_kept: Array, are_known: Array, radii: Array) -> ConeProgram:
    """The quadratic term is linearised in the known columns, so that an error in them shows at first order."""
    kept = program.restricted(are_kept)
    free = scipy.sparse.diags_array(1.0 - are_known)
    P = scipy.sparse.csc_array(free @ program.P @ free)
    c = program.c + program.P @ pair.x + program.A.T @ pair.z
    boxed = np.flatnonzero(radii)
    sides = scipy.sparse.eye_array(len(c), format="csr")[boxed]
    A, b, zero = kept.A.tocsr(), kept.b, kept.K.zero
    A = scipy.sparse.vstack([A[:zero], sides, -sides, A[zero:]], format="csc")
    b = np.concatenate([b[:zero], (radii + pair.x)[boxed], (radii - pair.x)[boxed], b[zero:]])
    return ConeProgram(P, c, A, b, dataclasses.replace(kept.K, nonneg=kept.K.nonneg + 2 * len(boxed)))
