"""A tiny problem with its numbers put in: the primal, the dual and the optimum."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from convexlin.model import Problem
from convexlin.teaching.derivation.document import Line, Section, program
from convexlin.teaching.derivation.exact import Data, optimum
from convexlin.teaching.derivation.notation import number, subscript
from convexlin.teaching.inputs import is_margin_model, is_textbook

Terms = list[tuple[Any, str]]


def is_tiny(problem: Problem) -> bool:
    """Whether the problem is plain and small enough to write out."""
    if not is_textbook(problem):
        return False
    narrow = problem.kernel is not None or problem.n_features <= 3
    few_constraints = problem.constraints is None or len(problem.constraints.h) <= 8
    return len(problem.kept) <= 8 and narrow and few_constraints and max(problem.score_shape, default=0) <= 3


def _sum(terms: Iterable[tuple[Any, str]]) -> str:
    """Coefficients times symbols, without the zeros and the factors of 1. A constant's symbol is empty."""
    text = "".join(
        (" − " if factor < 0 else " + ") + ("" if abs(factor) == 1 and symbol else number(abs(factor))) + symbol
        for factor, symbol in terms
        if factor
    )
    return "−" * text.startswith(" −") + text[3:] or "0"


def _named(letter: str, factors: Iterable[Any], suffix: str = "") -> Terms:
    return [(factor, letter + subscript(i) + suffix) for i, factor in enumerate(factors)]


def _quadratic(letter: str, Q: Any) -> Terms:
    """``½ vᵀQv``, term by term."""
    return [
        (Q[i, i] / 2, f"{letter}{subscript(i)}²")
        if i == j
        else (Q[i, j], letter + subscript(i) + letter + subscript(j))
        for i, j in combinations_with_replacement(range(len(Q)), 2)
    ]


def _score(data: Data, i: int, sign: Any = 1, k: str = "") -> Terms:
    linear = _named("w", sign * data.X[i], k) if data.K is None else _named("β", sign * data.K[i])
    return [*linear, (sign * data.intercept, f"b{k}")]


def _side_constraints(data: Data, classes: list[str]) -> list[Line]:
    unknowns = [f"w{subscript(j)}{k}" for j in range(data.X.shape[1]) for k in classes] + [f"b{k}" for k in classes]
    return [
        Line("", f"{_sum(zip(row, unknowns, strict=True))} {'=' if equal else '≤'} {number(h)}")
        for row, h, equal in zip(data.G, data.h, data.equal, strict=True)
    ]


def _prices(data: Data, column: int) -> Terms:
    """One entry of ``−Gᵀν``."""
    return _named("ν", -data.G[:, column])


def _price_signs(data: Data) -> list[Line]:
    return [Line("", f"ν{subscript(r)} ≥ 0") for r, equal in enumerate(data.equal) if not equal]


def _margin_programs(problem: Problem, data: Data) -> tuple[list[Line], list[Line]]:
    y, cap, (n, d) = data.y, data.cap, data.X.shape
    hard, squared = problem.loss.hard, data.squared
    half, xi = Fraction(1, 2), ["" if hard else f" − ξ{subscript(i)}" for i in range(n)]
    margins = [Line("", f"{_sum(_score(data, i, y[i]))} ≥ 1{xi[i]}") for i in range(n)]
    margins += [Line("", "ξᵢ ≥ 0")] * (not hard and not squared) + _side_constraints(data, [""])
    if data.K is None:
        w = [_sum(_named("α", y * data.X[:, j]) + _prices(data, j)) for j in range(d)]
        length, dual_length = _named("w", [half] * d, "²"), [(-half, f"({entry})²") for entry in w if entry != "0"]
    else:
        w = [_sum(_named("α", y * row)) for row in data.K]
        length, dual_length = _quadratic("β", data.K), _quadratic("α", -np.outer(y, y) * data.K)
    gain = _named("α", [1] * n) + _named("ν", -data.h)
    balance = [Line("", f"{_sum(_named('α', y) + _prices(data, -1))} = 0")] * data.intercept + _price_signs(data)

    if problem.is_feasibility_problem:
        cancel = [*(Line("", f"{entry} = 0") for entry in w), *balance, Line("", "Σᵢ αᵢ ≤ 1, αᵢ ≥ 0")]
        unknowns = ("w" if data.K is None else "β") + ", b" * data.intercept
        return program("find", unknowns, margins), program("maximise", _sum(gain), cancel)
    if hard or squared:
        box = "αᵢ ≥ 0"
    elif len(set(cap)) == 1:
        box = f"0 ≤ αᵢ ≤ {number(cap[0])}"
    else:
        box = ", ".join(f"0 ≤ α{subscript(i)} ≤ {number(bound)}" for i, bound in enumerate(cap))
    slacks = [] if hard else _named("ξ", cap, "²" * squared)
    ridge = _named("α", -1 / (4 * cap), "²") if squared else []
    return (
        program("minimise", _sum(length + slacks), margins),
        program("maximise", _sum(gain + dual_length + ridge), [Line("", box), *balance]),
    )


def _regression_programs(problem: Problem, data: Data) -> tuple[list[Line], list[Line]]:
    y, p, l1, l2, (n, d) = data.y, data.p, data.l1, data.l2, data.X.shape
    classes = [subscript(k) for k in range(problem.score_shape[0])] if problem.score_shape else [""]
    gain = [(p[i], f"H(α{subscript(i)})") for i in range(n)]
    definitions: list[Line] = []
    if problem.loss.quadratic:
        loss = [(p[i], f"({_sum([(y[i], ''), *_score(data, i, -1)])})²") for i in range(n)]
        gain, domain = _named("α", 2 * p * y) + _named("α", -p, "²"), []
    elif problem.page == "logistic":
        loss = [(p[i], f"log(1 + exp({_sum(_score(data, i, -y[i]))}))") for i in range(n)]
        domain = [Line("", "0 ≤ αᵢ ≤ 1")]
    else:
        loss = [(p[i], f"(log(Σₖ exp(f{subscript(i)}ₖ)) − f{subscript(i, int(y[i]))})") for i in range(n)]
        definitions = [Line("", f"f{subscript(i)}ₖ = {_sum(_score(data, i, 1, 'ₖ'))}") for i in range(n)]
        domain = [Line("", "αᵢₖ ≥ 0, Σₖ αᵢₖ = 1")]

    def correlation(j: int, k: int) -> str:
        """Entry ``(j, k)`` of ``Xᵀθ − Gᵀν``, where column ``d`` is the intercept's."""
        x = p * (data.X[:, j] if j < d else 1)
        if problem.score_shape:
            terms = [(x[y == k].sum(), ""), *_named("α", -x, classes[k])]
        else:
            terms = _named("α", x * (2 if problem.loss.quadratic else y))
        return _sum(terms + _prices(data, j * len(classes) + k))

    constraints = [Line("", f"{correlation(d, k)} = 0") for k in range(len(classes))] * data.intercept
    for j, k in np.ndindex(d, len(classes)):
        w, v = (letter + subscript(j) + classes[k] for letter in "wv")
        loss += [(l1, f"|{w}|"), (l2 / 2, f"{w}²")]
        bound = " = 0" * (not l1 and not l2) + f", |{v}| ≤ {number(l1)}" * bool(l1 and not l2)
        constraints.append(Line("", f"{v} = {correlation(j, k)}{bound}"))
        if l2:
            gain.append((-1 / (2 * l2), f"max(|{v}| − {number(l1)}, 0)²" if l1 else f"{v}²"))
    return (
        program("minimise", _sum(loss), definitions + _side_constraints(data, classes)),
        program("maximise", _sum(gain + _named("ν", -data.h)), constraints + domain + _price_signs(data)),
    )


def sections(problem: Problem) -> list[Section]:
    """The primal and the dual with the data put in, and their optimum."""
    data = Data(problem)
    primal, dual = _margin_programs(problem, data) if is_margin_model(problem) else _regression_programs(problem, data)
    text = "The samples are numbered from 1. Fractions are exact; a number with a decimal point is rounded."
    text += " Write $w = Σᵢ βᵢφ(xᵢ)$." * (problem.kernel is not None)
    return [
        Section.of("This instance: the primal", text, *primal),
        Section.of("This instance: the dual", "The same numbers, in the dual.", *dual),
        optimum(problem, data),
    ]
