"""The values of the user's own expressions at a point, without touching what the variables hold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import DivExpression, multiply
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.suppfunc import SuppFuncAtom
from cvxpy.constraints import Inequality
from cvxpy.expressions.leaf import Leaf
from cvxpy.transforms.indicator import indicator
from cvxpy.transforms.partial_optimize import PartialProblem

from convexlin.cvxpy_lock import alone_and_quiet
from convexlin.linalg import EPS, Array
from convexlin.programs import layout
from convexlin.programs.backends import values_put_aside


def dense(value: Any) -> Array:
    return value.toarray() if scipy.sparse.issparse(value) else np.asarray(value)


def summands(expression: Any, weight: float) -> Iterator[tuple[float, Any]]:
    """A scalar expression as a weighted sum, so that its constant can be kept apart."""
    parts = expression.args
    if isinstance(expression, AddExpression | NegExpression):
        for part in parts:
            yield from summands(part, -weight if isinstance(expression, NegExpression) else weight)
    elif isinstance(expression, multiply | DivExpression) and not parts[1].variables():
        factor = Evaluation({}, Domain([]))(parts[1]).ravel()[0]
        yield from summands(parts[0], weight * factor if isinstance(expression, multiply) else weight / factor)
    elif isinstance(expression, multiply) and not parts[0].variables():
        yield from summands(parts[1], weight * Evaluation({}, Domain([]))(parts[0]).item())
    else:
        yield weight, expression


class Domain:
    """The constraints that terms imply, such as ``x ≥ 0`` for ``log(x)`` or for a non-negative variable."""

    def __init__(self, terms: Iterable[Any]) -> None:
        #: Each with the term that implies it.
        self.constraints: list[tuple[Any, Any]] = []
        #: The least value of an atom's argument, by the identities of both.
        self.floors: dict[tuple[int, int], Any] = {}
        seen: set[int] = set()
        unvisited = list(terms)
        while unvisited:
            term = unvisited.pop()
            if id(term) not in seen:
                seen.add(id(term))
                unvisited += [term.objective, *term.constraints] if isinstance(term, cp.Problem) else term.args
                for constraint in _implied_by(term):
                    self._add(constraint, term)

    def _add(self, constraint: Any, term: Any) -> None:
        if constraint.variables():
            self.constraints.append((constraint, term))
            if isinstance(constraint, Inequality) and constraint.args[0].is_constant():
                floor, bounded = constraint.args
                while bounded.args and not any(bounded is argument for argument in term.args):
                    bounded = bounded.args[0]  # geo_mean bounds a rearrangement of its argument
                self.floors[id(term), id(bounded)] = floor.value


def _implied_by(term: Any) -> Iterator[Any]:
    if isinstance(term, cp.Variable):
        yield from term.domain
    elif isinstance(term, indicator):
        yield from term.args
    elif isinstance(term, cp.Problem):
        yield from term.constraints
    elif isinstance(term, cp.atoms.atom.Atom) and not isinstance(term, AffAtom):
        yield from term._domain()


class Evaluation:
    """``values`` has an array for each variable's id.

    An argument outside an atom's domain is taken at its edge. How far outside it lies is judged as a constraint.
    """

    def __init__(self, values: dict[int, Array], domain: Domain) -> None:
        self.values, self._domain = values, domain
        self._known: dict[int, Any] = {}

    def __call__(self, expression: Any) -> Array:
        return dense(self._value(expression))

    def slacks(self, constraint: Any) -> Array:
        return layout.slacks(constraint, [self(argument) for argument in constraint.args])

    def _value(self, term: Any) -> Any:
        if isinstance(term, Leaf):
            return self.values[term.id] if isinstance(term, cp.Variable) else _data(term)
        if id(term) not in self._known:
            self._known[id(term)] = self._computed(term)
        return self._known[id(term)]

    def _computed(self, term: Any) -> Any:
        if isinstance(term, indicator) or not term.size:
            return np.zeros(term.shape)
        if isinstance(term, PartialProblem):
            return self._value(term.args[0].objective.expr)
        arguments = [self._value(argument) for argument in term.args]
        if isinstance(term, AffAtom):
            return term.numeric(arguments)
        for k, argument in enumerate(term.args):
            if (floor := self._domain.floors.get((id(term), id(argument)))) is not None:
                arguments[k] = np.maximum(dense(arguments[k]), floor)
        if hasattr(term, "f_recession"):
            return self._perspective(term, *arguments)
        try:
            if isinstance(term, SuppFuncAtom):
                with alone_and_quiet():
                    return _support(term, arguments[0])
            return np.reshape(dense(term.numeric(arguments)), term.shape)
        except (ValueError, cp.SolverError):  # a factorisation of a matrix that is singular, or not finite
            return np.full(term.shape, np.nan)

    def _perspective(self, term: Any, s: Any, *inputs: Any) -> Any:
        f, s = (term.f_recession, 1.0) if s <= 0 and term.f_recession is not None else (term.f, max(s, EPS**2))
        scaled = {variable.id: value / s for variable, value in zip(term.f.variables(), inputs, strict=False)}
        return np.reshape(s * Evaluation(self.values | scaled, Domain([f]))(f), term.shape)


def _data(leaf: Any) -> Any:
    return leaf.value if leaf.sparse_idx is None else leaf.value_sparse


def _support(term: Any, direction: Array) -> Any:
    """CVXPY evaluates a support function by solving for it, in variables that may be the user's."""
    variables = {v for constraint in term._parent.constraints for v in constraint.variables()} | {term._parent.x}
    with values_put_aside(variables):
        return term.copy([cp.Constant(direction)]).value
