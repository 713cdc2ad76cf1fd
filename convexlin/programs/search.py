"""Candidates for the optimum of a compiled problem, each with its verdict, and witnesses that it has none."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from convexlin import watch
from convexlin.linalg import Array, largest
from convexlin.programs import witnesses
from convexlin.programs.attempts import attempts, outcomes
from convexlin.programs.compilation import Compiled
from convexlin.programs.conic import Pair
from convexlin.programs.measures import Measures
from convexlin.programs.point import Primal
from convexlin.programs.polish import polished
from convexlin.programs.recentring import recentred
from convexlin.programs.scaling import Rescaled
from convexlin.programs.verdict import ProgramCertificate, certificate_of


class Candidate(NamedTuple):
    solver: str
    measures: Measures
    certificate: ProgramCertificate

    @property
    def shortfall(self) -> float:
        """The most by which a check exceeds its tolerance, as a factor."""
        ratios = [check.residual / check.tolerance for check in self.certificate.checks.values()]
        return float(np.nan_to_num(np.max(ratios), nan=np.inf, posinf=np.inf))


class Search:
    """``best`` is the candidate nearest to a certificate so far. ``trace`` says what came of each attempt.

    The search ends early with ``farkas`` multipliers or a ``ray``, once either has passed its check.
    """

    def __init__(self, compiled: Compiled, tol: float) -> None:
        self.compiled, self._tol = compiled, tol
        self.best: Candidate | None = None
        self.farkas: Array | None = None
        self.ray: Array | None = None
        self.trace: list[str] = []
        self._nearest: Measures | None = None
        self._feasible: Primal | None = None

    def __iter__(self) -> Iterator[Candidate]:
        program = self.compiled.program
        for solver, outcome in outcomes(program, attempts(self._tol), self._rescaled):
            if outcome.hints_infeasible or outcome.hints_unbounded:
                claim = "infeasible" if outcome.hints_infeasible else "unbounded"
                is_checked = self._finds_witness(outcome.pair)
                self.trace.append(
                    f"{solver}: {claim}, by a witness that {'passes' if is_checked else 'fails'} the check"
                )
            elif np.isfinite(largest(outcome.pair.x) + largest(outcome.pair.z)):
                candidate = self._judged(solver, outcome.pair)
                yield candidate
                # Where the first attempt fails, tightening it does more than a polish.
                if program.K.is_polyhedral and (candidate.certificate.ok or solver != "CLARABEL"):
                    yield from self._polished(candidate)
                if "Solved" not in outcome.status:
                    self._finds_witness(outcome.pair)
            else:
                self.trace.append(f"{solver}: no point")
            if self.ray is not None or self.farkas is not None:
                return

    def _polished(self, start: Candidate) -> Iterator[Candidate]:
        errors = [np.inf]
        for pair in polished(self.compiled.program, start.measures.pair, _active_rows(start.measures)):
            candidate = self._judged(f"{start.solver}, polished", pair)
            yield candidate
            if not candidate.measures.error < errors[-1]:
                return
            errors.append(candidate.measures.error)

    def _finds_witness(self, pair: Pair) -> bool:
        program = self.compiled.program
        if self._feasible is not None:  # data that are infeasible only by remnants of rounding are served as feasible
            program = dataclasses.replace(program, b=program.b * self._feasible.has_constant)
        if program.b @ pair.z < 0:
            self.farkas = witnesses.farkas_multipliers(program, pair.z)
        if self.farkas is not None and not witnesses.shows_infeasible(self.compiled.program, self.farkas):
            self.farkas = None
        if self.farkas is None and program.c @ pair.x < 0:
            self.ray = witnesses.descent_ray(program, pair.x)
        return self.farkas is not None or self.ray is not None

    def _judged(self, solver: str, pair: Pair) -> Candidate:
        compiled = self.compiled
        x = compiled.with_values(pair.x, compiled.values(pair.x, project=True))
        measures = Measures(compiled, Pair(x, pair.z if compiled.program.has_objective else 0 * pair.z))
        candidate = Candidate(solver, measures, certificate_of(measures, self._tol))
        if candidate.certificate.ok and (closer := recentred(measures, self._tol)) is not measures:
            certificate = certificate_of(closer, self._tol)
            if certificate.ok or not closer.may_be_zero:
                solver, measures = f"{solver}, recentred", closer
                candidate = Candidate(solver, measures, certificate)
        failed = [name.replace("_", " ") for name, check in candidate.certificate.checks.items() if not check.ok]
        self.trace.append(f"{solver}: " + (f"fails {', '.join(failed)}" if failed else "passes every check"))
        if self.best is None or (bool(failed), candidate.shortfall) < (not self.best.certificate, self.best.shortfall):
            self.best = candidate
        if candidate.certificate.checks["primal_feasibility"].ok:
            self._feasible = measures.primal
        if np.isfinite(measures.error) and (self._nearest is None or measures.error < self._nearest.error):
            self._nearest = measures
        watch.current().allows_more(self.best.certificate.relative_gap)
        return candidate

    def _rescaled(self) -> Rescaled:
        """In the units of the point with the least error; or, failing that, in those of the data. Each has its turn."""
        compiled, program = self.compiled, self.compiled.program
        nearest, self._nearest = self._nearest, None
        if nearest is not None and nearest.error < nearest.scale:
            return Rescaled(program, nearest.magnitudes, nearest.scale / len(program.c))
        units = compiled.units(np.zeros(len(program.c)), np.abs(program.b))
        unconstrained = np.abs(program.c) / program.abs_P.diagonal()
        return Rescaled(program, np.where(np.isinf(units) & (unconstrained > 0), unconstrained, units))


def _active_rows(measures: Measures) -> Array:
    """An interior point leaves each slack or its multiplier small, in its own unit."""
    program, (x, z) = measures.compiled.program, measures.pair
    sizes = program.abs_A @ measures.units + np.abs(program.b)
    return (program.b - program.A @ x) / sizes < z / measures.multiplier_sizes
