"""The steps between a problem and its dual, as formulas: the Lagrangian, the dual function and the KKT conditions."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from convexlin.duality import pieces
from convexlin.duality.data import kind
from convexlin.duality.dual import Dual, Stated
from convexlin.duality.expressions import compact, expression
from convexlin.duality.forms import Form, Unknown
from convexlin.duality.lagrangian import SIGNS, Linearised, Priced
from convexlin.duality.printing.formula import Formula, Row, labelled, listed, number, times, total, words, written
from convexlin.duality.simplification import simplified

_LARGEST_POINT = 12  # entries that are worth showing

#: The derivative of a smooth atom in its first argument ``u``, as a number and an expression.
_DERIVATIVES: dict[str, Callable[[Any, Any], tuple[float, Any]]] = {
    "Power": lambda atom, u: (float(atom.p_used), u if atom.p_used == 2 else cp.power(u, float(atom.p_used) - 1)),
    "exp": lambda atom, u: (1, atom),
    "log": lambda atom, u: (1, cp.inv_pos(u)),
    "entr": lambda atom, u: (-1, cp.log(u) + 1),
    "logistic": lambda atom, u: (1, cp.inv_pos(1 + cp.exp(-u))),
}


class Working:
    """Each method gives the rows of one step. One letter means one thing throughout."""

    def __init__(self, dual: Dual) -> None:
        self._dual, self._lagrangian = dual, dual.lagrangian
        self.is_minimised = dual.lagrangian.sign > 0
        self._own = [one for one in dual.lagrangian.priced if one.places is not None]
        #: Whether an atom outside the table brought in variables and constraints.
        self.has_reductions = len(self._own) < len(dual.lagrangian.priced)
        self._prices = _unknowns(form for one in self._own for form in one.multipliers)
        dual.letters.give(self._prices)
        self._function = self._dual_function()
        self._gradients: dict[Unknown, Form] = {}
        self._kinks = [one for one in dual.lagrangian.linearised if not self._differentiate(one)]
        dual.letters.give(_unknowns(form for one in dual.lagrangian.priced for form in one.multipliers))
        self._print = dual.printer()

    def primal(self) -> list[Row]:
        objective, constraints = self._dual.primal.objective.expr, [one.constraint for one in self._own]
        return self._print.program(not self.is_minimised, objective, constraints)

    def legend(self) -> list[Row]:
        """The data that have been given letters so far."""
        return labelled("where", self._print.legend())

    def lagrangian(self) -> list[Row]:
        terms = [term.negated(not self.is_minimised) for one in self._own for term in self._pairings(one)]
        value = total([self._print(self._dual.primal.objective.expr), *terms])
        return [
            Row("", written("L = #", value)),
            *labelled("where", self._dual.meanings(self._print, self._prices)),
            *labelled("and", self._signs(self._own)),
        ]

    def _pairings(self, priced: Priced) -> Iterator[Formula]:
        """Each multiplier times its expression, with the sign that it has in a minimised problem."""
        constraint = priced.constraint
        sign = SIGNS.get(kind(constraint))
        for multiplier, side in zip(priced.multipliers, [constraint.expr] if sign else constraint.args, strict=True):
            if multiplier.terms:
                yield self._print.inner(expression(multiplier), side).negated(sign != 1)

    def _signs(self, priced: list[Priced]) -> list[Row]:
        unknowns = set(_unknowns(form for one in priced for form in one.multipliers))
        return self._print.constraints(
            one.written() for one in self._lagrangian.signs if one.forms[0].unknowns[0] in unknowns
        )

    def _dual_function(self) -> Stated:
        function = simplified(self._lagrangian, keep_prices=True)
        given = {one.key for one in self._lagrangian.signs if one.forms[0].unknowns[0].is_price}
        function = function._replace(conditions=[one for one in function.conditions if one.key not in given])
        return Stated(function, self._lagrangian.sign, self._dual.letters)

    def dual_function(self) -> list[Row]:
        function = self._function
        value = self._print(function.objective)
        if slopes := [unknown for unknown in function.unknowns if not unknown.is_price]:
            best = "the largest" if self.is_minimised else "the least"
            value = words(f"{best} value over # of #", self._letters(slopes), value)
        name = written("g(#)", self._letters(self._prices)) if self._prices else written("g")
        rows = [Row("", written("# = #", name, value))]
        rows += labelled("subject to" if slopes else "if", self._print.constraints(function.constraints))
        return rows + labelled("where", self._dual.meanings(self._print, slopes))

    def _letters(self, unknowns: list[Unknown]) -> Formula:
        return listed(self._print(unknown.expression) for unknown in unknowns)

    def dual(self) -> list[Row]:
        """With the multipliers that it no longer mentions."""
        kept = set(self._dual.stated.unknowns)
        removed = [self._letter_and_value(unknown) for unknown in self._prices if unknown not in kept]
        return self._dual.rows(self._print) + labelled("which leaves", removed)

    def _letter_and_value(self, unknown: Unknown) -> Row:
        value = self._print(self._dual.in_own_variables(Form.of(unknown)))
        return Row("", written("# = #", self._print(unknown.expression), value))

    def _differentiate(self, linearised: Linearised) -> bool:
        """Note the slope of a smooth atom as its gradient. The others need letters."""
        weight, atom, (slope, *_) = linearised
        weight, u = weight.substituted(self._gradients), atom.args[0]
        term, sign = next(iter(slope.form.terms.items()), (None, 1))
        if term and term.unknown and term.unknown.metric:
            weight = next(cost.forms[1] for cost in self._lagrangian.costs if cost.forms[0].unknowns == [term.unknown])
            weight, (scale, derivative) = weight.substituted(self._gradients), (2.0, cp.vec(u, order="F"))
        elif (
            term
            and term.unknown
            and _is_smooth(atom)
            and len(slope.form.terms) == 1
            and not (term.maps or term.symbols)
        ):
            scale, derivative = _DERIVATIVES[kind(atom)](atom, slope.argument if kind(u) == "abs" else u)
        else:
            self._dual.letters.give(_unknowns(one.form for one in linearised.slopes))
            return False
        scalars = pieces.as_scalars(weight)
        value = derivative if scalars else cp.multiply(compact(weight), derivative)
        gradient = Form.of(Unknown(value.shape, "slope", expression=value)).reshaped(term.unknown.shape)
        self._gradients[term.unknown] = (gradient.times(scalars) if scalars else gradient) * (scale / sign)
        return True

    def kkt(self) -> list[Row]:
        priced = self._lagrangian.priced
        return [
            *labelled("primal feasibility", self._print.constraints(one.constraint for one in priced)),
            *labelled("dual feasibility", self._signs(priced)),
            *labelled("stationarity", [*self._stationarity(), *map(self._subgradient, self._kinks)]),
            *labelled("complementary slackness", (row for one in priced for row in self._slackness(one))),
        ]

    def _stationarity(self) -> Iterator[Row]:
        for variable, weight in self._lagrangian.stationarity:
            balance = self._print.constraint(pieces.zero(weight.substituted(self._gradients)))
            yield Row("", balance, words("in #", self._print(variable)))
        for unknown, gradient in self._gradients.items():
            if unknown.expression is not None:  # the dual mentions it
                yield Row("", written("# = #", self._print(unknown.expression), self._print(compact(gradient))))

    def _subgradient(self, linearised: Linearised) -> Row:
        weight, atom, slopes = linearised
        slopes = [slope for slope in slopes if not slope.argument.is_constant()]
        values = listed(self._print(compact(slope.form.substituted(self._gradients))) for slope in slopes)
        term = self._print.inner(expression(weight.substituted(self._gradients)), atom)
        note = words("as a function of #", listed(self._print(slope.argument) for slope in slopes))
        return Row("", written("# ∈ ∂(#)" if len(slopes) == 1 else "(#) ∈ ∂(#)", values, term), note)

    def _slackness(self, priced: Priced) -> Iterator[Row]:
        constraint, (multiplier, *_), _ = priced
        if kind(constraint) not in SIGNS:
            yield Row("", written("# = 0", total(term.negated() for term in self._pairings(priced))))
        elif kind(constraint) not in ("Equality", "Zero") and multiplier.terms:
            sign = "∘" if constraint.size > 1 else ""
            product = times(self._print(expression(multiplier)), self._print(constraint.expr), sign)
            yield Row("", written("# = 0", product.unsigned()))

    def constraint(self, constraint: Any) -> list[Row]:
        return self._print.constraints([constraint])

    def point(self, values: dict[Any, Any]) -> list[Row]:
        """Nothing, unless it is small."""
        if sum(variable.size for variable in values) > _LARGEST_POINT or any(one.ndim > 1 for one in values):
            return []
        entries = {one: listed(map(number, _rounded(value).flat)) for one, value in values.items()}
        return [Row("", written("# ≈ (#)" if one.ndim else "# ≈ #", self._print(one), entries[one])) for one in values]


def _rounded(values: Any) -> Any:
    """To four digits of the largest."""
    return np.round(values, 3 - int(np.floor(np.log10(np.abs(values).max() or 1))))


def _is_smooth(atom: Any) -> bool:
    """A power above 1 other than the square may have the edge of its domain for a kink."""
    return kind(atom) in _DERIVATIVES and (kind(atom) != "Power" or atom.p_used == 2 or atom.p_used < 1)


def _unknowns(forms: Any) -> list[Unknown]:
    return list(dict.fromkeys(unknown for form in forms for unknown in form.unknowns))
