"""A tiny problem with its numbers put in: the primal, the dual and the optimum."""

from __future__ import annotations

from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from convexlin.linalg import Array
from convexlin.model import Problem
from convexlin.teaching.derivation.document import Line, Section, program
from convexlin.teaching.derivation.exact import Data, optimum
from convexlin.teaching.derivation.notation import number, subscript
from convexlin.teaching.derivation.supports import MACHINES
from convexlin.teaching.derivation.terms import (
    Terms,
    named,
    price_signs,
    prices,
    quadratic,
    score,
    side_constraints,
    total,
)
from convexlin.teaching.inputs import is_margin_model


def is_tiny(problem: Problem) -> bool:
    """Whether a named model is small enough to write out."""
    narrow = problem.kernel is not None or problem.n_features <= 3
    few_constraints = problem.constraints is None or len(problem.constraints.h) <= 8
    return len(problem.kept) <= 8 and narrow and few_constraints and max(problem.score_shape, default=0) <= 3


def _margin_programs(problem: Problem, data: Data) -> tuple[list[Line], list[Line]]:
    y, cap, (n, d) = data.y, data.cap, data.X.shape
    hard, squared = problem.loss.hard, data.squared
    xi = ["" if hard else f" − ξ{subscript(i)}" for i in range(n)]
    margins = [Line("", f"{total(score(data, i, y[i]))} ≥ 1{xi[i]}") for i in range(n)]
    margins += [Line("", "ξᵢ ≥ 0")] * (not hard and not squared) + side_constraints(data, [""])
    length, dual_length = _lengths(data, y)
    gain = named("α", [1] * n) + named("ν", -data.h)
    balance = [Line("", f"{total(named('α', y) + prices(data, -1))} = 0")] * data.intercept + price_signs(data)

    if problem.is_feasibility_problem:
        if data.K is None:
            w = [total(named("α", y * data.X[:, j]) + prices(data, j)) for j in range(d)]
        else:
            w = [total(named("α", y * row)) for row in data.K]
        cancel = [*(Line("", f"{entry} = 0") for entry in w), *balance, Line("", "Σᵢ αᵢ ≤ 1, αᵢ ≥ 0")]
        unknowns = ("w" if data.K is None else "β") + ", b" * data.intercept
        return program("find", unknowns, margins), program("maximise", total(gain), cancel)
    if hard or squared:
        box = "αᵢ ≥ 0"
    elif len(set(cap)) == 1:
        box = f"0 ≤ αᵢ ≤ {number(cap[0])}"
    else:
        box = ", ".join(f"0 ≤ α{subscript(i)} ≤ {number(bound)}" for i, bound in enumerate(cap))
    slacks = [] if hard else named("ξ", cap, "²" * squared)
    ridge = named("α", -1 / (4 * cap), "²") if squared else []
    return (
        program("minimise", total(length + slacks), margins),
        program("maximise", total(gain + dual_length + ridge), [Line("", box), *balance]),
    )


def _support_programs(problem: Problem, data: Data) -> tuple[list[Line], list[Line]]:
    """For support vector regression, the ν-SVM and the one-class SVM."""
    y, cap, n = data.y, data.cap, len(data.y)
    ends = [(f"α{subscript(i)}", number(bound)) for i, bound in enumerate(cap)]
    if problem.page == "svr":
        sign, cost = np.ones(n, int), named("ξ⁺", cap) + named("ξ⁻", cap)
        rows = []
        for i, (side, slack) in product(range(n), ((1, "ξ⁺"), (-1, "ξ⁻"))):
            allowed = total([(data.epsilon, ""), (1, slack + subscript(i))])
            rows.append(f"{total([(side * y[i], ''), *score(data, i, -side)])} ≤ {allowed}")
        rows.append("ξ⁺ᵢ ≥ 0, ξ⁻ᵢ ≥ 0")
        gain = named("α", y) + [(-data.epsilon, f"|{alpha}|") for alpha, _ in ends] + named("ν", -data.h)
        limits = [", ".join(f"|{alpha}| ≤ {bound}" for alpha, bound in ends)]
        limits += [f"{total(named('α', sign) + prices(data, -1))} = 0"] * data.intercept
    else:
        two_classes = problem.page == "nu_svm"
        sign, gain = y, []
        cost = [(-data.nu, "ρ") if two_classes else (1, "b"), *named("ξ", cap)]
        rows = [f"{total(score(data, i, y[i]))} ≥ {'ρ − ' if two_classes else '−'}ξ{subscript(i)}" for i in range(n)]
        rows.append("ξᵢ ≥ 0")
        limits = [", ".join(f"0 ≤ {alpha} ≤ {bound}" for alpha, bound in ends)]
        limits += [f"{total(named('α', y))} = 0"] * (two_classes and data.intercept)
        limits.append(f"{total(named('α', [1] * n))} = {number(data.nu if two_classes else 1)}")
    length, dual_length = _lengths(data, sign)
    return (
        program("minimise", total(length + cost), [*(Line("", row) for row in rows), *side_constraints(data, [""])]),
        program("maximise", total(gain + dual_length), [*(Line("", limit) for limit in limits), *price_signs(data)]),
    )


def _lengths(data: Data, factors: Array) -> tuple[Terms, Terms]:
    """``½‖w‖²``, and minus the same for ``w = Σ factorsᵢ·αᵢ·xᵢ − Gᵀν``."""
    if data.K is not None:
        return quadratic("β", data.K), quadratic("α", -np.outer(factors, factors) * data.K)
    half, columns = Fraction(1, 2), range(data.X.shape[1])
    w = [total(named("α", factors * data.X[:, j]) + prices(data, j)) for j in columns]
    return named("w", [half for _ in columns], "²"), [(-half, f"({entry})²") for entry in w if entry != "0"]


class _Risk(NamedTuple):
    """A mean loss under its ``definitions``, and its dual in its ``domain``, where ``θ = level + factors∘α``."""

    loss: Terms
    definitions: list[str]
    gain: Terms
    domain: str
    factors: Array
    level: Any = 0


def _risk(problem: Problem, data: Data) -> _Risk:
    y, p = data.y, data.p
    samples = [(i, subscript(i)) for i in range(len(y))]
    residuals = [total([(y[i], ""), *score(data, i, -1)]) for i, _ in samples]
    entropy = [(p[i], f"H(α{at})") for i, at in samples]
    parabola = named("α", 2 * p * y) + named("α", -p, "²")
    if problem.loss.quadratic:
        return _Risk([(p[i], f"({residuals[i]})²") for i, _ in samples], [], parabola, "", 2 * p)
    if problem.page == "huber":
        loss = named("r", p, "²") + [(2 * data.delta * p[i], f"|e{at}|") for i, at in samples]
        split = [f"r{at} + e{at} = {residuals[i]}" for i, at in samples]
        return _Risk(loss, split, parabola, f"|αᵢ| ≤ {number(data.delta)}", 2 * p)
    if problem.page == "quantile":
        loss = named("r⁺", data.q * p) + named("r⁻", (1 - data.q) * p)
        split = [*(f"r⁺{at} − r⁻{at} = {residuals[i]}" for i, at in samples), "r⁺ᵢ ≥ 0, r⁻ᵢ ≥ 0"]
        return _Risk(loss, split, named("α", p * y), f"{number(data.q - 1)} ≤ αᵢ ≤ {number(data.q)}", p)
    if problem.page == "poisson":
        perfect = [(p[y == count].sum() * count, f"log({number(count)})") for count in sorted(set(y) - {0, 1})]
        loss = [(p[i], f"exp(f{at})") for i, at in samples] + named("f", -p * y) + perfect + [(-p @ y, "")]
        gain = named("α", p * (1 + data.offset)) + [(-p[i], f"α{at} log(α{at})") for i, at in samples]
        gain += [*perfect, (-p @ (y * (1 + data.offset)), "")]
        return _Risk(loss, [f"f{at} = {total(score(data, i))}" for i, at in samples], gain, "αᵢ ≥ 0", -p, p * y)
    if not problem.score_shape:
        loss = [(p[i], f"log(1 + exp({total(score(data, i, -y[i]))}))") for i, _ in samples]
        return _Risk(loss, [], entropy, "0 ≤ αᵢ ≤ 1", p * y)
    loss = [(p[i], f"(log(Σₖ exp(f{at}ₖ)) − f{subscript(i, int(y[i]))})") for i, at in samples]
    scores = [f"f{at}ₖ = {total(score(data, i, 1, 'ₖ'))}" for i, at in samples]
    own_class = y[:, None] == np.arange(*problem.score_shape)
    return _Risk(loss, scores, entropy, "αᵢₖ ≥ 0, Σₖ αᵢₖ = 1", -p, p[:, None] * own_class)


def _regression_programs(problem: Problem, data: Data) -> tuple[list[Line], list[Line]]:
    l1, l2, (n, d) = data.l1, data.l2, data.X.shape
    classes = [subscript(k) for k in range(problem.score_shape[0])] if problem.score_shape else [""]
    risk = _risk(problem, data)
    loss, gain, level = risk.loss, risk.gain, np.resize(risk.level, (n, len(classes)))
    definitions, domain = [Line("", text) for text in risk.definitions], [Line("", risk.domain)] * bool(risk.domain)
    if data.K is not None:
        length, dual_length = _lengths(data, risk.factors)
        loss += [(factor * l2, symbol) for factor, symbol in length]
        gain += [(factor / l2, symbol) for factor, symbol in dual_length]

    def correlation(j: int, k: int) -> str:
        """Entry ``(j, k)`` of ``Xᵀθ − Gᵀν``, where column ``d`` is the intercept's."""
        x = data.X[:, j] if j < d else np.ones(n, int)
        terms = [(x @ level[:, k], ""), *named("α", x * risk.factors, classes[k])]
        return total(terms + prices(data, j * len(classes) + k))

    constraints = [Line("", f"{correlation(d, k)} = 0") for k in range(len(classes))] * data.intercept
    for j, k in np.ndindex(d, len(classes)):
        w, v = (letter + subscript(j) + classes[k] for letter in "wv")
        loss += [(l1, f"|{w}|"), (l2 / 2, f"{w}²")]
        bound = " = 0" * (not l1 and not l2) + f", |{v}| ≤ {number(l1)}" * bool(l1 and not l2)
        constraints.append(Line("", f"{v} = {correlation(j, k)}{bound}"))
        if l2:
            gain.append((-1 / (2 * l2), f"max(|{v}| − {number(l1)}, 0)²" if l1 else f"{v}²"))
    return (
        program("minimise", total(loss), definitions + side_constraints(data, classes)),
        program("maximise", total(gain + named("ν", -data.h)), constraints + domain + price_signs(data)),
    )


def sections(problem: Problem) -> list[Section]:
    """The primal and the dual with the data put in, and their optimum."""
    data = Data(problem)
    others = _support_programs if problem.page in MACHINES else _regression_programs
    primal, dual = (_margin_programs if is_margin_model(problem) else others)(problem, data)
    text = "The samples are numbered from 1. Fractions are exact; a number with a decimal point is rounded."
    text += " Write $w = Σᵢ βᵢφ(xᵢ)$." * (problem.kernel is not None)
    return [
        Section.of("This instance: the primal", text, *primal),
        Section.of("This instance: the dual", "The same numbers, in the dual.", *dual),
        optimum(problem, data),
    ]
