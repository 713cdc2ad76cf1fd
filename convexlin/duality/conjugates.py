"""The table of conjugates. Each entry writes a weighted atom as the largest of affine functions of its arguments:

    λ·f(u) = max over θ of ⟨θ, u⟩ − λ·f*(θ/λ)

The weight ``λ ≥ 0`` is a constant for a term of the objective, and a multiplier for a constraint. A concave atom is
read as minus a convex one. An entry gives ``None`` where it does not apply, and CVXPY's reduction takes over.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from convexlin.duality import pieces
from convexlin.duality.adjoints import axes_of, fitted
from convexlin.duality.data import Data, Datum, Factor, kind
from convexlin.duality.expressions import expression
from convexlin.duality.forms import Form, Role, Shape, Unknown
from convexlin.duality.pieces import Condition, Cost, is_positive


class Slope(NamedTuple):
    """The term ``⟨form, argument⟩``."""

    form: Form
    argument: Any


class Rewritten(NamedTuple):
    """The same term, as a weight on another expression."""

    weight: Form
    expression: Any


#: A bare form is a scalar that is added to the dual's objective.
Entry = list[Slope | Rewritten | Cost | Condition | Form] | None


def fresh(shape: Shape, role: Role, **properties: Any) -> Form:
    """A new unknown. One with a single entry is a scalar, whatever the shape."""
    is_scalar = np.prod(shape) == 1
    properties["is_symmetric"] = properties.get("is_symmetric", False) and not is_scalar
    return Form.of(Unknown(() if is_scalar else shape, role, **properties)).reshaped(shape)


def at_least_zero(form: Form) -> Condition:
    return Condition(pieces.nonnegative, (form,))


def signed_parts(total: Any, sign: float = 1.0) -> list[tuple[float, Any]]:
    if kind(total) == "AddExpression":
        return [part for arg in total.args for part in signed_parts(arg, sign)]
    return signed_parts(total.args[0], -sign) if kind(total) == "NegExpression" else [(sign, total)]


def _even_slope(u: Any, data: Data) -> tuple[Form, Slope, list[Condition]]:
    """For a function that grows with each ``|uᵢ|``. On ``pos(u)`` it keeps only its positive slopes."""
    if kind(u) == "abs":
        u = u.args[0]
    elif kind(u) == "maximum" and len(u.args) == 2 and u.args[0].shape == u.shape:
        if u.args[1].is_constant() and not data.factor(u.args[1]).number:
            theta = fresh(u.shape, "share")
            return theta, Slope(theta, u.args[0]), [at_least_zero(theta)]
    theta = fresh(u.shape, "slope")
    # The sign with which the data of Xw − y come out as +yᵀθ.
    signs = [sign * data.factor(part).number for sign, part in signed_parts(u) if part.is_constant()]
    return theta, Slope(-theta if signs and signs[0] < 0 else theta, u), []


def _spread(weight: Form, atom: Any) -> Form:
    return weight.spread(atom.args[0].shape, axes_of(atom))


def _reduced(weight: Form, atom: Any) -> Form:
    """Without the axes that ``keepdims`` keeps."""
    return weight.reshaped(tuple(n for k, n in enumerate(atom.args[0].shape) if k not in axes_of(atom)))


def _square(weight: Form, u: Any, data: Data) -> Entry:
    if kind(u) == "Pnorm" and u.p == 2:
        return [Rewritten(weight.spread(u.args[0].shape, axes_of(u)), cp.square(u.args[0]))]
    if weight.unknowns and (expanded := _distances_to_one_point(weight, u, data)):
        return expanded
    theta, slope, signs = _even_slope(u, data)
    if weight.unknowns or is_positive(weight):
        return [slope, *signs, Cost(pieces.squares, (theta, weight), "even")]
    # A weight of zero cannot divide, so it multiplies the slope.
    slope = slope._replace(form=slope.form.times(data.factor(expression(weight))))
    return [slope, *signs, Cost(pieces.weighted_squares, (theta, weight), "even")]


def _distances_to_one_point(weight: Form, u: Any, data: Data) -> Entry:
    """``Σ λᵢ‖c + pᵢ‖² = (Σ λᵢ)‖c‖² + 2(Pᵀλ)ᵀc + Σ λᵢ‖pᵢ‖²`` needs one slope, not one for each point."""
    parts = sorted(signed_parts(u), key=lambda part: part[1].is_constant())
    spreads = {term.maps[-1].datum if term.ends_with("spread") else None for term in weight.terms}
    if u.ndim != 2 or len(parts) != 2 or not parts[1][1].is_constant() or spreads not in ({(0,)}, {(1,)}):
        return None
    (sign, repeated), (other_sign, points) = parts
    ((axis,),) = spreads
    if (centre := _repeated_vector(repeated, axis, data)) is None or points.shape != u.shape:
        return None
    shares = Form((u.shape[1 - axis],), ((term.inner, number) for term, number in weight.terms.items()))
    return [
        Rewritten(shares, cp.sum_squares(points, axis=axis)),
        Rewritten(shares * (2 * sign * other_sign), (points if axis else points.T) @ centre),
        Rewritten(shares.summed(), cp.sum_squares(centre)),
    ]


def _repeated_vector(matrix: Any, axis: int, data: Data) -> Any:
    """The affine vector that lies along ``axis`` in every row or column of the matrix, if there is one."""
    if kind(matrix) == "broadcast_to":
        inner = matrix.args[0]
    elif kind(matrix) == "MulExpression" and (ones := matrix.args[1 - axis]).is_constant():
        inner = matrix.args[axis] if data.factor(ones) == Factor() else matrix
    elif kind(matrix) == "Vstack" and all(row is matrix.args[0] for row in matrix.args):
        inner = matrix.args[0]
    else:
        return None
    if (1, *inner.shape)[-2:][1 - axis] != 1 or inner.size != matrix.shape[axis] or not inner.is_affine():
        return None
    return cp.reshape(inner, (inner.size,), order="F")


def _quad_over_lin(weight: Form, atom: Any, data: Data) -> Entry:
    u, divisor = atom.args
    if not divisor.is_constant() or not divisor.is_nonneg() or not np.all(divisor.value > 0):
        return None
    return [Rewritten(_spread(weight.times(data.factor(divisor).reciprocal()), atom), cp.square(u))]


def _quad_form(weight: Form, atom: Any, data: Data) -> Entry:
    """The slope is ``Pu``, so that no inverse is needed."""
    x, weight = atom.args[0], weight.reshaped(())
    matrix = atom.args[1] if atom.is_atom_convex() else -atom.args[1]
    scalars, P = data.matrix(matrix)
    if x.size == 1 or P.is_identity or not scalars.number:
        return [Rewritten(weight.times(scalars).spread(x.shape, tuple(range(x.ndim))), cp.square(x))]
    if scalars.number > 0 and all(symbol.expression.is_nonneg() for symbol, _ in scalars.symbols):
        weight = weight.times(scalars)
    else:
        P = Datum(matrix)
    u = fresh((x.size,), "slope", metric=P)
    slope = Slope(u.mapped("left", u.shape, P).reshaped(x.shape), x)
    return [slope, Cost(partial(pieces.quadratic, P), (u, weight))]


def _power(weight: Form, atom: Any, data: Data) -> Entry:
    u, p = atom.args[0], atom.p_used
    if p == 2:
        return _square(weight, u, data)
    if p in (0, 1) or not is_positive(weight):
        return None
    is_exact = not isinstance(p, Fraction)
    write = partial(pieces.powers, p, is_exact)
    theta = fresh(u.shape, "slope")
    if p < 1:
        return [Slope(-theta, u), Cost(write, (theta, weight), "restricted")]
    is_even = p % 2 == 0 if is_exact else p.numerator.bit_count() == 1  # otherwise CVXPY requires u ≥ 0
    if is_even or u.is_nonneg():
        return [Slope(theta, u), Cost(write, (theta, weight), "even")]
    room = fresh(u.shape, "share")
    return [Slope(theta - room, u), at_least_zero(room), Cost(write, (theta, weight), "even")]


def _abs(weight: Form, atom: Any, data: Data) -> Entry:
    u, weight = atom.args[0], _spread(weight, atom) if kind(atom) == "norm1" else weight
    if u.is_nonneg() or u.is_nonpos():
        return [Rewritten(weight if u.is_nonneg() else -weight, u)]
    theta, slope, _ = _even_slope(u, data)
    return [slope, Condition(pieces.box, (theta, weight))]


def _norm(weight: Form, atom: Any, data: Data) -> Entry:
    """The dual norm of the slope is at most the weight."""
    u, p = atom.args[0], getattr(atom, "p", np.inf)
    if p < 1:
        return None
    if atom.axis is None and kind(u) == "reshape":
        u = u.args[0]
    q = 1 if p == np.inf else p / (p - 1)
    theta, slope, signs = _even_slope(u, data)
    norm = partial(cp.pnorm, p=q, axis=atom.axis, approx=not isinstance(p, float) or p == 2)
    return [slope, *signs, Condition(partial(pieces.ball, norm), (theta, _reduced(weight, atom)))]


def _matrix_norm(weight: Form, atom: Any, data: Data) -> Entry:
    theta = fresh(atom.args[0].shape, "slope")
    norm = cp.normNuc if kind(atom) == "sigma_max" else cp.sigma_max
    return [Slope(theta, atom.args[0]), Condition(partial(pieces.ball, norm), (theta, weight))]


def _huber(weight: Form, atom: Any, data: Data) -> Entry:
    theta, slope, signs = _even_slope(atom.args[0], data)
    limit = Condition(pieces.box, (theta, weight.times(data.factor(atom.M)) * 2))
    return [slope, *signs, limit, Cost(pieces.squares, (theta, weight))]


def _maximum(weight: Form, atom: Any, data: Data) -> Entry:
    """The arguments share the weight, and the last, a constant if there is one, takes what is left."""
    args = sorted(atom.args, key=lambda arg: arg.is_constant())
    shares = [fresh(atom.shape, "share") for _ in args[1:]]
    shares.append(weight - Form.total(atom.shape, shares))
    sign = 1 if kind(atom) == "maximum" else -1
    slopes = [Slope(fitted(share * sign, arg.shape), arg) for share, arg in zip(shares, args, strict=True)]
    return [*slopes, *map(at_least_zero, shares)]


def _shares(total: Form, atom: Any, sign: int = 1) -> tuple[Form, list[Slope | Condition]]:
    """Slopes that are not negative and add up to a total."""
    theta = fresh(atom.args[0].shape, "share")
    balance = Condition(pieces.zero, (theta.summed(axes_of(atom)) - _reduced(total, atom),))
    return theta, [Slope(theta * sign, atom.args[0]), at_least_zero(theta), balance]


def _max(weight: Form, atom: Any, data: Data) -> Entry:
    if kind(atom) == "max" and kind(atom.args[0]) == "abs":
        return [Rewritten(weight, cp.norm_inf(atom.args[0].args[0], axis=atom.axis, keepdims=atom.keepdims))]
    return [*_shares(weight, atom, 1 if kind(atom) == "max" else -1)[1]]


def _sum_largest(weight: Form, atom: Any, data: Data) -> Entry:
    if not np.isscalar(atom.k) or atom.k > atom.args[0].size / atom.size:
        return None
    theta, simplex = _shares(weight * float(atom.k), atom)
    return [*simplex, at_least_zero(_spread(weight, atom) - theta)]


def _log_sum_exp(weight: Form, atom: Any, data: Data) -> Entry:
    theta, simplex = _shares(weight, atom)
    return [*simplex, Cost(pieces.entropy, (theta, _spread(weight, atom)), "restricted")]


def _exp(weight: Form, atom: Any, data: Data) -> Entry:
    theta = fresh(atom.shape, "share")
    cost = Cost(pieces.entropy, (theta, weight), "restricted")
    return [Slope(theta, atom.args[0]), at_least_zero(theta), theta.summed(), cost]


def _logistic(weight: Form, atom: Any, data: Data) -> Entry:
    theta = fresh(atom.shape, "share")
    shares = theta, weight - theta
    costs = [Cost(pieces.entropy, (share, weight), "restricted") for share in shares]
    return [Slope(theta, atom.args[0]), *map(at_least_zero, shares), *costs]


def _log(weight: Form, atom: Any, data: Data) -> Entry:
    theta = fresh(atom.shape, "slope")
    u = atom.args[0] + 1 if kind(atom) == "log1p" else atom.args[0]
    return [Slope(-theta, u), weight.summed(), Cost(pieces.logarithms, (theta, weight), "restricted")]


def _entr(weight: Form, atom: Any, data: Data) -> Entry:
    theta = fresh(atom.shape, "slope")
    return [Slope(theta, atom.args[0]), Cost(pieces.perspective_exponentials, (theta, weight), "rises")]


def _rel_entr(weight: Form, atom: Any, data: Data) -> Entry:
    u, prior = atom.args
    if not (prior.is_constant() and prior.is_nonneg() and is_positive(weight) and u.shape == atom.shape):
        return None
    theta = fresh(atom.shape, "slope")
    height = weight.times(data.factor(prior if prior.size in (1, atom.size) else cp.broadcast_to(prior, atom.shape)))
    return [Slope(theta, u), Cost(pieces.exponentials, (theta, weight, height), "rises")]


def _kl_div(weight: Form, atom: Any, data: Data) -> Entry:
    u, prior = atom.args
    return [Rewritten(weight, cp.rel_entr(u, prior) - u + prior)]


def _lambda_max(weight: Form, atom: Any, data: Data) -> Entry:
    """CVXPY requires the argument to be symmetric, which a slope that need not be symmetric enforces."""
    if (U := atom.args[0]).ndim != 2:
        return None
    Z = fresh(U.shape, "matrix", is_symmetric=_is_symmetric(U, data))
    trace = Z.mapped("call", (), cp.trace) if U.size > 1 else Z.reshaped(())
    cone = Condition(pieces.semidefinite, (Z.mapped("symmetrise", U.shape),))
    return [Slope(Z, U), cone, Condition(pieces.zero, (trace - weight.reshaped(()),))]


def _is_symmetric(U: Any, data: Data) -> bool:
    """CVXPY does not see that ``A + x·B`` is."""
    if U.is_constant():
        return (array := data.factor(U).array) is None or array.is_symmetric
    if kind(U) in ("AddExpression", "NegExpression", "multiply"):
        return all(_is_symmetric(arg, data) for arg in U.args)
    return bool(kind(U) == "Promote" or U.is_symmetric())


def _log_det(weight: Form, atom: Any, data: Data) -> Entry:
    if not is_positive(weight) or (U := atom.args[0]).ndim != 2:
        return None
    Z = fresh(U.shape, "matrix", is_symmetric=True)
    return [Slope(-Z, U), weight.reshaped(()) * U.shape[0], Cost(pieces.log_determinant, (Z, weight), "restricted")]


TABLE: dict[str, Callable[[Form, Any, Data], Entry]] = {
    "abs": _abs,
    "entr": _entr,
    "exp": _exp,
    "HuberAtom": _huber,
    "kl_div": _kl_div,
    "lambda_max": _lambda_max,
    "log": _log,
    "log1p": _log,
    "log_det": _log_det,
    "log_sum_exp": _log_sum_exp,
    "logistic": _logistic,
    "max": _max,
    "maximum": _maximum,
    "min": _max,
    "minimum": _maximum,
    "norm1": _abs,
    "norm_inf": _norm,
    "normNuc": _matrix_norm,
    "Pnorm": _norm,
    "Power": _power,
    "quad_over_lin": _quad_over_lin,
    "QuadForm": _quad_form,
    "rel_entr": _rel_entr,
    "sigma_max": _matrix_norm,
    "sum_largest": _sum_largest,
}
