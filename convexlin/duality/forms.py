"""Affine functions of the dual's variables, kept as symbols so that they can be solved and substituted."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np

from convexlin.duality.data import Datum, Factor, Symbols, product

Shape = tuple[int, ...]
Role = Literal["inequality", "equality", "slope", "share", "matrix"]


@dataclass(eq=False)
class Unknown:
    """A variable of the dual: the multiplier of a constraint if ``is_price``, and otherwise the slope of an atom."""

    shape: Shape
    role: Role
    is_price: bool = False
    is_symmetric: bool = False
    #: A matrix ``P``, if the dual sees this variable only as ``Pu`` and ``uᵀPu``.
    metric: Datum | None = None
    expression: Any = None
    serial: int = field(default_factory=itertools.count().__next__)


class Map(NamedTuple):
    """A linear map from arrays of one shape to another. ``expressions.py`` says what each kind does."""

    kind: str
    source: Shape
    shape: Shape
    datum: Any = None


class Term(NamedTuple):
    """Maps applied in turn to an unknown, or to the number 1, times scalars that have names."""

    unknown: Unknown | None = None
    maps: tuple[Map, ...] = ()
    symbols: Symbols = ()

    @property
    def shape(self) -> Shape:
        return self.maps[-1].shape if self.maps else self.unknown.shape if self.unknown else ()

    @property
    def inner(self) -> Term:
        return self._replace(maps=self.maps[:-1])

    def ends_with(self, kind: str) -> bool:
        return bool(self.maps) and self.maps[-1].kind == kind

    @property
    def is_symmetric(self) -> bool:
        if not self.maps or not self.shape:
            return not self.shape or bool(self.unknown and self.unknown.is_symmetric)
        kind, _, _, datum = self.maps[-1]
        if kind in ("times", "over"):
            return datum.is_symmetric and self.inner.is_symmetric
        if [step.kind for step in self.maps[-3:]] == ["spread", "times", "left"]:  # perhaps Aᵀdiag(λ)A
            spread, times, _ = self.maps[-3:]
            return len(spread.shape) == 2 and spread.datum == (1,) and times.datum.transposed is datum
        return kind in ("symmetrise", "diagonal matrix", "identity")


#: These leave an array of equal entries as it is.
_REARRANGING = {"reshape", "transpose", "gather", "spread", "symmetrise", "diagonal"}


def _composed(term: Term, step: Map) -> tuple[Term, float]:
    """The term after one more map, in its shortest form, and a number that multiplies it."""
    kind, source, shape, datum = step
    if not term.shape:
        if kind in _REARRANGING:
            return term, 1
        if kind == "sum":
            return term, prod(source) / prod(shape)
        if kind == "dot":
            return term._replace(symbols=product(term.symbols, ((datum.total, 1),))), 1
        if kind == "diagonal matrix":
            step = Map("identity", (), shape)
        elif kind in ("times", "over") or (kind == "scatter" and prod(source) == 1):
            step = step._replace(source=())
        elif source:
            term = term._replace(maps=(*term.maps, Map("fill", (), source)))
    elif kind in ("transpose", "symmetrise") and len(shape) == 2 and term.is_symmetric:
        return term, 1
    elif term.maps and (shorter := _merged(term.inner, term.maps[-1], step)):
        return shorter
    if kind == "reshape" and source == shape:
        return term, 1
    return term._replace(maps=(*term.maps, step)), 1


def _merged(inner: Term, first: Map, second: Map) -> tuple[Term, float] | None:
    """Two maps in a row that are simpler together."""
    source, shape = first.source, second.shape
    match first.kind, second.kind:
        case ("reshape", "reshape") if first.datum == second.datum:
            return _composed(inner, second._replace(source=source))
        case ("transpose", "transpose") if len(shape) == 2:
            return inner, 1
        case ("transpose", "symmetrise") if len(shape) == 2:
            return _composed(inner, second)
        case ("left" | "right", "transpose") if len(shape) == 2:
            turned = _composed(inner, Map("transpose", source, source[::-1], (1, 0)))[0]
            other_side = "right" if first.kind == "left" else "left"
            return _composed(turned, Map(other_side, source[::-1], shape, first.datum.transposed))
        case ("right", "left") if len(shape) == 2:  # one order for both, so that equal terms look equal
            between = shape[0], source[1]
            return _composed(
                _composed(inner, Map("left", source, between, second.datum))[0],
                first._replace(source=between, shape=shape),
            )
        case ("spread", "transpose") if len(shape) == 2 and len(source) == 1:
            return _composed(inner, Map("spread", source, shape, (1 - first.datum[0],)))
        case ("times", "transpose") if not source and len(shape) == 2:
            return _composed(inner, Map("times", (), shape, first.datum.transposed))
        case ("times", "sum") if not shape:
            return _composed(inner, Map("dot", first.shape, (), first.datum))
        case ("times", "over") | ("over", "times") if first.datum is second.datum:
            return inner, 1
        case ("reshape" | "transpose" | "sum" | "scatter", "sum") if not shape:
            return _composed(inner, Map("sum", source, (), tuple(range(len(source))))) if source else (inner, 1)
        case ("spread", "sum") if first.datum == second.datum:
            return inner, prod(first.shape) / prod(shape)
        case ("scatter", "scatter"):
            return _composed(inner, Map("scatter", source, shape, places(second)[places(first)].tobytes()))
        case ("gather", "gather"):
            return _composed(inner, Map("gather", source, shape, places(first)[places(second)].tobytes()))
        case ("left", "left") if vars(first.datum).get("inverse") is second.datum:
            return inner, 1
    return None


def places(step: Map) -> Any:
    """Where a gather reads or a scatter writes, counting down the columns."""
    return np.frombuffer(step.datum, dtype=np.intp)


class Form:
    """A sum of terms. A scalar term stands for an array of the form's shape."""

    def __init__(self, shape: Shape, terms: Iterable[tuple[Term, float]] = ()) -> None:
        self.shape = shape
        merged: dict[Term, float] = {}
        for term, number in terms:
            merged[term] = merged.get(term, 0.0) + number
        self.terms = {term: number for term, number in merged.items() if number}

    @classmethod
    def number(cls, value: float, shape: Shape = ()) -> Form:
        return cls(shape, [(Term(), value)])

    @classmethod
    def of(cls, unknown: Unknown) -> Form:
        return cls(unknown.shape, [(Term(unknown), 1.0)])

    @classmethod
    def total(cls, shape: Shape, forms: Iterable[Form]) -> Form:
        return cls(shape, (item for form in forms for item in form.terms.items()))

    @property
    def unknowns(self) -> list[Unknown]:
        """With repeats."""
        return [term.unknown for term in self.terms if term.unknown]

    @property
    def is_uniform(self) -> bool:
        return not any(term.shape for term in self.terms)

    def __add__(self, other: Form) -> Form:
        return Form.total(self.shape, (self, other))

    def __neg__(self) -> Form:
        return self * -1

    def __sub__(self, other: Form) -> Form:
        return self + -other

    def __mul__(self, number: float) -> Form:
        return Form(self.shape, ((term, number * own) for term, own in self.terms.items()))

    def mapped(self, kind: str, shape: Shape, datum: Any = None) -> Form:
        step = Map(kind, self.shape, shape, datum)
        composed = ((_composed(term, step), number) for term, number in self.terms.items())
        return Form(shape, ((term, factor * number) for (term, factor), number in composed))

    def reshaped(self, shape: Shape, order: str = "F") -> Form:
        is_vector = all(max(one, default=1) == prod(one) for one in (shape, self.shape))  # then no order matters
        return self if shape == self.shape else self.mapped("reshape", shape, "F" if is_vector else order)

    def summed(self, axes: tuple[int, ...] | None = None) -> Form:
        axes = tuple(range(len(self.shape))) if axes is None else axes
        return self.mapped("sum", tuple(n for k, n in enumerate(self.shape) if k not in axes), axes) if axes else self

    def spread(self, shape: Shape, axes: tuple[int, ...]) -> Form:
        """Repeated along new axes, which undoes ``summed`` as to shape."""
        reduced = self.reshaped(tuple(n for k, n in enumerate(shape) if k not in axes))
        return reduced.mapped("spread", shape, axes) if axes else reduced

    @property
    def is_symmetric(self) -> bool:
        """As far as its symbols show."""
        if len(self.shape) != 2:
            return all(term.is_symmetric for term in self.terms)
        return self.mapped("transpose", self.shape, (1, 0)).terms == self.terms

    def symmetrised(self) -> Form:
        return self if self.is_symmetric else self.mapped("symmetrise", self.shape)

    def gathered(self, where: Any) -> Form:
        return self.mapped("gather", np.shape(where), np.ravel(where, "F").astype(np.intp).tobytes())

    def times(self, factor: Factor) -> Form:
        """Entry by entry."""
        form = self if factor.array is None else self.mapped("times", self.shape, factor.array)
        if factor.symbols:
            items = form.terms.items()
            form = Form(form.shape, ((t._replace(symbols=product(t.symbols, factor.symbols)), n) for t, n in items))
        return form if factor.number == 1 else form * factor.number

    def substituted(self, solutions: Mapping[Unknown, Form]) -> Form:
        if not any(term.unknown in solutions for term in self.terms):
            return self
        parts = []
        for term, number in self.terms.items():
            if term.unknown is None or term.unknown not in solutions:
                parts.append(Form(self.shape, [(term, number)]))
                continue
            value = solutions[term.unknown]
            for step in term.maps:
                value = value.mapped(step.kind, step.shape, step.datum)
            parts.append(value.times(Factor(number, term.symbols)))
        return Form.total(self.shape, parts)

    def factored(self) -> tuple[Factor, Form]:
        """The scalars that all terms share, and the rest, in which most terms are positive."""
        sizes = {abs(number) for number in self.terms.values()}
        symbols = {term.symbols for term in self.terms}
        sign = -1 if sum(np.sign(list(self.terms.values()))) < 0 else 1
        common = Factor(sign * (sizes.pop() if len(sizes) == 1 else 1.0), symbols.pop() if len(symbols) == 1 else ())
        rest = self.times(common.reciprocal()._replace(number=1)).terms.items()
        return common, Form(self.shape, ((term, number / common.number) for term, number in rest))
