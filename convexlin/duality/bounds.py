"""Variables' attributes as constraints, and inequalities with infinite bounds."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from convexlin.duality.data import Datum, Factor, signed_parts
from convexlin.duality.expressions import Summand, added, filled
from convexlin.duality.forms import Form
from convexlin.errors import InvalidProblemError
from convexlin.programs.admission import quoted


def attribute_constraints(variable: Any) -> list[Any]:
    attributes = variable.attributes
    if any(map(sp.issparse, attributes["bounds"] or ())):
        return variable.domain
    found = [variable >= 0] if attributes["nonneg"] or attributes["pos"] else []
    found += [variable <= 0] if attributes["nonpos"] or attributes["neg"] else []
    found += [variable >> 0] if attributes["PSD"] else [variable << 0] if attributes["NSD"] else []
    if attributes["bounds"]:
        lower, upper = attributes["bounds"]
        found += [variable >= lower] if _can_bind(lower) else []
        found += [variable <= upper] if _can_bind(upper) else []
    return found


def _can_bind(bound: Any) -> bool:
    return isinstance(bound, cp.Expression) or bool(np.isfinite(bound).any())


def finite_part(inequality: Any, sign: int) -> tuple[Any, Callable[[Form], Form]]:
    """An inequality's expression where its bound is finite, and the way from that part's multiplier to the whole's."""
    whole = inequality.expr
    parts = signed_parts(whole)
    levels = [Summand(side > 0, part) for side, part in parts if part.is_constant()]
    values = [part.value for _, part in levels]
    if any(value is None for value in values) or all(sp.issparse(one) or np.isfinite(one).all() for one in values):
        return whole, lambda multiplier: multiplier
    level = added(levels)
    if np.any(sign * level.value == np.inf):
        message = f"Nothing satisfies {quoted(inequality)}, whose bound is infinite, so its dual has no finite data."
        raise InvalidProblemError(message, argument="problem")
    rest = filled(added([Summand(side > 0, part) for side, part in parts if not part.is_constant()]), whole.shape)

    def bound() -> Any:
        return np.broadcast_to(level.value, whole.shape)

    if level.parameters():  # which entries are infinite may yet change
        is_finite = cp.CallbackParam(lambda: np.isfinite(bound()) * 1.0, whole.shape, nonneg=True, name="is_finite")
        finite = cp.CallbackParam(lambda: np.where(sign * bound() == -np.inf, 0, bound()), whole.shape, name="bound")
        mask = Factor(array=Datum(is_finite)) if whole.shape else Factor(symbols=((Datum(is_finite), 1),))
        return cp.multiply(is_finite, rest) + finite, lambda multiplier: multiplier.times(mask)
    where = np.flatnonzero(np.isfinite(bound()).ravel("F"))
    part = cp.vec(rest, order="F")[where] + bound().ravel("F")[where] if where.size else cp.Constant(np.zeros(0))
    return part, lambda multiplier: multiplier.mapped("scatter", whole.shape, where.tobytes())
