"""Variables, parameters and constants, by their names or by letters that they are given."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from convexlin.duality.data import Data, Datum, Inverse
from convexlin.duality.printing.formula import (
    ATOM,
    POWER,
    Formula,
    Row,
    listed,
    number,
    raised,
    subscripted,
    symbol,
    words,
    written,
)

_LONGEST_LITERAL = 4  # entries of a vector that has no name


def space(shape: tuple[int, ...], is_symmetric: bool = False) -> Formula:
    return written(
        "𝕊" + raised(str(shape[0])) if is_symmetric and len(shape) == 2 else "ℝ" + raised("x".join(map(str, shape)))
    )


class Leaves(ABC):
    """Gives a letter to whatever has no name, and remembers it. ``taken`` are the names that it must not give."""

    def __init__(self, data: Data, taken: set[str]) -> None:
        self._data, self._taken = data, set(taken)
        self._letters: dict[int, tuple[Any, Formula]] = {}

    def legend(self) -> list[Row]:
        """The data that were given letters."""
        unnamed = [(leaf, letter) for leaf, letter in self._letters.values() if not isinstance(leaf, cp.Variable)]
        return [Row("", written("# ∈ #", letter, space(leaf.shape)), _preview(leaf)) for leaf, letter in unnamed]

    @abstractmethod
    def __call__(self, node: Any) -> Formula: ...

    def _number(self, node: Any) -> float | None:
        """The value of an expression whose entries are one number, and whose data have no names."""
        if not node.is_constant() or node.parameters():
            return None
        value, symbols, array = self._data.factor(node)
        if array is None and not symbols:
            return value
        if node.size != 1:
            return None
        arrays = filter(None, (self._data.factor(leaf).array for leaf in node.constants()))
        leaves = [*node.constants(), *(leaf for one in arrays for leaf in one.expression.constants())]
        return None if any(map(self._data.name, leaves)) else float(np.sum(node.value))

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


def _preview(leaf: Any) -> Formula:
    if not isinstance(leaf, cp.Constant):
        return words("a parameter")
    values = leaf.value
    if sp.issparse(values):
        return words(f"sparse data, with {values.nnz} non-zeros")
    return words("data that begin #", listed(number(float(f"{value:.3g}")) for value in values.flat[:3]))
