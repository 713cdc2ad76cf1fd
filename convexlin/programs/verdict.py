"""Measures become a certificate."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from convexlin.linalg import TINY, Array, largest
from convexlin.programs.admission import quoted
from convexlin.programs.compilation import Compiled
from convexlin.programs.measures import Measures
from convexlin.verifier.certificate import LARGEST_FLOOR, Certificate, Check, Checks
from convexlin.verifier.judge import NOISE, Judge, worst_of

#: A dual point is feasible if its equalities hold to this share of their terms, which rounding in long sums reaches.
FEASIBLE = 1e-13


@dataclass(frozen=True, repr=False)
class ProgramCertificate(Certificate):
    """A certificate on a CVXPY problem, with values in the sense of its objective.

    ``dual_value`` bounds the optimum if ``is_bound``: the dual point is feasible to rounding. If it is feasible only
    to ``tol`` the value is an estimate, and beyond that it is infinite. A check's ``worst`` is the position of the
    worst constraint in ``problem.constraints``, followed by the index of the entry.
    """

    is_bound: bool = False
    supplied: tuple[str, ...] = ()

    @property
    def given(self) -> tuple[str, ...]:
        return self.supplied

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> ProgramCertificate:
        common = vars(Certificate.from_dict(fields))
        return cls(**common, is_bound=fields["is_bound"], supplied=tuple(fields["supplied"]))

    def _values(self) -> list[tuple[str, str]]:
        primal, (name, dual), gap = super()._values()
        if not math.isfinite(self.dual_value):
            return [primal, (name, "none: the multipliers are not dual feasible")]
        return [primal, (name, dual + (" (a bound)" if self.is_bound else " (an estimate from the residuals)")), gap]


def certificate_of(
    measures: Measures, tol: float, given: tuple[str, ...] = (), derived: tuple[str, ...] = ()
) -> ProgramCertificate:
    compiled, primal, scale = measures.compiled, measures.primal, measures.scale
    judge = _Judge(compiled, tol)
    floor = measures.rounding / scale
    noise = 4 * NOISE * measures.column_terms
    gradient = np.maximum(np.abs(measures.residuals) - noise, 0.0) / measures.column_sizes
    # Huge multipliers that cancel would hide any gradient in their rounding.
    gradient = np.where(noise > LARGEST_FLOOR * measures.column_sizes, noise / measures.column_sizes, gradient)
    dual_breaches = compiled.program.K.repaired(measures.pair.z, measures.multiplier_sizes, dual=True)[1]
    checks = {
        "primal_feasibility": _feasibility(measures, judge),
        "dual_feasibility": judge.rows(dual_breaches, "a multiplier has the wrong sign, or lies outside its cone"),
        "stationarity": worst_of(
            judge.columns(gradient, "the Lagrangian's gradient is not 0"),
            judge.value(measures.excess / scale, "the point does not minimise the Lagrangian", floor),
        ),
        "complementary_slackness": worst_of(
            judge.rows(np.abs(measures.products) / scale, "a multiplier is not 0 where there is slack", floor),
            judge.rows(_local_products(measures) ** 2, "a multiplier is not 0 where there is slack"),
        ),
        "strong_duality": judge.value(
            measures.error / scale, f"with what the residuals are worth, the gap is {measures.error:.2g}", floor
        ),
    }
    infeasibility = largest(gradient)
    dual_cost = measures.dual_cost - measures.residual_worth if infeasibility <= tol else -math.inf
    gap = abs(primal.cost - dual_cost)
    return ProgramCertificate(
        model=_description(compiled),
        tol=tol,
        primal_value=compiled.sign * (primal.cost + compiled.constant),
        dual_value=compiled.sign * (dual_cost + compiled.constant),
        gap=gap,
        relative_gap=gap / scale,
        w_error_bound=None,
        checks=Checks(checks),
        derived=derived,
        is_bound=infeasibility <= min(FEASIBLE, tol),
        supplied=given,
    )


def _feasibility(measures: Measures, judge: _Judge) -> Check:
    """The constraints, and the domains of the atoms and variables."""
    stated = judge.rows(measures.primal.feasibility(measures.row_sizes)[1], "a constraint is violated")
    breaches = measures.primal.domain_breaches(measures.units)
    complaint = ""
    if not largest(breaches) <= judge.tol:
        constraint, term = measures.compiled.domain.constraints[int(np.argmax(breaches))]
        complaint = f"{quoted(term)} needs {quoted(constraint)}"
    return worst_of(stated, judge.value(largest(breaches), complaint))


def _local_products(measures: Measures) -> Array:
    """Slack times multiplier, each in its own unit, so that no large term elsewhere in the objective hides them."""
    K = measures.compiled.program.K
    sizes = K.spread(np.add, measures.row_sizes * measures.multiplier_sizes)
    return np.maximum(measures.products, 0.0) / (sizes + TINY)


def _description(compiled: Compiled) -> str:
    def counted(count: int, noun: str) -> str:
        return f"{count:,} {noun}{'' if count == 1 else 's'}"

    variables = counted(int(compiled.is_variable.sum()), "variable")
    return f"a CVXPY problem in {variables} with {counted(len(compiled.constraints), 'constraint')}"


@dataclass(frozen=True)
class _Judge:
    """``Judge``, with places in the user's terms."""

    compiled: Compiled
    tol: float

    def value(self, residual: float, complaint: str, floor: float = 0.0) -> Check:
        return Judge(self.tol, np.empty(0))(max(residual, 0.0), complaint, floor=floor)

    def rows(self, residuals: Array, complaint: str, floor: float = 0.0) -> Check:
        residuals = np.where(self.compiled.is_stated, residuals, 0.0)
        check = self.value(largest(residuals), complaint, floor)
        if check.residual <= check.tolerance or not residuals.any():
            return check
        k, entry = self.compiled.place_of(int(np.argmax(residuals)))
        message = f"{check.message}; the worst is {self.compiled.constraint_name(k, entry)}"
        return Check(False, check.residual, check.tolerance, check.floor, (k, *entry), message)

    def columns(self, residuals: Array, complaint: str) -> Check:
        check = self.value(largest(residuals), complaint)
        if check.ok:
            return check
        message = f"{check.message}; the worst entry is for {self.compiled.column_name(int(np.argmax(residuals)))}"
        return Check(False, check.residual, check.tolerance, check.floor, (), message)
