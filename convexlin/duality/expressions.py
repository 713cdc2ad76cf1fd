"""Forms as CVXPY expressions, with common matrices factored out: ``Xᵀα − Xᵀβ`` is ``Xᵀ(α − β)``."""

from __future__ import annotations

from collections import defaultdict
from math import prod
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.add_expr import AddExpression

from convexlin.duality.data import Factor
from convexlin.duality.forms import Form, Map, Shape, Term, places

_MOST_UNIT_MATRICES = 12


class Summand(NamedTuple):
    is_positive: bool
    size: Any


def expression(form: Form) -> Any:
    """Of exactly the form's shape."""
    return filled(compact(form), form.shape)


def compact(form: Form) -> Any:
    """A scalar, if all of the form's entries are equal."""
    return added(summands(form))


def filled(value: Any, shape: Shape) -> Any:
    if value.shape == shape:
        return value
    return cp.reshape(value, shape, order="F") if value.size == prod(shape) else cp.promote(value, shape)


def flat(value: Any) -> Any:
    return value if value.ndim == 1 else cp.reshape(value, (value.size,), order="F")


def added(parts: list[Summand]) -> Any:
    """In one step, since adding one by one takes quadratic time."""
    signed = [size if is_positive else -size for is_positive, size in parts]
    if len(signed) < 2:
        return signed[0] if signed else cp.Constant(0.0)
    shape = max((part.shape for part in signed), key=len)
    return AddExpression([filled(part, shape) for part in signed])


def scaled(factor: Factor, value: Any = None) -> Summand:
    """The scalars of a factor times an expression, or alone."""
    size = abs(factor.number)
    above = [symbol.expression for symbol, power in factor.symbols for _ in range(power)]
    below = [symbol.expression for symbol, power in factor.symbols for _ in range(-power)]
    if below and size < 1 and (1 / size).is_integer():
        below.insert(0, cp.Constant(1 / size))
    elif size != 1:
        above.insert(0, cp.Constant(size))
    above += [] if value is None else [value]
    top = prod(above[1:], start=above[0]) if above else cp.Constant(1.0)
    return Summand(factor.number > 0, top / prod(below[1:], start=below[0]) if below else top)


def summands(form: Form) -> list[Summand]:
    """Positive ones first, and among them the constants last."""
    groups: dict[Map | Term, list[tuple[Term, float]]] = defaultdict(list)
    for term, number in sorted(form.terms.items(), key=lambda item: item[0].unknown is None):
        is_shared = term.maps and (term.maps[-1].source or term.ends_with("scatter"))
        groups[term.maps[-1] if is_shared else term].append((term, number))

    parts, scattered = [], []
    for key, members in groups.items():
        if not members[0][0].maps:
            (term, number), *_ = members
            parts.append(scaled(Factor(number, term.symbols), term.unknown and term.unknown.expression))
            continue
        step = key if isinstance(key, Map) else key.maps[-1]
        inner = Form(step.source, ((term.inner, number) for term, number in members))
        if step.kind == "scatter":
            scattered.append((step, inner))
        else:
            parts.append(_applied(step, inner))
    return sorted(parts + _assembled(scattered, form.shape), key=lambda part: not part.is_positive)


def _applied(step: Map, inner: Form) -> Summand:
    common, rest = inner.factored()
    if step.kind in ("times", "identity") and rest.terms == {Term(): 1}:
        return scaled(common, step.datum.expression if step.datum else _identity(step.shape))
    return scaled(common, _image(step, expression(rest)))


def _identity(shape: Shape) -> Any:
    return cp.Constant(sp.eye_array(shape[0], format="csc"))


def _image(step: Map, x: Any) -> Any:
    kind, source, shape, datum = step
    match kind:
        case "times":
            return cp.multiply(datum.expression, x) if source else x * datum.expression
        case "over":
            return x / datum.expression
        case "dot":
            return datum.expression @ x if len(source) == 1 else cp.sum(cp.multiply(datum.expression, x))
        case "left":
            return datum.expression @ x
        case "right":
            return x @ datum.expression
        case "sum":
            return cp.sum(x, axis=(datum[0] if len(datum) == 1 else datum) if shape else None)
        case "spread":
            return _repeated(x, shape, datum)
        case "fill":
            return filled(x, shape)
        case "reshape":
            return cp.reshape(x, shape, order=datum)
        case "transpose":
            return x.T if len(shape) == 2 else cp.transpose(x, datum)
        case "symmetrise":
            return (x + (x.T if len(shape) == 2 else cp.swapaxes(x, -1, -2))) / 2
        case "diagonal" | "diagonal matrix":
            return cp.diag(x)
        case "identity":
            return x * _identity(shape)
        case "trace":
            return cp.trace(x)
        case "sums from the end":
            backwards = (slice(None),) * (datum % x.ndim) + (slice(None, None, -1),)
            return cp.cumsum(x[backwards], axis=datum)[backwards]
        case "correlate" if datum.numbers is not None:  # not all of CVXPY's compilers convolve a parameter's product
            kernel = np.ravel(datum.numbers)
            return sp.diags_array(list(kernel), offsets=range(len(kernel)), shape=(*shape, *source), format="csr") @ x
        case "correlate":
            return cp.convolve(flat(datum.expression)[::-1], x)[datum.expression.size - 1 : x.size]
    assert kind == "gather"
    return _gathered(x, places(step), shape)


def _repeated(x: Any, shape: Shape, axes: tuple[int, ...]) -> Any:
    kept = cp.reshape(x, tuple(1 if k in axes else n for k, n in enumerate(shape)), order="F")
    if len(shape) != 2:
        return cp.broadcast_to(kept, shape)
    # CVXPY's fastest compiler has no broadcasting.
    return np.ones((shape[0], 1)) @ kept if axes == (0,) else kept @ np.ones((1, shape[1]))


def _is_run(where: Any) -> bool:
    return bool((np.diff(where) == 1).all())


def _gathered(x: Any, where: Any, shape: Shape) -> Any:
    """By slices, if the entries are a block."""
    corners = np.unravel_index(where[[0, -1]], x.shape, order="F")
    if len(where) == 1:
        return filled(x[tuple(int(first) for first, _ in corners)], shape)
    if prod(max(last - first + 1, 0) for first, last in corners) == len(where):
        block = np.ravel_multi_index(np.ix_(*(np.arange(a, b + 1) for a, b in corners)), x.shape, order="F")
        if np.array_equal(block.ravel("F"), where):
            key = [int(a) if a == b and len(shape) < x.ndim else slice(int(a), int(b) + 1) for a, b in corners]
            return filled(x[tuple(key)], shape)
    return filled(flat(x)[where], shape)


def _assembled(pieces: list[tuple[Map, Form]], shape: Shape) -> list[Summand]:
    """Pieces that are added at their places in an array of zeros."""
    if not pieces:
        return []
    pieces = sorted(pieces, key=lambda piece: places(piece[0])[0])
    where = np.concatenate([places(step) for step, _ in pieces])
    if len(shape) == 1 and all(_is_run(places(step)) for step, _ in pieces):
        if (np.diff(where) > 0).all():
            return [Summand(True, _side_by_side(pieces, shape[0]))]
        if len(pieces) <= 3:
            parts = [(step, *inner.factored()) for step, inner in pieces]
            return [scaled(common, _side_by_side([(step, rest)], shape[0])) for step, common, rest in parts]
    if len(shape) == 2 and len(where) == len(pieces) <= _MOST_UNIT_MATRICES:
        return [_applied_unit(inner, int(place), shape) for place, (_, inner) in zip(where, pieces, strict=True)]
    selection = sp.csc_array((np.ones(len(where)), where, np.arange(len(where) + 1)), shape=(prod(shape), len(where)))
    values = [flat(expression(inner)) for _, inner in pieces]
    return [Summand(True, filled(selection @ (cp.hstack(values) if len(values) > 1 else values[0]), shape))]


def _side_by_side(pieces: list[tuple[Map, Form]], length: int) -> Any:
    blocks, end = [], 0
    for step, inner in pieces:
        where = places(step)
        blocks += [np.zeros(where[0] - end), flat(expression(inner))]
        end = where[-1] + 1
    return cp.hstack([block for block in [*blocks, np.zeros(length - end)] if block.size])


def _applied_unit(inner: Form, place: int, shape: Shape) -> Summand:
    column, row = divmod(place, shape[0])
    unit = cp.Constant(sp.csc_array(([1.0], ([row], [column])), shape=shape))
    common, rest = inner.reshaped(()).factored()
    return scaled(common, unit if rest.terms == {Term(): 1} else expression(rest) * unit)
