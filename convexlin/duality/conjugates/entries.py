"""What an entry of the table gives, and the parts that several share."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from convexlin.duality import pieces
from convexlin.duality.adjoints import axes_of
from convexlin.duality.data import Data, kind, signed_parts
from convexlin.duality.forms import Form, Role, Shape, Unknown
from convexlin.duality.pieces import Condition, Cost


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


def positive_part_of(u: Any, data: Data) -> Any:
    """The ``v`` of ``pos(v)``, ``maximum(0, v)`` or ``neg(-v)``."""
    sign, atom = (-1, u.args[0]) if kind(u) == "NegExpression" else (1, u)
    if kind(atom) != ("maximum" if sign > 0 else "minimum") or len(atom.args) != 2:
        return None
    v, floor = sorted(atom.args, key=lambda arg: arg.is_constant())
    if v.shape != u.shape or not floor.is_constant() or data.factor(floor).number:
        return None
    return v if sign > 0 else -v


def even_slope(u: Any, data: Data) -> tuple[Form, Slope, list[Condition]]:
    """For a function that grows with each ``|uᵢ|``. On ``pos(u)`` it keeps only its positive slopes."""
    if kind(u) == "abs":
        u = u.args[0]
    elif (inside := positive_part_of(u, data)) is not None:
        theta = fresh(u.shape, "share")
        return theta, Slope(theta, inside), [at_least_zero(theta)]
    theta = fresh(u.shape, "slope")
    # The sign with which the data of Xw − y come out as +yᵀθ.
    signs = [sign * data.factor(part).number for sign, part in signed_parts(u) if part.is_constant()]
    return theta, Slope(-theta if signs and signs[0] < 0 else theta, u), []


def spread(weight: Form, atom: Any) -> Form:
    return weight.spread(atom.args[0].shape, axes_of(atom))


def reduced(weight: Form, atom: Any) -> Form:
    """Without the axes that ``keepdims`` keeps."""
    return weight.reshaped(tuple(n for k, n in enumerate(atom.args[0].shape) if k not in axes_of(atom)))


def shares_of(total: Form, atom: Any, sign: int = 1) -> tuple[Form, list[Slope | Condition]]:
    """Slopes that are not negative and add up to a total."""
    theta = fresh(atom.args[0].shape, "share")
    balance = Condition(pieces.zero, (theta.summed(axes_of(atom)) - reduced(total, atom),))
    return theta, [Slope(theta * sign, atom.args[0]), at_least_zero(theta), balance]
