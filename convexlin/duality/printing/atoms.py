"""CVXPY's expressions as a person would write them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.wraps import Wrap

from convexlin.duality.data import kind
from convexlin.duality.families import families, listed_family
from convexlin.duality.printing.formula import (
    ATOM,
    POWER,
    Formula,
    listed,
    number,
    over,
    raised,
    subscripted,
    times,
    total,
    transposed,
    words,
    written,
)
from convexlin.duality.printing.leaves import Leaves

_FUNCTIONS = {
    "Trace": "tr",
    "diag_vec": "diag",
    "diag_mat": "diag",
    "maximum": "max",
    "minimum": "min",
    "HuberAtom": "huber",
    "HuberPerspectiveAtom": "huber",
    "GeoMean": "geo_mean",
    "MatrixFrac": "matrix_frac",
    "Sum": "sum",
    "Concatenate": "concatenate",
    "Vstack": "vstack",
    "Hstack": "hstack",
    "SuppFuncAtom": "support",
}


class Atoms(Leaves):
    """Call it on an expression."""

    def __call__(self, node: Any) -> Formula:
        if isinstance(node, cp.Variable | cp.Parameter | cp.Constant):
            return self._leaf(node)
        if (value := self._number(node)) is not None:
            return number(value)
        if isinstance(node, Wrap):
            return self(node.args[0])
        return self._affine(node) or self._curved(node) or self._call(node)

    def _is_uniform(self, node: Any) -> bool:
        if node.is_constant():
            return self._data.factor(node).array is None
        is_entrywise = kind(node) in ("AddExpression", "NegExpression", "multiply", "DivExpression")
        return kind(node) == "Promote" or node.size == 1 or (is_entrywise and all(map(self._is_uniform, node.args)))

    def whole(self, node: Any) -> Formula:
        """Where a scalar cannot stand for an array of equal entries."""
        if node.size == 1 or not self._is_uniform(node):
            is_vector_sum = kind(node) == "AddExpression" and node.ndim == 1 < node.size
            return (
                total(self(arg) if arg.is_constant() else self.whole(arg) for arg in node.args)
                if is_vector_sum
                else self(node)
            )
        ones = written("𝟏")
        if node.ndim == 2 and node.shape[1] > 1:
            ones = transposed(ones) if node.shape[0] == 1 else written("𝟏𝟏ᵀ", level=POWER - 1)
        return times(self(node), ones)

    def inner(self, left: Any, right: Any) -> Formula:
        """``⟨left, right⟩``, for arrays of one shape."""
        if left.size == 1:
            return times(self(left), self(right))
        if self._is_uniform(right) and not self._is_uniform(left):
            left, right = right, left
        if self._is_uniform(left):
            return times(self(left), self._sum(right))
        if left.shape[0] == left.size:
            return times(transposed(self(left)), self(right))
        if left.is_constant() and (array := self._data.factor(left).array) and array.is_identity and left.args == []:
            return written("tr(#)", self(right)).negated(self(left).is_negative)
        if kind(right) == "transpose" and right.ndim == 2:
            return written("tr(#)", times(self(left), self(right.args[0])))
        first, second = self(left), self(right)
        return written("⟨#, #⟩", first.unsigned(), second.unsigned()).negated(first.is_negative != second.is_negative)

    def _sum(self, node: Any) -> Formula:
        if node.size == 1:
            return self(node)
        if kind(node) == "multiply" and node.args[0].shape == node.args[1].shape:
            return self.inner(*node.args)
        if self._is_uniform(node):
            return times(number(node.size), self(node))
        inside = self(node)
        return written("sum(#)", inside.unsigned()).negated(inside.is_negative)

    def _terms(self, node: Any) -> Iterator[Formula]:
        """A loop's terms are one sum, and a run of bare numbers is added up."""
        numbers = [value for arg in node.args if (value := self._number(arg)) is not None]
        terms = [arg for arg in node.args if len(numbers) < 2 or self._number(arg) is None]
        for places, member in families(terms) if node.size == 1 else (([0], term) for term in terms):
            yield self._sum(member) if len(places) > 1 else self(member)
        if len(numbers) > 1:
            yield number(sum(numbers))

    def _affine(self, node: Any) -> Formula | None:
        x, *others = args = node.args or [None]
        match kind(node):
            case "AddExpression":
                return total(self._terms(node))
            case "NegExpression":
                return self(x).negated()
            case "Promote" | "conj" | "real":
                return self(x)
            case "broadcast_to" if node.ndim == 2 and not self._is_uniform(x):
                row = transposed(self(x)) if x.ndim == 1 else self(x)
                return times(written("𝟏"), row) if x.shape[-1] > 1 else times(self(x), written("𝟏ᵀ", level=POWER))
            case "broadcast_to":
                return self(x)
            case "multiply":
                first, second = sorted(args, key=lambda arg: (not self._is_uniform(arg), not arg.is_constant()))
                return times(self(first), self(second), "" if self._is_uniform(first) else "∘")
            case "DivExpression" if isinstance(others[0], cp.Constant) and self(others[0]).text == "2":
                return times(number(0.5), self(x))
            case "DivExpression":
                return over(self(x), self(others[0]))
            case "MulExpression" if x.ndim == others[0].ndim == 1:
                return self.inner(*args)
            case "MulExpression" if x.ndim == 1:
                return times(transposed(self.whole(others[0])), self.whole(x))
            case "MulExpression":
                return times(self.whole(x), self.whole(others[0]))
            case "kron":
                return times(self.whole(x), self.whole(others[0]), "⊗")
            case "transpose" if node.ndim <= 2 and node.axes not in ([0, 1], (0, 1)):
                return transposed(self(x)) if node.ndim == 2 and not self._is_uniform(x) else self(x)
            case "Sum" if node.size == 1:
                return self._sum(x)
            case "Sum" if x.ndim == 2:
                column = times(transposed(self.whole(x)) if node.axis == 0 else self.whole(x), written("𝟏"))
                return transposed(column) if node.keepdims and node.axis == 0 else column
            case "reshape":
                return self._reshaped(x, node)
            case "index" | "special_index":
                return written("#[#]", self(x).tight(ATOM), self._key(node))
            case "Hstack" if node.ndim == 1:
                return (
                    written("(#)", listed(map(self, args))) if (stack := listed_family(node)) is None else self(stack)
                )
        return None

    def _reshaped(self, x: Any, node: Any) -> Formula:
        def is_row(shape: tuple[int, ...]) -> bool:
            return len(shape) == 2 and shape[0] == 1

        if self._is_uniform(x) or x.shape == node.shape:
            return self(x)
        if max(x.shape) == x.size == max(node.shape) and max(x.ndim, node.ndim) <= 2:
            return self(x) if is_row(x.shape) == is_row(node.shape) else transposed(self(x))
        if node.ndim == 1 and (node.order == "F" or x.ndim == 2):
            return written("vec(#)", self(x) if node.order == "F" else transposed(self(x)))
        return written(
            "reshape(#, #)", self(x), listed([*map(number, node.shape), *[words("by rows")] * (node.order == "C")])
        )

    def _key(self, node: Any) -> Formula:
        def part(key: Any) -> Formula:
            if isinstance(key, slice):
                ends = ["" if end is None else str(end) for end in (key.start, key.stop, key.step)]
                return written(":".join(ends).removesuffix(":"))
            if key is None or key is Ellipsis:
                return words("new" if key is None else "...")
            return self(cp.Constant(np.asarray(key, dtype=float))) if np.size(key) > 1 else number(np.sum(key))

        key = node.get_data()[-1]
        return listed(map(part, key if isinstance(key, tuple) else [key]))

    def _norm(self, x: Any, mark: str, axis: Any = None) -> Formula:
        """Along an axis, it is the vector of the norms of the rows or columns."""
        if kind(x) == "reshape" and x.ndim == 1 and x.args[0].ndim == 2:
            x, axis = x.args[0], None
        inside = self.whole(x).unsigned()
        if x.ndim > 1 and axis is not None:
            key = ", ".join(":" if k in np.ravel(axis) else "ijkl"[k % 4] for k in range(x.ndim))
            inside = written(f"#[{key}]", inside.tight(ATOM))
        elif x.ndim > 1 and max(x.shape) < x.size:
            mark, inside = {"₂": ("F", inside), "²": ("F²", inside)}.get(mark) or (mark, written("vec(#)", inside))
        return written(f"‖#‖{mark}", inside, level=POWER)

    def _curved(self, node: Any) -> Formula | None:
        x, *others = node.args or [None]
        axis = getattr(node, "axis", None)
        match kind(node):
            case "abs" | "norm1" | "norm_inf" if kind(node) == "abs" or x.size == 1:
                return written("|#|", self(x).unsigned())
            case "norm1" | "norm_inf":
                return self._norm(x, "₁" if kind(node) == "norm1" else "∞", axis)
            case "Pnorm" if node.p > 1 and float(node.p).is_integer():
                return self._norm(x, subscripted("", int(node.p)), axis)
            case "normNuc" | "sigma_max":
                return written("‖#‖*" if kind(node) == "normNuc" else "‖#‖₂", self(x).unsigned(), level=POWER)
            case "quad_over_lin":
                square = self._norm(x, "²", axis) if x.size > 1 else self._power(self(x).unsigned(), 2.0)
                return over(square, self(others[0]))
            case "QuadForm":
                return times(times(transposed(self.whole(x)), self.whole(others[0])), self.whole(x))
            case "Power" if node.p_used is not None:
                return self._power(self(x), float(node.p_used))
            case "entr" | "rel_entr":
                ratio = over(self(x), self(others[0])) if others else self(x)
                value = times(self(x), written("log(#)", ratio), "" if self._is_uniform(x) else "∘")
                return value.negated(not others)
            case "logistic":
                return written("log(1 + exp(#))", self(x))
            case "log_det":
                return written("log det(#)", self(x), latex=r"\log\det(#)")
            case "PartialProblem":
                return words("optimum of an inner problem")
            case "PerspectiveAtom" | "perspective":
                return written("perspective(#, #)", self(node.f), self(x))
        return None

    def _power(self, base: Formula, p: float) -> Formula:
        if p == -1:
            return over(number(1), base)
        if p == 0.5:
            return written("√#", base.tight(ATOM).unbroken(), latex=r"\sqrt{#}", level=POWER)
        if p.is_integer():
            return written("#" + raised(str(int(p))), base.tight(ATOM), level=POWER)
        return written("#^#", base.tight(ATOM), number(p).tight(POWER), latex="#^{#}", level=POWER)

    def _call(self, node: Any) -> Formula:
        """Any other atom, by name, with its settings."""
        is_entrywise = all(arg.shape == node.shape for arg in node.args)
        parts = [self(arg) if is_entrywise else self.whole(arg) for arg in node.args]
        for name in ("M", "k", "p", "axis", "axes"):
            setting = getattr(node, name, None)
            is_default = setting is None or (name == "k" and np.isscalar(setting) and setting == 0)
            if not is_default:
                value = self(setting if isinstance(setting, cp.Expression) else cp.Constant(np.asarray(setting, float)))
                parts.append(words("axis #", value) if name == "axis" else value)
        name = _FUNCTIONS.get(kind(node), kind(node).lower())
        return written(f"{name if name.isascii() else 'f'}(#)", listed(parts))
