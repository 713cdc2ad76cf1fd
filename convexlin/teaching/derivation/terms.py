"""Sums of numbers times symbols, as a problem that is written out shows them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations_with_replacement
from typing import Any

from convexlin.teaching.derivation.document import Line
from convexlin.teaching.derivation.exact import Data
from convexlin.teaching.derivation.notation import number, subscript

Terms = list[tuple[Any, str]]


def total(terms: Iterable[tuple[Any, str]]) -> str:
    """Coefficients times symbols, without the zeros and the factors of 1. A constant's symbol is empty."""
    text = "".join(
        (" − " if factor < 0 else " + ") + ("" if abs(factor) == 1 and symbol else number(abs(factor))) + symbol
        for factor, symbol in terms
        if factor
    )
    return "−" * text.startswith(" −") + text[3:] or "0"


def named(letter: str, factors: Iterable[Any], suffix: str = "") -> Terms:
    return [(factor, letter + subscript(i) + suffix) for i, factor in enumerate(factors)]


def quadratic(letter: str, Q: Any) -> Terms:
    """``½ vᵀQv``, term by term."""
    return [
        (Q[i, i] / 2, f"{letter}{subscript(i)}²")
        if i == j
        else (Q[i, j], letter + subscript(i) + letter + subscript(j))
        for i, j in combinations_with_replacement(range(len(Q)), 2)
    ]


def score(data: Data, i: int, sign: Any = 1, k: str = "") -> Terms:
    linear = named("w", sign * data.X[i], k) if data.K is None else named("β", sign * data.K[i])
    return [*linear, (sign * data.intercept, f"b{k}"), (sign * data.offset[i], "")]


def side_constraints(data: Data, classes: list[str]) -> list[Line]:
    unknowns = [f"w{subscript(j)}{k}" for j in range(data.X.shape[1]) for k in classes] + [f"b{k}" for k in classes]
    return [
        Line("", f"{total(zip(row, unknowns, strict=True))} {'=' if equal else '≤'} {number(h)}")
        for row, h, equal in zip(data.G, data.h, data.equal, strict=True)
    ]


def prices(data: Data, column: int) -> Terms:
    """One entry of ``−Gᵀν``."""
    return named("ν", -data.G[:, column])


def price_signs(data: Data) -> list[Line]:
    return [Line("", f"ν{subscript(r)} ≥ 0") for r, equal in enumerate(data.equal) if not equal]
