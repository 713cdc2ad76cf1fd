"""CVXPY's expressions and constraints as a person would write them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.wraps import Wrap

from convexlin.duality.data import Data, Datum, Inverse, kind
from convexlin.duality.families import families, listed_family
from convexlin.duality.formula import (
    ATOM,
    POWER,
    Formula,
    Row,
    labelled,
    listed,
    number,
    over,
    raised,
    subscripted,
    symbol,
    times,
    total,
    transposed,
    words,
    written,
)

_LONGEST_LITERAL = 4  # entries of a vector that has no name
_FUNCTIONS = {
    **{"Trace": "tr", "diag_vec": "diag", "diag_mat": "diag", "maximum": "max", "minimum": "min"},
    **{"HuberAtom": "huber", "HuberPerspectiveAtom": "huber", "GeoMean": "geo_mean", "MatrixFrac": "matrix_frac"},
    **{"Sum": "sum", "Concatenate": "concatenate", "Vstack": "vstack", "Hstack": "hstack", "SuppFuncAtom": "support"},
}
_CONES = {"ExpCone": "exponential cone", "RSOC": "rotated cone"}


def space(shape: tuple[int, ...], is_symmetric: bool = False) -> Formula:
    return written("𝕊" + raised(str(shape[0])) if is_symmetric and len(shape) == 2 else "ℝ" + raised("x".join(map(str, shape))))


class Printer:
    """Gives a letter to whatever has no name, and remembers it. ``taken`` are the names that it must not give."""

    def __init__(self, data: Data, taken: set[str]) -> None:
        self._data, self._taken = data, set(taken)
        self._letters: dict[int, tuple[Any, Formula]] = {}

    def legend(self) -> list[Row]:
        """The data that were given letters."""
        unnamed = [(leaf, letter) for leaf, letter in self._letters.values() if not isinstance(leaf, cp.Variable)]
        return [Row("", written("# ∈ #", letter, space(leaf.shape)), _preview(leaf)) for leaf, letter in unnamed]

    def program(self, is_maximised: bool, objective: Any, constraints: Iterable[Any]) -> list[Row]:
        goal = Row("maximise" if is_maximised else "minimise", self(objective))
        return [goal, *labelled("subject to", self.constraints(constraints))]

    def constraints(self, constraints: Iterable[Any]) -> list[Row]:
        """A lower and an upper bound on one expression share a line."""
        rows: list[Row] = []
        lower: dict[str, tuple[int, Formula]] = {}
        for constraint in constraints:
            if kind(constraint) == "Inequality":
                small, large = map(self, constraint.args)
                if constraint.args[0].is_constant():
                    lower[large.text] = len(rows), small
                elif small.text in lower:
                    place, bound = lower.pop(small.text)
                    rows[place] = Row("", written("# ≤ # ≤ #", bound, small, large))
                    continue
            rows.append(Row("", self.constraint(constraint)))
        return rows

    def constraint(self, constraint: Any) -> Formula:
        args = constraint.args
        match kind(constraint):
            case "Inequality":
                small, large = map(self, args)
                is_turned = args[0].is_constant() or (args[0].is_affine() and _weight(args[0]) < _weight(args[1]))
                return written("# ≥ #", large, small) if is_turned else written("# ≤ #", small, large)
            case "Equality":
                return written("# = #", *map(self, args))
            case "Zero" | "NonNeg" | "NonPos" | "PSD" as cone:
                relation = {"Zero": "=", "NonNeg": "≥", "NonPos": "≤", "PSD": "⪰"}[cone]
                return written(f"# {relation} 0", self(args[0]))
            case "SOC":
                return written("# ≤ #", self._norm(args[1], "₂", constraint.axis), self(args[0]))
            case "PowCone3D" | "PowConeND":
                cone = words("power cone with exponent #", self(constraint.alpha))
            case name:
                cone = words(_CONES.get(name, name))
        return written("(#) ∈ #", listed(map(self, args)), cone)

    def __call__(self, node: Any) -> Formula:
        if isinstance(node, cp.Variable | cp.Parameter | cp.Constant):
            return self._leaf(node)
        if self._is_number(node):
            return number(np.sum(node.value))
        if isinstance(node, Wrap):
            return self(node.args[0])
        return self._affine(node) or self._curved(node) or self._call(node)

    def _is_number(self, node: Any) -> bool:
        """Whether it is a scalar made of data without names."""
        if node.size != 1 or not node.is_constant() or node.parameters():
            return False
        arrays = [self._data.factor(leaf).array if leaf.size > 1 else None for leaf in node.constants()]
        leaves = [*node.constants(), *(leaf for array in arrays if array for leaf in array.expression.constants())]
        return not any(map(self._data.name, leaves))

    def _leaf(self, leaf: Any) -> Formula:
        if name := self._data.name(leaf):
            return symbol(name)
        if not isinstance(leaf, cp.Constant):
            return self._letter(leaf, "xyzuvwst" if isinstance(leaf, cp.Variable) else "pqr")
        if isinstance(leaf, Inverse):
            return written("#⁻¹", self(leaf.of).tight(ATOM), level=POWER)
        value, _, array = self._data.factor(leaf)
        if array is None:
            return number(value)
        return self._array(array) if array.expression is leaf else self(array.expression).negated(value < 0)

    def _array(self, array: Datum) -> Formula:
        values = array.numbers
        if array.is_identity:
            return written("I")
        if sp.issparse(values) and values.ndim == 2 and values.nnz == 1 and values.sum() == 1:
            return written("E[{}, {}]".format(*(int(place[0]) for place in values.nonzero())))
        if not sp.issparse(values) and values.ndim == 1 and values.size <= _LONGEST_LITERAL:
            return written("(#)", listed(map(number, values)))
        return self._letter(array.expression, "abcdgh" if len(array.shape) == 1 else "ABCDFGH")

    def _letter(self, leaf: Any, letters: str) -> Formula:
        if id(leaf) not in self._letters:
            letters = letters.upper() if leaf.ndim > 1 else letters
            numbered = (subscripted(letters[0], k) for k in itertools.count(max(len(self._letters) - len(letters), 1)))
            name = next(name for name in itertools.chain(letters, numbered) if name not in self._taken)
            self._taken.add(name)
            self._letters[id(leaf)] = leaf, symbol(name)
        return self._letters[id(leaf)][1]

    def _is_uniform(self, node: Any) -> bool:
        if node.is_constant():
            return self._data.factor(node).array is None
        is_entrywise = kind(node) in ("AddExpression", "NegExpression", "multiply", "DivExpression")
        return kind(node) == "Promote" or node.size == 1 or (is_entrywise and all(map(self._is_uniform, node.args)))

    def whole(self, node: Any) -> Formula:
        """Where a scalar cannot stand for an array of equal entries."""
        if node.size == 1 or not self._is_uniform(node):
            is_vector_sum = kind(node) == "AddExpression" and node.ndim == 1 < node.size
            return total(self(arg) if arg.is_constant() else self.whole(arg) for arg in node.args) if is_vector_sum else self(node)
        ones = written("𝟏")
        if node.ndim == 2 and node.shape[1] > 1:
            ones = transposed(ones) if node.shape[0] == 1 else written("𝟏𝟏ᵀ", level=POWER - 1)
        return times(self(node), ones)

    def inner(self, left: Any, right: Any) -> Formula:
        """``⟨left, right⟩``, for arrays of one shape."""
        if self._is_uniform(right) and not self._is_uniform(left):
            left, right = right, left
        if self._is_uniform(left):
            return times(self(left), self._sum(right))
        if max(left.shape) == left.size:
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
        """A loop's terms are one sum, and bare numbers are added up."""
        if node.size > 1:
            yield from map(self, node.args)
            return
        for places, member in families([arg for arg in node.args if not self._is_number(arg)]):
            yield self._sum(member) if len(places) > 1 else self(member)
        yield number(sum(np.sum(arg.value) for arg in node.args if self._is_number(arg)))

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
                return times(*map(self.whole, args))
            case "kron":
                return times(self.whole(x), self.whole(others[0]), "⊗")
            case "transpose" if node.ndim <= 2:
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
                return written("(#)", listed(map(self, args))) if (stack := listed_family(node)) is None else self(stack)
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
        return written("reshape(#, #)", self(x), listed([*map(number, node.shape), *[words("by rows")] * (node.order == "C")]))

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
            case "indicator":
                return written("indicator(#)", listed(map(self.constraint, node.args)))
            case "PerspectiveAtom" | "perspective":
                return written("perspective(#, #)", self(node.f), self(x))
        return None

    def _power(self, base: Formula, p: float) -> Formula:
        if p == -1:
            return over(number(1), base)
        if p == 0.5:
            return written("√#", base.tight(ATOM), latex=r"\sqrt{#}", level=POWER)
        if p.is_integer():
            return written("#" + raised(str(int(p))), base.tight(ATOM), level=POWER)
        return written("#^#", base.tight(ATOM), number(p).tight(POWER), latex="#^{#}", level=POWER)

    def _call(self, node: Any) -> Formula:
        """Any other atom, by name, with its settings."""
        is_entrywise = all(arg.shape == node.shape for arg in node.args)
        parts = [self(arg) if is_entrywise else self.whole(arg) for arg in node.args]
        for name in ("M", "k", "p", "axis"):
            setting = getattr(node, name, None)
            if setting is not None and (name == "axis" or np.any(setting != 0) if np.isscalar(setting) else True):
                value = self(setting if isinstance(setting, cp.Expression) else cp.Constant(np.asarray(setting, float)))
                parts.append(words("axis #", value) if name == "axis" else value)
        name = _FUNCTIONS.get(kind(node), kind(node).lower())
        return written(f"{name if name.isascii() else 'f'}(#)", listed(parts))


def _weight(side: Any) -> int:
    """The side with more variables is written first."""
    return len(side.variables())


def _preview(leaf: Any) -> Formula:
    if not isinstance(leaf, cp.Constant):
        return words("a parameter")
    values = leaf.value
    if sp.issparse(values):
        return words(f"sparse data, with {values.nnz} non-zeros")
    return words("data that begin #", listed(number(float(f"{value:.3g}")) for value in values.flat[:3]))
