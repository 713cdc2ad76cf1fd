"""The verdict on the values that a problem holds, whoever put them there."""

from __future__ import annotations

import dataclasses
import itertools
import math

import numpy as np

from convexlin.cvxpy_lock import alone_and_quiet
from convexlin.linalg import Array
from convexlin.programs import layout
from convexlin.programs.admission import quoted
from convexlin.programs.attainment import STRAINED, with_attainment
from convexlin.programs.compilation import Compiled
from convexlin.programs.conic import Pair
from convexlin.programs.evaluation import dense
from convexlin.programs.measures import Measures
from convexlin.programs.multipliers import completions, with_defined_columns
from convexlin.programs.recentring import recentred
from convexlin.programs.search import Candidate, Search
from convexlin.programs.slater import slater
from convexlin.programs.verdict import ProgramCertificate, certificate_of
from convexlin.validation import refuse

#: If two sets of derived multipliers both miss the tolerance by this factor, no third is tried.
_BEYOND_DOUBT = 100.0


def verdict_on_held_values(compiled: Compiled, tol: float) -> ProgramCertificate:
    pair, are_given = _held_pair(compiled)
    given, derived = _provenance(compiled, are_given)
    best = None
    for measures in completions(compiled, pair, are_given, tol):
        candidate = Candidate("", measures, certificate_of(measures, tol, given, derived))
        if (
            candidate.certificate.ok
            and (closer := recentred(measures, tol)).scale < measures.scale
            and not closer.may_be_zero
        ):
            measures = _in_the_light_of(closer, measures, are_given)
            candidate = Candidate("", measures, certificate_of(measures, tol, given, derived))
        if candidate.certificate.ok:
            return with_attainment(candidate, lambda: slater(compiled.problem)).certificate
        is_repeated = best is not None and math.isclose(candidate.shortfall, best.shortfall, rel_tol=0.1)
        best = min(best or candidate, candidate, key=lambda candidate: candidate.shortfall)
        if (is_repeated and best.shortfall > _BEYOND_DOUBT) or not best.certificate.checks["primal_feasibility"].ok:
            break  # the fault lies in what was given
    assert best is not None
    if are_given.any() or not compiled.program.has_objective:
        return best.certificate
    return _against_optimum(best.certificate, compiled)


def _in_the_light_of(closer: Measures, held: Measures, are_given: Array) -> Measures:
    """The held pair against the optimum's true size, with the better pair's values for what is derived if they help."""
    compiled = held.compiled
    x, are_known = with_defined_columns(compiled, held.pair.x)
    mixed = Pair(np.where(are_known, x, closer.pair.x), np.where(are_given, held.pair.z, closer.pair.z))
    return min((Measures(compiled, pair, closer.scale) for pair in (held.pair, mixed)), key=lambda one: one.error)


def _against_optimum(certificate: ProgramCertificate, compiled: Compiled) -> ProgramCertificate:
    """Where no multiplier is given, the optimal ones make the gap the point's true suboptimality."""
    for candidate in itertools.islice(Search(compiled, certificate.tol), 3):
        if (best := candidate.certificate).ok and candidate.measures.strain <= STRAINED:
            gap = abs(certificate.primal_value - best.dual_value)
            relative_gap = gap / candidate.measures.scale
            return dataclasses.replace(
                certificate, dual_value=best.dual_value, gap=gap, relative_gap=relative_gap, is_bound=best.is_bound
            )
    return certificate


def _held_pair(compiled: Compiled) -> tuple[Pair, Array]:
    """What the problem holds, and the rows whose multipliers are among it."""
    with alone_and_quiet():
        values = {variable: variable.value for variable in compiled.columns}
    for variable, value in values.items():
        if value is None:
            raise refuse("problem", f"has no value for the variable {quoted(variable)}; solve it first, or set one")
    x = compiled.with_values(np.zeros(len(compiled.program.c)), {v.id: dense(value) for v, value in values.items()})
    z, are_given = np.zeros(len(compiled.program.b)), np.zeros(len(compiled.program.b), bool)
    if compiled.program.has_objective:  # or else 0 is the best multiplier, whatever a solver left
        for k, rows in compiled.rows.items():
            if (points := layout.multipliers(compiled.constraints[k])) is not None:
                z[rows], are_given[rows] = points.ravel(), True
    return Pair(x, z), are_given


def _provenance(compiled: Compiled, are_given: Array) -> tuple[tuple[str, ...], tuple[str, ...]]:
    missing = [k for k, rows in compiled.rows.items() if not are_given[rows].all()]
    given = ["the variables"]
    derived = []
    if len(missing) < len(compiled.rows):
        given.append("the other constraints' multipliers" if missing else "the constraints' multipliers")
        derived += [f"the multiplier of constraint {k}" for k in missing]
    elif missing:
        derived.append("the constraints' multipliers")
    if not compiled.is_variable.all():
        derived.append("the multipliers of the atoms")
    derived += [f"the multipliers of the attributes of {quoted(v)}" for v in compiled.columns if v.domain]
    return tuple(given), tuple(derived)
