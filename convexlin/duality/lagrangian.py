"""The Lagrangian of a problem, made linear in the problem's variables.

A weight starts at the objective, or as a constraint's multiplier, and goes down the expression. It passes an affine
atom by its adjoint, and any other by its conjugate. What reaches a constant belongs to the dual's objective. What
reaches a variable must add up to zero, or the Lagrangian would be unbounded below in it.
"""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom

from convexlin.duality import bounds, pieces, reduction
from convexlin.duality.adjoints import adjoint, fitted, numbered
from convexlin.duality.conjugates import TABLE
from convexlin.duality.conjugates.entries import Rewritten, Slope, at_least_zero, fresh
from convexlin.duality.data import Data, kind, signed_parts
from convexlin.duality.families import constraint_families, families, listed_family
from convexlin.duality.forms import Form, Role
from convexlin.duality.pieces import Condition, Cost

#: The sign with which the expression of a constraint enters the Lagrangian, as in CVXPY's ``dual_value``.
SIGNS = {"Inequality": 1, "NonPos": 1, "NonNeg": -1, "Equality": 1, "Zero": 1}


class Priced(NamedTuple):
    """A constraint with a multiplier for each of its expressions, and its places among the user's constraints.

    A variable's attribute has no place, and a constraint that an atom's reduction brought in has ``None``.
    """

    constraint: Any
    multipliers: list[Form]
    places: list[int] | None


class Linearised(NamedTuple):
    """A weighted atom, and the slopes that stand for it."""

    weight: Form
    atom: Any
    slopes: list[Slope]


class Lagrangian:
    """``Σ gains − Σ costs + Σ ⟨stationarity[x], x⟩`` under ``conditions``. A maximised objective is negated."""

    def __init__(self, problem: cp.Problem, data: Data) -> None:
        self.data = data
        self.gains: list[Form] = []
        self.costs: list[Cost] = []
        self.conditions: list[Condition] = []
        #: Those of the conditions that keep the constraints' multipliers in their cones.
        self.signs: list[Condition] = []
        self.priced: list[Priced] = []
        self.linearised: list[Linearised] = []
        self._variables: list[Any] = []
        self._weights: dict[int, list[Form]] = defaultdict(list)

        self.sign = 1 if isinstance(problem.objective, cp.Minimize) else -1
        goal = problem.objective.expr
        self._weigh(Form.number(self.sign, goal.shape), goal)
        for places, constraint in constraint_families(problem.constraints):
            self._price(constraint, places)
        own = {variable.id for variable in problem.variables()}
        for variable in self._variables:  # the list grows meanwhile
            for constraint in bounds.attribute_constraints(variable):
                self._price(constraint, [] if variable.id in own else None)
        self.conditions[:0] = self.signs
        self.stationarity = [(variable, self._total_weight(variable)) for variable in self._variables]

    def _total_weight(self, variable: Any) -> Form:
        """Along the directions in which the variable can move."""
        weight = Form.total(variable.shape, self._weights[variable.id])
        attributes = variable.attributes
        if variable.size == 1 or not any(attributes.values()):
            return weight
        if attributes["diag"]:
            return weight.gathered(np.diagonal(numbered(variable.shape), axis1=-2, axis2=-1))
        if variable.sparse_idx is not None:
            return weight.gathered(numbered(variable.shape)[variable.sparse_idx])
        is_symmetric = any(attributes[name] for name in ("symmetric", "PSD", "NSD"))
        return weight.symmetrised() if is_symmetric else weight

    def _price(self, constraint: Any, places: list[int] | None = None) -> None:
        is_price = places is not None
        if kind(constraint) in ("Equality", "Zero"):
            multipliers = [fresh(constraint.shape, "equality", is_price=is_price)]
            self._weigh(multipliers[0], constraint.expr)
        elif sign := SIGNS.get(kind(constraint)):
            multipliers = [self._price_inequality(constraint, sign, is_price)]
        elif (replacements := reduction.simpler_constraints(constraint)) is not None:
            for replacement in replacements:
                self._price(replacement)
            return
        else:
            multipliers = self._price_cone(constraint, is_price)
        self.priced.append(Priced(constraint, multipliers, places))

    def _price_inequality(self, constraint: Any, sign: int, is_price: bool) -> Form:
        """An entry with an infinite bound has the multiplier 0."""
        expression, widened = bounds.finite_part(constraint, sign)
        if not expression.size:
            return Form(constraint.shape)
        multiplier = fresh(expression.shape, "inequality", is_price=is_price)
        self.signs.append(at_least_zero(multiplier))
        self._weigh(multiplier * sign, expression)
        return widened(multiplier)

    def _price_cone(self, cone: Any, is_price: bool) -> list[Form]:
        is_matrix = kind(cone) == "PSD"
        role: Role = "matrix" if is_matrix else "equality"
        multipliers = [fresh(arg.shape, role, is_price=is_price, is_symmetric=is_matrix) for arg in cone.args]
        write = pieces.semidefinite if is_matrix else partial(pieces.dual_cone, cone)
        self.signs.append(Condition(write, tuple(multipliers)))
        for multiplier, arg in zip(multipliers, cone.args, strict=True):
            self._weigh(-multiplier, arg)
        return multipliers

    def _weigh(self, weight: Form, node: Any) -> None:
        """Add ``⟨weight, node⟩``."""
        if not node.size:
            return
        if isinstance(node, cp.Variable):
            self._variables += [] if node.id in self._weights else [node]
            self._weights[node.id].append(weight)
        elif node.is_constant() and kind(node) not in ("indicator", "PartialProblem"):
            for sign, part in signed_parts(node):
                self.gains.append(fitted(weight * sign, part.shape).times(self.data.factor(part)).summed())
        elif kind(node) == "AddExpression":
            for places, member in families(node.args):
                share = fitted(weight, node.args[places[0]].shape)
                self._weigh(share.spread(member.shape, (0,)) if len(places) > 1 else share, member)
        elif kind(node) == "Hstack" and (stack := listed_family(node)) is not None:
            self._weigh(weight, stack)
        elif kind(node).lower().startswith("perspective"):
            self._perspective(weight, node)
        elif isinstance(node, AffAtom):
            for share, arg in adjoint(weight, node, self.data):
                self._weigh(share, arg)
        else:
            self._linearise(weight, node)

    def _linearise(self, weight: Form, atom: Any) -> None:
        entry = None
        if rule := TABLE.get(kind(atom)):
            size = weight if atom.is_atom_convex() else -weight
            entry = rule(size, atom, self.data) if weight.terms else None
        if entry is None:
            replacement, constraints = reduction.reduced(atom, is_weightless=not weight.terms)
            for constraint in constraints:
                self._price(constraint)
            self._weigh(fitted(weight, replacement.shape), replacement)
            return

        if slopes := [item for item in entry if isinstance(item, Slope)]:
            self.linearised.append(Linearised(weight, atom, slopes))
        for item in entry:
            if isinstance(item, Form):
                self.gains.append(item)
            elif isinstance(item, Cost):
                self.costs.append(item)
            elif isinstance(item, Condition):
                self.conditions.append(item)
            else:
                self._follow(item)

    def _follow(self, item: Slope | Rewritten) -> None:
        form, argument = item
        if isinstance(item, Slope) and not argument.is_affine():
            # DCP lets an atom take a curved argument only where it is monotone, so no other slope is lost.
            self.conditions.append(at_least_zero(form if argument.is_convex() else -form))
        self._weigh(form, argument)

    def _perspective(self, weight: Form, atom: Any) -> None:
        """``s·f(x/s)`` has the slopes of ``f`` in ``x``. Its slope in ``s`` is at most what ``f`` adds to the dual."""
        outer = self.gains, self.costs
        self.gains, self.costs = [], []
        self._weigh(weight.reshaped(atom.f.shape), atom.f)
        slope = fresh((), "slope")
        forms = [Form.total((), self.gains) - slope, *(form for cost in self.costs for form in cost.forms)]
        self.conditions.append(Condition(partial(pieces.below_costs, self.costs), tuple(forms)))
        self.gains, self.costs = outer
        self._weigh(slope.reshaped(atom.args[0].shape), atom.args[0])
