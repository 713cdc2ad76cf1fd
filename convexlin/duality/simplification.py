"""Simplifying a dual as a textbook does: solve an equality for a variable that stands alone in it.

So ``θ − Xᵀ(y∘α) = 0`` removes ``θ``, and ``α + μ = C`` with ``μ ≥ 0`` becomes ``α ≤ C``.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np

from convexlin.duality import pieces
from convexlin.duality.forms import Form, Map, Term, Unknown, places
from convexlin.duality.lagrangian import Lagrangian
from convexlin.duality.pieces import Condition, Cost

_MOST_BLOCKS = 12  # each repeats the terms that span the whole array


class Simplified(NamedTuple):
    """Maximise ``gain − Σ costs`` under the conditions. ``solutions`` has the variables that were removed."""

    gain: Form
    costs: list[Cost]
    conditions: list[Condition]
    solutions: dict[Unknown, Form]

    @property
    def forms(self) -> list[Form]:
        return [self.gain, *(form for piece in [*self.conditions, *self.costs] for form in piece.forms)]


def simplified(lagrangian: Lagrangian, *, keep_prices: bool = False) -> Simplified:
    gain = Form.total((), lagrangian.gains)
    conditions = _distinct([one for one in lagrangian.conditions if one.write is not pieces.zero])
    equalities = [one.forms[0] for one in lagrangian.conditions if one.write is pieces.zero]
    equalities += [weight for _, weight in lagrangian.stationarity]

    solver = _Elimination(equalities, gain, lagrangian.costs, conditions, keep_prices)
    unsolved = [block for form in equalities for block in solver.remainder(form)]
    solutions = solver.solutions()
    conditions += [Condition(pieces.zero, (form,)) for form in unsolved]
    dual = _substituted(Simplified(gain, lagrangian.costs, conditions, solutions), solutions)
    if not keep_prices:
        dual = _substituted(dual, dict.fromkeys(_idle(dual), Form(())))
        dual = dual._replace(costs=[_with_known_sums(cost, dual.conditions) for cost in dual.costs])
    return dual._replace(conditions=_needed(dual.conditions))


def _substituted(dual: Simplified, values: dict[Unknown, Form]) -> Simplified:
    values = {unknown: Form(unknown.shape, form.terms.items()) for unknown, form in values.items()}
    return Simplified(
        dual.gain.substituted(values),
        [cost.substituted(values) for cost in dual.costs],
        [condition.substituted(values) for condition in dual.conditions],
        {unknown: form.substituted(values) for unknown, form in dual.solutions.items()} | values,
    )


def _uses(groups: Iterable[Iterable[Form]]) -> Counter[Unknown]:
    """In how many of the groups each unknown occurs."""
    return Counter(unknown for forms in groups for unknown in {u for form in forms for u in form.unknowns})


def _links(equalities: list[Form]) -> Counter[Unknown]:
    """How many equalities tie each unknown to others."""
    return _uses([form] for form in equalities if len(set(form.unknowns)) > 1)


class _Elimination:
    def __init__(
        self, equalities: list[Form], gain: Form, costs: list[Cost], conditions: list[Condition], keep_prices: bool
    ) -> None:
        self._keep_prices = keep_prices
        self._equalities = _links(equalities)
        self._elsewhere = _uses([[gain], *(piece.forms for piece in [*costs, *conditions])])
        self._restricted = {u for cost in costs if cost.trend == "restricted" for u in cost.forms[0].unknowns}
        self._found: dict[Unknown, Form] = {}

    def solutions(self) -> dict[Unknown, Form]:
        """Each may hold unknowns that were solved for later."""
        final: dict[Unknown, Form] = {}
        for unknown, form in reversed(self._found.items()):
            final[unknown] = form.substituted(final)
        return final

    def remainder(self, equality: Form) -> list[Form]:
        """What is left of ``equality = 0`` once it is solved, as a whole or block by block."""
        while (current := equality.substituted(self._found)) is not equality:
            equality = current
        if self._solve(equality):
            return []
        parts = blocks(equality)
        if len(parts) > 1:
            self._equalities.update(_links(parts))
            self._equalities.subtract(_links([equality]))
            return [rest for part in parts for rest in self.remainder(part)]
        return parts

    def _solve(self, equality: Form) -> bool:
        """For the unknown that is used least. Of two copies, a constraint's multiplier stays."""
        counts = Counter(equality.unknowns)
        alone = {term.unknown: term for term in equality.terms if term.unknown and counts[term.unknown] == 1}
        is_copy = len(equality.terms) == 2 and all(t.shape == equality.shape and not t.maps for t in equality.terms)

        def preference(unknown: Unknown) -> tuple[int, ...]:
            return is_copy and unknown.is_price, self._elsewhere[unknown], unknown.is_price, len(alone[unknown].maps)

        for unknown in sorted(alone, key=preference):
            if not self._is_worth_solving(unknown, alone[unknown], len(counts), is_copy):
                continue
            if (solution := _solved(unknown, alone[unknown], equality)) is not None:
                self._found[unknown] = solution
                for other in set(solution.unknowns):
                    self._restricted |= {other} if unknown in self._restricted else set()
                    self._equalities[other] += self._equalities[unknown] - 2
                    self._elsewhere[other] += self._elsewhere[unknown]
                return True
        return False

    def _is_worth_solving(self, unknown: Unknown, term: Term, unknowns: int, is_copy: bool) -> bool:
        """A constraint keeps its multiplier unless that is a constant, another's copy, or a mere slack."""
        if term.symbols or (unknown.is_price and self._keep_prices):
            return False
        if unknowns == 1:  # a logarithm of a constant could be no number at all
            return unknown not in self._restricted
        if is_copy:
            return True
        is_slack = self._elsewhere[unknown] <= 1 and not term.maps
        return self._equalities[unknown] <= 1 and (is_slack or not unknown.is_price)


def _solved(unknown: Unknown, term: Term, equality: Form) -> Form | None:
    """The unknown's value, if the maps of its term can be undone. ``Pu = Pv`` allows ``u = v``."""
    after_metric = term.maps[1:] if term.maps and term.maps[0].datum is unknown.metric is not None else term.maps
    if prod(term.shape) != prod(equality.shape) or not all(map(_can_be_undone, after_metric)):
        return None
    number = equality.terms[term]
    value = Form(equality.shape, ((t, -n / number) for t, n in equality.terms.items() if t != term)).reshaped(
        term.shape
    )
    for kind, source, _, datum in reversed(term.maps):
        if kind == "left":
            if all(t.ends_with("left") and t.maps[-1].datum is datum for t in value.terms):
                value = Form(source, ((t.inner, n) for t, n in value.terms.items()))
            elif unknown.metric and unknown.metric.inverse:
                value = value.mapped("left", source, unknown.metric.inverse)
            else:
                return None
        elif kind == "transpose":
            value = value.mapped(kind, source, tuple(map(int, np.argsort(datum))))
        else:
            value = value.mapped({"times": "over", "over": "times"}.get(kind, kind), source, datum)
    return None if unknown.is_symmetric and not value.is_symmetric else value


def _can_be_undone(step: Map) -> bool:
    if step.kind in ("times", "over"):
        numbers = step.datum.numbers
        return step.source == step.shape and isinstance(numbers, np.ndarray) and bool(numbers.all())
    return step.kind in ("reshape", "transpose")


def blocks(form: Form) -> list[Form]:
    """The form's parts on the pieces of an array that the problem indexes, if those do not overlap."""
    scatters: dict[Map, list[tuple[Term, float]]] = defaultdict(list)
    spanning = Form(form.shape, (item for item in form.terms.items() if not item[0].ends_with("scatter")))
    for term, number in form.terms.items():
        if term.ends_with("scatter"):
            scatters[term.maps[-1]].append((term.inner, number))
    if not scatters or (len(scatters) > _MOST_BLOCKS and not spanning.is_uniform):
        return [form]
    counts = np.bincount(np.concatenate(list(map(places, scatters))), minlength=prod(form.shape))
    if counts.max() > 1 or (len(form.shape) > 1 and not spanning.is_uniform):
        return [form]
    parts = [
        Form(step.source, scatters[step]) + spanning.gathered(places(step).reshape(step.source, order="F"))
        for step in sorted(scatters, key=lambda step: places(step)[0])
    ]
    untouched = np.flatnonzero(counts == 0)
    return parts + [spanning.gathered(untouched[0] if len(untouched) == 1 else untouched)] * bool(len(untouched))


def _signed_unknowns(conditions: list[Condition]) -> set[Unknown]:
    """Those that a condition of their own keeps at zero or above."""
    alone = [one.forms[0] for one in conditions if one.write is pieces.nonnegative and len(one.forms[0].terms) == 1]
    terms = [term for form in alone for term, number in form.terms.items() if number > 0]
    return {term.unknown for term in terms if term.unknown and not term.maps and not term.symbols}


def _is_plainly_nonnegative(form: Form, signed: set[Unknown]) -> bool:
    def is_nonnegative(term: Term) -> bool:
        data = [step.datum for step in term.maps if step.kind in ("times", "over")] + [s for s, _ in term.symbols]
        keeps_sign = all(step.kind in ("sum", "spread", "reshape", "gather", "times", "over") for step in term.maps)
        is_signed = term.unknown is None or term.unknown in signed
        return is_signed and keeps_sign and all(datum.expression.is_nonneg() for datum in data)

    return all(number > 0 and is_nonnegative(term) for term, number in form.terms.items())


def _size_of(form: Form, signed: set[Unknown]) -> Form | None:
    """``|form|``, if its sign is plain."""
    return next((one for one in (form, -form) if _is_plainly_nonnegative(one, signed)), None)


def _idle(dual: Simplified) -> Iterator[Unknown]:
    """Multipliers that only raise a cost or a norm, such as that of ``x ≥ 0`` under ``x log x``."""
    signed = _signed_unknowns(dual.conditions)
    uses = Counter(unknown for form in dual.forms for unknown in form.unknowns)
    for piece in [*dual.costs, *dual.conditions]:
        slope = _size_of(piece.forms[0], signed) if piece.trend == "even" else piece.forms[0]
        if slope is not None and piece.trend in ("rises", "even"):
            for term, number in slope.terms.items():
                is_bare = term.unknown in signed and not term.maps and not term.symbols
                if term.unknown and is_bare and number > 0 and uses[term.unknown] == 2:
                    yield term.unknown


def _with_known_sums(cost: Cost, conditions: list[Condition]) -> Cost:
    """A weight ``Σλ`` is 1 where a condition says so."""
    weight = cost.forms[-1]
    if len(weight.terms) != 1 or not (term := next(iter(weight.terms))).ends_with("sum") or term.shape:
        return cost
    for condition in conditions:
        form = condition.forms[0]
        if condition.write is pieces.zero and term in form.terms and len(form.unknowns) == 1 and form.is_uniform:
            rest = Form(weight.shape, (item for item in form.terms.items() if item[0] != term))
            return replace(cost, forms=(*cost.forms[:-1], rest * (-weight.terms[term] / form.terms[term])))
    return cost


def _distinct(conditions: list[Condition]) -> list[Condition]:
    return list({one.key: one for one in conditions}.values())


def _needed(conditions: list[Condition]) -> list[Condition]:
    """Without those that hold anyway."""
    split, signed = [], _signed_unknowns(conditions)
    for one in conditions:
        if one.write is pieces.box and (size := _size_of(one.forms[0], signed)) is not None:
            one = Condition(pieces.nonnegative, (one.forms[1] - size,))
        is_linear = one.write in (pieces.zero, pieces.nonnegative)
        split += [replace(one, forms=(part,)) for part in blocks(one.forms[0])] if is_linear else [one]
    signed = _signed_unknowns(split)

    def holds(one: Condition) -> bool:
        form = one.forms[0]
        if one.write is pieces.nonnegative and not _signed_unknowns([one]):
            return _is_plainly_nonnegative(form, signed)
        return one.write in (pieces.zero, pieces.semidefinite) and not form.terms

    return [one for one in _distinct(split) if not holds(one)]
