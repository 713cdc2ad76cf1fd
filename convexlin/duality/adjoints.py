"""The adjoint of each affine atom: ``⟨λ, A(u)⟩ = ⟨Aᵀ(λ), u⟩``, with ``Aᵀ`` left as a symbol."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from math import prod
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.wraps import Wrap

from convexlin.duality.data import Data, Datum, kind
from convexlin.duality.forms import Form, Shape
from convexlin.errors import InvalidProblemError

Weighted = tuple[Form, Any]


def axes_of(atom: Any) -> tuple[int, ...]:
    """The axes of its first argument that an atom reduces."""
    ndim, axis = atom.args[0].ndim, getattr(atom, "axis", None)
    return tuple(range(ndim)) if axis is None or not ndim else tuple(sorted(int(k) % ndim for k in np.ravel(axis)))


def fitted(weight: Form, shape: Shape) -> Form:
    """The adjoint of broadcasting from ``shape``."""
    if prod(shape) == prod(weight.shape):
        return weight.reshaped(shape)
    padded = (1,) * (len(weight.shape) - len(shape)) + shape
    return weight.summed(tuple(k for k, n in enumerate(padded[-len(weight.shape) :]) if n == 1)).reshaped(shape)


@lru_cache(maxsize=4)
def numbered(shape: Shape) -> Any:
    return np.arange(prod(shape)).reshape(shape, order="F")


def adjoint(weight: Form, atom: Any, data: Data) -> Iterator[Weighted]:
    """Each argument of the atom, with the weight that reaches it."""
    args = atom.args
    x = args[0]
    match "same" if isinstance(atom, Wrap) else kind(atom):
        case "AddExpression" | "Promote" | "broadcast_to" | "conj" | "real" | "same":
            yield from ((fitted(weight, arg.shape), arg) for arg in args)
        case "imag":
            pass
        case "NegExpression":
            yield -weight, x
        case "multiply":
            constant, x = args if x.is_constant() else reversed(args)
            yield fitted(weight.times(data.factor(constant)), x.shape), x
        case "DivExpression":
            divisor = data.factor(args[1])
            weight = weight.mapped("over", weight.shape, divisor.array) if divisor.array else weight
            yield fitted(weight.times(divisor.reciprocal()), x.shape), x
        case "MulExpression":
            yield _of_product(weight, x, args[1], data)
        case "Sum":
            yield weight.spread(x.shape, axes_of(atom)), x
        case "reshape":
            yield weight.reshaped(x.shape, atom.order), x
        case "transpose":
            order = tuple(int(k) % x.ndim for k in (reversed(range(x.ndim)) if atom.axes is None else atom.axes))
            back = tuple(map(int, np.argsort(order)))
            yield (weight if list(order) == sorted(order) else weight.mapped("transpose", x.shape, back)), x
        case "Trace" if x.ndim == 2:
            yield weight.mapped("diagonal matrix", x.shape), x
        case "Trace":
            diagonals = np.diagonal(numbered(x.shape), axis1=-2, axis2=-1)
            yield _scattered(weight.spread(diagonals.shape, (x.ndim - 2,)), diagonals, x.shape), x
        case "diag_mat" if atom.k == 0:
            yield weight.mapped("diagonal matrix", x.shape), x
        case "diag_vec" if atom.k == 0 and x.size > 1:
            yield weight.mapped("diagonal", x.shape), x
        case "diag_vec":
            yield weight.gathered(np.diagonal(numbered(atom.shape), atom.k)), x
        case "index" | "special_index" | "upper_tri" | "diag_mat":
            where = np.reshape(atom.numeric([numbered(x.shape)]), atom.shape).astype(np.intp)
            yield _scattered(weight, where, x.shape), x
        case "Hstack" | "Vstack" | "Concatenate":
            yield from _of_stack(weight, atom)
        case "cumsum":
            axis = 0 if atom.axis is None else atom.axis
            sums = weight.mapped("sums from the end", weight.shape, axis) if x.ndim else weight
            yield sums.reshaped(x.shape, "C"), x
        case "convolve" | "conv":
            kernel, x = args if x.is_constant() else reversed(args)
            correlated = weight.reshaped((atom.size,)).mapped("correlate", (x.size,), Datum(kernel))
            yield correlated.reshaped(x.shape), x
        case "kron":
            yield weight, _kron_by_entries(*args)
        case _:
            raise InvalidProblemError(f"The atom {kind(atom)} has no dual that convexlin knows.", argument="problem")


def _of_product(weight: Form, left: Any, right: Any, data: Data) -> Weighted:
    on_the_left = left.is_constant()
    constant, x = (left, right) if on_the_left else (right, left)
    if constant.size == 1 and x.size == prod(weight.shape):
        return weight.reshaped(x.shape).times(data.factor(constant)), x
    if max(left.ndim, right.ndim) > 2:
        shape = (*weight.shape[:-2], *x.shape[-2:])
        turned = Datum(cp.swapaxes(constant, -1, -2))
        return fitted(weight.mapped("left" if on_the_left else "right", shape, turned), x.shape), x
    if constant.ndim == x.ndim == 1:
        return weight.spread(x.shape, (0,)).times(data.factor(constant)), x

    factor = data.factor(constant)
    if factor.array is None:
        return _of_ones(weight.times(factor), x.shape, constant.ndim, on_the_left), x
    weight, matrix = weight.times(factor._replace(array=None)), factor.array
    if matrix.is_identity:
        return weight, x
    if x.ndim == 1 and matrix.diagonal is not None:
        return weight.times(data.factor(matrix.diagonal)), x
    if x.ndim == 1:
        return weight.mapped("left", x.shape, matrix.transposed if on_the_left else matrix), x
    if constant.ndim == 2:
        return weight.mapped("left" if on_the_left else "right", x.shape, matrix.transposed), x
    if on_the_left:
        return weight.reshaped((1, x.shape[1])).mapped("left", x.shape, matrix.row.transposed), x
    return weight.reshaped((x.shape[0], 1)).mapped("right", x.shape, matrix.row), x


def _of_ones(weight: Form, shape: Shape, ndim: int, on_the_left: bool) -> Form:
    """A product with all ones sums along one axis, and a matrix of them then repeats that sum."""
    repeated = 0 if on_the_left else len(weight.shape) - 1
    summed = 0 if on_the_left else len(shape) - 1
    weight = weight.summed((repeated,)) if ndim == 2 else weight
    return weight.reshaped(shape) if shape[summed] == 1 else weight.spread(shape, (summed,))


def _scattered(weight: Form, where: Any, shape: Shape) -> Form:
    where = np.ravel(where, "F").astype(np.intp)
    if len(where) == prod(shape) and np.array_equal(where, np.arange(len(where))):
        return weight.reshaped(shape)
    return weight.mapped("scatter", shape, where.tobytes())


def _of_stack(weight: Form, atom: Any) -> Iterator[Weighted]:
    starts = np.cumsum([0, *(arg.size for arg in atom.args)])
    labels = [start + numbered(arg.shape) for start, arg in zip(starts, atom.args, strict=False)]
    landings = np.argsort(np.ravel(atom.numeric(labels), "F"), kind="stable")
    for label, arg in zip(labels, atom.args, strict=True):
        if arg.size:
            yield (weight.reshaped(arg.shape) if arg.size == atom.size else weight.gathered(landings[label])), arg


def _kron_by_entries(left: Any, right: Any) -> Any:
    """Each entry of a Kronecker product is one entry of each side."""
    from_left = np.kron(numbered(left.shape), np.ones(right.shape, np.intp))
    from_right = np.kron(np.ones(left.shape, np.intp), numbered(right.shape))
    return cp.multiply(cp.vec(left, order="F")[from_left], cp.vec(right, order="F")[from_right])
