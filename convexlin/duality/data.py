"""The constants of a problem: one symbol for equal arrays, under the name that the user has for them."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.linalg
import scipy.sparse as sp
from cvxpy.atoms.affine.wraps import Wrap

_ROUNDING = 1e-13  # the asymmetry that a computed Gram matrix may have, relative to its largest entry
_WORST_CONDITION = 1e7  # beyond it, an inverse would cost the dual digits that a solver can see
_MOST_COMPARED = 8  # arrays that look alike, so that thousands of them take linear time
_LONGEST_LIST = 100
_serials = itertools.count()


def kind(expression: Any) -> str:
    """The name of a CVXPY class. An atom and its rational approximation are one kind."""
    return type(expression).__name__.removesuffix("Approx")


def signed_parts(total: Any, sign: float = 1.0) -> list[tuple[float, Any]]:
    """The terms of a sum, each with its sign."""
    if kind(total) == "AddExpression":
        return [part for arg in total.args for part in signed_parts(arg, sign)]
    return signed_parts(total.args[0], -sign) if kind(total) == "NegExpression" else [(sign, total)]


def given_name(leaf: Any) -> str | None:
    """The name of a variable, parameter or constant, unless CVXPY made it up."""
    if getattr(leaf, "label", None):
        return str(leaf.label)
    if isinstance(leaf, cp.Constant):
        return leaf._name
    return None if leaf.name() in (f"var{leaf.id}", f"param{leaf.id}") else leaf.name()


def may_divide_by(constant: Any) -> bool:
    """Whether it is positive now. A non-negative parameter without a value is taken to be."""
    return bool(constant.is_nonneg() and (constant.value is None or np.min(constant.value) > 0))


class Inverse(cp.Constant):  # type: ignore[misc]
    """The numbers of an inverse matrix, which remember what they invert."""

    of: Any


class Datum:
    """A constant expression. CVXPY's own cannot be compared, since ``==`` makes a constraint."""

    def __init__(self, expression: Any) -> None:
        self.expression = expression
        self.shape: tuple[int, ...] = expression.shape
        self.serial = next(_serials)

    @cached_property
    def numbers(self) -> Any:
        """Its value, if that can never change."""
        return None if self.expression.parameters() else self.expression.value

    @cached_property
    def is_symmetric(self) -> bool:
        if len(self.shape) != 2 or self.shape[0] != self.shape[1]:
            return False
        if (matrix := self.numbers) is None:
            return isinstance(self.expression, cp.Parameter) and self.expression.is_symmetric()
        if isinstance(matrix, np.ndarray) and not np.allclose(matrix[0], matrix[:, 0]):
            return False
        return bool(abs(matrix - matrix.T).max() <= _ROUNDING * abs(matrix).max())

    @cached_property
    def diagonal(self) -> Any:
        """That of a square matrix of numbers that has nothing else, as a constant."""
        if len(self.shape) != 2 or self.shape[0] != self.shape[1] or (matrix := self.numbers) is None:
            return None
        entries = matrix.diagonal()
        count = matrix.count_nonzero() if sp.issparse(matrix) else np.count_nonzero(matrix)
        return cp.Constant(entries) if count == np.count_nonzero(entries) else None

    @property
    def is_identity(self) -> bool:
        return self.diagonal is not None and bool((self.diagonal.value == 1).all())

    @cached_property
    def transposed(self) -> Datum:
        if len(self.shape) < 2 or self.is_symmetric:
            return self
        other = Datum(self.expression.T)
        other.transposed = self
        return other

    @cached_property
    def row(self) -> Datum:
        return Datum(cp.reshape(self.expression, (1, self.expression.size), order="F"))

    @cached_property
    def total(self) -> Datum:
        return Datum(cp.sum(self.expression))

    @cached_property
    def inverse(self) -> Datum | None:
        """That of a dense, safely positive definite matrix of numbers."""
        if not isinstance(matrix := self.numbers, np.ndarray):
            return None
        factor, failed = scipy.linalg.lapack.dpotrf(matrix)
        if failed or scipy.linalg.lapack.dpocon(factor, np.linalg.norm(matrix, 1))[0] < 1 / _WORST_CONDITION:
            return None
        upper = scipy.linalg.lapack.dpotri(factor)[0]
        constant = Inverse(upper + np.triu(upper, 1).T)
        constant.of = self.expression
        other = Datum(constant)
        other.inverse = self
        return other


Symbols = tuple[tuple[Datum, int], ...]


def product(*factors: Symbols) -> Symbols:
    """Scalars with their powers, multiplied."""
    powers: dict[Datum, int] = defaultdict(int)
    for symbol, power in itertools.chain(*factors):
        powers[symbol] += power
    return tuple(sorted((item for item in powers.items() if item[1]), key=lambda item: item[0].serial))


class Factor(NamedTuple):
    """A number, times scalars that have names, times an array. No array stands for all ones."""

    number: float = 1.0
    symbols: Symbols = ()
    array: Datum | None = None

    def reciprocal(self) -> Factor:
        """That of the scalars."""
        return Factor(1 / self.number, tuple((symbol, -power) for symbol, power in self.symbols))


class Data:
    """Reads constant expressions as factors. ``names`` maps names to the user's arrays, variables and parameters."""

    def __init__(self, names: Mapping[str, Any]) -> None:
        self._leaf_names: dict[int, str] = {}
        self._named_arrays: dict[Any, list[tuple[str, Any]]] = defaultdict(list)
        self._seen: dict[Any, list[Datum]] = defaultdict(list)
        self._factors: dict[int, tuple[Any, Factor]] = {}
        for name, value in _members(names):
            if isinstance(value, cp.Variable | cp.Parameter):
                self._leaf_names.setdefault(value.id, name)
            elif _is_array(value):
                self._named_arrays[_looks(value)].append((name, value))
        self._chosen: dict[int, str] = {}
        #: The caller has arrays of these names, so they must not stand for others.
        self.array_names = {name for arrays in self._named_arrays.values() for name, _ in arrays}

    def name(self, leaf: Any) -> str | None:
        if isinstance(leaf, cp.Constant):
            return given_name(leaf) or self._chosen.get(id(leaf))
        return given_name(leaf) or self._leaf_names.get(leaf.id)

    @property
    def constants(self) -> list[Any]:
        """Those that have been read."""
        return [expression for expression, _ in self._factors.values() if isinstance(expression, cp.Constant)]

    def forget_the_callers_arrays(self) -> None:
        self._named_arrays.clear()

    def factor(self, expression: Any) -> Factor:
        if id(expression) not in self._factors:
            self._factors[id(expression)] = expression, self._read(expression)
        return self._factors[id(expression)][1]

    def matrix(self, expression: Any) -> tuple[Factor, Datum]:
        """The scalars and the array apart, with all ones written out."""
        number, symbols, array = self.factor(expression)
        if array is None:
            ones = cp.Constant(np.ones(expression.shape))
            array = self._interned(ones).array
        assert array is not None
        return Factor(number, symbols), array

    def _read(self, expression: Any) -> Factor:
        atom, args = kind(expression), expression.args
        if isinstance(expression, cp.Constant) and not given_name(expression):
            value = expression.value
            if sp.issparse(value) and expression.size > 1:
                return self._interned(expression) if value.nnz else Factor(0.0)
            value = value.toarray() if sp.issparse(value) else np.asarray(value)
            first = float(value.flat[0]) if value.size else 0.0
            return Factor(first) if (value == first).all() else self._interned(expression)
        if atom in ("Promote", "conj", "real") or isinstance(expression, Wrap):
            return self.factor(args[0])
        if atom in ("NegExpression", "transpose", "reshape", "broadcast_to"):
            inner = self.factor(args[0])
            if atom == "NegExpression":
                return inner._replace(number=-inner.number)
            if inner.array is None or (atom == "reshape" and expression.shape == args[0].shape):
                return inner
            if atom == "transpose" and expression.axes in (None, [1, 0], (1, 0)):
                return inner._replace(array=inner.array.transposed)
        if atom in ("multiply", "DivExpression"):
            left, right = map(self.factor, args)
            if right.array is None and (atom == "multiply" or right.number):
                right = right if atom == "multiply" else right.reciprocal()
                return Factor(left.number * right.number, product(left.symbols, right.symbols), left.array)
            if left.array is None and atom == "multiply":
                return Factor(left.number * right.number, product(left.symbols, right.symbols), right.array)
        for leaf in expression.constants() if args else ():
            self.factor(leaf)  # while the caller's names are at hand
        if expression.size == 1:
            scalar = cp.reshape(expression, (), order="F") if expression.shape else expression
            return Factor(symbols=((Datum(scalar), 1),))
        return Factor(array=Datum(expression))

    def _interned(self, constant: Any) -> Factor:
        """An array that has been met already, perhaps negated or transposed, is that one again."""
        value = constant.value
        seen = self._seen[looks := _looks(value)]
        for datum in seen:
            if match := _match(value, datum.numbers):
                return Factor(match.sign, (), datum.transposed if match.transposed else datum)
        name, match = "", _Match(-1.0 if _is_negative(value) else 1.0, False)
        for candidate, array in self._named_arrays.get(looks, ())[:_LONGEST_LIST]:
            if (found := _match(value, array)) and (not name or (found == (1, False) and found != match)):
                name, match = candidate, found
        if match != (1, False):
            constant = cp.Constant(match.sign * (value.T if match.transposed else value))
        datum = Datum(constant)
        self._factors[id(constant)] = constant, Factor(array=datum)
        if name:
            self._chosen[id(constant)] = name
        if len(seen) < _MOST_COMPARED:
            seen.append(datum)
        return Factor(match.sign, (), datum.transposed if match.transposed else datum)


class _Match(NamedTuple):
    sign: float
    transposed: bool


def _match(value: Any, other: Any) -> _Match | None:
    for transposed, sign in itertools.product((False, True)[: 1 + (value.ndim == 2)], (1.0, -1.0)):
        if other.shape[:: -1 if transposed else 1] != value.shape:
            continue
        if sp.issparse(value):
            may_match = value.data.max() == (other.data.max() if sign > 0 else -float(other.data.min()))
        else:
            may_match = value.flat[0] == sign * other.flat[0]
        if may_match and not ((other.T if transposed else other) != (value if sign > 0 else -value)).sum():
            return _Match(sign, transposed)
    return None


def _is_negative(array: Any) -> bool:
    entries = array.data if sp.issparse(array) else array
    return bool(entries.flat[0] <= 0 and entries.max() <= 0)


def _looks(array: Any) -> tuple[Any, ...]:
    """What negating and transposing leave as it is, read in constant time."""
    ends = (array.nnz,) if sp.issparse(array) else (abs(float(array.flat[0])), abs(float(array.flat[-1])))
    return tuple(sorted(array.shape)), *ends


def _is_array(value: Any) -> bool:
    is_plain = type(value) in (np.ndarray, np.memmap) or (sp.issparse(value) and value.format in ("csr", "csc", "coo"))
    return bool(is_plain and value.dtype.kind in "fiu" and value.size > 1)


def _members(names: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The members of a short list are named by their places."""
    yield from names.items()
    for name, value in names.items():
        if type(value) in (list, tuple) and len(value) <= _LONGEST_LIST:
            yield from ((f"{name}[{k}]", member) for k, member in enumerate(value))
