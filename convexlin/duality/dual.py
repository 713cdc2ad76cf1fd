"""The dual that a user sees."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from convexlin.duality.data import Data
from convexlin.duality.expressions import Summand, added, expression, filled, summands
from convexlin.duality.forms import Form, Unknown
from convexlin.duality.lagrangian import Lagrangian
from convexlin.duality.naming import Letters
from convexlin.duality.pieces import Written
from convexlin.duality.printing import Printer
from convexlin.duality.printing.formula import Formula, Row, labelled, words, written
from convexlin.duality.printing.leaves import space
from convexlin.duality.simplification import Simplified, simplified


class Stated:
    """A simplified dual in CVXPY. ``sign`` is −1 where the primal is maximised."""

    def __init__(self, dual: Simplified, sign: int, letters: Letters) -> None:
        self.unknowns = sorted(
            {unknown for form in dual.forms for unknown in form.unknowns}, key=lambda one: one.serial
        )
        letters.give(self.unknowns)
        self._sign = sign
        self._gains = summands(dual.gain * sign)
        self._costs: list[Written] = [cost.written() for cost in dual.costs]
        written = (condition.written() for condition in dual.conditions)
        self.constraints = [one for some in written for one in (some if isinstance(some, list) else [some])]

    def _objective(self, costs: list[Any]) -> Any:
        parts = self._gains + [Summand(self._sign < 0, cost) for cost in costs]
        return added(sorted(parts, key=lambda part: part.size.is_constant()))

    @cached_property
    def objective(self) -> Any:
        return self._objective([cost.shown for cost in self._costs])

    def problem(self) -> cp.Problem:
        goal = cp.Maximize if self._sign > 0 else cp.Minimize
        levels = [constraint for cost in self._costs for constraint in cost.constraints]
        if self.constraints and not self.unknowns:  # CVXPY gives no value to an infeasible problem without variables
            levels.append(cp.Variable(name="level") == 0)
        return cp.Problem(goal(self._objective([cost.stated for cost in self._costs])), self.constraints + levels)


class Dual:
    """The dual of a CVXPY problem. It prints as a person would write it, and is typeset in a notebook.

    ``cvxpy`` is the dual as a ``cvxpy.Problem``, and ``variables`` maps the printed letters to its variables.
    """

    def __init__(self, primal: cp.Problem, data: Data) -> None:
        self.primal = primal
        self.lagrangian = lagrangian = Lagrangian(primal, data)
        data.forget_the_callers_arrays()
        self.letters = Letters(primal, data)
        self._simplified = simplified(lagrangian)
        self.stated = Stated(self._simplified, lagrangian.sign, self.letters)
        self.cvxpy: cp.Problem = self.stated.problem()
        self.variables: dict[str, cp.Variable] = {u.expression.name(): u.expression for u in self.stated.unknowns}

    @cached_property
    def multipliers(self) -> list[Any]:
        """For each of the primal's constraints, an expression in the dual's variables, signed as ``dual_value`` is.

        A cone of several arguments has a list of them, as its ``dual_value`` has.
        """
        found: list[Any] = [None] * len(self.primal.constraints)
        for _, forms, places in self.lagrangian.priced:
            if places:
                values = [self.in_own_variables(form) for form in forms]
                for k, place in enumerate(places):
                    own = [value[k] for value in values] if len(places) > 1 else values
                    sides = self.primal.constraints[place].args
                    found[place] = [filled(a, b.shape) for a, b in zip(own, sides, strict=True)] if own[1:] else own[0]
        return found

    def in_own_variables(self, form: Form) -> Any:
        """An unknown that the dual does not mention may have any value."""
        form = form.substituted(self._simplified.solutions)
        absent = {unknown: Form(unknown.shape) for unknown in set(form.unknowns) - self._mentioned}
        found = expression(form.substituted(absent)) if np.prod(form.shape) else cp.Constant(np.zeros(form.shape))
        is_sparse = not found.variables() + found.parameters() and sp.issparse(found.value)  # as the identity is
        return cp.Constant(found.value.toarray()) if is_sparse else found

    @cached_property
    def _mentioned(self) -> set[Unknown]:
        return set(self.stated.unknowns)

    def printer(self) -> Printer:
        return Printer(self.lagrangian.data, self.letters.taken | self.lagrangian.data.array_names)

    def rows(self, printer: Printer) -> list[Row]:
        return printer.program(self.lagrangian.sign > 0, self.stated.objective, self.stated.constraints)

    def meanings(self, printer: Printer, unknowns: list[Unknown]) -> list[Row]:
        """What each unknown is the multiplier or the slope of."""
        notes = dict(reversed(list(self._origins(printer, set(unknowns)))))
        spaces = ((one, space(one.shape, one.is_symmetric)) for one in unknowns)
        return [
            Row("", written("# ∈ #", printer(one.expression), where), notes.get(one, words("")))
            for one, where in spaces
        ]

    def _origins(self, printer: Printer, wanted: set[Unknown]) -> Iterator[tuple[Unknown, Formula]]:
        for constraint, forms, _ in self.lagrangian.priced:
            for unknown in wanted.intersection(u for form in forms for u in form.unknowns):
                yield unknown, words("multiplier of #", printer.constraint(constraint))
        for _, atom, slopes in self.lagrangian.linearised:
            for unknown in wanted.intersection(u for slope in slopes for u in slope.form.unknowns):
                yield unknown, words("from the term #", printer(atom))

    @cached_property
    def _page(self) -> list[Row]:
        printer = self.printer()
        rows = self.rows(printer)
        return rows + labelled("where", self.meanings(printer, self.stated.unknowns) + printer.legend())

    def __repr__(self) -> str:
        width = max((len(row.formula.text) for row in self._page if row.note.text), default=0)
        lines = (f"{row.label:<10}  {row.formula.text:<{width}}   {row.note.text}".rstrip() for row in self._page)
        return "\n".join(lines)

    def latex(self) -> str:
        """An ``aligned`` environment, without the dollar signs. It needs ``amsmath`` and ``amssymb``."""
        cells = (
            [words(row.label).latex, row.formula.latex + rf"\quad {row.note.latex}" * bool(row.note.text)]
            for row in self._page
        )
        return "\\begin{aligned}\n" + " \\\\\n".join("& {} && {}".format(*row) for row in cells) + "\n\\end{aligned}"

    def _repr_latex_(self) -> str:
        return f"$$\n{self.latex()}\n$$"
