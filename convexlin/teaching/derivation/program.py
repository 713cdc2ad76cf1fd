"""The derivation for a CVXPY problem of the user's own."""

from __future__ import annotations

from typing import Any

from convexlin.cvxpy_lock import alone_and_quiet
from convexlin.duality import dualize
from convexlin.duality.printing.formula import Row
from convexlin.duality.working import Working
from convexlin.programs.slater import slater
from convexlin.teaching.derivation.document import Derivation, Section, WrittenLine

_SLATER = (
    "Slater's condition asks for a feasible point, inside the domain of every term, at which the constraints that "
    "are not affine hold strictly."
)
_CONSEQUENCE = (
    "the dual's optimum equals the primal's. If that value is finite the dual attains it, and the KKT conditions "
    "are necessary as well as sufficient."
)


def derive_program(problem: Any, numbers: bool) -> Derivation:
    dual = dualize(problem)
    with alone_and_quiet():
        working = Working(dual)
        primal = working.primal()
        steps = [_lagrangian(working), _dual_function(working), _dual(working), _kkt(working)]
        is_testable = numbers and all(parameter.value is not None for parameter in dual.primal.parameters())
        steps.append(_strong_duality(working, dual.primal) if is_testable else _slater_untested())
        legend = [row if numbers else Row(row.label, row.formula) for row in working.legend()]
    text = "The problem is convex. A variable's attributes, such as its sign, count among the constraints."
    return Derivation("A convex problem and its dual", (_section("Primal", text, primal + legend), *steps))


def _section(title: str, text: str, rows: list[Row]) -> Section:
    lines = (WrittenLine(label, tuple(formula.pieces), (note.text, note.latex)) for label, formula, note in rows)
    return Section(title, text, tuple(lines))


def _lagrangian(working: Working) -> Section:
    side = "at most" if working.is_minimised else "at least"
    text = f"Give each constraint a multiplier. At any feasible point, $L$ is then {side} the objective."
    return _section("Lagrangian", text, working.lagrangian())


def _dual_function(working: Working) -> Section:
    verb, bound, infinity = (
        ("Minimise", "a lower", "minus") if working.is_minimised else ("Maximise", "an upper", "plus")
    )
    text = (
        f"{verb} $L$ over the primal variables. Each term that is not affine is written through its conjugate, which "
        f"makes $L$ linear in them. Unless their coefficients vanish, the result $g$ is {infinity} infinity. "
        f"Each value of $g$ is {bound} bound on the optimum."
    )
    return _section("Dual function", text, working.dual_function())


def _dual(working: Working) -> Section:
    text = "Seek the best of those bounds. A multiplier that an equality fixes, or that is a mere slack, drops out."
    return _section("Dual", text, working.dual())


def _kkt(working: Working) -> Section:
    text = (
        "A point and multipliers that satisfy these conditions are both optimal. $∂$ is the set of a function's slopes "
        "at a point: the gradient where it is smooth, and a whole range at a kink."
    )
    if not working.is_minimised:
        text += " Stationarity is that of minus the objective."
    if working.has_reductions:
        text += " Terms outside the table of conjugates are written with further variables and constraints."
    return _section("KKT conditions", text, working.kkt())


def _slater_untested() -> Section:
    return Section("Strong duality", f"{_SLATER} If the data allow one, {_CONSEQUENCE}")


def _strong_duality(working: Working, problem: Any) -> Section:
    found = slater(problem)
    if found.point is not None:
        text = f"{_SLATER} It holds. {found.reason} So {_CONSEQUENCE}"
        return _section("Strong duality", text, working.point(found.point))
    doubt = "The dual still bounds the optimum, but there may be a gap, and multipliers may not exist."
    if found.status == "undecided":
        return Section("Strong duality", f"{_SLATER} {found.reason} {doubt}")
    if found.constraint is None:
        return Section("Strong duality", f"{_SLATER} Slater's condition fails, since no point is feasible at all.")
    text = f"{_SLATER} Slater's condition fails: no feasible point satisfies the following strictly. {doubt}"
    return _section("Strong duality", text, working.constraint(found.constraint))
