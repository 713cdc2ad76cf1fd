"""What a dual is made of: costs that its objective subtracts, and conditions. Each is written out last of all.

A cost is ``λ·f*(θ/λ)``, for a slope ``θ`` and a weight ``λ``. Elimination may yet turn a weight into a constant.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import cvxpy as cp
import numpy as np
from cvxpy.atoms.quad_form import QuadForm, decomp_quad

from convexlin.duality.data import Datum, Factor, may_divide_by, product
from convexlin.duality.expressions import Summand, added, compact, expression, flat, scaled, summands
from convexlin.duality.forms import Form, Term, Unknown


class Written(NamedTuple):
    """A cost as it is read, and as a solver takes it: ``stated``, under ``constraints``.

    They differ where rounding in a solver's point could make the first infinite, as in ``θ²/λ`` at ``λ = 0``.
    """

    shown: Any
    stated: Any
    constraints: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Piece:
    """``trend`` says how it depends on its first form: it grows with it, or with its size, or takes its logarithm."""

    write: Callable[..., Any]
    forms: tuple[Form, ...]
    trend: Literal["rises", "even", "restricted", "other"] = "other"

    def substituted(self, solutions: Mapping[Unknown, Form]) -> Self:
        return replace(self, forms=tuple(form.substituted(solutions) for form in self.forms))

    @property
    def key(self) -> tuple[Any, ...]:
        """Equal for pieces that say the same."""
        return self.write, *(frozenset(form.terms.items()) for form in self.forms)

    def written(self) -> Any:
        return self.write(*self.forms)


@dataclass(frozen=True)
class Cost(Piece):
    """``write`` gives a ``Written``."""


@dataclass(frozen=True)
class Condition(Piece):
    """``write`` gives a constraint, or several."""


def _signed(part: Summand) -> Any:
    return added([part])


def _plain(value: Any) -> Written:
    return Written(value, value)


def _above(value: Any) -> Written:
    level = cp.Variable(name="level")
    return Written(value, level, (value <= level,))


def is_positive(weight: Form) -> bool:
    """Whether it is a constant that one may divide by."""
    if weight.unknowns or not weight.terms:
        return False
    if weight.terms.keys() == {Term()}:
        return weight.terms[Term()] > 0
    return may_divide_by(compact(weight))


def as_scalars(weight: Form) -> Factor | None:
    """The weight, if it is a product of scalars."""
    common, rest = weight.factored()
    return common if rest.terms == {Term(): 1} else None


def _weighted_sum(values: Any, weight: Form) -> Any:
    if scalar := as_scalars(weight):
        return _signed(scaled(scalar, cp.sum(values) if values.shape else values))
    return cp.sum(cp.multiply(expression(weight), values))


def _over(slope: Form, weight: Form) -> Any:
    if (scalar := as_scalars(weight)) and (len(slope.terms) == 1 or scalar == Factor()):
        return expression(slope.times(scalar.reciprocal()))
    return expression(slope) / compact(weight)


def _quarter_over(square: Callable[[Any], Any], slope: Form, weight: Form) -> Any:
    """``square(θ)/(4λ)`` for a scalar weight, with the scalars of ``θ`` taken out."""
    common, rest = slope.factored()
    factor = Factor(common.number**2 / 4, product(common.symbols, common.symbols))
    if scalar := as_scalars(weight):
        factor = Factor(factor.number / scalar.number, product(factor.symbols, scalar.reciprocal().symbols))
        return _signed(scaled(factor, square(expression(rest))))
    return _signed(scaled(factor._replace(number=1), square(expression(rest)))) / compact(weight * (1 / factor.number))


def _squares_below(slope: Any, weight: Any) -> tuple[Any, tuple[Any, ...]]:
    """A level above ``Σ θ²/(4λ)``. A scalar weight needs one cone, and otherwise each entry has its own."""
    level = cp.Variable(weight.size, name="level")
    stack = cp.hstack if weight.size == 1 else cp.vstack
    return cp.sum(level), (cp.SOC(flat(weight) + level, stack([flat(slope), flat(weight) - level])),)


def squares(slope: Form, weight: Form) -> Written:
    if weight.is_uniform:
        shown = _quarter_over(cp.sum_squares, slope, weight)
    else:
        shown = cp.sum(cp.square(expression(_without_its_sign(slope))) / compact(weight * 4))
    return _plain(shown) if is_positive(weight) else Written(shown, *_squares_below(expression(slope), compact(weight)))


def _without_its_sign(form: Form) -> Form:
    return -form if form.factored()[0].number < 0 else form


def weighted_squares(slope: Form, weight: Form) -> Written:
    return _plain(_weighted_sum(cp.square(expression(slope)), weight * 0.25))


def magnitudes(slope: Form, weight: Form) -> Written:
    """``Σ ε|θ|``."""
    theta = expression(_without_its_sign(slope))
    scalars = as_scalars(weight)
    return _plain(_signed(scaled(scalars, cp.norm1(theta))) if scalars else _weighted_sum(cp.abs(theta), weight))


def quadratic(matrix: Datum, point: Form, weight: Form) -> Written:
    """``uᵀPu/(4λ)``. Where ``u = P⁻¹v``, that is ``vᵀP⁻¹v/(4λ)``."""
    inverse = vars(matrix).get("inverse")
    if (
        inverse
        and point.terms
        and all(term.ends_with("left") and term.maps[-1].datum is inverse for term in point.terms)
    ):
        matrix, point = inverse, Form(point.shape, ((term.inner, number) for term, number in point.terms.items()))
    P = cp.psd_wrap(matrix.expression)
    shown = _quarter_over(lambda u: QuadForm(u, P), point, weight)
    if is_positive(weight):
        return _plain(shown)
    if matrix.numbers is None:
        level = cp.Variable(name="level")
        return Written(shown, level, (cp.matrix_frac(P @ expression(point), compact(weight * 4) * P) <= level,))
    scale, root, _ = decomp_quad(matrix.numbers)
    return Written(shown, *_squares_below(np.sqrt(scale) * root.T @ expression(point), compact(weight)))


def entropy(slope: Form, weight: Form) -> Written:
    """``Σ θ log(θ/λ)``."""
    if weight.terms == {Term(): 1}:
        return _above(-cp.sum(cp.entr(expression(slope))))
    return _above(cp.sum(cp.rel_entr(expression(slope), expression(weight))))


def logarithms(slope: Form, weight: Form) -> Written:
    """``Σ λ log(λ/θ)``."""
    if is_positive(weight):
        return _plain(-_weighted_sum(cp.log(_over(slope, weight)), weight))
    return entropy(weight, slope)


def exponentials(slope: Form, weight: Form, height: Form) -> Written:
    """``Σ h·exp(θ/λ − 1)``, where ``h`` is ``λ`` times a constant."""
    if Term() in slope.terms:  # its number and the 1 make one
        return _plain(_weighted_sum(cp.exp(_over(slope - weight, weight)), height))
    return _plain(_weighted_sum(cp.exp(_over(slope, weight) - 1), height))


def perspective_exponentials(slope: Form, weight: Form) -> Written:
    if is_positive(weight):
        return exponentials(slope, weight, weight)
    level = cp.Variable(slope.shape, name="level")
    shown = cp.sum(cp.multiply(compact(weight), cp.exp(expression(slope) / compact(weight) - 1)))
    return Written(shown, cp.sum(level), (cp.ExpCone(expression(slope - weight), expression(weight), level),))


def powers(p: Any, is_exact: bool, slope: Form, weight: Form) -> Written:
    """``λ|p − 1|·|θ/(pλ)|^q`` with ``1/p + 1/q = 1``, or minus that if ``p < 0``."""
    base = _over(slope, weight * abs(float(p)))
    raised = cp.power(cp.abs(base) if p > 1 else base, p / (p - 1), approx=not is_exact)
    value = _weighted_sum(raised, weight * (float(abs(p - 1)) * (-1 if p < 0 else 1)))
    return _above(value) if p < 0 else _plain(value)


def log_determinant(slope: Form, weight: Form) -> Written:
    """``−λ log det(Z/λ)``."""
    return _plain(-_weighted_sum(cp.log_det(_over(slope, weight.spread(slope.shape, (0, 1)))), weight))


def sides(form: Form) -> tuple[Any, Any, bool]:
    """Two sides whose difference is the form, and whether it is the right minus the left. Variables go left."""
    if all(term.unknown for term in form.terms):
        scale = abs(form.factored()[0].number)
        form = Form(form.shape, ((term, number / scale) for term, number in form.terms.items()))
    if len(form.unknowns) == 1 and (number := form.terms.get(alone := Term(form.unknowns[0]))):
        variable = Form(form.shape, [(alone, number)])
        return compact(variable * np.sign(number)), compact((variable - form) * np.sign(number)), number < 0
    parts = summands(form)
    plus, minus = (added([Summand(True, size) for sign, size in parts if sign == side]) for side in (True, False))
    if (not plus.is_constant(), plus.size) >= (not minus.is_constant(), minus.size):
        return plus, minus, False
    return minus, plus, True


def zero(form: Form) -> Any:
    left, right, _ = sides(form)
    return left == right


def nonnegative(form: Form) -> Any:
    left, right, is_reversed = sides(form)
    return left <= right if is_reversed else left >= right


def semidefinite(form: Form) -> Any:
    return cp.PSD(expression(form))


def ball(norm: Callable[[Any], Any], slope: Form, radius: Form) -> Any:
    """``norm(θ) ≤ λ``."""
    common, rest = slope.factored()
    inside = slope if common.symbols else rest
    return norm(expression(inside)) <= compact(radius if common.symbols else radius * (1 / abs(common.number)))


def box(slope: Form, radius: Form) -> Any:
    """``|θ| ≤ λ``, entry by entry."""
    return ball(cp.norm_inf if radius.is_uniform and np.prod(slope.shape) > 1 else cp.abs, slope, radius)


def dual_cone(cone: Any, *forms: Form) -> Any:
    return cone._dual_cone(*map(expression, forms))


def below_costs(costs: list[Cost], room: Form, *forms: Form) -> list[Any]:
    """The costs, with these forms for their own, add up to no more than ``room``."""
    given = iter(forms)
    written = [cost.write(*(next(given) for _ in cost.forms)) for cost in costs]
    total = added([Summand(True, one.stated) for one in written])
    return [total <= compact(room), *(constraint for one in written for constraint in one.constraints)]
